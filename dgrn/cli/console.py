"""Shows the package's log: a line that updates on a terminal, and plain, flushed lines in a batch job's file."""

import logging
import shutil
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

LOG_INTERVAL = 10.0  # seconds between progress lines in a file
HEARTBEAT = 60.0  # seconds of silence after which the log says that the run is alive


class Console(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._terminal, self._unfinished = sys.stderr.isatty(), False
        self._progress_shown, self._shown = float("-inf"), time.monotonic()
        self._stage = "dgrn"

    def emit(self, record: logging.LogRecord) -> None:
        transient, now = getattr(record, "transient", False), time.monotonic()
        if hasattr(record, "stage"):
            self._stage = record.stage
        elif transient and now - self._progress_shown < (0.1 if self._terminal else LOG_INTERVAL):
            return
        else:
            self._progress_shown = now if transient else float("-inf")
        self._show(record.getMessage(), transient=transient, dated=hasattr(record, "transient"))

    def _show(self, text: str, *, transient: bool, dated: bool = False) -> None:
        self._shown, self._unfinished = time.monotonic(), transient and self._terminal
        if self._unfinished:  # a line that wraps could not be written over
            text = "\r\033[K" + text[: shutil.get_terminal_size().columns - 1]
        elif self._terminal:
            text = f"\r\033[K{text}\n"
        else:
            text = time.strftime("%H:%M:%S ") * dated + text + "\n"
        with suppress(OSError):  # a log on a full disk, or a closed pipe, is no reason to end the run
            print(text, end="", file=sys.stderr, flush=True)

    def beat(self, ended: threading.Event) -> None:
        """A long task must not look like a hung job."""
        while not ended.wait(HEARTBEAT / 10):
            if time.monotonic() - self._shown > HEARTBEAT:
                self._show(f"{self._stage}: still running", transient=True, dated=True)

    def close(self) -> None:
        if self._unfinished:
            self._show("", transient=True)
            self._unfinished = False
        super().close()


@contextmanager
def logging_to_stderr() -> Iterator[None]:
    log, handler, ended = logging.getLogger("dgrn"), Console(), threading.Event()
    level = log.level
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    threading.Thread(target=handler.beat, args=(ended,), daemon=True).start()
    try:
        yield
    finally:
        ended.set()
        log.removeHandler(handler)
        log.setLevel(level)
        handler.close()
