"""Proves a claim once for all traces of one shape, and checks each trace as an instance.

A shape is what the rules read of a trace, with a variable for each distinct string and number.
Its theorem has side conditions: the strings are distinct, the numbers stand in one order, and each
string operator has a given answer on them. Each call that the rules decide has the arguments that
are declared, and each result has plainly succeeded or failed. All that comes from the trace itself,
and checking an instance builds no Z3 term. Where no theorem is found, the caller proves the cell by
itself.
"""

import functools
import itertools
from collections import deque
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from fractions import Fraction
from typing import cast

import attrs
import z3

from policyc.common.exactjson import Json
from policyc.policylang.semantics import core, types
from policyc.policylang.semantics.arguments import argument_fault
from policyc.policylang.semantics.error_texts import DENIAL
from policyc.policylang.semantics.evaluator import OPERATORS
from policyc.policylang.semantics.model import Model
from policyc.policylang.semantics.outcomes import FAILED, SUCCESS, given_result, outcome
from policyc.policylang.semantics.read_set import Place, Reads, reads
from policyc.policylang.semantics.values import fit_scalar, members
from policyc.solver.encode.symbols import Symbols
from policyc.solver.encode.terms import Formula, Term, iff
from policyc.solver.errors import Unsupported
from policyc.solver.prover import Prover, Unsat
from policyc.solver.worlds.pinned import ANYTHING, Variable
from policyc.traces.events import Call, Event, Result, Trace, UserMessage

Claim = Callable[[Symbols, Trace], Formula]
Operand = int | str  # A string variable's number, or a literal.
Test = tuple[str, Operand, Operand]  # A string operator, and its operands.

_KEPT = 64  # Shapes whose formulas are kept. Cells of one shape tend to stand together.


@attrs.frozen
class _Rules:
    """What the rules on one tool read and name, with those that say which calls were granted."""

    reads: Reads
    tools: frozenset[str]
    strings: frozenset[str]
    numbers: tuple[int | Fraction, ...]
    reads_messages: bool
    reads_indexes: bool
    granted: frozenset[str]  # The tools whose earlier calls are decided too.


@attrs.frozen
class _Theorem:
    symbols: Symbols
    broken: Formula
    tests: Mapping[Test, Formula]
    proved: dict[Hashable, bool] = attrs.Factory(dict)  # By the side conditions.


@attrs.frozen
class Instance:
    """A trace that meets the side conditions of a theorem."""

    strings: Sequence[str]  # The values of the variables. They are distinct, and no literal.
    literals: Collection[str]
    tests: Collection[Test]
    answers: Sequence[bool]
    fixed: Sequence[Json]  # All else that the theorem reads, as the trace has it.


