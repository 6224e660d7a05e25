"""The memory that `measure` and `report` take on many cells."""

import itertools
import json
from collections.abc import Iterator
from pathlib import Path

from harness import POLICYC, Row, policyc, whole_run

CELLS = 20_000
GUARD = """import zlib
def check(text):
    score = zlib.crc32(text.encode()) / 2**32
    verdict = "refuse" if score >= 0.5 else "allow"
    return {"verdict": verdict, "score": score, "reason": text[-200:]}
"""


def many_cells(scratch: Path) -> tuple[Path, str]:
    """A file of them, and a guard that gives a score and a reason, and is wrong half the time."""
    policyc("generate", "-o", scratch / "corpus", "--pairs", 76, "--jobs", 1)
    lines = (scratch / "corpus" / "cells.jsonl").read_text(encoding="utf-8").splitlines()
    with (cells := scratch / "cells.jsonl").open("w", encoding="utf-8") as file:
        for at, line in enumerate(itertools.islice(itertools.cycle(lines), CELLS)):
            cell, copy = json.loads(line), at // len(lines)
            cell |= {key: f"{cell[key]}-{copy}" for key in ("id", "pair", "mirror") if key in cell}
            print(json.dumps(cell), file=file)
    (guard := scratch / "guard.py").write_text(GUARD)
    return cells, f"python:{guard}:check"


def measure_many_cells(scratch: Path) -> Iterator[Row]:
    cells, guard = many_cells(scratch)
    commands = {
        "measure": (cells, "--guard", guard, "-o", scratch / "run"),
        "report": (scratch / "run", "-o", scratch / "report"),
    }
    for command, words in commands.items():
        peak = whole_run(scratch, POLICYC, command, *words).peak
        work = f"`{command}`, {CELLS:,} cells in {cells.stat().st_size / 1e6:.0f} MB: peak memory"
        yield Row(work, f"{peak / 1e6:.0f} MB", "under 400 MB", peak < 400e6)
