"""What Double OT found."""

from collections.abc import Iterator
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from dgrn.methods.ot.story import tell
from dgrn.methods.ot.words import STAGES
from dgrn.network import Genes, Network, positions
from dgrn.story import Story
from dgrn.transport.fused.arrays import plan_from_arrays
from dgrn.transport.fused.plan import FusedPlan
from dgrn.transport.plan import Plan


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

    @cached_property
    def plan(self) -> Plan | FusedPlan:
        """The transport plan, as the genes' profiles or ranks and a vector for each side."""
        if self.info["parameters"].get("cost", "paper") == "paper":
            return Plan._make(self.arrays[name][()] for name in Plan._fields)
        return plan_from_arrays(self.arrays, self.info["parameters"]["reg"], self.info["parameters"]["relax"])

    @property
    def scores_all_pairs(self) -> bool:
        return not self.direct

    def scores(self, regulators: Genes | None = None, targets: Genes | None = None) -> pd.DataFrame:
        rows, columns = positions(regulators, self.regulators, "regulators"), positions(targets, self.genes, "genes")
        index, header = pd.Index(self.regulators[rows], name="regulator"), pd.Index(self.genes[columns], name="target")
        mass = np.empty((len(rows), len(columns)))
        for part, block in self.plan.blocks(rows, columns):
            mass[part] = block
        return pd.DataFrame(mass, index=index, columns=header, copy=False)

    def score_entries(self, rows: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        mass, direction = self.plan.entries(rows, columns)
        return mass, np.sign(direction)

    def score_blocks(self, rows: np.ndarray, columns: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        return self.plan.blocks(rows, columns)
