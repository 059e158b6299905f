"""Very many samples, read a block at a time and never made dense, reduced to as many columns as there are regulators.

Only products with a regulator are ever needed, and those are unchanged when each gene is projected on the space that
the regulators' own values span. A basis of that space takes the place of the samples. Random sums of all genes widen
it, so that it also holds the broad factors.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar

import numpy as np

from dgrn.device import Device, csc, get_device
from dgrn.device.host import in_order
from dgrn.device.lanes import padded
from dgrn.transport.fused.design import Blocks, Design, Residuals, cap, freedom_of, ratio
from dgrn.transport.fused.profiles import Damping
from dgrn.transport.sparse import STRIP, add_product

LEAST_SUMS, LEAST_ANCHORS = 128, 512  # random sums of genes, and those with the regulators
MOST_EXACT = 3968  # regulators among the anchors, whose basis takes a time that grows with the cube of their number
CELLS_AT_ONCE = 2048  # a strip of so many stays in a core's cache
SHARES = 4  # of the genes, whose products are summed side by side

Result = TypeVar("Result")


def anchor_count(regulators: int) -> int:
    """The columns that each condition is reduced to."""
    return padded(max(min(regulators, MOST_EXACT) + LEAST_SUMS, LEAST_ANCHORS), STRIP)


def worth_reducing(regulators: int, samples: int, conditions: int) -> bool:
    """Whether the reduced columns are few enough to pay for making them."""
    return samples > 2 * conditions * anchor_count(regulators)


class Cells(NamedTuple):
    """The samples as they are read, with what it takes to centre them and cut off their extremes."""

    blocks: Blocks
    design: Design
    mean: np.ndarray  # (genes, conditions)
    spread: np.ndarray  # (genes, conditions) standard deviations
    threads: int

    def each(self, function: Callable[[int, np.ndarray, Any], Result]) -> Iterator[Result]:
        """function(condition, sample numbers, genes x those samples) for all samples, in order, a few at a time.

        The values are capped, and come as CSC or else as a centred array.
        """
        sizes = [side.stop - side.start for side in self.design.sides]

        def capped(samples: np.ndarray, block: Any, start: int) -> Result:
            side, part = int(samples[0] >= self.design.boundary), slice(start, start + CELLS_AT_ONCE)
            mean, reach = self.mean[:, side], cap(sizes[side]) * self.spread[:, side]
            if isinstance(block, np.ndarray):
                piece = np.clip(block[:, part] - mean[:, None], -reach[:, None], reach[:, None]).astype(np.float32)
            else:  # the zeros stay zeros, even where they are the extreme
                piece = csc.clipped(csc.part(block, part), np.minimum(mean - reach, 0), np.maximum(mean + reach, 0))
            return function(side, samples[part], piece)

        starts = (
            (samples, block, at) for samples, block in self.blocks() for at in range(0, len(samples), CELLS_AT_ONCE)
        )
        return in_order(capped, starts, self.threads)


def survey(blocks: Blocks, design: Design, genes: int, threads: int = 1) -> Cells:
    """One pass, for each gene's mean and spread in each condition."""
    sums = np.zeros((2, genes, len(design.sides)))

    def moments(samples: np.ndarray, block: Any) -> tuple[int, np.ndarray, np.ndarray]:
        return int(samples[0] >= design.boundary), *csc.row_sums(block, np.ones((len(samples), 1)))

    for side, total, squares in in_order(moments, blocks(), threads):
        sums[:, :, side] += total[:, 0], squares
    mean, square = sums / [side.stop - side.start for side in design.sides]
    variance = square - mean**2
    return Cells(blocks, design, mean, np.sqrt(np.where(variance > 1e-12 * square, variance, 0)), threads)


def _anchors(cells: Cells, regulators: np.ndarray) -> Any:
    """(anchors, genes) CSR: the regulators, then each gene with a random sign in one of the sums."""
    from scipy import sparse

    genes, count, rng = len(cells.mean), anchor_count(len(regulators)), np.random.default_rng(0)
    scale = ratio(1.0, cells.spread.max(axis=1))
    regulators = np.sort(regulators[np.argsort(scale[regulators], kind="stable")[:MOST_EXACT]])  # the most variable
    rows = np.append(np.arange(len(regulators)), len(regulators) + rng.permutation(genes) % (count - len(regulators)))
    weights = np.append(scale[regulators], scale * rng.choice([-1, 1], genes)).astype(np.float32)
    return sparse.csr_array((weights, (rows, np.append(regulators, np.arange(genes)))), (count, genes))


def _add(device: Device, left: Any, right: np.ndarray, out: Any) -> None:
    if isinstance(left, np.ndarray):
        out += device.put(left) @ device.put(right)
    else:
        add_product(device, left, device.put(right), out)


def _rows(matrix: Any, part: slice) -> Any:
    return matrix[part] if isinstance(matrix, np.ndarray) else csc.part(matrix.T, part).T


