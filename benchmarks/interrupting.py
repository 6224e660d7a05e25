"""How soon each long command ends after Ctrl-C, and that it leaves nothing behind."""

import os
import shutil
import signal
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from harness import EXAMPLES, POLICYC, Row, policyc
from measuring import many_cells

# Z3 works on this claim until it reaches its limit.
POWERS = " + ".join("*".join(x * 8) for x in "abcdefgh")
HARD = "".join(f"var {x}: real " for x in "abcdefgh")
HARD += f"claim means {{ show {POWERS} >= 8*a*b*c*d*e*f*g*h }}"
MOMENTS = 0.4, 1.5, 3.1, 7.0  # Seconds after the start.


def ctrl_c(scratch: Path) -> Iterator[Row]:
    (folder := scratch / "work").mkdir()
    (claims := scratch / "hard.harm").write_text(HARD)
    (log := scratch / "log.jsonl").write_text((EXAMPLES / "logs/orders.jsonl").read_text() * 9999)
    cells, guard = many_cells(scratch)
    policyc("measure", cells, "--guard", guard, "-o", scratch / "run")
    retail, out = EXAMPLES / "retail.policy", ["-o", folder / "out"]
    commands = {
        "verify": ["verify", "--mutate"],
        "verify --cross-check": ["verify", EXAMPLES / "coding-agent.policy", "--cross-check"],
        "verify --cells": ["verify", "--cells", cells],
        "diff": ["diff", retail, EXAMPLES / "airline.policy"],
        "prove": ["prove", claims],
        "generate": ["generate", *out],
        "generate --jobs 1": ["generate", "--jobs", "1", *out],
        "label": ["label", retail, log],
        "audit": ["audit", cells],
        "export": ["export", cells, *out],
        "measure": ["measure", cells, "--guard", guard, *out],
        "report": ["report", scratch / "run", *out],
    }
    for name, words in commands.items():
        delays = []
        for moment in MOMENTS:
            if (delay := _delay(words, moment)) is not None:
                delays.append(delay)
                assert name == "measure" or not any(folder.iterdir())  # A run can be resumed.
            shutil.rmtree(folder / "out", ignore_errors=True)
        worst = max(delays)
        yield Row(f"Ctrl-C in `{name}`", f"{worst:.2f} s at worst", "at most 1 s", worst <= 1)


def _delay(words: list, moment: float) -> float | None:
    """None if the command ended sooner. A terminal signals the whole group of processes."""
    process = subprocess.Popen(
        [POLICYC, *words],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    time.sleep(moment)
    if process.poll() is not None:
        return None
    os.killpg(process.pid, signal.SIGINT)
    pressed = time.perf_counter()
    _, said = process.communicate()
    assert process.returncode == 130 and b"Traceback" not in said, said
    return time.perf_counter() - pressed
