"""The `policyc` command."""

import atexit
import functools
import gc
import sys
from collections.abc import Callable, Sequence

from policyc.cli.interrupts import quiet_interrupts
from policyc.cli.output import Exit, complain, flush
from policyc.common.diagnostics import InputError, printable


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command and exit with its status. No error leaves as a traceback."""
    words = list(sys.argv[1:] if arguments is None else arguments)
    try:
        try:
            with quiet_interrupts():
                _run(words, arguments)
        finally:
            flush()
    except InputError as error:
        complain(error)
        raise SystemExit(Exit.BAD_INPUT) from None
    except MemoryError:
        complain("policyc: out of memory; split the input, or give the command more")
        raise SystemExit(Exit.BAD_INPUT) from None
    except Exception as error:
        cause = printable(f"{type(error).__name__}: {error}")
        complain(f"policyc: internal error, please report it: {cause}")
        # A hook blocks the call only with status 2.
        raise SystemExit(Exit.BAD_INPUT if words[:1] == ["hook"] else Exit.INTERNAL) from None


def _run(words: list[str], arguments: Sequence[str] | None) -> None:
    if arguments is None:  # The process is ours, and need not collect garbage on its way out.
        atexit.register(gc.freeze)
    if (work := _without_typer(words)) is None:
        from policyc.cli.app import app, tame_typer

        tame_typer()
        app(args=arguments, prog_name="policyc")
        return
    raise SystemExit(work())


def _without_typer(words: list[str]) -> Callable[[], Exit] | None:
    """The work of a plain use of a command that must start quickly."""
    if words[:1] == ["hook"]:
        from policyc.cli.hook import run as hook

        plain = hook.plain_arguments(words)
        return None if plain is None else functools.partial(hook.run_hook, **plain)
    from policyc.cli.label import run as label

    plain = label.plain_arguments(words)
    return None if plain is None else functools.partial(label.label_logs, **plain)
