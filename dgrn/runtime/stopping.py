"""Turns the signals that end a job into an exception, so that a run can cancel its workers on the way out."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

# Grid Engine and LSF warn of a time limit with SIGUSR1, SIGUSR2 or SIGXCPU.
SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2, signal.SIGXCPU)
GRACE = 30.0  # seconds for cleaning up, before another signal can interrupt that


class Stopped(KeyboardInterrupt):
    """Ctrl-C, or a signal that means the same."""

    def __init__(self, number: int) -> None:
        super().__init__(signal.Signals(number).name)
        self.number = number


@contextmanager
def stopping_cleanly() -> Iterator[None]:
    """Signals that closely follow the first do nothing: a second Ctrl-C must not leave jobs in the queue.

    Signals that the caller ignores (under nohup) or handles are left alone.
    """
    raised = -GRACE

    def stop(number: int, frame: Any) -> None:
        nonlocal raised
        if (now := time.monotonic()) >= raised + GRACE:
            raised = now
            raise Stopped(number)

    ours = SIGNALS if threading.current_thread() is threading.main_thread() else ()
    defaults = (signal.SIG_DFL, signal.default_int_handler)
    earlier = {number: signal.signal(number, stop) for number in ours if signal.getsignal(number) in defaults}
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
