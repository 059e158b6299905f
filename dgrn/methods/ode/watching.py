"""Shows a search's best edges on the dashboard as its batches come in."""

from collections.abc import Iterable, Iterator

import numpy as np

from dgrn.kinetics.findings import Columns, unpack
from dgrn.methods.leading import Leading
from dgrn.runtime.job import Job


def watched(job: Job, genes: np.ndarray, batches: Iterable[tuple[int, Columns]]) -> Iterator[tuple[int, Columns]]:
    leading = Leading(job.board, genes)
    for index, batch in batches:
        leading.offer(unpack(batch, "edges"))
        yield index, batch