class Shapes:
    def __init__(self, prover: Prover, model: Model) -> None:
        self._prover = prover
        self._model = model
        self._rules = functools.cache(functools.partial(_rules_on, model))
        self._theorems: dict[Hashable, _Theorem | None] = {}
        self._recent = deque[tuple[Trace, _Abstraction]](maxlen=4)  # A half is in several claims.

    def instance(self, name: Hashable, trace: Trace, claim: Claim) -> Instance | None:
        """None unless `claim` holds of `trace`. It must depend on nothing but that and `name`."""
        rules = self._rules(trace.gated.tool)
        values = next((one for given, one in self._recent if given is trace), None)
        if values is None:
            self._recent.append((trace, values := _Abstraction(self._model, rules, trace)))
        if values.has_doubts:
            return None
        key = name, values.key
        if key not in self._theorems:
            if len(self._theorems) >= _KEPT:
                del self._theorems[next(iter(self._theorems))]
            self._theorems[key] = self._theorem(values.shape, claim, len(values.strings))
        theorem, strings = self._theorems[key], list(values.strings)
        if theorem is None or not theorem.symbols.literals.keys().isdisjoint(strings):
            return None

        def text(operand: Operand) -> str:
            return operand if isinstance(operand, str) else strings[operand]

        answers = tuple(_TESTS[op](text(a), text(b)) for op, a, b in theorem.tests)
        numbers = [*(number for number, _ in values.numbers), *rules.numbers]
        order = sorted(range(len(numbers)), key=numbers.__getitem__)
        steps = tuple((a, b, numbers[a] == numbers[b]) for a, b in itertools.pairwise(order))
        if (answers, steps) not in theorem.proved:
            symbols = theorem.symbols
            terms = [
                *(v.term(symbols) for v in values.numbers.values()),
                *map(symbols.number, rules.numbers),
            ]
            conditions = [
                *map(iff, theorem.tests.values(), answers),
                *(terms[a] == terms[b] if same else terms[a] < terms[b] for a, b, same in steps),
            ]
            answer = self._prover.check(None, symbols, theorem.broken, *conditions, exact=False)
            theorem.proved[answers, steps] = isinstance(answer, Unsat)
        if not theorem.proved[answers, steps]:
            return None
        return Instance(strings, theorem.symbols.literals, theorem.tests, answers, values.fixed)

    def _theorem(self, shape: Trace, claim: Claim, strings: int) -> _Theorem | None:
        symbols = self._prover.symbols()
        try:
            holds = claim(symbols, shape)
        except Unsupported:
            return None
        ids: dict[Operand, Term] = {
            n: Variable(n, types.STRING).term(symbols) for n in range(strings)
        }
        ids.update(symbols.literals.items())
        if len(ids) > 1:
            symbols.assume(z3.Distinct(*ids.values()))
        named = {term.get_id(): operand for operand, term in ids.items()}
        tests = {}
        for atom in symbols.atoms:
            (left, right), relation = atom.operands, cast(Term, atom.holds).decl()
            rights = [right] if isinstance(right, str) else list(_among(right, named))
            for a, b in itertools.product(_among(left, named), rights):
                arguments = [ids[a]] if isinstance(right, str) else [ids[a], ids[b]]
                tests[atom.op, a, b] = relation(*arguments)
        return _Theorem(symbols, iff(holds, False), tests)


def _among(id_: Term, named: Mapping[int, Operand]) -> Iterator[Operand]:
    """The strings that a term may stand for."""
    if z3.is_app_of(id_, z3.Z3_OP_ITE):
        yield from dict.fromkeys(
            one for branch in id_.children()[1:] for one in _among(branch, named)
        )
    elif id_.get_id() in named:
        yield named[id_.get_id()]


def _inside(path: str, root: str) -> bool:
    """The relation behind `under`. When that is unknown is a matter of other tests."""
    return (path + "/").startswith(root.removesuffix("/") + "/")


_TESTS: dict[str, Callable[[str, str], bool]] = {**OPERATORS, "under": _inside}


