"""The places of the members whose keys may stand in some relation to a probe."""

import functools
from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, MutableSequence, Sequence

from policyc.policylang.semantics.strings import WORD
from policyc.policylang.semantics.values import Unknown, Value

Places = Sequence[int]  # In rising order.
Keys = Callable[[Value], Iterable[Value]]  # Of a member.
Tokens = Callable[[Value], Iterable[Value]]  # Of a key.
Filter = Callable[[Value], bool]  # False of a member that no call will ever count.

_BUCKETS = 2**18  # For the pieces of texts, which are too many to keep as they are.
_START = 64  # Characters kept of a text that is looked for in others.


def is_unknown(value: Value) -> bool:
    return value is None or type(value) is Unknown


def cut(places: MutableSequence[int], end: int) -> None:
    del places[bisect_left(places, end) :]


class Postings:
    """The places of a growing log's members, under each token of their keys."""

    def __init__(self, members: list[Value], keys: Keys, tokens: Tokens, passes: Filter) -> None:
        self._members, self._keys, self._tokens, self._passes = members, keys, tokens, passes
        self._done = 0
        self._places = defaultdict[Hashable, "array[int]"](functools.partial(array, "I"))

    def catch_up(self) -> None:
        for at in range(self._done, len(self._members)):
            for token in self._tokens_of(self._members[at]):
                if token is not None or self._passes(self._members[at]):
                    self._places[token].append(at)
        self._done = len(self._members)

    def rewind(self, place: int) -> None:
        """See `Search.rewind`. Each token that those members had, but None, they still have."""
        if place < self._done:
            for token in {None}.union(*map(self._tokens_of, self._members[place:])):
                cut(self._places[token], place)
            self._done = place

    def _tokens_of(self, member: Value) -> set[Value]:
        found: set[Hashable] = set()
        for key in self._keys(member):
            found.update([None] if is_unknown(key) else self._tokens(key))
        return {None if type(token) is Unknown else token for token in found}

    def under(self, tokens: Iterable[Hashable]) -> list[Places]:
        """With the places of the members whose key is unknown, unless the filter rules them out."""
        self.catch_up()
        return list(filter(None, map(self._places.get, (*tokens, None))))

    def exactly(self, token: Hashable) -> Places:
        self.catch_up()
        return self._places.get(token, ())


class Lookup:
    """For one of the relations of `plan.Term`."""

    def __init__(self, relation: str, members: list[Value], keys: Keys, passes: Filter) -> None:
        self._relation, self._members, self._keys, self._passes = relation, members, keys, passes
        self._made: dict[Tokens, Postings] = {}
        self._sizes: set[int] = set()  # Of the tokens of "is part".

    def places(self, probe: Value) -> list[Places] | None:
        """The members that are in none of these lists are false. None if that can't be told."""
        if is_unknown(probe):
            return None
        match self._relation:
            case "equal":
                return self._postings(_itself).under([probe])
            case "has member":
                return self._postings(iter).under([probe])
            case "is member":
                return None if any(map(is_unknown, probe)) else self._postings(_itself).under(probe)
            case "has word":
                return self._postings(WORD.findall).under([probe])
            case "is word":
                return self._postings(_itself).under(set(WORD.findall(probe)))
            case "has part":
                return self._holding(probe) if probe else None
        return self._held_by(probe)

    def rewind(self, place: int) -> None:
        for postings in self._made.values():
            postings.rewind(place)

    def _postings(self, tokens: Tokens) -> Postings:
        if tokens not in self._made:
            self._made[tokens] = Postings(self._members, self._keys, tokens, self._passes)
        return self._made[tokens]

    def _holding(self, part: str) -> list[Places]:
        """A text that holds `part` holds each piece of it, and so the rarest."""
        pieces = _PIECES[min(len(part), 8).bit_length() - 1]
        found = (self._postings(pieces).under([piece]) for piece in pieces(part[:256]))
        return min(found, key=count)

    def _held_by(self, text: str) -> list[Places] | None:
        (postings := self._postings(self._start)).catch_up()
        if len(self._sizes) * len(text) > 50 * len(self._members):
            return None  # To read them all is quicker.
        return postings.under({piece for size in self._sizes for piece in _pieces(size, text)})

    def _start(self, text: str) -> list[str]:
        self._sizes.add(len(start := text[:_START]))
        return [start]


def count(lists: list[Places]) -> int:
    return sum(map(len, lists))


def _itself(key: Value) -> list[Value]:
    return [key]


def _pieces(size: int, text: str) -> Iterator[str]:
    return (text[at : at + size] for at in range(len(text) - size + 1))


def _hashed_pieces(size: int, text: str) -> set[int]:
    return {hash(piece) % _BUCKETS for piece in _pieces(size, text)}


_PIECES = [functools.partial(_hashed_pieces, size) for size in (1, 2, 4, 8)]
