"""One quantifier over one growing log. It reads only what may matter, and little of that twice."""

import heapq
import itertools
from bisect import bisect_left
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from decimal import Decimal

from policyc.policylang.indexes.plan import Plan, Term
from policyc.policylang.indexes.postings import (
    Filter,
    Keys,
    Lookup,
    Places,
    Postings,
    count,
    cut,
    is_unknown,
)
from policyc.policylang.indexes.window import Order
from policyc.policylang.semantics import core
from policyc.policylang.semantics.values import EXACT, Value

FEW = 8  # Fewer members than this are read again, which is quicker than keeping anything of them.
PATIENCE = 50  # Searches before texts are indexed or filters run, which costs as much as they do.

# Given an expression and its variables, a function from their values to its own.
Reader = Callable[[core.Expr, tuple[str, ...]], Callable[..., Value]]
# What a member gives: its amount to a sum, or True if it decides. False if it gives nothing.
Share = Callable[[Value], Value]
# The values of a plan's join probes, sieve probes, limits and inputs. The last also holds the
# number of events, if the plan is volatile.
Query = tuple[tuple[Value, ...], tuple[Value, ...], tuple[Value, ...], tuple[Value, ...]]


class Scan:
    """What the members from `start` to `done` gave, while the `inputs` were the same."""

    __slots__ = ("done", "inputs", "known", "rewinds", "start", "totals", "unknown")

    def __init__(self, inputs: object = None, start: int = 0, rewinds: int = 0) -> None:
        self.inputs, self.start, self.done = inputs, start, start
        self.rewinds = rewinds  # How many of its search's it has followed.
        self.known: list[int] = []  # The places of those that gave something,
        self.unknown: list[int] = []  # and of those that may have.
        self.totals: list[Value] = [0]  # Before each of `known`, and after all.

    def extend(
        self, members: Sequence[Value], places: Iterable[int], end: int, share: Share, is_sum: bool
    ) -> None:
        for at in places:
            if (given := share(members[at])) is False:
                continue
            if is_unknown(given):
                self.unknown.append(at)
                continue
            self.known.append(at)
            if not is_sum:
                self.done = at + 1
                return
            self.totals.append(_plus(self.totals[-1], given))
        self.done = end

    def rewind(self, place: int) -> None:
        self.done = min(self.done, place)
        cut(self.known, place)
        cut(self.unknown, place)
        del self.totals[len(self.known) + 1 :]


Stretch = tuple[Scan, int, int]  # What a scan has between two places.


def value_of(stretches: list[Stretch], is_sum: bool) -> Value:
    """The total, or whether some member decides. None if that is unknown."""
    total, is_unsure = 0, False
    for scan, start, end in stretches:
        first, last = bisect_left(scan.known, start), bisect_left(scan.known, end)
        if first < last:
            if not is_sum:
                return True
            total = _plus(total, _minus(scan.totals[last], scan.totals[first]))
        if scan.unknown and bisect_left(scan.unknown, start) < bisect_left(scan.unknown, end):
            is_unsure = True
    return None if is_unsure else total if is_sum else False


