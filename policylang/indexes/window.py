"""Where the members whose keys are within some limits lie, in a log that is mostly in order."""

import bisect
from collections.abc import Callable, Iterable

from policyc.policylang.indexes.postings import cut, is_unknown
from policyc.policylang.semantics.values import Value


class Order:
    """The keys of a growing log, such as its times. A log in any order gets right answers."""

    def __init__(self, members: list[Value], key: Callable[[Value], Value]) -> None:
        self._members, self._key = members, key
        self._done = 0
        self.unknown: list[int] = []  # The places of the keys that are, which no window speaks of.
        # The keys that are above all before them, and those below all after them, with places.
        self._highs: tuple[list[Value], list[int]] = [], []
        self._lows: tuple[list[Value], list[int]] = [], []

    def window(self, bounds: Iterable[tuple[str, Value]], size: int) -> tuple[int, int, int, int]:
        """Four places. Keys are within the bounds between the inner two, and not past the outer."""
        for at in range(self._done, len(self._members)):
            self._add(at, self._key(self._members[at]))
        self._done = len(self._members)
        start, sure_start, sure_end, end = 0, 0, size, size
        for op, limit in bounds:
            first, last = self._crossing(limit, or_equal=op in (">=", "<"))
            if op in (">", ">="):
                start, sure_start = max(start, first), max(sure_start, last)
            else:
                sure_end, end = min(sure_end, first), min(end, last)
        sure_start = min(sure_start, end)
        return min(start, end), sure_start, max(sure_start, sure_end), end

    def rewind(self, place: int) -> None:
        """See `Search.rewind`. A key that has ended the run of an earlier low one comes again."""
        self._done = min(self._done, place)
        cut(self.unknown, place)
        for keys, places in (self._highs, self._lows):
            cut(places, place)
            del keys[len(places) :]

    def _crossing(self, limit: Value, *, or_equal: bool) -> tuple[int, int]:
        """No key before the first place is above `limit`, and each from the second on is."""
        find = bisect.bisect_left if or_equal else bisect.bisect_right
        (highs, high_places), (lows, low_places) = self._highs, self._lows
        first = high_places[at] if (at := find(highs, limit)) < len(highs) else self._done
        return first, max(first, low_places[at - 1] + 1 if (at := find(lows, limit)) else 0)

    def _add(self, at: int, key: Value) -> None:
        if is_unknown(key):
            self.unknown.append(at)
            return
        (highs, high_places), (lows, low_places) = self._highs, self._lows
        if not highs or key > highs[-1]:
            highs.append(key)
            high_places.append(at)
        while lows and lows[-1] >= key:
            del lows[-1], low_places[-1]
        lows.append(key)
        low_places.append(at)
