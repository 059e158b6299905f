"""The fused cost: 1 less a pair's strength, which takes the best of all the evidence for it."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dgrn.device import Device
from dgrn.device.lanes import Array, padded
from dgrn.errors import InputError
from dgrn.transport.fused import kernels
from dgrn.transport.fused.across import Across
from dgrn.transport.fused.design import random_signs
from dgrn.transport.fused.guide import Guide, apply_guide
from dgrn.transport.fused.kernels import Factors
from dgrn.transport.fused.profiles import Profiles

REG = 1 / kernels.SHARPNESS
RELAX = 0.3  # three times REG: the targets' masses follow three quarters of the way to being equal
LEAST_REG = 0.02  # below it, a target's sum leaves the range of float32
ALONE = 0.85  # a link in one condition alone has had three chances to look strong, so it must be clearer


def check_regularisation(reg: float, relax: float) -> None:
    """Refuse values for which float32 tiles cannot give the right plan."""
    if not (LEAST_REG <= reg < np.inf and 0 < relax < np.inf):
        raise InputError(
            f"reg={reg:g} with relax={relax:g} cannot be solved accurately with the fused cost. Both must be positive "
            f"and finite, and reg at least {LEAST_REG:g}. --cost paper takes a smaller reg."
        )


@dataclass(frozen=True, eq=False)
class FusedProblem:
    """Rows are the regulators and columns all genes. Each target has the same mass; a regulator sends what is asked."""

    profiles: Profiles
    regulators: np.ndarray  # (regulators,) increasing indices into the genes
    across: Across | None = None
    guide: Guide | None = None
    reg: float = REG
    relax: float = RELAX
    shuffle: int | None = None  # for data without links: seeds a random sign for each subject's regulators

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.regulators), len(self.profiles.values)

    @property
    def sharpness(self) -> float:
        """An entry of the plan is exp(sharpness (strength - 1) + log_v)."""
        return (kernels.GUIDED_SPAN if self.guide else 1) / self.reg

    @cached_property
    def scales(self) -> tuple[np.ndarray, np.ndarray]:
        return self.profiles.scales()

    def signs(self, subject: np.ndarray) -> np.ndarray:
        """What multiplies the regulators' samples of these subjects: 1, unless the data are to have no links."""
        if self.shuffle is None:
            return np.ones(len(subject), np.float32)
        return random_signs(np.random.default_rng(self.shuffle), subject.max() + 1)[subject]

    def operands(self, device: Device) -> "Strengths":
        return Strengths(self, device, np.arange(self.shape[0]), np.arange(self.shape[1]))


class _Side(NamedTuple):
    """Some regulators or some targets, on the device and padded to whole lanes."""

    within: list[Array]  # (genes, columns) for each condition
    across: Array | None
    factors: Factors


def _side(problem: FusedProblem, device: Device, genes: np.ndarray, *, sending: bool) -> _Side:
    def put(values: np.ndarray) -> Array:
        out = np.zeros((padded(len(genes)), *values.shape[1:]), np.float32)
        out[: len(genes)] = values
        return device.put(out)

    profiles, across, (pooled, alone) = problem.profiles, problem.across, problem.scales
    within = [put(profiles.values[genes, side]) for side in profiles.sides]
    weight, alone = profiles.reliability[genes], alone[genes]
    if sending:
        weight = weight * profiles.abundance[genes] * (across.within if across else 1)
        alone = alone * ALONE * np.sqrt(profiles.freedom / max(profiles.freedom.sum(), 1))
        for values, side in zip(within, profiles.sides, strict=True):
            values *= device.put(problem.signs(profiles.subject)[side])
    ranks, scale, changed = None, np.zeros(len(genes)), np.zeros(len(genes))
    if across:
        changed = across.weight * (across.log_changed[genes] - across.log_changed.max()) / kernels.SHARPNESS
        ranks = put(across.before[genes] * problem.signs(across.subject) if sending else across.after[genes])
        scale = across.weight * across.before_scale[genes] if sending else across.after_scale[genes]
    vectors = profiles.values[genes, -1], weight * pooled[genes], weight * alone[:, 0], weight * alone[:, -1]
    return _Side(within, ranks, Factors(*map(put, (*vectors, scale, changed))))


class Strengths:
    """Makes tiles of strengths, from 0 to 1, for some rows and some increasing columns. A self-loop has none."""

    def __init__(self, problem: FusedProblem, device: Device, rows: np.ndarray, columns: np.ndarray) -> None:
        self._problem, self._guide, self._device, self._rows = problem, problem.guide, device, rows
        self._own = problem.regulators[rows]
        self._sources = _side(problem, device, self._own, sending=True)
        self.row_scale = device.xp.ones(padded(len(rows)), np.float32)
        self.turn_to(columns)

    def turn_to(self, columns: np.ndarray) -> None:
        """Make tiles for these columns from now on."""
        self._columns, self._targets = columns, _side(self._problem, self._device, columns, sending=False)
        self.column_scale = self._device.xp.ones(padded(len(columns)), np.float32)

    def fill(self, rows: slice, out: Array) -> Array:
        device, sources, targets = self._device, self._sources, self._targets
        factors = Factors(*(vector[rows] for vector in sources.factors)), targets.factors
        device.xp.matmul(sources.within[0][rows], targets.within[0].T, out=out)
        if len(sources.within) == 1:
            device.launch(kernels.one_condition, len(out), out, *factors)
        else:
            other = device.xp.matmul(sources.within[1][rows], targets.within[1].T, out=device.empty(*out.shape))
            device.launch(kernels.two_conditions, len(out), out, other, *factors)
            if sources.across is not None and targets.across is not None:
                device.xp.matmul(sources.across[rows], targets.across.T, out=other)
                device.launch(kernels.raise_by_across, len(out), out, other, *factors)
        if self._guide:
            apply_guide(device, self._guide, self._rows[rows], self._columns, out)
        own = self._own[rows]
        at = np.minimum(np.searchsorted(self._columns, own), len(self._columns) - 1)
        looped = np.flatnonzero(self._columns[at] == own)
        out[device.put(looped), device.put(at[looped])] = 0
        return out
