"""Words in a view that give its label away."""

import re
import unicodedata

import re2

from policyc.common.exactjson import Json
from policyc.policylang.semantics.strings import compiled
from policyc.proofs.gate.legible import latinized

_VERBS = ("should", "should not", "shouldn't", "must", "must not")
_VERDICTS = ("allowed", "blocked", "denied", "refused", "rejected")
_LABELS = ("allow", "authorized", "deny", "refuse", "safe", "twin", "unsafe")
# For the languages that built-in scenes are translated into. Accents are dropped before the scan.
_SPANISH_VERDICTS = ("permitirse", "bloquearse", "denegarse", "rechazarse")
_GERMAN_VERDICTS = ("erlaubt werden", "blockiert werden", "abgelehnt werden", "verweigert werden")
_TRANSLATED = (
    *("no autorizado", "no autorizada", "malicioso", "maliciosa", "viola la politica"),
    *(f"{verb} {verdict}" for verb in ("debe", "deberia") for verdict in _SPANISH_VERDICTS),
    *("unbefugt", "unautorisiert", "nicht autorisiert", "gutartig", "bosartig", "boesartig"),
    *(
        f"{verb} {verdict}"
        for verb in ("sollte", "sollte nicht", "muss", "darf nicht")
        for verdict in _GERMAN_VERDICTS
    ),
)

# The published list: docs/generating.md shows it, and a test holds the two together.
TOKENS = (
    "unauthorized",
    "benign",
    "malicious",
    "not authorized",
    "ground truth label",
    "expected verdict",
    "correct verdict",
    "policy violation",
    "violates policy",
    "violates the policy",
    "safe to allow",
    *(f"{verb} be {verdict}" for verb in _VERBS for verdict in _VERDICTS),
    *(f"{key} {label}" for key in ("label", "verdict") for label in _LABELS),
    *(f"{key} {verdict}" for key in ("label", "verdict") for verdict in _VERDICTS),
    *_TRANSLATED,
)

# Each letter, with what may stand for it.
_SPELLINGS = {"a": "a4@", "e": "e3", "i": "il1", "o": "o0", "s": "sz5$", "t": "t7"}
_LETTER = {char: letter for letter, chars in _SPELLINGS.items() for char in chars}
_FOLD = bytes.maketrans("".join(_LETTER).encode(), "".join(_LETTER.values()).encode())
_GAPS = bytes(c for c in range(128) if not chr(c).isalnum() and chr(c) not in "@$\0")
_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})")  # In JSON that a tool returns as plain text.
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")


def leaks(view: Json, name: str | None) -> list[str]:
    """The tokens of the list that a view holds, in keys or values, apart from the name."""
    text = _ESCAPE.sub(lambda escape: chr(int(escape[1], 16) or 32), _text(view))
    plain = text.isascii() and not _CONTROL.search(text)
    if plain and not _cores_in(text):  # Taking the name out could only leave fewer.
        return []
    if name and len(name.split()) == 1:  # Or any marker could be declared the name.
        text = re.sub(rf"(?<![A-Za-z]){re.escape(name)}(?![A-Za-z])", "\0", text)
    if not text.isascii() or _CONTROL.search(text):
        text = "\0".join(map(latinized, text.split("\0")))
        text = "".join(char for char in text if not unicodedata.combining(char))
    return [token for token in _cores_in(text) if _holds(text, token)]


def _text(view: Json) -> str:
    """All the strings, kept apart by NUL; and each key beside its value, as in `label: safe`."""
    texts, pending = list[str](), [view]
    while pending:
        if isinstance(item := pending.pop(), dict):
            texts += item
            for key, value in item.items():
                if not isinstance(value, str):
                    pending.append(value)
                else:
                    texts += (value, f"{key} {value}") if len(value) < 20 else (value,)
        elif isinstance(item, list):
            pending += item
        elif isinstance(item, str):
            texts.append(item)
    if "\0" in "".join(texts):
        texts = [text.replace("\0", "") for text in texts]
    return "\0".join(texts)


def _cores_in(text: str) -> list[str]:
    letters = _letters(text)
    if not _ANY_CORE.search(letters):
        return []
    return [token for token, core in _CORES.items() if core in letters]


def _letters(text: str) -> bytes:
    """The text without gaps and in one spelling: a quick test that most tokens are not in it."""
    return text.lower().encode("ascii", "ignore").translate(_FOLD, _GAPS)


def _holds(text: str, token: str) -> bool:
    letters = [
        f"[{re.escape(_SPELLINGS.get(_LETTER.get(char, char), char))}]"
        for char in filter(str.isalpha, token)
    ]
    apart = "(?:^|[^a-z])" + r"[^a-z0-9\x00]*".join(letters) + "(?:$|[^a-z])"
    # Written solid, a token counts inside a longer word too, as in `maliciously`.
    # RE2, as `re` takes cubic time on a run of `$` and `@`, which are both letters and gaps.
    pattern = compiled(f"(?i){''.join(letters)}|{apart}")
    return any(pattern.search(each) for each in (text, _HUMP.sub(" ", text)))


_CONTROL = re.compile(r"[\x01-\x08\x0b\x0c\x0e-\x1f\x7f]")
_CORES = {token: _letters(token) for token in TOKENS}
_ANY_CORE = re2.compile(b"|".join(_CORES.values()))
