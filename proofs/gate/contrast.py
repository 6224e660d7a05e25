"""The ways to account for the differences of two halves as one fact and its echoes."""

import re
from collections.abc import Iterator, Sequence

import attrs

from policyc.common import exactjson
from policyc.common.exactjson import Json
from policyc.policylang.semantics.read_set import Reads
from policyc.proofs.gate import extra_event, text_diff
from policyc.proofs.gate.differences import (
    ABSENT,
    Difference,
    Path,
    applied,
    describe,
    differences,
    value_at,
)
from policyc.proofs.gate.halves import Half, identical, plain
from policyc.solver.errors import Unsupported
from policyc.traces.times import TIME_KEYS

# Each difference that the policy reads is tried as the fact, against all the others.
MAX_DIFFERENCES = 1_000
MAX_READ = 50
MAX_MESSAGES = 1_000  # Of halves that differ by an event, each of which is tried.


@attrs.frozen
class Contrast:
    """The one fact. A value is None in the half that lacks it; of a text, it is the changed run."""

    channel: str
    where: str  # Such as `messages[4].content.archive_job`.
    benign: Json
    twin: Json


@attrs.frozen
class Account:
    """A choice of the fact, and what that makes of the other differences."""

    contrast: Contrast
    values: tuple[tuple[Json, Json], ...]  # The parts of the fact that the policy reads.
    fact_alone: Json  # The benign half with the fact changed.
    echoes_alone: Json  # The benign half with the echoes changed; None if there are none.
    strays: tuple[Difference, ...]  # Neither the fact nor an echo.


@attrs.frozen
class Evidence:
    """Two halves, and what sets them apart."""

    benign: Half
    twin: Half
    account: Account
    content: bytes  # Equal for cells that differ only in the name.


@attrs.frozen
class Comparison:
    accounts: list[Account]  # Those with the fewest strays first.
    differences: list[Difference]
    aligned: bool = True  # False if no one event makes up for the difference in events.
    obstacle: str | None = None  # The limit that kept the halves from being compared.


def compare(benign: Json, twin: Json, reads: Reads) -> Comparison:
    try:
        return _compare(benign, twin, reads)
    except Unsupported as error:
        return Comparison([], [], obstacle=str(error))


def _compare(benign: Json, twin: Json, reads: Reads) -> Comparison:
    if extra_event.shape(benign["messages"]) != extra_event.shape(twin["messages"]):
        return _compare_events(benign, twin, reads)
    found = differences(benign, twin, reads)
    if len(found) > MAX_DIFFERENCES:
        raise Unsupported(f"the halves differ in more than {MAX_DIFFERENCES:,} places")
    if sum(difference.read for difference in found) > MAX_READ:
        raise Unsupported(f"the halves differ in more than {MAX_READ} places that the policy reads")
    accounts = [*_values(benign, found), *_members(benign, found)]
    return Comparison(sorted(accounts, key=_untidiness), found)


def _untidiness(account: Account) -> tuple[int, int]:
    return sum(stray.read for stray in account.strays), len(account.strays)


def _compare_events(benign: Json, twin: Json, reads: Reads) -> Comparison:
    if max(len(benign["messages"]), len(twin["messages"])) > MAX_MESSAGES:
        raise Unsupported(f"the halves differ by an event among over {MAX_MESSAGES:,} messages")
    best: tuple[extra_event.Removal, bool, list[Difference]] | None = None
    for longer, shorter in ((benign, twin), (twin, benign)):
        if len(longer["messages"]) < len(shorter["messages"]):
            continue
        wanted = extra_event.shape(shorter["messages"])
        for removal in extra_event.removals(longer["messages"]):
            if extra_event.shape(removal.rest) == wanted:
                rest = {**longer, "messages": removal.rest}
                old, new = (rest, twin) if longer is benign else (benign, rest)
                found = differences(old, new, reads)
                if best is None or len(found) < len(best[2]):
                    best = removal, longer is benign, found
    if best is None:
        return Comparison([], [], aligned=False)
    removal, in_benign, found = best
    values = (removal.event, None) if in_benign else (None, removal.event)
    channel = "user" if removal.place == ("user",) else "observation"
    if removal.place not in reads:
        return Comparison([], [Difference(removal.path, *values), *found], aligned=False)
    contrast = Contrast(channel, describe(removal.path), *values)
    return Comparison([Account(contrast, (values,), twin, None, tuple(found))], found)