def reduce(cells: Cells, regulators: np.ndarray, device_name: str) -> tuple[Residuals, np.ndarray]:
    """One more pass. Also returns each gene's coordinates, (genes, k), on the columns that the design takes out."""
    device, design, (genes, conditions) = get_device(device_name), cells.design, cells.mean.shape
    removed, contrast = design.basis()
    anchors, directions = _anchors(cells, regulators), np.column_stack([removed, contrast])
    by_column = anchors.tocsc()
    shifts = np.zeros((conditions, genes))  # what the pieces still hold of the means

    def prepare(side: int, samples: np.ndarray, piece: Any) -> tuple[int, Any, np.ndarray, np.ndarray, np.ndarray]:
        is_dense = isinstance(piece, np.ndarray)
        shifts[side] = 0 if is_dense else cells.mean[:, side]
        own = np.tile(-(anchors @ shifts[side]).astype(np.float32), (len(samples), 1))
        csc.add_weighted(by_column, piece, own)
        return side, piece if is_dense else piece.tocsr(), own, *csc.row_sums(piece, directions[samples])

    products = [device.xp.zeros((genes, anchors.shape[0]), np.float32) for _ in range(conditions)]
    fits, sums = np.zeros((conditions, genes, directions.shape[1])), np.zeros((conditions, genes))
    # The same shares for any number of threads: BLAS rounds a row by where it falls in its matrix.
    shares = [slice(genes * k // SHARES, genes * (k + 1) // SHARES) for k in range(SHARES)]
    for side, by_gene, own, fitted, squared in cells.each(prepare):
        work = ((device, _rows(by_gene, share), own, products[side][share]) for share in shares)
        list(in_order(_add, work, cells.threads))
        fits[side] += fitted
        sums[side] += squared

    # The products of (values - fit removed') within each condition, expanded into the sums above.
    fit = fits.sum(axis=0)
    rest, kept, change = np.empty((genes, conditions)), np.empty((genes, conditions)), fit[:, -1].copy()
    fit = fit[:, :-1]

    def finish(k: int, part: slice) -> np.ndarray:
        count, own_fit, rows = part.stop - part.start, fits[k][:, :-1], removed[part]
        total = own_fit @ (removed.T @ np.ones(len(removed)))  # a constant lies among the columns taken out
        excess = fit @ (rows.T @ rows) - own_fit
        left = np.column_stack([total, excess, -fit]).astype(np.float32)
        right = anchors @ np.column_stack([shifts[k], fit, own_fit])
        gram = device.get(products[k])
        products[k] = None
        gram += left @ right.T.astype(np.float32)
        whole = np.maximum(sums[k] + np.vecdot(excess - own_fit, fit), 0) * (cells.spread[:, k] > 0)
        columns = _coordinates(gram, anchors)
        rest[:, k] = np.maximum(whole - np.vecdot(columns, columns), 0)
        kept[:, k] = np.sqrt(ratio(np.maximum(sums[k] - total**2 / count, 0), count * cells.spread[:, k] ** 2))
        return columns

    columns = list(in_order(finish, enumerate(design.sides), cells.threads))
    for k, part in enumerate(design.sides):
        change += (cells.mean[:, k] - shifts[k]) * contrast[part].sum()
    values, mean = np.hstack(columns), cells.mean.mean(axis=1)
    freedom, subject = freedom_of(design, removed), np.arange(values.shape[1])
    return Residuals(values, columns[0].shape[1], rest, np.minimum(kept, 1), change, mean, freedom, subject), fit


def _coordinates(gram: np.ndarray, anchors: Any) -> np.ndarray:
    """From the genes' products with the anchors to their coordinates on an orthonormal basis of the anchors' span."""
    own = (anchors @ gram).astype(float)
    scale = ratio(1.0, np.sqrt(np.maximum(np.diag(own), 0)))
    variance, vectors = np.linalg.eigh((own + own.T) / 2 * scale * scale[:, None])
    used = variance > 1e-5 * variance[-1]  # float32 sums resolve no finer
    return gram @ (scale[:, None] * vectors[:, used] / np.sqrt(variance[used])).astype(np.float32)


def damped_cells(
    cells: Cells, fit: np.ndarray, damping: Damping, genes: np.ndarray
) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """(condition, subject codes, samples x these genes): the columns that the profiles would have had unreduced."""
    from scipy import sparse

    removed = cells.design.basis()[0]
    weighted = (damping.loadings * damping.standard[:, None]).astype(np.float32)
    factors, scale = weighted.shape[1], (damping.scale * damping.standard)[genes].astype(np.float32)
    widened = np.pad(weighted, ((0, 0), (0, padded(factors, STRIP) - factors)))
    taken = np.hstack([fit[genes] * scale[:, None], damping.loadings[genes] * damping.cut * damping.scale[genes, None]])
    taken, fitted = -taken.astype(np.float32).T, fit.T @ weighted
    chosen = sparse.csc_array((scale, (np.arange(len(genes)), genes)), (len(genes), len(weighted)))

    def damp(side: int, samples: np.ndarray, piece: Any) -> tuple[int, np.ndarray, np.ndarray]:
        scores = np.zeros((len(samples), widened.shape[1]), np.float32)
        _add(get_device("cpu"), piece.T, widened, scores)
        out = np.hstack([removed[samples], scores[:, :factors] - removed[samples] @ fitted]).astype(np.float32) @ taken
        csc.add_weighted(chosen, piece, out)
        return side, cells.design.subject[samples], out

    return cells.each(damp)
