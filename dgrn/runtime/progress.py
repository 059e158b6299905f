"""Progress with time left, as log records. The command line decides how they look."""

import logging
import time

log = logging.getLogger("dgrn")


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


class Progress:
    """One stage. Work restored from checkpoints counts as done, but not toward the rate."""

    def __init__(self, stage: str, unit: str, total: int, restored: int = 0) -> None:
        self.stage, self.unit, self.total, self.done = stage, unit, total, restored
        self._restored, self._start = restored, time.monotonic()
        if restored:
            log.info("%s: resuming after %s %s.", stage, f"{restored:,}", unit)

    def advance(self, amount: int = 1, *, total: int | None = None, detail: str = "") -> None:
        """``total`` replaces the earlier one, for a stage that can only estimate it."""
        self.done, self.total = self.done + amount, total or self.total
        spent, finished = time.monotonic() - self._start, self.done >= self.total
        left = spent / (self.done - self._restored) * (self.total - self.done)
        when = f"in {duration(spent)}" if finished else f"about {duration(left)} left"
        text = f"{self.stage}: {self.done:,} of {self.total:,} {self.unit}, {detail}{detail and ', '}{when}"
        log.info(text, extra={"transient": not finished})
