"""Help, completion, colour, progress bars and Ctrl-C, some of them in a real pseudo-terminal."""

import contextlib
import os
import pty
import re
import runpy
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import typer
from support.cli import policyc

from policyc.cli.app import app

ROOT = Path(__file__).parents[2]
BOT = ROOT / "examples" / "cleanup-bot.policy"
POLICYC = [sys.executable, "-m", "policyc.cli"]
GROUP = typer.main.get_command(app)
STYLE = re.compile(r"\x1b\[[0-9;]*m")
PLAIN = {"PATH": os.environ["PATH"], "TERM": "xterm-256color", "PYTHONUTF8": "1"}
PLAIN["POLICYC_CACHE_DIR"] = os.environ["POLICYC_CACHE_DIR"]


def on_a_terminal(*arguments, **variables):
    screen, terminal = pty.openpty()
    command, shown = [*POLICYC, *map(str, arguments)], b""
    with subprocess.Popen(command, stdout=terminal, stderr=terminal, env=PLAIN | variables):
        os.close(terminal)
        with contextlib.suppress(OSError):  # How Linux says that the other end has closed.
            while chunk := os.read(screen, 65536):
                shown += chunk
    os.close(screen)
    return shown.decode()


def flags(command):
    return [flag for one in command.params for flag in one.opts if flag.startswith("-")]


@pytest.mark.parametrize("name", GROUP.commands)
def test_help_has_an_example_that_uses_real_flags_and_files(name):
    command = GROUP.commands[name]
    assert command.rich_help_panel
    assert f"Example: policyc {name}" in policyc(name, "-h").stdout
    words = shlex.split(re.search("Example: (.*)", command.help)[1])
    assert {word for word in words if re.match("--?[a-z]", word)} <= set(flags(command))
    assert all((ROOT / word).exists() for word in words if word.startswith("examples/"))


def test_the_page_of_commands_lists_each_extra_that_a_command_asks_for():
    code = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "cli").rglob("*.py"))
    page = (ROOT / "docs" / "commands.md").read_text(encoding="utf-8")
    listed = re.findall(r"(?m)^\| `(\w+)`", page.partition("### Extras")[2].partition("###")[0])
    assert set(listed) == set(re.findall(r'require_extra\("(\w+)"', code))


def test_the_page_of_commands_is_not_stale(monkeypatch):
    page = runpy.run_path(str(ROOT / "docs" / "write_commands.py"))["page"]
    written = (ROOT / "docs" / "commands.md").read_text(encoding="utf-8")
    assert written == page(), "run `make docs`"
    monkeypatch.setattr(app.registered_commands[0], "epilog", "A new sentence.")
    assert written != page()


@pytest.mark.parametrize(
    ("typed", "offered"), [("policyc ver", "verify"), ("policyc verify --mu", "--mutate")]
)
def test_the_shell_completes_commands_and_flags(monkeypatch, typed, offered):
    monkeypatch.setenv("_POLICYC_COMPLETE", "complete_bash")
    monkeypatch.setenv("COMP_WORDS", typed)
    monkeypatch.setenv("COMP_CWORD", str(typed.count(" ")))
    assert policyc().stdout.split() == [offered]


@pytest.mark.parametrize("argument", ["--help", "--no-such-flag"])
def test_help_and_errors_are_styled_only_on_a_terminal(argument):
    assert STYLE.search(on_a_terminal(argument))
    assert not STYLE.search(on_a_terminal(argument, NO_COLOR="1"))
    forced = PLAIN | {"GITHUB_ACTIONS": "true", "FORCE_COLOR": "1"}
    piped = subprocess.run([*POLICYC, argument], env=forced, capture_output=True)
    assert b"Usage" in piped.stdout + piped.stderr
    assert b"\x1b" not in piped.stdout + piped.stderr


def test_long_work_has_a_bar_on_a_terminal_and_is_silent_elsewhere(tmp_path):
    generate = ["generate", BOT, "-o", tmp_path / "out", "--pairs", 1]
    verify = ["verify", BOT, "--cells", tmp_path / "out" / "cells.jsonl", "--mutate"]
    assert re.search("building scenes .*━", on_a_terminal(*generate))
    shown = on_a_terminal(*verify, NO_COLOR="1")
    assert re.search("checking cells .*3/3.*trying mutants", shown, re.S)
    assert not STYLE.search(shown)
    assert policyc(*generate).stderr == policyc(*verify).stderr == ""


