"""The members that decide a quantifier, at any point of a growing trace.

It searches a log as the compiled rules do. So to explain every call of a trace grows with its
length as deciding them does.
"""

import bisect
import functools
import itertools
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Literal, TypeVar

import attrs

from policyc.policylang.indexes.plan import Plan, plan_of
from policyc.policylang.indexes.search import Query, Scan, Search, Stretch, value_of
from policyc.policylang.semantics import core, types
from policyc.policylang.semantics.core import Log
from policyc.policylang.semantics.evaluator import (
    Element,
    Scope,
    Truth,
    belongs,
    evaluate,
    every,
    negate,
    some,
)
from policyc.policylang.semantics.values import UNKNOWN, Unknown, Value

_Node = TypeVar("_Node", bound=core.Expr)
_Fact = TypeVar("_Fact")
_FEW = 3  # Members kept of each sort.


def _by_identity(function: Callable[[_Node], _Fact]) -> Callable[[_Node], _Fact]:
    """A cache for expressions, which can't be hashed. It keeps each, so no `id` is used again."""
    known: dict[int, tuple[_Node, _Fact]] = {}

    @functools.wraps(function)
    def cached(expr: _Node) -> _Fact:
        if (entry := known.get(id(expr))) is None:
            if len(known) > 20_000:
                known.clear()
            entry = known[id(expr)] = expr, function(expr)
        return entry[1]

    return cached


free_in: Callable[[core.Expr], set[str]] = _by_identity(core.free_names)
_plan: Callable[[core.Fold], Plan] = _by_identity(plan_of)


@_by_identity
def as_count(size: core.Size) -> core.Fold:
    true, one = (core.Const(value, type=size.type, span=size.span) for value in (True, 1))
    return core.Fold("sum", "e#size", size.members, true, one, type=types.INT, span=size.span)


@_by_identity
def _on_variables(expr: core.Expr) -> core.Expr:
    """`expr` with `#0`, `#1` and so on for its operands."""
    for at in range(len(core.children(expr))):
        child = core.children(expr)[at]
        expr = core.replaced(expr, child, core.Var(f"#{at}", type=child.type, span=child.span))
    return expr


@_by_identity
def _selection(fold: core.Fold) -> core.Fold:
    """A count of the members that it speaks of: for `exists`, those that also meet its joins."""
    tests = [fold.where]
    if fold.op == "exists" and isinstance(fold.source, Log):
        equal = functools.partial(core.Binary, "==", type=types.BOOL, span=fold.span)
        tests += (equal(term.key, term.probe) for term in _plan(fold).joins)
        if _plan(fold).joins:  # A member that lacks an optional key is not spoken of.
            tests += (one for one, has in _plan(fold).filters if has and isinstance(one, core.Has))
    where = core.Junction("and", tuple(tests), type=types.BOOL, span=fold.span)
    one = core.Const(1, type=types.INT, span=fold.span)
    return attrs.evolve(fold, op="sum", where=where, body=one, type=types.INT)


@attrs.frozen
class Found:
    value: Value
    size: int | None  # How many members there are; None if the list is unknown.
    places: Sequence[int] = ()  # Of the last few that gave it its value.
    picked: int = 0  # How many have a `where` that is not false; 1 if one member decided.
    unknown: int = 0


@attrs.define
class Memory:
    """What has been worked out of one trace."""

    # So far; those of other tools may be among them. With the `index` of each granted call that
    # has been changed or put in since, in the order in which that happened.
    events: Callable[[Log], tuple[Sequence[Element], Sequence[int]]]
    logs: dict[str, tuple[int, int, list[Value]]] = attrs.Factory(dict)  # After so many of each.
    searches: dict[int, tuple[core.Fold, Search]] = attrs.Factory(dict)  # By the fold's `id`.

    def members(self, log: Log) -> list[Value]:
        done, seen, members = self.logs.setdefault(log.name, (0, 0, []))
        events, changed = self.events(log)
        place = len(members)
        if log.source == "granted" and seen < len(changed):
            first = min(changed[seen:])
            done, place = min(done, _place(events, first)), _place(members, first)
        if new := events[done:]:
            members[place:] = evaluate(log, Scope({}, {log.source: new}))
            self.logs[log.name] = len(events), len(changed), members
            for fold, search in self.searches.values():
                if isinstance(fold.source, Log) and fold.source.name == log.name:
                    search.rewind(place)
        return members

    def search(self, fold: core.Fold) -> Search:
        assert isinstance(fold.source, Log)
        members = self.members(fold.source)
        if id(fold) not in self.searches:
            self.searches[id(fold)] = fold, Search(_plan(fold), members, _reader)
        return self.searches[id(fold)][1]


