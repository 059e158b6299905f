"""Turns the signals that end a job into an exception, so that a run can cancel its workers on the way out."""

import signal
import sys
import threading
import time
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from queue import SimpleQueue
from typing import Any

# Grid Engine and LSF warn of a time limit with SIGUSR1, SIGUSR2 or SIGXCPU.
SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2, signal.SIGXCPU)
GRACE = 30.0  # seconds for cleaning up, before another signal can interrupt that
AGAIN = 0.1  # seconds before a signal whose exception was lost is sent again


class Stopped(KeyboardInterrupt):
    """Ctrl-C, or a signal that means the same."""

    def __init__(self, number: int) -> None:
        super().__init__(signal.Signals(number).name)
        self.number = number


class _Handler:
    """Python drops an exception that is raised in a finaliser, or in a callback from the collector or from C.

    So this watches each exception that it raises. If one is freed while the run goes on, its signal is sent again.
    """

    def __init__(self) -> None:
        self._quiet_until, self._ended = 0.0, threading.Event()
        self._lost: SimpleQueue[int] = SimpleQueue()  # the one queue that a finaliser may use
        self._sender = threading.Thread(target=self._send_again, name="dgrn-signals", daemon=True)
        self._sender.start()
        self._report, sys.unraisablehook = sys.unraisablehook, self._report_others

    def __call__(self, number: int, frame: Any) -> None:
        if (now := time.monotonic()) >= self._quiet_until:
            self._quiet_until = now + GRACE
            raise self._watched(Stopped(number))  # in no variable, which would keep it alive through its traceback

    def _watched(self, stop: Stopped) -> Stopped:
        weakref.finalize(stop, self._lost.put, stop.number).atexit = False
        return stop

    def _send_again(self) -> None:
        while (number := self._lost.get()) and not self._ended.wait(AGAIN):
            self._quiet_until = 0.0
            signal.pthread_kill(threading.main_thread().ident or 0, number)

    def _report_others(self, dropped: Any) -> None:
        if not isinstance(dropped.exc_value, Stopped):
            self._report(dropped)

    def close(self) -> None:
        self._ended.set()
        self._lost.put(0)
        sys.unraisablehook = self._report
        self._sender.join()


@contextmanager
def stopping_cleanly() -> Iterator[None]:
    """Signals that closely follow the first do nothing: a second Ctrl-C must not leave jobs in the queue.

    Signals that the caller ignores (under nohup) or handles are left alone.
    """
    defaults = (signal.SIG_DFL, signal.default_int_handler)
    ours = [number for number in SIGNALS if signal.getsignal(number) in defaults]
    if not ours or threading.current_thread() is not threading.main_thread():
        yield
        return
    handler = _Handler()
    earlier = {number: signal.signal(number, handler) for number in ours}
    try:
        yield
    finally:
        try:
            handler.close()
        finally:
            for number, previous in earlier.items():
                signal.signal(number, previous)