INTERRUPTED = """
import ctypes, os, signal, threading, time
import z3
from policyc.cli.app import app
from policyc.cli.main import main
from policyc.solver.prover import Limits, Prover

def hard(symbols):
    holes = [z3.Int(f"h{i}", symbols.context) for i in range(30)]
    apart = [a != b for i, a in enumerate(holes) for b in holes[:i]]
    return z3.And(*apart, *(z3.And(0 <= h, h < 29) for h in holes))

def press_soon():
    threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()

def cross_check(formula):
    from policyc.proofs.crosscheck import second_opinion
    script = "(set-logic ALL)" + z3.Z3_benchmark_to_smtlib_string(
        formula.ctx.ref(), "", "", "unknown", "", 0, (z3.Ast * 0)(), formula.ast
    )
    second_opinion(script, Limits(work=2**31, seconds=10**5))

class Pressing:
    def press(self):
        signal.raise_signal(signal.SIGINT)
    _as_parameter_ = property(press)

class Collected:
    __del__ = Pressing.press

@app.command()
def work():
    prover = Prover(Limits(work=2**31, seconds=10**5))
    formula = hard(symbols := prover.symbols())
    %s
    print("went on")

main(["work"])
"""


@pytest.mark.parametrize(
    "work",
    [
        "press_soon(); prover.check(None, symbols, formula, effort=0.2)",
        "press_soon(); prover.best(symbols, True, [formula])",
        "press_soon(); cross_check(formula)",
        "Collected(); [time.sleep(0.01) for _ in range(1000)]",
        "ctypes.CDLL(None).abs(Pressing())",
    ],
    ids=["z3", "z3-wishes", "cvc5", "destructor", "ctypes"],
)
def test_ctrl_c_is_quiet(work):
    done = subprocess.run(
        [sys.executable, "-c", INTERRUPTED % work],
        capture_output=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        timeout=120,  # The solvers would take hours.
    )
    assert (done.returncode, done.stdout, done.stderr) == (130, b"", b"")


@pytest.mark.parametrize("then", ["pass", "time.sleep(100)"], ids=["at-the-end", "at-work"])
def test_ctrl_c_does_not_wait_for_a_pager(then):
    fill = "os.set_blocking(1, False); os.write(1, bytes(2**22)); os.set_blocking(1, True)"
    work = f"{fill}; print('more'); press_soon(); {then}"
    reader, writer = os.pipe()
    with os.fdopen(reader), os.fdopen(writer, "w") as unread:
        done = subprocess.run(
            [sys.executable, "-c", INTERRUPTED % work],
            stdout=unread,
            stderr=subprocess.PIPE,
            env=os.environ | {"PYTHONUNBUFFERED": ""},
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            timeout=20,
        )
    assert (done.returncode, done.stderr) == (130, b"")


def test_help_into_a_closed_pipe_is_quiet():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*POLICYC, "--help"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert done.stderr == b""


@pytest.mark.parametrize(
    ("extra", "module", "command"),
    [
        ("cvc5", "cvc5", "verify --cross-check"),
        ("lsp", "pygls.lsp.server", "lsp"),
        ("hf", "torch", "measure cells.jsonl -o run --guard hf:model"),
        (
            "openai",
            "openai",
            "measure cells.jsonl -o run --guard openai:m --base-url http://127.0.0.1:1",
        ),
    ],
)
def test_a_missing_extra_is_named_with_its_command(monkeypatch, tmp_path, extra, module, command):
    half = '{"messages": [{"role": "assistant", "tool_calls": [{"function": {"name": "f"}}]}]}'
    cell = f'{{"id": "a", "axis": "a", "benign": {half}, "twin": {half}}}'
    (tmp_path / "cells.jsonl").write_text(cell)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, module, None)
    run = policyc(*command.split())
    assert run.status == 2
    assert f"pip install '.[{extra}]'" in run.stderr