@attrs.frozen
class Finder:
    memory: Memory
    until: int  # It sees the events whose `index` is less.

    @staticmethod
    def of(scope: Scope, until: int) -> "Finder":
        return Finder(Memory(lambda log: (scope.logs[log.source], ())), until)

    def size(self, log: Log) -> int:
        return _place(self.memory.members(log), self.until)

    def value(self, expr: core.Expr, scope: Scope) -> Value:
        """The evaluator's value, with no reading of a whole log."""
        match expr:
            case _ if "log" not in free_in(expr):
                return evaluate(expr, scope)
            case core.Log():
                return self.memory.members(expr)[: self.size(expr)]
            case core.Fold():
                return self._found(expr, scope).value
            case core.Size(core.Log()):
                return self._found(as_count(expr), scope).value
            case core.Junction(op, operands):
                return (every if op == "and" else some)(self.value(one, scope) for one in operands)
        values = {f"#{at}": self.value(one, scope) for at, one in enumerate(core.children(expr))}
        return evaluate(_on_variables(expr), Scope(values))

    def find(self, fold: core.Fold, scope: Scope) -> Found:
        found = self._found(fold, scope)
        if fold.op in ("sum", "latest") or found.picked or not found.size:
            return found
        stretches = self._stretches(_selection(fold), scope, self._members(fold, scope))
        (known, last), (unknown, also) = _tally(stretches, "known"), _tally(stretches, "unknown")
        return attrs.evolve(found, places=sorted(last + also)[-_FEW:], picked=known + unknown)

    def _found(self, fold: core.Fold, scope: Scope) -> Found:
        """Where no member decides `exists` or `forall`, it does not say which were picked."""
        members = self._members(fold, scope)
        if isinstance(members, Unknown):
            return Found(UNKNOWN, None)
        size = self.size(fold.source) if isinstance(fold.source, Log) else len(members)
        if fold.op == "latest":
            return self._latest(fold, scope, members, size)
        stretches, is_sum = self._stretches(fold, scope, members), fold.op == "sum"
        value = value_of(stretches, is_sum)
        if value is True:
            firsts = (_first(scan.known, start, end) for scan, start, end in stretches)
            return Found(fold.op == "exists", size, [min(itertools.chain(*firsts))], 1)
        known, last = _tally(stretches, "known")
        if value is None:
            unknown, last = _tally(stretches, "unknown")
            return Found(UNKNOWN, size, last, known + unknown, unknown)
        return Found(value if is_sum else fold.op == "forall", size, last, known)

    def _latest(self, fold: core.Fold, scope: Scope, members: Value, size: int) -> Found:
        places: Iterable[int] = reversed(range(size))
        if isinstance(fold.source, Log):
            places = self.memory.search(fold).backwards(self._query(fold, scope), size)
        for at in places:
            where, body = self._parts(fold, scope, members[at])
            if where is not False:
                return Found(every([body]) if where is True else UNKNOWN, size, [at], 1)
        return Found(False, size)

    def _stretches(self, fold: core.Fold, scope: Scope, members: Value) -> list[Stretch]:
        def share(member: Value) -> Value:
            where, body = self._parts(fold, scope, member)
            if fold.op == "sum" or where is False:
                return body if where is True else where
            return every([where, body if fold.op == "exists" else negate(body)])

        if isinstance(fold.source, Log):
            query, size = self._query(fold, scope), self.size(fold.source)
            return self.memory.search(fold).stretches(query, size, share)
        (scan := Scan()).extend(members, range(len(members)), len(members), share, fold.op == "sum")
        return [(scan, 0, len(members))]

    def _query(self, fold: core.Fold, scope: Scope) -> Query:
        def values(parts: Iterable[core.Expr]) -> tuple[Value, ...]:
            return tuple(_bare(self.value(part, scope)) for part in parts)

        plan = _plan(fold)
        return (
            values(term.probe for term in plan.joins),
            values(term.probe for term in plan.sieve),
            values(limit for _, limit in plan.bounds),
            (*values(plan.inputs), plan.is_volatile and self.until),
        )

    def witnesses(self, fold: core.Fold, scope: Scope, found: Found) -> list[tuple[int, Value]]:
        """The members that decided, with their places. If none did, the nearest misses."""
        members, places = self._members(fold, scope), found.places
        if not places or (fold.op == "exists" and found.value is False):
            places = self._nearest(fold, scope, members, found)
        return [(at, members[at]) for at in places]

    def _members(self, fold: core.Fold, scope: Scope) -> Value:
        """Of a log, later ones too."""
        if isinstance(fold.source, Log):
            return self.memory.members(fold.source)
        return self.value(fold.source, scope)

    def _parts(self, fold: core.Fold, scope: Scope, member: Value) -> tuple[Truth, Value]:
        inner = scope.bind(fold.var, member)
        where = every([belongs(member), self.value(fold.where, inner)])
        return where, None if where is False else self.value(fold.body, inner)

    def _nearest(self, fold: core.Fold, scope: Scope, members: Value, found: Found) -> list[int]:
        """Of a log, it weighs the latest members, and the latest that meet each join."""
        size = found.size or 0
        places: Iterable[int] = range(size)
        about: set[int] = set()  # Those that meet a join with more than a constant.
        if isinstance(fold.source, Log):
            places = near = {*found.places, *_last(range(size), 0, size)}
            for join, term in enumerate(_plan(fold).joins):
                joined = self.memory.search(fold).joined(join, self.value(term.probe, scope))
                near.update(met := _last(joined, 0, size))
                about.update(met if free_in(term.probe) else ())

        def nearness(at: int) -> tuple[int, ...]:
            inner = scope.bind(fold.var, members[at])
            return at in about, self._headway(fold.where, inner), self._headway(fold.body, inner)

        scores = {at: nearness(at) for at in sorted(places)}
        best = max(scores.values(), default=None)
        return [at for at, score in scores.items() if score == best]

    def _headway(self, condition: core.Expr, scope: Scope) -> int:
        """How many tests at the start of an `and` may hold. They mostly say which one is meant."""
        is_and = isinstance(condition, core.Junction) and condition.op == "and"
        tests = core.children(condition) if is_and else (condition,)
        values = (self.value(test, scope) for test in tests)
        return len(list(itertools.takewhile(lambda value: value is not False, values)))


def _place(members: Sequence[Value], index: int) -> int:
    return bisect.bisect_left(members, index, key=operator.itemgetter("index"))


def _bare(value: Value) -> Value:
    return UNKNOWN if isinstance(value, Unknown) else value


def _reader(expr: core.Expr, variables: tuple[str, ...]) -> Callable[..., Value]:
    return lambda *values: evaluate(expr, Scope(dict(zip(variables, values, strict=True))))


def _tally(stretches: list[Stretch], sort: Literal["known", "unknown"]) -> tuple[int, list[int]]:
    """How many members of that sort there are, and the places of the last few."""
    count, last = 0, list[int]()
    for scan, start, end in stretches:
        places = getattr(scan, sort)
        count += bisect.bisect_left(places, end) - bisect.bisect_left(places, start)
        last += _last(places, start, end)
    return count, last[-_FEW:]


def _first(places: Sequence[int], start: int, end: int) -> Sequence[int]:
    at = bisect.bisect_left(places, start)
    return places[at : min(at + 1, bisect.bisect_left(places, end))]


def _last(places: Sequence[int], start: int, end: int) -> Sequence[int]:
    count = bisect.bisect_left(places, end)
    return places[max(bisect.bisect_left(places, start), count - _FEW) : count]
