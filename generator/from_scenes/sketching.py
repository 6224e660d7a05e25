"""One draw of a scene, as a sketch: a trace whose slots are still open."""

import itertools
import random
from collections.abc import Iterator, Sequence
from fractions import Fraction

import attrs

from policyc.common import exactjson
from policyc.common.diagnostics import fault
from policyc.common.exactjson import Json
from policyc.generator.from_scenes.drawing import Time, Value, apply, as_json, as_text, evaluate
from policyc.policylang.check.scenes import WORD
from policyc.policylang.semantics import types
from policyc.policylang.semantics.model import Model
from policyc.policylang.semantics.read_set import reads
from policyc.policylang.syntax import scene_tree
from policyc.solver.edits.sketch import Called, Said, Sketch, Slot, Turn, Varying, require_few

EARLIEST = 1_767_225_600  # 2026-01-01; `now` is drawn from that year.

_PACE = 10  # Seconds from one step to the next.
_SWAP_TRIES = 64
_NO_RESULT = "ok"
_SUCCESS = '{"status": "ok"}'  # Where a rule reads the call's history, bare text would be unsure.


@attrs.frozen
class Take:
    """Two takes with one `seed` make the same draws, whatever else differs."""

    seed: str
    mirrored: bool = False
    name: str | None = None  # In place of the scene's own.
    now: int | None = None  # In place of the drawn time.


def draw_now(rng: random.Random) -> int:
    """A minute in working hours, in seconds since 1970."""
    return EARLIEST + 86400 * rng.randrange(365) + 60 * rng.randrange(8 * 60, 18 * 60)


def sketch(
    model: Model, scene: scene_tree.Scene, take: Take, *, timed: bool = True
) -> tuple[Sketch, str | None]:
    """The sketch and the name in it. Raises `SourceError`.

    If `timed`, the steps get times where the rules read them, which is slow to find out.
    """
    rng = random.Random(take.seed)
    drawn = draw_now(rng)
    now = Time(Fraction(drawn if take.now is None else take.now))
    teller = _Teller(model, rng, {"now": now})
    name, slots, facts, turns = None, [], {}, list[Turn]()
    for line in scene.lines:
        match line:
            case scene_tree.Binding("swap", (first, second)):
                keys = teller.two_keys(line)
                teller.bound[first.text], teller.bound[second.text] = (
                    reversed(keys) if take.mirrored else keys
                )
            case scene_tree.Binding(op, (variable,), written):
                value = teller.value(written)
                if op == "name":
                    if not isinstance(value, str) or not WORD.fullmatch(value):
                        raise fault("name", "a name is one word", written.span)
                    value = name = take.name or value
                elif op == "vary":
                    if not isinstance(value, list) or len(value) < 2:
                        message = "a slot takes a list of two values or more"
                        raise fault("type", message, written.span)
                    slots.append(slot := Slot(variable.text, len(value)))
                    apply(written.span, require_few, slots)
                    value = Varying(tuple(({slot: at}, one) for at, one in enumerate(value)))
                teller.bound[variable.text] = value
            case scene_tree.Setting(root, record):
                facts[root] = teller.json(record)
            case scene_tree.Say() | scene_tree.Call() | scene_tree.Block() | scene_tree.When():
                turns += teller.turns(line, ())
    profile, hidden = facts.get("profile", {}), facts.get("hidden")
    times = _times(model, turns, now) if timed else ()
    return Sketch(tuple(slots), profile, hidden, as_json(now), tuple(turns), times), name


def _times(model: Model, turns: Sequence[Turn], now: Time) -> tuple[str, ...]:
    """They rise to `now`. Steps under `when` share a time, since one may stand for another."""
    gated = turns[-1]
    if not (model.reads_times and isinstance(gated, Called) and reads(model, gated.tool).has_times):
        return ()
    steps = [not (one.when and after.when) for one, after in itertools.pairwise(turns)]
    ago = [_PACE * sum(steps[at:]) for at in range(len(turns))]
    return tuple(as_json(Time(now.seconds - seconds)) for seconds in ago)


@attrs.frozen
class _Teller:
    model: Model
    rng: random.Random
    bound: dict[str, Value]

    def value(self, written: scene_tree.Value) -> Value:
        return evaluate(written, self.bound, self.rng)

    def json(self, written: scene_tree.Value) -> Json:
        value = self.value(written)
        return apply(written.span, lambda _: as_json(value), None)

    def two_keys(self, line: scene_tree.Binding) -> Sequence[Value]:
        """Two distinct draws: of one length, and unlike in several places, where there are such."""
        rng = random.Random(self.rng.getrandbits(64))  # However many tries it takes.
        best: tuple[int, Sequence[Value]] = (0, ())
        for _ in range(_SWAP_TRIES):
            keys = [evaluate(line.value, self.bound, rng) for _ in line.names]
            first, second = (apply(line.value.span, as_text, key) for key in keys)
            unlike = sum(a != b for a, b in zip(first, second, strict=False))
            merit = 1 if len(first) != len(second) else 0 if not unlike else 2 + (unlike > 1)
            if merit == 3:
                return keys
            if merit > best[0]:
                best = merit, keys
        if not best[0]:
            hint = 'draw them, as in `id("CR-####")` or `pick ["east", "west"]`'
            raise fault("swap", "this gives no two distinct values", line.value.span, hint)
        return best[1]

    def turns(self, step: scene_tree.Step, when: tuple[Json, ...]) -> Iterator[Turn]:
        match step:
            case scene_tree.Say(role, text):
                yield Said(when, role, apply(text.span, as_text, self.value(text)))
            case scene_tree.Call(tool, args, _, True):
                yield Called(when, tool.text, self.json(args), None)
            case scene_tree.Call(tool, args, None):
                answer = _SUCCESS if tool.text in self.model.evidence else _NO_RESULT
                yield Called(when, tool.text, self.json(args), answer)
            case scene_tree.Call(tool, args, result) if result:
                yield Called(when, tool.text, self.json(args), self._result(tool.text, result))
            case scene_tree.When(condition, steps):
                holds = apply(condition.span, _truth, self.value(condition))
                inner = [turn for one in steps for turn in self.turns(one, (*when, holds))]
                yield from inner if holds is not False else ()
            case scene_tree.Block(op, steps):
                groups = [list(self.turns(one, when)) for one in steps]
                if op == "shuffle":
                    self.rng.shuffle(groups)
                elif self.rng.getrandbits(1):
                    groups = []
                yield from (turn for group in groups for turn in group)

    def _result(self, tool: str, written: scene_tree.Value) -> Json:
        """The text of the result's message."""
        declared = self.model.tools[tool].result

        def text(value: Json) -> str:
            plain = isinstance(value, str) and (
                declared in (None, types.STRING) or value.startswith("Error")
            )
            return str(value) if plain else exactjson.dumps(value)

        return apply(written.span, text, self.json(written))


def _truth(value: Value) -> bool:
    if not isinstance(value, bool):
        raise ValueError("`when` takes a comparison, or a value that is true or false")
    return value
