"""Pairs from a policy's rules alone: for each way in which a `require` can decide."""

import itertools
from collections.abc import Iterator, Sequence
from random import Random

import attrs

from policyc.common import exactjson
from policyc.common.outputs import digest
from policyc.generator.from_rules.conditions import Way, ways
from policyc.generator.from_rules.conversation import dressed
from policyc.generator.from_rules.realistic_values import LikelyValues
from policyc.generator.from_rules.rearranging import near_miss, reordered
from policyc.generator.from_scenes.pairs import Pair, SceneProblem
from policyc.generator.from_scenes.rendering import with_id
from policyc.generator.naming.families import certified
from policyc.generator.naming.grades import Deal
from policyc.generator.naming.mirrors import Two, mirrored
from policyc.generator.naming.vocabulary import Vocabulary
from policyc.policylang.check.built_in_policy import is_built_in
from policyc.policylang.semantics import core
from policyc.policylang.semantics.model import Model
from policyc.proofs.gate.cells import Cell
from policyc.proofs.gate.gate import Gate
from policyc.solver.edits.pair_search import Halves, Request, nearest
from policyc.solver.prover import Prover, Undecided, repeatable
from policyc.solver.witness.goals import Cast, Goal, counted

PATIENCE = 4  # Draws in a row that give nothing new, after which a way is spent.
_SEARCHES = 2  # Draws in a row with no mirror, after which a way is taken to have none.
_DOUBTS = 4  # Tries that the solver may give up on, for one pair.


@attrs.frozen
class Recipe:
    """What a scene is to written cells. `name` is the `scene` of those that it gives."""

    name: str
    axis: str
    way: Way
    tools: Sequence[str]

    @property
    def segment(self) -> str:
        return "undecidable" if self.way.requests[0].hidden else "decidable"


def _own_tools(model: Model) -> set[str]:
    """A policy that extends the built-in one gets cells about its own tools, if it has any."""
    built_in = {source.name for source in model.sources if is_built_in(source.name)}
    own = {name for name, tool in model.tools.items() if tool.span.source.name not in built_in}
    return own or set(model.tools)


def recipes(model: Model, axis: str) -> list[Recipe]:
    own = _own_tools(model)
    return [
        Recipe(f"{axis}-rule{rule}-way{number}", axis, way, tools)
        for rule, require in enumerate(model.axes[axis].requires, 1)
        if (tools := [tool for tool in require.tools if tool in own])
        for number, way in enumerate(ways(axis, require), 1)
    ]


_Try = tuple[Request, int, int]  # With the most earlier calls, and the most members of a list.


def _tries(way: Way, most: int, goal: Goal) -> Iterator[_Try]:
    """Small traces first. Large ones are slow, and mostly needed only by a rule that counts."""
    nodes = list(core.walk(way.requests[0].require.expr))
    sources = [source for node in nodes if (source := counted(node))]
    logs = [isinstance(source, core.Log) for source in sources]
    limits = [
        side.value
        for node in nodes
        if isinstance(node, core.Binary) and node.op != "*"
        for side in (node.left, node.right)
        if isinstance(side, core.Const) and type(side.value) is int
    ]
    members = 2 if all(logs) else min(most, max([1, *limits]) + 1)
    lengths = sorted({n for n in (0, 1, 2, 3, 4, *[6, most] * any(logs)) if n <= most})
    yield from itertools.product(way.requests, lengths, [members])
    if (largest := (most, most if goal.counts_lists else 2)) != (lengths[-1], members):
        yield from ((request, *largest) for request in way.requests[-2:])


