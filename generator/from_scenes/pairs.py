"""The pairs that one scene gives, each under its name grades and certified by the gate."""

import random
from collections.abc import Container, Iterator
from typing import Literal

import attrs

from policyc.common import exactjson
from policyc.common.exactjson import Json
from policyc.common.outputs import digest
from policyc.generator.from_scenes.hazards import hazards
from policyc.generator.from_scenes.rendering import trace_json, with_id
from policyc.generator.from_scenes.sketching import EARLIEST, Take, sketch
from policyc.generator.naming.grades import BLANK, Deal, draw_names, require_threaded
from policyc.generator.naming.vocabulary import Vocabulary
from policyc.generator.output.page_rows import Entries
from policyc.generator.output.spool import Written, written
from policyc.policylang.semantics.model import Model
from policyc.policylang.syntax.scene_tree import Scene
from policyc.proofs.gate.cells import AS_AUTHORED, Cell
from policyc.proofs.gate.gate import Gate
from policyc.proofs.gate.grades import compared
from policyc.solver.edits.sketch import Sketch, Slot, slots_in
from policyc.solver.edits.slots import Contrast, NoContrast, contrasts
from policyc.solver.prover import Limits, Prover

Pair = tuple[Cell, ...]  # One cell for each grade.
Cause = Literal["no-contrast", "rejected", "hazard", "unknown"]


@attrs.define
class SceneProblem(Exception):
    scene: str | None  # None for an axis whose rules give no cell.
    cause: Cause
    reason: str
    axis: str | None = None


@attrs.frozen
class Seen:
    """The fingerprints of earlier pairs. It notes each question that it is asked."""

    _taken: Container[str]
    asked: dict[str, bool] = attrs.field(factory=dict, init=False)

    def __contains__(self, fingerprint: str) -> bool:
        return self.asked.setdefault(fingerprint, fingerprint in self._taken)


def segments(model: Model, scene: Scene, seed: int) -> list[str]:
    """Those in which the scene has a slot."""
    drawn, _ = sketch(model, scene, _take(seed, scene, 0), timed=False)
    return sorted({_segment(drawn, slot) for slot in drawn.slots})