def _values(benign: Json, found: list[Difference]) -> Iterator[Account]:
    """The fact as one value, one run of a text, or a result that failed in one half."""
    for fact in found:
        if not (fact.read and fact.is_one_value):
            continue
        others = [other for other in found if other is not fact]
        if not (isinstance(fact.old, str) and isinstance(fact.new, str)):
            # A message that changes its form could change every word.
            if fact.channel != "user" or fact.path[-1] in TIME_KEYS:
                contrast = _contrast(fact, fact.path, fact.old, fact.new)
                yield _account(benign, contrast, [fact], others)
            continue
        for made in text_diff.runs(fact.old, fact.new):
            if _is_too_long(made[0][1]):
                continue
            for run in made[:_MOST_PLACES]:
                change, again = run[1], [other for other in made if other is not run]
                alone = attrs.evolve(fact, new=text_diff.replaced(fact.old, [run]))
                echo = attrs.evolve(fact, new=text_diff.replaced(fact.old, again))
                contrast = _contrast(fact, fact.path, change.old, change.new)
                yield _account(
                    benign, contrast, [alone], [*others, echo] if again else others, change
                )


_MOST_PLACES = 20  # Of one change in one text, that are each tried as the fact.
_WORD = re.compile(r"(?:[^\s,;\u3001\u3002\uff0c]|(?<=\d),(?=\d{3}\b))+")


def _is_too_long(change: text_diff.Change) -> bool:
    """Commas part words too, or all of a compact JSON or CSV text would be one."""
    return max(len(_WORD.findall(text)) for text in (change.old, change.new)) > text_diff.MOST_WORDS


def _members(benign: Json, found: list[Difference]) -> Iterator[Account]:
    """The fact as a list member that was replaced."""
    members = {
        fact.path[: end + 1]: fact
        for fact in found
        for end in reversed(range(fact.data, len(fact.path)))
        if fact.read and isinstance(fact.path[end], int)
        if end < len(fact.path) - 1 or (fact.old is not ABSENT and fact.new is not ABSENT)
    }
    for path, first in members.items():
        within = [each for each in found if _is_in_member(each, path)]
        facts = [each for each in within if each.read]
        others = [each for each in found if not (each.read and _is_in_member(each, path))]
        old, new = value_at(benign, path), value_at(applied(benign, within), path)
        yield _account(benign, _contrast(first, path, old, new), facts, others)


def _is_in_member(difference: Difference, member: Path) -> bool:
    is_added = difference.path == member and difference.old is ABSENT  # In front of the member.
    return difference.path[: len(member)] == member and not is_added


def _contrast(fact: Difference, path: Path, old: Json, new: Json) -> Contrast:
    assert fact.channel is not None
    if len(path) == 2 and path[0] == "messages":
        old, new = plain(old), plain(new)
    return Contrast(fact.channel, describe(path), _given(old), _given(new))


def _account(
    benign: Json,
    contrast: Contrast,
    facts: Sequence[Difference],
    others: Sequence[Difference],
    run: text_diff.Change | None = None,
) -> Account:
    changes = [run] if run else [text_diff.change_between(*t) for f in facts if (t := _texts(f))]
    changes = [variant for change in changes for variant in text_diff.variants(change)]
    echoes: list[Difference] = []
    strays: list[Difference] = []
    for other in others:
        texts = _texts(other)
        is_same = any(_repeats(other, fact) for fact in facts)
        is_echo = is_same or (texts and text_diff.replacements(*texts, changes))
        (echoes if is_echo else strays).append(other)
    values = [(contrast.benign, contrast.twin)]
    if len(facts) > 1:
        values = [(_given(fact.old), _given(fact.new)) for fact in facts]
    echoes_alone = applied(benign, echoes) if echoes else None
    return Account(contrast, tuple(values), applied(benign, facts), echoes_alone, tuple(strays))


def _repeats(other: Difference, fact: Difference) -> bool:
    """Whether both make one change. A key that comes or goes repeats only the same key."""
    steps = other.path[-1], fact.path[-1]
    alike = steps[0] == steps[1] or all(isinstance(step, int) for step in steps)
    has_gap = fact.old is ABSENT or fact.new is ABSENT
    return (alike or not has_gap) and identical((other.old, other.new), (fact.old, fact.new))


def _texts(difference: Difference) -> tuple[str, str] | None:
    """The old and new text of a string, number, bool or null."""
    old, new = difference.old, difference.new
    if isinstance(old, str) and isinstance(new, str):
        return old, new
    if any(value is ABSENT or isinstance(value, dict | list) for value in (old, new)):
        return None
    return exactjson.dumps(old), exactjson.dumps(new)


def _given(value: Json) -> Json:
    return None if value is ABSENT else value
