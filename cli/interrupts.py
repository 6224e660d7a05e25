"""Ctrl-C ends a command quietly, wherever in Z3's bindings it lands."""

import contextlib
import os
import signal
import sys
import threading
from collections.abc import Iterator
from types import FrameType

from policyc.cli.output import Exit, flush

_RETRY_SECONDS = 0.01
_FLUSH_SECONDS = 0.3


@contextlib.contextmanager
def quiet_interrupts() -> Iterator[None]:
    """Python drops an interrupt inside `__del__`, and ctypes turns one into an `ArgumentError`."""
    ours = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if not ours or threading.current_thread() is not threading.main_thread():
        yield
        return
    pressed, usual_hook = False, sys.unraisablehook

    def interrupt(number: int, frame: FrameType | None) -> None:
        nonlocal pressed
        pressed = True
        raise KeyboardInterrupt

    def unraisable(dropped: "sys.UnraisableHookArgs") -> None:
        if not pressed:
            usual_hook(dropped)
        elif "KeyboardInterrupt" in repr(dropped.exc_value):
            again = threading.Timer(_RETRY_SECONDS, signal.raise_signal, [signal.SIGINT])
            again.daemon = True
            again.start()

    signal.signal(signal.SIGINT, interrupt)
    sys.unraisablehook = unraisable
    try:
        try:
            yield
        finally:
            if not pressed:
                flush()  # It may wait for a pager, and be interrupted.
    except KeyboardInterrupt:
        pressed = True
    except (Exception, SystemExit):
        if not pressed:
            raise
    finally:
        # After Ctrl-C the hook stays, for the half-built objects that are collected on the way out.
        signal.signal(signal.SIGINT, signal.SIG_IGN if pressed else signal.default_int_handler)
        if not pressed:
            sys.unraisablehook = usual_hook
    if pressed:
        _flush_or_leave()
        raise SystemExit(Exit.INTERRUPTED)


def _flush_or_leave() -> None:
    """Python would wait for ever to send the last results to a pager that reads no more."""
    (flushing := threading.Thread(target=flush, daemon=True)).start()
    flushing.join(_FLUSH_SECONDS)
    if flushing.is_alive():
        os._exit(Exit.INTERRUPTED)