class Search:
    """Each method speaks of the first `size` members."""

    def __init__(self, plan: Plan, members: list[Value], reader: Reader) -> None:
        self._plan, self._members, self._reader = plan, members, reader
        self._joins: dict[int | None, Postings] = {}
        self._passes = passes = _filter(plan, reader)
        self._passing = Postings(members, lambda _: [None], list, passes)  # All under None.
        self._sieve = [Lookup(one.relation, members, self._keys(one), passes) for one in plan.sieve]
        key = plan.ordered
        self._order = None if key is None else Order(members, reader(key, (plan.var,)))
        self._waited = 0
        self._scans: dict[Hashable, Scan] = {}
        self._rewinds = 0
        self._lowest: list[tuple[int, int]] = []  # The rewinds that no later one went past.

    def rewind(self, place: int) -> None:
        """Forget the members from `place` on, after one was put in there or got its result.

        No member may have gone, and no value that was known may have changed.
        """
        others = filter(None, [self._passing, self._order])
        for index in (*self._joins.values(), *self._sieve, *others):
            index.rewind(place)
        while self._lowest and self._lowest[-1][1] >= place:
            self._lowest.pop()
        self._lowest.append((self._rewinds, place))  # A scan follows when it is next used.
        self._rewinds += 1

    def stretches(self, query: Query, size: int, share: Share) -> list[Stretch]:
        """They hold each member that gives anything, once, or one that decides."""
        probes, terms, limits, inputs = query
        lists = self._candidates(probes, terms)
        name = (probes, *(tuple(t) if type(t) is list else t for t in terms)) if terms else probes
        if self._order is None or any(map(is_unknown, limits)):
            return [self._scan((name, None), (inputs, limits), lists, 0, size, share)]
        start, sure_start, sure_end, end = self._window(self._order, limits, size)
        unknown: list[Places] = [self._order.unknown]
        outside = min(unknown, lists, key=count)  # Either has all that can count out there.
        # What a member gives depends on the limits only at the window's edges.
        parts: list[tuple[list[Places], object, int, int]] = [
            (outside, inputs, 0, start),
            (lists, (inputs, limits), start, sure_start),
            (lists, inputs, sure_start, sure_end),
            (lists, (inputs, limits), sure_end, end),
            (outside, inputs, end, size),
        ]
        return [
            self._scan((name, part), read, among, first, last, share)
            for part, (among, read, first, last) in enumerate(parts)
            if first < last and any(among)
        ]

    def backwards(self, query: Query, size: int) -> Iterator[int]:
        """The places of the members that may be selected, the latest first."""
        probes, terms, limits, _ = query
        lists, start, end, runs = self._candidates(probes, terms), 0, size, []
        if self._order is not None and not any(map(is_unknown, limits)):
            first, _, _, last = self._window(self._order, limits, size)
            if len(self._order.unknown) < count(lists):
                start, end, runs = first, last, [_between(self._order.unknown, 0, size, -1)]
        runs += (_between(places, start, end, -1) for places in lists)
        return runs[0] if len(runs) == 1 else heapq.merge(*runs, reverse=True)

    def joined(self, join: int, probe: Value) -> Places:
        """The places of the members that surely meet one of the joins."""
        return self._joined(join).exactly((probe,))

    def _window(
        self, order: Order, limits: tuple[Value, ...], size: int
    ) -> tuple[int, int, int, int]:
        return order.window(zip((op for op, _ in self._plan.bounds), limits, strict=True), size)

    def _candidates(self, probes: tuple[Value, ...], terms: tuple[Value, ...]) -> list[Places]:
        lists: list[Places] = [range(len(self._members))]
        if probes and not any(map(is_unknown, probes)):
            lists = self._joined(None).under([probes])
        if not (terms or self._plan.filters) or count(lists) < FEW:
            return lists
        if self._waited < PATIENCE:
            self._waited += 1
            return lists
        if self._plan.filters:
            lists = min(lists, self._passing.under([]), key=count)
        sifted: list[Places] = []
        for lookup, probe in zip(self._sieve, terms, strict=True):
            if (places := lookup.places(probe)) is None:
                return lists
            sifted += places
        return min(lists, sifted, key=count) if terms else lists

    def _scan(
        self, name: Hashable, read: object, lists: list[Places], start: int, end: int, share: Share
    ) -> Stretch:
        scan, is_sum = self._scans.get(name), self._plan.is_sum
        if scan is not None and scan.rewinds < self._rewinds:
            scan.rewind(self._lowest[bisect_left(self._lowest, (scan.rewinds,))][1])
            scan.rewinds = self._rewinds
        if scan is None or scan.inputs != read or not scan.start <= start <= scan.done:
            scan = Scan(read, start, self._rewinds)
            if count(lists) >= FEW:
                self._scans[name] = scan
        if scan.done < end and (is_sum or not scan.known or scan.known[-1] < start):
            runs = [_between(places, scan.done, end, 1) for places in lists]
            new = (
                runs[0]
                if len(runs) == 1
                else (at for at, _ in itertools.groupby(heapq.merge(*runs)))
            )
            scan.extend(self._members, new, end, share, is_sum)
        return scan, start, end

    def _joined(self, join: int | None) -> Postings:
        """By the key of one join, or by those of all."""
        if join in self._joins:
            return self._joins[join]
        joins = self._plan.joins if join is None else [self._plan.joins[join]]
        readers = [self._reader(term.key, (self._plan.var,)) for term in joins]

        def keys(member: Value) -> list[Value]:
            key = tuple([read(member) for read in readers])
            return [None if any(map(is_unknown, key)) else key]

        self._joins[join] = Postings(self._members, keys, lambda key: [key], self._passes)
        return self._joins[join]

    def _keys(self, term: Term) -> Keys:
        names = (self._plan.var, *(var for var, _ in term.path))
        lists = [self._reader(source, names[: at + 1]) for at, (_, source) in enumerate(term.path)]
        key = self._reader(term.key, names)

        def keys(*bound: Value) -> Iterator[Value]:
            if len(bound) == len(names):
                yield key(*bound)
            elif is_unknown(elements := lists[len(bound) - 1](*bound)):
                yield None
            else:
                for element in elements:
                    yield from keys(*bound, element)

        return keys


def _filter(plan: Plan, reader: Reader) -> Filter:
    def passes(member: Value) -> bool:
        for test, wanted in plan.filters:
            if reader(test, (plan.var,))(member) is (not wanted):
                return False
        return True

    return passes


def _between(places: Places, start: int, end: int, step: int) -> Iterator[int]:
    span = range(bisect_left(places, start), bisect_left(places, end))
    return map(places.__getitem__, span[::step])


def _plus(a: Value, b: Value) -> Value:
    return EXACT.add(a, b) if type(a) is Decimal or type(b) is Decimal else a + b


def _minus(a: Value, b: Value) -> Value:
    return EXACT.subtract(a, b) if type(a) is Decimal or type(b) is Decimal else a - b