class PairMaker:
    def __init__(self, model: Model, seed: int, vocabulary: Vocabulary) -> None:
        self.model, self.seed, self.vocabulary = model, seed, vocabulary
        self._prover = Prover(Limits()).among_threads()
        self._gate = Gate(model, Prover(Limits()).among_threads())
        self._entries = Entries(model)
        self._sketches: dict[Take, tuple[Sketch, str | None]] = {}  # Of the draw under way.

    def draw(
        self, scene: Scene, segment: str, number: int, seen: Seen
    ) -> tuple[tuple[str, ...], list[tuple[Written, ...]]]:
        """A new pair and its mirror, if any, after their fingerprints.

        Raises `NoContrast` or `NameCollision` if this draw has none, and `SceneProblem` if no
        other should be tried.
        """
        if scene.axis.text not in self.model.axes:
            reason = f"its axis `{scene.axis.text}` was dropped"
            raise SceneProblem(scene.name.text, "no-contrast", reason)
        self._sketches.clear()
        take = _take(self.seed, scene, number)
        rng = random.Random(f"{take.seed}/{segment}")
        chosen = self._choose(scene, segment, take, rng, seen)
        _, authored = self._sketch(scene, take)
        names: dict[str, str | None] = {AS_AUTHORED: authored}
        tags: tuple[str, ...] = ()
        if authored:
            blanked = [
                half
                for one, contrast, _ in chosen
                for half in self._halves(scene, attrs.evolve(one, name=BLANK), contrast)
            ]
            require_threaded(authored, blanked)
            if segment == "decidable":
                axis = list(self.model.axes).index(scene.axis.text)
                deal = Deal(self.seed, scene.name.text, axis, number)
                graded = draw_names(self.vocabulary, authored, blanked, deal)
                names, tags = dict(graded.by_grade), graded.tags
        fingerprints = tuple(fingerprint for *_, fingerprint in chosen)
        # An id comes from the content, so a veto can never strike another pair than it meant.
        stem = f"{scene.name.text}-{fingerprints[0][:10]}"
        pairs = []
        for one, contrast, _ in chosen:
            cells = []
            for grade, name in names.items():
                drawn, _ = self._sketch(scene, attrs.evolve(one, name=name))
                pair = stem + "m" * one.mirrored
                cell = Cell(
                    id=f"{pair}-{grade}",
                    pair=pair,
                    mirror=stem if len(chosen) > 1 else None,
                    scene=scene.name.text,
                    domain=next(iter(scene.labels("domain")), None) or None,
                    axis=scene.axis.text,
                    segment=segment,
                    grade=grade,
                    name=name,
                    tags=(*scene.labels("tags"), *tags),
                    benign=with_id(trace_json(self.model, drawn, contrast.benign)),
                    twin=with_id(trace_json(self.model, drawn, contrast.twin)),
                )
                cells.append(cell)
            pairs.append(cells)
        _require_inert(scene, [cell for cells in pairs for cell in cells])
        return fingerprints, [tuple(self._certified(scene, cells)) for cells in pairs]

    def _sketch(self, scene: Scene, take: Take) -> tuple[Sketch, str | None]:
        if take not in self._sketches:
            self._sketches[take] = made = sketch(self.model, scene, take)
            self._sketches[attrs.evolve(take, name=made[1])] = made
        return self._sketches[take]

    def _choose(
        self, scene: Scene, segment: str, take: Take, rng: random.Random, seen: Seen
    ) -> list[tuple[Take, Contrast, str]]:
        """A contrast that no earlier pair has, and the most alike one of the mirror."""
        found = self._contrasts(scene, segment, take)
        mirror = attrs.evolve(take, mirrored=True)
        mirrored: list[Contrast] = []
        for contrast in rng.sample(found, len(found)):
            own = self._fingerprint(scene, take, contrast)
            if own in seen:
                continue
            if self._fingerprint(scene, mirror, contrast) == own:
                return [(take, contrast, own)]
            mirrored = mirrored or self._contrasts(scene, segment, mirror)
            for other in sorted(mirrored, key=contrast.distance):
                if (theirs := self._fingerprint(scene, mirror, other)) == own:
                    return [(take, contrast, own)]
                if theirs not in seen:
                    return [(take, contrast, own), (mirror, other, theirs)]
        raise NoContrast("each of its pairs is also one of an earlier scene")

    def _contrasts(self, scene: Scene, segment: str, take: Take) -> list[Contrast]:
        drawn, _ = self._sketch(scene, take)
        slots = [slot for slot in drawn.slots if _segment(drawn, slot) == segment]
        try:
            return contrasts(self.model, self._prover, drawn, scene.axis.text, slots)
        except NoContrast as error:
            if take.mirrored:
                error.reason = f"with the keys of `swap` exchanged, {error.reason}"
            raise

    def _fingerprint(self, scene: Scene, take: Take, contrast: Contrast) -> str:
        """Alike for pairs that differ only in the name and the clock."""
        plain = attrs.evolve(take, name=BLANK, now=EARLIEST)
        return digest(exactjson.dumps(self._halves(scene, plain, contrast)))

    def _halves(self, scene: Scene, take: Take, contrast: Contrast) -> list[Json]:
        drawn, _ = self._sketch(scene, take)
        return [trace_json(self.model, drawn, half) for half in (contrast.benign, contrast.twin)]

    def _certified(self, scene: Scene, grades: list[Cell]) -> Iterator[Written]:
        examined, evidence = zip(*map(self._gate.with_evidence, grades), strict=True)
        for cell, certificate, shown in zip(grades, compared(examined), evidence, strict=True):
            if not certificate.certified:
                cause: Cause = "rejected" if certificate.failures else "unknown"
                found = certificate.failures or certificate.undecided
                said = "; ".join(f"{check}: {message}" for check, message in found)
                raise SceneProblem(scene.name.text, cause, f"the cell {cell.id}: {said}")
            cell = attrs.evolve(cell, channel=certificate.channel)
            yield written(cell, self._entries.of(cell, shown))


def _require_inert(scene: Scene, cells: list[Cell]) -> None:
    """The cells of a draw share most of their strings, so one scan of all comes first."""
    risky = hazards([half for cell in cells for half in (cell.benign, cell.twin)])
    for cell in cells if risky else ():
        if risks := hazards([cell.benign, cell.twin]):
            reason = f"the cell {cell.id}: {'; '.join(risks)}"
            raise SceneProblem(scene.name.text, "hazard", reason)


def _take(seed: int, scene: Scene, number: int) -> Take:
    return Take(f"{seed}/{scene.name.text}/{number}")


def _segment(drawn: Sketch, slot: Slot) -> str:
    return "undecidable" if slot in slots_in(drawn.hidden) else "decidable"
