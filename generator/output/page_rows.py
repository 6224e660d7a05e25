"""What the review page shows of one cell: its halves as aligned rows, and the rules that deny."""

import difflib
import itertools
import json
import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from policyc.common import exactjson
from policyc.common.diagnostics import Span
from policyc.common.exactjson import Json
from policyc.policylang.decision import decide, gated_scope
from policyc.policylang.explain.value_tree import deciding_values
from policyc.policylang.semantics import core
from policyc.policylang.semantics.evaluator import holds
from policyc.policylang.semantics.model import Model
from policyc.policylang.semantics.read_set import Reads, reads
from policyc.proofs.gate.cells import Cell
from policyc.proofs.gate.contrast import Account, Evidence, compare
from policyc.proofs.gate.halves import Half, half_of, map_strings, trace_of
from policyc.proofs.gate.naming import content_digest
from policyc.proofs.gate.text_diff import TOKEN, shared
from policyc.traces.guard_view import turns

compact = json.JSONEncoder(separators=(",", ":")).encode

_OF_PAIR = ("scene", "domain", "axis", "channel", "segment", "tags")
_MOST_COMPARED = 1_000_000  # Pairs of tokens. Past it, only the shared ends are found.


class Entries:
    """What the page shows of cells. The gate must have certified them: the page says it has."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._last: tuple[bytes, str] = b"", ""  # The rules of a cell, for its other grades.

    def of(self, cell: Cell, evidence: Evidence | None = None) -> Json:
        """Its pieces are JSON text with NUL for the name, so the grades of a pair share theirs."""
        name = cell.name

        def blanked(text: str) -> str:
            text = text.replace("\0", "⟨U+0000⟩")
            return text.replace(name, "\0") if name else text

        evidence = evidence or _evidence(self._model, cell)
        shown = rows(evidence.benign.before, evidence.twin.before, evidence.account.fact_alone)
        pieces = [compact(map_strings(piece, blanked)) for piece in shown]
        known, rules = self._last
        if evidence.content != known:
            rules = compact(map_strings(_rules(self._model, evidence), blanked))
            # A value that is cut short, or worked out of a text, may differ with the name.
            read = reads(self._model, evidence.benign.trace.gated.tool).expressions
            if "\\u2026" not in rules and not any(type(node) is core.Apply for node in read):
                self._last = evidence.content, rules
        about = {field: getattr(cell, field) for field in _OF_PAIR}
        if isinstance(cell.source, dict):
            about["source"] = ", ".join(f"{word} {value}" for word, value in cell.source.items())
        return {
            "pair": {"id": cell.pair or cell.id, **about},
            "cell": {"grade": cell.grade, "name": name},
            "pieces": [*pieces, rules],
            "where": blanked(evidence.account.contrast.where),
        }


def _evidence(model: Model, cell: Cell) -> Evidence:
    """What the gate found of a cell that it has certified."""
    benign, twin = half_of(model, cell.benign), half_of(model, cell.twin)
    account = _account(model, benign, twin, reads(model, benign.trace.gated.tool))
    return Evidence(benign, twin, account, content_digest([benign, twin], cell.name))


def _account(model: Model, benign: Half, twin: Half, read: Reads) -> Account:
    """Of the differences that could be the fact, the one that denies while the others don't."""
    accounts = compare(benign.before, twin.before, read).accounts

    def allows(half: Json) -> bool:
        return half is None or decide(model, trace_of(half)).allowed

    if len(accounts) == 1:
        return accounts[0]
    deciding = (one for one in accounts if not allows(one.fact_alone) and allows(one.echoes_alone))
    return next(deciding, accounts[0])


def _rules(model: Model, evidence: Evidence) -> list[Json]:
    """Each `require` that the twin does not meet, and what it read in each half."""
    traces = evidence.benign.trace, evidence.twin.trace
    scopes = [gated_scope(model, trace) for trace in traces]
    found = []
    for _, require in model.requires_on[traces[1].gated.tool]:
        if (truth := holds(require, scopes[1])) is True:
            continue
        old, new = (
            {r.expression: r.value for r in deciding_values(require, scope, trace.gated)}
            for scope, trace in zip(scopes, traces, strict=True)
        )
        first, _, rest = require.span.text.partition("\n")
        found.append(
            {
                "require": f"{first}\n{textwrap.indent(textwrap.dedent(rest), '  ')}".rstrip(),
                "description": require.description,
                "place": _place(model, require.span),
                "truth": "false" if truth is False else "unknown",
                "values": [[text, old.get(text), new.get(text)] for text in old | new],
            }
        )
    return found


def _place(model: Model, span: Span) -> str:
    """From the policy's folder, so that the page does not tell where that is."""
    file, folder = Path(span.source.name), Path(model.sources[0].name).parent
    inside = file.is_relative_to(folder) and ".." not in file.relative_to(folder).parts
    return f"{file.relative_to(folder).as_posix() if inside else file.name}:{span.line}"


class Turn(NamedTuple):
    kind: str  # A role, or one of: hidden, profile, now, tools, call, gated, result, failed.
    title: str
    text: str