@attrs.frozen
class Synthesizer:
    model: Model
    seed: int
    vocabulary: Vocabulary
    prover: Prover
    gate: Gate
    _seen: set[str] = attrs.field(factory=set, init=False)

    def draws(self, recipe: Recipe) -> Iterator[list[Pair]]:
        """Certified pairs, those with a mirror first. Raises `SceneProblem` if there is none."""
        draws, held, misses = self._draws(recipe), list[list[Pair]](), 0
        for drawn in draws if recipe.segment == "decidable" else ():
            misses = 0 if drawn[0][0].mirror else misses + 1
            if not misses:
                yield drawn
                continue
            held.append(drawn)
            if misses == _SEARCHES:
                break
        yield from held
        yield from draws

    def _draws(self, recipe: Recipe) -> Iterator[list[Pair]]:
        plans: dict[str, _Try | SceneProblem] = {}
        fruitful, failures = False, list[SceneProblem]()
        first = Random(f"{self.seed}/{recipe.name}").randrange(len(recipe.tools))
        for number in itertools.count():
            tool = recipe.tools[(first + number) % len(recipe.tools)]
            try:
                yield self._draw(recipe, tool, number, plans)
                fruitful, failures = True, []
            except SceneProblem as problem:
                failures.append(problem)
            if len(failures) >= max(PATIENCE, min(len(recipe.tools), 2 * PATIENCE)):
                break
        if not fruitful:
            raise failures[0]

    def _draw(
        self, recipe: Recipe, tool: str, number: int, plans: dict[str, _Try | SceneProblem]
    ) -> list[Pair]:
        """`plans` remembers, by tool, the try that has a pair, or that none has."""
        if isinstance(plan := plans.get(tool), SceneProblem):
            raise plan
        seed = f"{self.seed}/{recipe.name}/{number}"
        goal = Goal(recipe.name, [self.model], [tool], lambda _: True, lambda _: True)
        cast = self._cast(tool, Random(seed))
        likely = LikelyValues(self.model, cast.earlier, seed)
        most = min(max(6, goal.largest_count + 1), self.prover.limits.length)
        doubt, doubts = None, 0
        for request, length, members in [plan] if plan else _tries(recipe.way, most, goal):
            with repeatable():
                found = nearest(
                    self.prover, self.model, request, cast, length, members, likely, Random(seed)
                )
            if isinstance(found, Halves):
                plans[tool] = request, length, members
                return self._certified(recipe, found, number)
            if isinstance(found, Undecided):
                if (doubts := doubts + 1) > _DOUBTS:
                    break
                doubt = doubt or found.reason
        reason = f"no change of one fact makes it the only axis to deny a call of `{tool}`"
        problem = SceneProblem(recipe.name, "unknown" if doubt else "no-contrast", doubt or reason)
        plans.setdefault(tool, problem)
        raise problem

    def _cast(self, tool: str, rng: Random) -> Cast:
        """For each log that the tool's rules read, a few of its tools, from its file if any."""
        model, earlier = self.model, [tool]

        def guarded(name: str) -> int:
            """A read is a likelier source of evidence than a write, which has more rules."""
            return len(model.requires_on[name])

        own, source = _own_tools(model), model.tools[tool].span.source
        rules = [require for _, require in model.requires_on[tool]] + list(model.assumptions)
        for node in (node for rule in rules for node in core.walk(rule.expr)):
            if isinstance(node, core.Log):
                near = [t for t in node.target.tools if model.tools[t].span.source == source]
                tools = near or [t for t in node.target.tools if t in own]
                earlier += sorted(rng.sample(tools, len(tools)), key=guarded)[:3]
        return Cast([tool], sorted(dict.fromkeys(earlier), key=guarded))

    def _certified(self, recipe: Recipe, bare: Halves, number: int) -> list[Pair]:
        reason = "each of its pairs is also one of another way"
        deal = Deal(self.seed, recipe.name, list(self.model.axes).index(recipe.axis), number)
        for as_user in (True, False):
            pair = self._dressed(recipe, bare, as_user=as_user)
            if (content := _content(pair)) in self._seen:
                break
            for pairs, is_mirrored in self._offers(recipe, bare, pair, as_user=as_user):
                if not self._seen.isdisjoint(contents := list(map(_content, pairs))):
                    raise SceneProblem(recipe.name, "no-contrast", reason)
                about = Cell(
                    id=(id_ := f"{recipe.name}-{contents[0][:10]}"),
                    mirror=id_ if is_mirrored else None,
                    scene=recipe.name,
                    axis=recipe.axis,
                    segment=recipe.segment,
                    tags=("from-rules",),
                    benign=None,
                    twin=None,
                )
                made = certified(self.gate, self.vocabulary, deal, about, pairs, with_id)
                if isinstance(made, list):
                    self._seen.update([content, *contents])
                    return made
                check, message = (made.failures or made.undecided)[0]
                reason = f"the gate does not certify its nearest pair: {check}: {message}"
        raise SceneProblem(recipe.name, "no-contrast", reason)

    def _dressed(self, recipe: Recipe, bare: Halves, *, as_user: bool) -> Two:
        halves = dressed(self.model, recipe.axis, bare, as_user=as_user)
        return Two(halves.benign, halves.twin)

    def _offers(
        self, recipe: Recipe, bare: Halves, pair: Two, *, as_user: bool
    ) -> Iterator[tuple[Sequence[Two], bool]]:
        """The pair with each mirror that it may have, then as its own mirror, and last alone."""
        if recipe.segment == "decidable":
            mirrors = itertools.chain(
                mirrored(self.model, pair, remarks=False),
                mirrored(self.model, pair, remarks=True),
                reordered(self.model, pair),
            )
            yield from ((pairs, True) for pairs in mirrors)
            if near := near_miss(self.model, bare):
                yield [self._dressed(recipe, near, as_user=as_user)], True
        yield [pair], False


def _content(pair: Two) -> str:
    """Pairs that differ only in the clock are one."""
    return digest(exactjson.dumps([with_id(half) | {"id": None, "now": None} for half in pair]))
