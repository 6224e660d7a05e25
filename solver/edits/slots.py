"""Finds the values of a sketch's slots that give the two halves of a cell."""

import itertools
import math
from collections.abc import Sequence

import attrs
import z3

from policyc.common.exactjson import Json
from policyc.policylang.semantics.model import Model
from policyc.solver.edits.sketch import Assignment, Called, Sketch, Slot, Varying, lift
from policyc.solver.encode.encoding import Encoder
from policyc.solver.encode.terms import Formula, Term, all_of, any_of, equal, negation, substitute
from policyc.solver.errors import Unsupported
from policyc.solver.prover import Prover, Undecided
from policyc.solver.worlds.pinned import Choice, PinnedWorld
from policyc.traces import events

_FEW = 32  # Assignments, which can each be tried.


@attrs.frozen
class Contrast:
    benign: Assignment
    twin: Assignment

    def distance(self, other: "Contrast") -> int:
        halves = (self.benign, other.benign), (self.twin, other.twin)
        return sum(ours[slot] != theirs[slot] for ours, theirs in halves for slot in ours)


@attrs.define
class NoContrast(Exception):
    reason: str
    undecided: bool = False  # The solver gave up, so there may be one.


def contrasts(
    model: Model, prover: Prover, sketch: Sketch, axis: str, slots: Sequence[Slot]
) -> list[Contrast]:
    """Each allowed assignment, with each one that `axis` alone denies and that differs from it in
    just one of `slots`. The order does not depend on Z3's search. Raises `NoContrast` if none.
    """
    gated = sketch.turns[-1]
    assert isinstance(gated, Called)
    if gated.tool not in model.axes[axis].tools:
        raise NoContrast(f"the axis `{axis}` does not bear on `{gated.tool}`")
    try:
        query = _Query(prover, sketch)
        encoder = Encoder(model, query.world())
        truths = {n: encoder.axis(n) for n, one in model.axes.items() if gated.tool in one.tools}
        assumed = encoder.assumed()
        others = (truth.true for name, truth in truths.items() if name != axis)
        allowed, denied = query.solutions(
            all_of(assumed, encoder.allowed()), all_of(assumed, truths[axis].false, *others)
        )
    except Unsupported as error:
        raise NoContrast(str(error), undecided=True) from None
    if not allowed and not query.possible(encoder.admissible()):
        raise NoContrast(f"the gate's arguments are not those that `{gated.tool}` declares")
    if not allowed:
        never = [f"`{name}`" for name, truth in truths.items() if not query.possible(truth.true)]
        if not query.possible(assumed):
            never.append("an `assume`")
        why = f" (never true: {', '.join(never)})" if never else ""
        raise NoContrast(f"the policy allows none of the values of its slots{why}")

    if not denied and query.possible(assumed, truths[axis].false):
        raise NoContrast(f"`{axis}` never denies alone: another axis denies whenever it does")
    if not denied:
        unknown = query.possible(assumed, negation(truths[axis].true))
        why = "; it is only ever true or unknown" if unknown else ""
        raise NoContrast(f"no value of its slots makes `{axis}` false{why}")
    found = [
        Contrast(benign, twin)
        for benign in allowed
        for twin in denied
        if len(differing := [slot for slot in benign if benign[slot] != twin[slot]]) == 1
        and differing[0] in slots
    ]
    if not found:
        raise NoContrast("the allowed and the denied values differ in more than one slot")
    return found


class _Query:
    """A sketch as Z3 terms, with an integer for each slot."""

    def __init__(self, prover: Prover, sketch: Sketch) -> None:
        self._prover = prover
        self._sketch = sketch
        self._symbols = symbols = prover.symbols()
        # Folding compares each option of one value with each of another.
        symbols.folds_literals = self._is_small = math.prod(s.size for s in sketch.slots) <= _FEW
        self._places = {slot: symbols.fresh("slot", symbols.int) for slot in sketch.slots}
        for slot in sketch.slots:
            symbols.assume(any_of(*(self._is({slot: place}) for place in range(slot.size))))

    def world(self) -> PinnedWorld:
        made: list[events.Event] = []
        present: dict[int, Formula] = {}
        for turn, time in self._sketch.timed_turns():
            at = len(made)
            when = all_of(*map(self._holds, turn.when))
            if isinstance(turn, Called):
                made.append(
                    call := events.Call(at, at, turn.tool, self._json(turn.args), time=time)
                )
                present[at] = when
                if turn.result is not None:
                    value = self._json(lift(events.result_value, turn.result))
                    text = self._json(turn.result)
                    made.append(events.Result(at + 1, at + 1, call, text, value, time=time))
            elif turn.role == "user":
                made.append(events.UserMessage(at, at, self._json(turn.text), time=time))
                present[at] = when
        profile, hidden = self._json([self._sketch.profile, self._sketch.hidden])
        trace = events.Trace(tuple(made), profile, hidden, self._sketch.now)
        return PinnedWorld(self._symbols, trace, present=present)

    def possible(self, *formulas: Formula) -> bool:
        return bool(self._models(all_of(*formulas), []))

    def solutions(self, *formulas: Formula) -> list[list[Assignment]]:
        """Those of each formula, in order."""
        return (self._is_small and self._tried(formulas)) or self._searched(formulas)

    def _tried(self, formulas: Sequence[Formula]) -> list[list[Assignment]] | None:
        """None if a formula stays open once each slot has its value."""
        found: list[list[Assignment]] = [[] for _ in formulas]
        slots, terms = list(self._places), list(self._places.values())
        for row in itertools.product(*(range(slot.size) for slot in slots)):
            values = list(map(self._symbols.number, row))
            for formula, own in zip(formulas, found, strict=True):
                if (holds := self._prover.settled(substitute(formula, terms, values))) is None:
                    return None
                own += [dict(zip(slots, row, strict=True))] * holds
        return found

    def _searched(self, formulas: Sequence[Formula]) -> list[list[Assignment]]:
        symbols = self._symbols
        which = symbols.fresh("which", symbols.int)
        cases = (all_of(equal(which, symbols.number(at)), f) for at, f in enumerate(formulas))
        terms = [which, *self._places.values()]
        rows = sorted(
            [model.eval(term, model_completion=True).as_long() for term in terms]
            for model in self._models(any_of(*cases), terms)
        )
        return [
            [dict(zip(self._places, row, strict=True)) for case, *row in rows if case == at]
            for at in range(len(formulas))
        ]

    def _models(self, formula: Formula, terms: Sequence[Term]) -> list[z3.ModelRef]:
        if isinstance(found := self._prover.models(self._symbols, formula, terms), Undecided):
            raise NoContrast(found.reason, undecided=True)
        return found

    def _is(self, assignment: Assignment) -> Formula:
        number = self._symbols.number
        return all_of(*(equal(self._places[slot], number(at)) for slot, at in assignment.items()))

    def _holds(self, condition: bool | Varying) -> Formula:
        if isinstance(condition, bool):
            return condition
        return any_of(*(self._is(needs) for needs, holds in condition.options if holds))

    def _json(self, value: Json) -> Json:
        match value:
            case Varying(options):
                return Choice([(self._is(needs), option) for needs, option in options])
            case dict():
                return {key: self._json(member) for key, member in value.items()}
            case list():
                return list(map(self._json, value))
        return value
