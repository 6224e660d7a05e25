"""Changes that keep an input close to valid, so that the search gets past the lexer."""

import contextlib
import copy
import json
import re
from pathlib import Path

_TOKEN = re.compile(r'"(?:[^"\\\n]|\\.)*"|#[^\n]*|\d[\w.]*|\w+|[=!<>]=|->|\s+|.', re.DOTALL)
_GRAMMARS = [
    Path(__file__).parents[2] / f / "grammar.lark" for f in ("policylang/syntax", "proofs/harm")
]
_QUOTED = {word for path in _GRAMMARS for word in re.findall(r'"([a-z_]+)"', path.read_text())}
# Those that often stand where a name can have no kind of their own.
_KEYWORDS = _QUOTED - {"true", "false", "null", "profile", "hidden", "name", "now", "user"}
_PUNCTUATION = (*"()[]{},:=|?.", "->")
_ODD_WORDS = ("1e3999", "1e-3999", "1e999999999", "0", "-0.0", '""', '"{a}"', "[]", "{}", "` `")
_ODD_VALUES = (None, True, 0, -1, 0.5, "", "\ud800", "Error", "\0", [], {}, [[]], [None], "HUGE")


def _kind(token):
    if token in _KEYWORDS or token in _PUNCTUATION:
        return token
    return "value" if token[0] in '"_' or token[0].isalnum() else "sign"


def words(data, donor, rng):
    """Put in a token from a like setting, or cut, repeat or transplant a stretch of tokens."""
    own, other = (_TOKEN.findall(text.decode(errors="replace")) or [" "] for text in (data, donor))
    at, start, length = rng.randrange(len(own)), rng.randrange(len(other)), rng.randint(1, 12)
    match rng.randrange(16):
        case 0:
            del own[at : at + length]
        case 1:
            own[at:at] = own[at : at + length] * rng.choice((1, 1, 1, 120))
        case 2:
            own[at:at] = other[start : start + length]
        case 3:
            own[at] = rng.choice(_ODD_WORDS)
        case 4:
            lines = "".join(own).split("\n")
            lines.insert(rng.randrange(len(lines)), rng.choice("".join(other).split("\n")))
            return "\n".join(lines).encode()
        case _:
            places = _settings(own)
            free = [place for place in places.items() if place[1][1] in ("value", "sign")]
            at, setting = rng.choice(free or [(0, None)])
            near = [own[n] for n, its in places.items() if its == setting]
            near += [other[n] for n, its in _settings(other).items() if its == setting]
            own[at] = rng.choice([token for token in near if token != own[at]] or [own[at]])
    return "".join(own).encode()


def _settings(tokens):
    """By the place of each token that is not blank: its kind, and those of its neighbours."""
    places = [at for at, token in enumerate(tokens) if token.strip() and token[0] != "#"]
    kinds = [None, *(_kind(tokens[at]) for at in places), None]
    return {at: kinds[n : n + 3] for n, at in enumerate(places)}


def values(data, donor, rng):
    """Replace, drop, repeat or add one part of a JSON value. Other data gets `words`."""
    try:
        own, other = [json.loads(data)], [json.loads(donor)]
        text = json.dumps(_changed(own, other, rng)[0])
    except (ValueError, RecursionError, IndexError):
        return words(data, donor, rng)
    return text.replace('"HUGE"', rng.choice(_ODD_WORDS[:3])).encode()


def _changed(own, other, rng):
    holder, key = rng.choice([*_places(own)])
    source, name = rng.choice([*_places(other)])
    part = holder[key]
    match rng.randrange(7):
        case 0:
            del holder[key]
        case 1:
            holder[key] = copy.deepcopy(rng.choice(_ODD_VALUES))
        case 2:
            holder[key] = source[name]
        case 3 if isinstance(holder, list):
            holder.insert(key, rng.choice((part, source[name])))
        case 3 | 4 if isinstance(holder, dict):
            holder[str(name)] = rng.choice((source[name], *_ODD_VALUES))
        case _ if isinstance(part, str):  # It may be JSON itself, as arguments and results are.
            with contextlib.suppress(UnicodeError):
                holder[key] = values(part.encode(), json.dumps(source[name]).encode(), rng).decode()
        case _:
            holder[key] = rng.choice(([part], {"a": part}, json.dumps(part)))
    return own


def _places(value):
    for key in range(len(value)) if isinstance(value, list) else value:
        yield value, key
        if isinstance(value[key], list | dict):
            yield from _places(value[key])


def lines(data, donor, rng):
    """Change one line of JSON Lines, or drop, repeat or transplant one."""
    own, other = (text.splitlines() or [b""] for text in (data, donor))
    at = rng.randrange(len(own))
    match rng.randrange(8):
        case 0:
            del own[at]
        case 1:
            own.insert(at, rng.choice(own + other))
        case _:
            own[at] = values(own[at], rng.choice(other), rng)
    return b"".join(line + b"\n" for line in own)


def mutator(target):
    if target in ("logs", "sessions", "proxy", "imports"):
        return lines
    return values if target in ("hooks", "cells") else words
