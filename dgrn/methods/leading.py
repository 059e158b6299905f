"""The best edges so far, as the dashboard shows them."""

import heapq
from collections.abc import Mapping

import numpy as np

from dgrn.runtime.progress import Board, Table

LEADING = 10
COLUMNS = ("score", "regulator", "target", "sign")


class Leading:
    def __init__(self, board: Board, genes: np.ndarray) -> None:
        self._board, self._genes, self._best = board, genes, list[tuple[float, int, int, int]]()

    def offer(self, edges: Mapping[str, np.ndarray]) -> None:
        """``edges`` has a score, a sign, and its regulators and targets as gene indices."""
        score = edges["score"]
        best = np.argpartition(-score, LEADING)[:LEADING] if len(score) > LEADING else slice(None)
        offered = zip(*(edges[name][best].tolist() for name in COLUMNS), strict=True)
        self._best = heapq.nlargest(LEADING, [*offered, *self._best])
        names = self._genes
        rows = [[str(names[i]), str(names[j]), f"{mass:.3g}", "\u2212?+"[sign + 1]] for mass, i, j, sign in self._best]
        self._board.table = Table("Leading edges so far", ["Regulator", "Target", "Score", "Sign"], rows)
