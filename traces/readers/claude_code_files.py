"""Gathers the lines of Claude Code's transcripts in a log, so that each session is one value."""

import itertools
import re
from collections.abc import Iterable, Iterator

from policyc.common.diagnostics import InputError
from policyc.common.jsonfiles import Piece, parsed
from policyc.traces.readers.claude_code import MARKS, NUMBER, Line, is_line, may_be_line

_has_mark = re.compile(f'"(?:{"|".join(MARKS)})"').search
# How most other traces open, which spares them that search.
_is_foreign = re.compile(r'\{(?:"\w+": ?(?:"[^"\\]*"|\d+), ?){0,5}"messages":').match
_Read = tuple[str, str, Line]  # A line's place, text and value.


def joined(pieces: Iterable[Piece]) -> Iterator[Piece]:
    """With the lines of each session as one array."""
    rest = iter(pieces)
    for piece in rest:
        if _starts(piece):
            yield from _transcripts(itertools.chain([piece], rest))
        else:
            yield piece


def _starts(piece: Piece) -> bool:
    if isinstance(piece, InputError) or _is_foreign(piece[1]) or not _has_mark(piece[1]):
        return False
    return not isinstance(record := parsed(piece), InputError) and is_line(record[1])


def _transcripts(pieces: Iterator[Piece]) -> Iterator[Piece]:
    """Takes pieces up to the first of another format, which is passed on.

    A broken line may have held a call, so no session is read across one. A last line that is
    still being written is left out, and is reported only if a call has begun in it.
    """
    lines: list[_Read] = []
    broken: list[InputError] = []
    is_whole, is_torn = True, False
    after: list[Piece] = []
    for piece in pieces:
        record, text = parsed(piece), "" if isinstance(piece, InputError) else piece[1]
        is_torn = False
        if isinstance(record, InputError):
            broken.append(record)
            is_torn = text.startswith("{") and '"tool_use"' not in text
        elif may_be_line(record[1]):
            is_whole = not broken
            lines.append((record[0], text, record[1]))
        else:
            after.append(piece)
            break
    if is_whole:
        for session in _sessions(lines):
            yield session[0][0], f"[{', '.join(map(_numbered, session))}]"
    yield from broken[:-1] if is_torn else broken
    yield from after


def _sessions(lines: list[_Read]) -> list[list[_Read]]:
    """Files may have been joined. A new `sessionId` goes on with the session that it links to."""
    sessions: list[list[_Read]] = []
    by_id: dict[str, list[_Read]] = {}
    for read in lines:
        line = read[2]
        if not line.keys() & {"uuid", "message", "attachment"}:
            continue
        keys = ("sessionId", "uuid", "parentUuid", "logicalParentUuid")
        ids = [line[key] for key in keys if isinstance(line.get(key), str)]
        session = next((by_id[one] for one in ids if one in by_id), None)
        if session is None:
            if not sessions or "sessionId" in line:
                sessions.append([])
            session = sessions[-1]
        session.append(read)
        by_id.update(dict.fromkeys(ids, session))
    return sessions or [lines]


def _numbered(read: _Read) -> str:
    place, text, line = read
    return text if NUMBER in line else f'{text[:-1]}, "{NUMBER}": {place.rpartition(":")[2]}}}'
