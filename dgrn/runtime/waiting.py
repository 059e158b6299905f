"""No wait is silent: the log says what the run is waiting for."""

import logging
import time
from concurrent.futures import Future, wait
from typing import TypeVar

from dgrn.runtime.progress import duration, log

NOTICE = 5.0  # seconds before a wait that is usually over at once is mentioned
WARNING_INTERVAL = 45.0  # seconds; a Python caller who has not set up logging sees only warnings
T = TypeVar("T")


class Waiting:
    """One wait, from now."""

    def __init__(self) -> None:
        self._start = self._warned = time.monotonic()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._start

    def say(self, what: str, more: str = "") -> None:
        """May be called as often as is handy: the console shows a line at a time."""
        level = logging.INFO
        if (now := time.monotonic()) > self._warned + WARNING_INTERVAL:
            level, self._warned = logging.WARNING, now
        log.log(level, "Waiting for %s: %s%s", what, duration(self.seconds), more, extra={"transient": True})


def result_of(future: Future[T], what: str) -> T:
    """The future's result. ``what`` completes "Waiting for"."""
    waiting = Waiting()
    while not wait([future], NOTICE).done:
        waiting.say(what)
    return future.result()
