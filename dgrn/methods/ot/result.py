"""What Double OT found."""

from collections.abc import Iterator
from typing import Self

import numpy as np
import pandas as pd

from dgrn.methods.ot.story import tell
from dgrn.methods.ot.words import STAGES
from dgrn.network import Genes, Network, positions
from dgrn.story import Story
from dgrn.transport.plan import Plan

BLOCK = 1 << 21  # entries of the plan held at once


class OtNetwork(Network):
    title = "Double OT"
    stage_words = STAGES
    sign_words = "positive", "negative"  # of a correlation, which shows no mechanism
    written = "edges", "pairs", "genes", "left_out", "drivers", "activity"

    @property
    def transport(self) -> Self:
        return self

    @property
    def direct(self) -> bool:
        return bool(self.info["parameters"]["direct"])

    @property
    def story(self) -> Story:
        return tell(self)

    @property
    def plan(self) -> Plan:
        """The transport plan, as ranks and two vectors."""
        return Plan._make(self.arrays[name][()] for name in Plan._fields)

    @property
    def scores_all_pairs(self) -> bool:
        return not self.direct

    def scores(self, regulators: Genes | None = None, targets: Genes | None = None) -> pd.DataFrame:
        rows, columns = positions(regulators, self.regulators, "regulators"), positions(targets, self.genes, "genes")
        index, header = pd.Index(self.regulators[rows], name="regulator"), pd.Index(self.genes[columns], name="target")
        return pd.DataFrame(self.plan.block(rows, columns)[0], index=index, columns=header, copy=False)

    def score_entries(self, rows: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        mass, r = self.plan.entries(rows, columns)
        return mass, np.sign(r)

    def score_blocks(self, rows: np.ndarray, columns: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        plan, step = self.plan, max(1, BLOCK // len(columns))
        plan = plan._replace(
            after_ranks=plan.after_ranks[columns], after_scale=plan.after_scale[columns], log_v=plan.log_v[columns]
        )
        for start in range(0, len(rows), step):
            part = slice(start, min(start + step, len(rows)))
            yield part, plan.block(rows[part], np.arange(len(columns)))[0]
