"""Shows the package's log: a line that updates on a terminal, and plain, flushed lines in a batch job's file."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

LOG_INTERVAL = 10.0  # seconds between progress lines in a file


class Console(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._terminal, self._shown = sys.stderr.isatty(), float("-inf")

    def emit(self, record: logging.LogRecord) -> None:
        transient, now = getattr(record, "transient", False), time.monotonic()
        if transient and now - self._shown < (0.1 if self._terminal else LOG_INTERVAL):
            return
        self._shown = now if transient else float("-inf")
        start, end = ("\r\033[K", "" if transient else "\n") if self._terminal else ("", "\n")
        print(start + record.getMessage(), end=end, file=sys.stderr, flush=True)


@contextmanager
def logging_to_stderr() -> Iterator[None]:
    log, handler = logging.getLogger("dgrn"), Console()
    level = log.level
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)
