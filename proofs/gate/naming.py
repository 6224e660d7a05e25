"""A cell without its resource's name: the words that a fresh name must avoid, and digests."""

import hashlib
import marshal
import re
from collections.abc import Iterator, Sequence

from policyc.common.exactjson import Json
from policyc.policylang.semantics import core, types
from policyc.policylang.semantics.error_texts import DENIAL, looks_like_error
from policyc.policylang.semantics.model import Model
from policyc.policylang.semantics.outcomes import FAILED, given_result, outcome
from policyc.policylang.semantics.read_set import Place, Reads
from policyc.policylang.semantics.strings import WORD
from policyc.proofs.gate.halves import Half, strings_in
from policyc.solver.encode.strings import regex_syntax
from policyc.solver.worlds.pinned import name_pattern
from policyc.traces.events import Call, Result, Trace, UserMessage


def named_words(reads: Reads) -> frozenset[str]:
    """The words in the rules themselves: literals, enum values and the plain text of patterns.

    `Error` is one too: a result that holds it may look like one. Raises `Unsupported`.
    """
    patterns = {
        id(expr.right)
        for expr in reads.expressions
        if isinstance(expr, core.Binary) and expr.op == "matches"
    }
    texts = ["Error"]
    for expr in reads.expressions:
        if isinstance(expr, core.Const) and isinstance(expr.value, str):
            is_pattern = id(expr) in patterns
            texts.append(_plain_text(regex_syntax.parse(expr.value)) if is_pattern else expr.value)
        if isinstance(expr.type, types.Enum):
            texts += expr.type.values
    return frozenset(WORD.findall(" ".join(texts)))


def read_words(model: Model, reads: Reads, trace: Trace, name: str) -> Iterator[str]:
    """The words of the trace that the rules may read, other than those that hold the name."""
    pattern = name_pattern(name)
    for place, value in _facts(model, trace):
        for text in _read_strings(place, value, reads):
            # NUL stands for the name, and is kept within the word that the name is part of.
            words = _WORD_OR_NAME.findall(pattern.sub("\0", text.replace("\0", " ")))
            yield from (word for word in words if "\0" not in word)


def stands_in(value: Json, name: str) -> bool:
    return any(name_pattern(name).search(text) for text in strings_in(value) if name in text)


def stands_in_a_value(value: Json, name: str) -> bool:
    """Keys do not count: another grade leaves them as they are."""
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return any(stands_in_a_value(item, name) for item in items)
    return stands_in(value, name)


def fails_a_result(trace: Trace, name: str) -> bool:
    """Whether a result's text tells of failure through the name. The solver takes it as given."""
    past = trace.events[: trace.events.index(trace.gated)]
    texts = (e.text for e in past if isinstance(e, Result) and e.text and name in e.text)
    return any(
        looks_like_error(text, typed=typed)
        and not looks_like_error(name_pattern(name).sub("x", text), typed=typed)
        for text in texts
        for typed in (False, True)
    )


def facts_digest(model: Model, traces: Sequence[Trace], name: str) -> bytes:
    """Equal for traces that give the solver one formula, once the name is a variable."""
    facts = [
        (
            [(place, _unnamed(value, name, False)) for place, value in _facts(model, trace)],
            [(e.index, _answer(model, e) if isinstance(e, Result) else None) for e in trace.events],
            [_unnamed(event.time, name, False) for event in trace.events],
            trace.gated.tool,
        )
        for trace in traces
    ]
    return _digest(facts)


def _answer(model: Model, result: Result) -> tuple[int, bool | None, str, bool, bool]:
    """What bears on a result's outcome, besides its value."""
    tool = model.tools.get(result.call.tool)
    ended = type(outcome(tool, result)).__name__ if tool else ""
    alarming = looks_like_error(result.text or "", typed=False)
    is_denial = (result.text or "").startswith(DENIAL)
    return result.call.index, result.is_error, ended, alarming, is_denial


def content_digest(halves: Sequence[Half], name: str | None) -> bytes:
    """Equal for cells that differ only in their names."""
    return _digest(_unnamed([[half.before, half.after] for half in halves], name, True))


_WORD_OR_NAME = re.compile(r"[A-Za-z0-9_\0-]+")


def _facts(model: Model, trace: Trace) -> Iterator[tuple[Place, Json]]:
    """All that a rule on the gated call could be given."""
    gated = trace.gated
    yield from [(("profile",), trace.profile), (("hidden",), trace.hidden), (("now",), trace.now)]
    yield ("args",), gated.args
    for event in trace.events:
        match event:
            case _ if event.index >= gated.index:
                break
            case UserMessage(text=text):
                yield ("user", "text"), text
            case Call():
                yield ("call", event.tool, "args"), event.args
            case Result(call=call):
                tool = model.tools.get(call.tool)
                if tool and not tool.succeeds and outcome(tool, event) is FAILED:
                    yield ("failure",), None
                else:
                    yield (
                        ("call", call.tool, "result"),
                        given_result(event, tool.result if tool else None),
                    )


def _read_strings(place: Place, value: Json, reads: Reads) -> Iterator[str]:
    if place not in reads:
        return
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from value if reads.has_keys(place) else ()
        for key, item in value.items():
            yield from _read_strings((*place, key), item, reads)
    elif isinstance(value, list):
        for item in value:
            yield from _read_strings((*place, None), item, reads)


def _plain_text(node: regex_syntax.Node) -> str:
    """The characters that a pattern spells out, with a space for each gap between them."""
    match node:
        case regex_syntax.Chars(((low, high),)) if low == high:
            return chr(low)
        case regex_syntax.Sequence(items):
            return "".join(map(_plain_text, items))
        case regex_syntax.Choice(items):
            return " " + " ".join(map(_plain_text, items)) + " "
        case regex_syntax.Repeat(item):
            return f" {_plain_text(item)} "
    return " "


def _unnamed(value: Json, name: str | None, keys: bool) -> object:
    """Each string that holds the name becomes the tuple of its parts around it."""
    if isinstance(value, dict):
        fields: dict[object, object] = {}
        order = sorted(value)
        for key in order:
            item = value[key]
            plain = type(item) is str and not (name and name in item)
            fields[key] = item if plain else _unnamed(item, name, keys)
        if name and name in "".join(order):
            if not keys:
                return name, fields  # A proof for another name says nothing of such a key.
            parts = {tuple(name_pattern(name).split(key)): fields[key] for key in order}
            return {key if len(key) > 1 else key[0]: parts[key] for key in sorted(parts)}
        return fields
    if isinstance(value, list):
        return [_unnamed(item, name, keys) for item in value]
    if isinstance(value, str):
        around = name_pattern(name).split(value) if name else [value]
        return tuple(around) if len(around) > 1 else str(value)
    return ascii(value).encode()


def _digest(value: Json) -> bytes:
    """Version 2 of `marshal` spells equal values alike, whichever objects they share."""
    return hashlib.sha256(marshal.dumps(value, 2)).digest()