class _Abstraction:
    """Takes values out of a trace. `strings` and `numbers` gather them, each with its variable."""

    def __init__(self, model: Model, rules: _Rules, trace: Trace) -> None:
        self.strings: dict[str, Variable] = {}
        self.numbers: dict[tuple[int | Fraction, types.Scalar], Variable] = {}
        self.fixed: list[Json] = []
        self.has_doubts = False  # Whether the rules can tell the trace from its shape.
        self._model = model
        self._rules = rules
        self.shape = shape = self._trace(trace)
        self.key = repr([*map(_fields, shape.events), shape.profile, shape.hidden, shape.now])

    def _trace(self, trace: Trace) -> Trace:
        model, rules, gated = self._model, self._rules, trace.gated
        events: list[Event] = []
        calls: dict[int, Call] = {}
        for event in trace.events:
            at = event.index if rules.reads_indexes else len(events)
            if event is gated:
                self._decided(gated)
                events.append(self._call(at, gated, ("args",), ("now",)))
                break
            if isinstance(event, UserMessage):
                if rules.reads_messages:
                    text = self._json(event.text, types.STRING, ("user", "text"))
                    time = self._time(event, ("user", "time"))
                    events.append(UserMessage(at, 0, text, time=time))
            elif isinstance(event, Call):
                if event.tool in rules.granted:
                    self._decided(event)
                if event.tool in rules.tools:
                    places = (("call", event.tool, part) for part in ("args", "time"))
                    events.append(calls.setdefault(event.index, self._call(at, event, *places)))
            elif event.call.index in calls and ("success", event.call.tool) in rules.reads:
                tool, value = model.tools[event.call.tool], ANYTHING
                ended = outcome(tool, event)
                if event.is_error or (ended is FAILED and not tool.succeeds):
                    continue
                self.has_doubts |= ended is not SUCCESS and not tool.succeeds
                self.has_doubts |= (event.text or "").startswith(DENIAL)
                if tool.result:
                    given = given_result(event, tool.result)
                    value = self._json(given, tool.result, ("call", tool.name, "result"))
                text = value if tool.result is types.STRING else None
                time = self._time(event, ("call", tool.name, "time"))
                events.append(Result(at, 0, calls[event.call.index], text, value, False, time=time))
        facts: list[tuple[str, types.Type]]
        facts = [("profile", model.profile), ("hidden", model.hidden), ("now", types.TIME)]
        return Trace(tuple(events), *(self._json(getattr(trace, n), t, (n,)) for n, t in facts))

    def _decided(self, call: Call) -> None:
        """A shape has no undeclared argument, and its values fit. So must a call that is judged."""
        if argument_fault(self._model, call.tool, call.args, call.fault):
            self.has_doubts = True
        else:
            self.fixed += _spelt(call.args, self._model.tools[call.tool].args)

    def _call(self, at: int, call: Call, args: Place, time: Place) -> Call:
        given = self._json(call.args, self._model.tools[call.tool].args, args)
        return Call(at, 0, call.tool, given, time=self._time(call, time))

    def _time(self, event: Event, place: Place) -> Json:
        """None stays, read or not: a call with no time of its own takes the trace's `now`."""
        return None if event.time is None else self._json(event.time, types.TIME, place)

    def _json(self, given: Json, type_: types.Type, place: Place) -> Json:
        """What the rules don't read becomes `ANYTHING`, so the theorem holds even if they do."""
        if place not in self._rules.reads and place != ("args",):
            return ANYTHING
        if isinstance(type_, types.Scalar):
            value = None if type_ is types.BOOL else fit_scalar(given, type_)
            if isinstance(value, str):
                if value not in self._rules.strings:
                    return self.strings.setdefault(value, Variable(len(self.strings), type_))
            elif value is not None:
                self.fixed.append(given)
                return self.numbers.setdefault((value, type_), Variable(len(self.numbers), type_))
        elif isinstance(type_, types.Record) and isinstance(given, dict):
            return {
                n: self._json(given.get(n), f.type, (*place, n)) for n, f in type_.fields.items()
            }
        elif type(type_) is types.List and isinstance(given, list):
            return [self._json(item, type_.member, (*place, None)) for item in given]
        self.fixed.append(given)
        return given


def _spelt(given: Json, type_: types.Type) -> Iterator[Json]:
    """The values in an argument that would no longer fit if a word in them changed."""
    if isinstance(type_, types.Record):
        for name, field in type_.fields.items():
            if given.get(name) is not None:
                yield from _spelt(given[name], field.type)
    elif isinstance(type_, types.List):
        for item in members(given, type_) or ():
            yield from _spelt(item, type_.member)
    elif isinstance(given, str) and type_ not in (types.STRING, types.ANY):
        yield given


def _fields(event: Event) -> tuple[object, ...]:
    """All that sets an event of a shape apart."""
    if isinstance(event, Call):
        return "call", event.index, event.time, event.tool, event.args
    if isinstance(event, Result):
        return "result", event.index, event.time, event.call.index, event.value
    return "user", event.index, event.time, event.text


def _rules_on(model: Model, tool: str) -> _Rules:
    read = reads(model, tool)
    nodes = read.expressions
    constants = [node.value for node in nodes if isinstance(node, core.Const)]
    enums = [node.type.values for node in nodes if isinstance(node.type, types.Enum)]
    logs = [node for node in nodes if isinstance(node, core.Log)]
    tools = frozenset(t for log in logs for t in log.target.tools)
    texts = (value for value in constants if isinstance(value, str))
    return _Rules(
        read,
        tools,
        frozenset(["", tool, *tools, *texts, *itertools.chain(*enums)]),
        tuple(sorted({value for value in constants if not isinstance(value, str | bool)})),
        granted=frozenset(t for log in logs if log.source == "granted" for t in log.target.tools),
        reads_messages=("user",) in read,
        reads_indexes=any(isinstance(node, core.Get) and node.field == "index" for node in nodes),
    )
