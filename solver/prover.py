"""The one place where Z3 is asked anything. Every call has limits."""

import contextlib
import gc
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence

import attrs
import z3

from policyc.common.exactjson import Json
from policyc.common.stopping import stopped_by
from policyc.solver.encode.strings.alphabet import Alphabet
from policyc.solver.encode.symbols import Symbols
from policyc.solver.encode.terms import Formula, Term, all_of, equal, negation
from policyc.solver.script import script

_WORK_PER_STEP = 50  # Z3 does about this much work while Python encodes one node.


@attrs.frozen
class Limits:
    """For each call of the solver. Work, unlike time, is the same on every machine."""

    work: int = 5_000_000
    seconds: float = 20
    length: int = 256  # Of the longest traces searched, in earlier calls.


@attrs.frozen
class Unsat:
    pass


@attrs.frozen
class Sat:
    model: z3.ModelRef


@attrs.frozen
class Undecided:
    reason: str


Answer = Unsat | Sat | Undecided


class Prover:
    """`proved` is told the label and the SMT-LIB text of each labelled query with no model."""

    def __init__(self, limits: Limits, proved: Callable[[str, str], None] | None = None) -> None:
        self.limits = limits
        self.witnesses: dict[str, deque[Json]] = {}  # The last few found, by gated tool.
        self.seed = 0  # Of Z3's own choices.
        self._proved = proved
        self._alphabet = Alphabet(z3.Context())

    @property
    def records(self) -> bool:
        return self._proved is not None

    def among_threads(self) -> "Prover":
        """For a worker, in which another thread may collect Z3's objects while Z3 runs."""
        z3.Z3_enable_concurrent_dec_ref(self._alphabet.context.ref())
        return self

    @contextlib.contextmanager
    def holding(self) -> Iterator[list[tuple[str, str]]]:
        """Keeps back what is proved in the block, which may turn out to serve no proof."""
        held: list[tuple[str, str]] = []
        told = self._proved
        self._proved = told and (lambda label, text: held.append((label, text)))
        try:
            yield held
        finally:
            self._proved = told

    def release(self, held: Iterable[tuple[str, str]]) -> None:
        for label, text in held:
            if self._proved:
                self._proved(label, text)

    def symbols(self) -> Symbols:
        return Symbols(self._alphabet, steps=max(2000, self.limits.work // _WORK_PER_STEP))

    def check(
        self,
        label: str | None,
        symbols: Symbols,
        *formulas: Formula,
        effort: float = 1,
        exact: bool = True,
        tactic: z3.Tactic | None = None,
    ) -> Answer:
        """Whether some trace makes all the formulas true. `effort` is a share of the limits.

        Unless `exact`, operators on free strings mean nothing: `Unsat` still holds, and is quicker.
        A `tactic` takes the place of the usual solver, which is weak at nonlinear arithmetic.
        """
        if exact:
            symbols.spell_out()
        solver = self._solver(symbols, formulas, effort=effort, tactic=tactic)
        try:
            answer = _check(solver)
        except z3.Z3Exception as error:
            return Undecided(f"the solver gave up: {error}")
        if answer == z3.sat:
            return Sat(solver.model())
        if answer == z3.unknown:
            return Undecided(_reason(solver.reason_unknown()))
        if self._proved and label:
            self._proved(label, script(symbols, formulas))
        return Unsat()

    def models(
        self, symbols: Symbols, formula: Formula, terms: Sequence[Term]
    ) -> list[z3.ModelRef] | Undecided:
        """A model for each value that `terms` can take together, of which there must be few."""
        symbols.spell_out()
        solver = self._solver(symbols, [formula], effort=1)
        found = []
        try:
            while (answer := _check(solver)) == z3.sat:
                found.append(model := solver.model())
                same = all_of(*(equal(t, model.eval(t, model_completion=True)) for t in terms))
                if same is True:
                    return found
                solver.add(negation(same))
        except z3.Z3Exception as error:
            return Undecided(f"the solver gave up: {error}")
        return found if answer == z3.unsat else Undecided(_reason(solver.reason_unknown()))

    def settled(self, formula: Formula) -> bool | None:
        """Its truth, if rewriting shows that. It is far quicker than setting up a solver."""
        if isinstance(formula, bool):
            return formula
        try:
            with stopped_by(formula.ctx.interrupt):
                plain = z3.simplify(formula, max_steps=_within_32_bits(self.limits.work))
        except z3.Z3Exception:
            return None
        return True if z3.is_true(plain) else False if z3.is_false(plain) else None

    def best(self, symbols: Symbols, formula: Formula, wishes: Iterable[Formula]) -> Answer:
        """A model that grants each wish in turn, if it can. String operators mean nothing."""
        solver = self._solver(symbols, [formula], effort=0.2)
        if (answer := _check(solver)) != z3.sat:
            return Unsat() if answer == z3.unsat else Undecided(_reason(solver.reason_unknown()))
        model = solver.model()
        for wish in (wish for wish in wishes if not isinstance(wish, bool)):
            if not z3.is_true(model.eval(wish, model_completion=True)):
                if _check(solver, wish) != z3.sat:
                    continue
                model = solver.model()
            solver.add(wish)
        return Sat(model)

    def _solver(
        self,
        symbols: Symbols,
        formulas: Iterable[Formula],
        *,
        effort: float,
        tactic: z3.Tactic | None = None,
    ) -> z3.Solver:
        solver = z3.SimpleSolver(ctx=symbols.context) if tactic is None else tactic.solver()
        solver.set(
            rlimit=_within_32_bits(self.limits.work * effort),
            timeout=_within_32_bits(self.limits.seconds * effort * 1000),
            ctrl_c=False,  # Z3 would swallow it as `unknown`.
        )
        if tactic is None:
            solver.set(random_seed=self.seed)
        for formula in [*symbols.facts(), *formulas]:
            if formula is not True:
                solver.add(z3.BoolVal(False, symbols.context) if formula is False else formula)
        return solver


@contextlib.contextmanager
def repeatable() -> Iterator[None]:
    """Frees the block's garbage at its end, and not whenever Python likes.

    Z3 gives a new term the number of a freed one, and those numbers steer its search. So even a
    progress bar, by bringing a collection forward, would change which model is found.
    """
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        gc.collect(0)
        if was_on:
            gc.enable()


def _check(solver: z3.Solver, *assumptions: Formula) -> z3.CheckSatResult:
    with stopped_by(solver.interrupt):
        return solver.check(*assumptions)


def _within_32_bits(limit: float) -> int:
    """Z3 reads 0 as no limit, and wraps a larger number round."""
    return max(1, int(min(limit, 2**32 - 2)))


def _reason(given: str) -> str:
    if "incomplete" in given:
        return "the solver has no complete method for this formula"
    return "the solver reached its limit of work or time"