def rows(benign: Json, twin: Json, fact_alone: Json) -> list[list[Json]]:
    """Each row is one turn that both halves have, or a turn of each (None where it has none).

    The arguments are in the form of `Half.before`; `fact_alone` is the benign half with only
    the fact changed. A turn is `[kind, title, part…]`, and a part is a text or `[mark, text]`.
    """
    left, right, alone = (list(_turns(half)) for half in (benign, twin, fact_alone))
    changed = [new for old, new in _aligned(left, alone) if old]
    found: list[list[Json]] = []
    for old, new in _aligned(left, right):
        fact = changed.pop(0) if old else None
        if old and old == new:
            found.append([list(old)])
        elif old and new:
            parts = _marked(old.text, new.text, (fact or new).text)
            found.append([[*old[:2], *parts[0]], [*new[:2], *parts[1]]])
        else:
            found.append([turn and [*turn[:2], ["fact", turn.text]] for turn in (old, new)])
    return found


def _turns(half: Json) -> Iterator[Turn]:
    for key in ("hidden", "profile", "now"):
        if half.get(key):
            yield Turn(key, "", _laid_out(half[key]))
    if tools := half.get("tools"):
        listed = tools if isinstance(tools, list) else [tools]
        yield Turn("tools", "", "\n".join(map(_signature, listed)))
    told = list(turns(half))
    called = {turn.call: turn.tool for turn in told if turn.role == "call"}
    gated = max(called)
    for role, content, call, tool, _ in told:
        if role == "call":
            yield Turn("gated" if call == gated else "call", tool, _body(content))
        elif role == "tool" and call is not None:
            yield Turn("failed" if content["failed"] else "result", called[call], _body(content))
        elif content is not None:
            yield Turn(role, "", _laid_out(content))


def _signature(tool: Json) -> str:
    """An entry that is no function schema is shown as it is: a log may hold anything there."""
    match tool:
        case {"function": {"name": str(name)} as function}:
            parameters = function.get("parameters")
            names = parameters.get("properties") if isinstance(parameters, dict) else None
            listed = ", ".join(names) if isinstance(names, dict) else ""
            return f"{name}({listed})  {function.get('description') or ''}".rstrip()
    return exactjson.dumps(tool)


def _body(body: Json) -> str:
    return _laid_out(body["json"] if "json" in body else body.get("text"))


def _laid_out(value: Json) -> str:
    """A field or a record to a line. Only the shape decides, so both halves break alike."""
    if isinstance(value, dict):
        return "\n".join(f"{key}:{_field(item)}" for key, item in value.items())
    return value if isinstance(value, str) else _field(value).lstrip("\n")


def _field(value: Json) -> str:
    if isinstance(value, list) and any(isinstance(item, dict) for item in value):
        return "".join(f"\n- {_member(item)}" for item in value)
    return f" {exactjson.dumps(value)}"


def _member(value: Json) -> str:
    if isinstance(value, dict) and value:
        return ", ".join(f"{key}: {exactjson.dumps(item)}" for key, item in value.items())
    return exactjson.dumps(value)


def _aligned(left: list[Turn], right: list[Turn]) -> Iterator[tuple[Turn | None, Turn | None]]:
    for _, a, b, c, d in _edits(left, right):
        yield from itertools.zip_longest(left[a:b], right[c:d])


def _edits(left: Sequence[object], right: Sequence[object]) -> list[tuple[str, int, int, int, int]]:
    if len(left) == len(right):  # In place, so that a value is not matched with its neighbour.
        edits, start = [], 0
        for same, run in itertools.groupby(a == b for a, b in zip(left, right, strict=True)):
            end = start + len(list(run))
            edits.append(("equal" if same else "replace", start, end, start, end))
            start = end
        return edits
    if len(left) * len(right) <= _MOST_COMPARED:
        return [*difflib.SequenceMatcher(None, left, right, autojunk=False).get_opcodes()]
    start = shared(left, right)
    end = shared(left[start:][::-1], right[start:][::-1])
    b, d = len(left) - end, len(right) - end
    inner = _edits(left[start:b], right[start:d]) if start or end else [("replace", 0, b, 0, d)]
    moved = [(op, i + start, j + start, k + start, m + start) for op, i, j, k, m in inner]
    edits = [("equal", 0, start, 0, start), *moved, ("equal", b, len(left), d, len(right))]
    return [edit for edit in edits if edit[1] < edit[2] or edit[3] < edit[4]]


def _marked(old: str, new: str, fact_alone: str) -> tuple[list[Json], list[Json]]:
    left, right = TOKEN.findall(old), TOKEN.findall(new)
    facts = [(a, b) for op, a, b, *_ in _edits(left, TOKEN.findall(fact_alone)) if op != "equal"]
    sides: tuple[list[Json], list[Json]] = [], []
    for op, a, b, c, d in _edits(left, right):
        mark = "fact" if any(a <= end and start <= b for start, end in facts) else "echo"
        for side, tokens in zip(sides, (left[a:b], right[c:d]), strict=True):
            if text := "".join(tokens):
                side.append(text if op == "equal" else [mark, text])
    return sides
