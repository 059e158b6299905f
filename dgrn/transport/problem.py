"""The gene-level transport problem: equation 2 of the Double OT paper, with entropic regularisation."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dgrn.device import Device
from dgrn.errors import InputError
from dgrn.transport.ranks import RankProducts, rank_genes

LEAST_REG = 1e-3  # float32 exponents carry an error of about 1e-7 / reg
LEAST_SOFTNESS = 0.02  # masses span exp(1 / (reg + relax)), which must fit float32


def check_regularisation(reg: float, relax: float) -> None:
    """Refuse values for which float32 tiles cannot give the right plan."""
    if not (LEAST_REG <= reg < np.inf and 0 < relax < np.inf and reg + relax >= LEAST_SOFTNESS):
        raise InputError(
            f"reg={reg:g} with relax={relax:g} cannot be solved accurately. Both must be positive and finite, "
            f"reg at least {LEAST_REG:g}, and their sum at least {LEAST_SOFTNESS:g}; the paper uses 0.05 for both."
        )


@dataclass(frozen=True)
class Problem:
    """Rows are the regulators before, columns all genes after; column k of both matrices is one pair of samples."""

    before: np.ndarray  # (regulators, pairs)
    after: np.ndarray  # (genes, pairs)
    regulators: np.ndarray  # (regulators,) each row's own column, where an edge would be a self-loop
    reg: float = 0.05  # entropic regularisation
    relax: float = 0.05  # the marginal relaxation, the paper's epsilon
    equal_mass: bool = False
    threads: int = 1  # that rank the genes in each process, while its other tasks wait for that

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.before), len(self.after)

    def operands(self, device: Device) -> RankProducts:
        return RankProducts(
            rank_genes(self.before, device, self.threads), rank_genes(self.after, device, self.threads), device
        )

    @cached_property
    def log_masses(self) -> tuple[np.ndarray, np.ndarray]:
        """log a and log b: each gene's mean expression."""
        if self.equal_mass:
            return np.zeros(len(self.before)), np.zeros(len(self.after))
        a, b = (np.einsum("ij->i", values, dtype=float) / values.shape[1] for values in (self.before, self.after))
        # A resample of the pairs can leave a gene all zero.
        return np.log(np.maximum(a, 1e-12 * a.max())), np.log(np.maximum(b, 1e-12 * b.max()))
