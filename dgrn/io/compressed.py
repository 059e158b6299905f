"""Sparse matrices on disk, read a piece at a time. Nothing that a file says of its own shape is trusted."""

from typing import Any

import numpy as np

from dgrn.errors import InputError
from dgrn.io.files import unreadable


def damaged(label: str, fault: str) -> InputError:
    return InputError(f"{label} is damaged: {fault}. Write or download it again.")


def check_indices(starts: np.ndarray, indices: np.ndarray, length: int, label: str) -> None:
    """SciPy does not look at these, and a wrong one makes it write outside its arrays."""
    if starts[0] or starts[-1] > len(indices) or (np.diff(starts) < 0).any():
        raise damaged(label, "the row pointers of its sparse matrix are out of order or out of range")
    if len(indices) and not 0 <= indices.min() <= indices.max() < length:
        raise damaged(label, f"its sparse matrix has indices outside 0 to {length - 1:,}")


class Compressed:
    """The CSR (`axis` 0) or CSC (1) matrix in an HDF5 or Zarr group, cut down to `kept` along its other axis."""

    def __init__(self, group: Any, shape: Any, axis: int, label: str, kept: np.ndarray | None = None) -> None:
        self.data, self.indices, self.axis, self.label, self.kept = group["data"], group["indices"], axis, label, kept
        count, self.length = int(shape[axis]), int(shape[1 - axis])
        if self.data.dtype.kind not in "fiub" or self.indices.dtype.kind not in "iu":
            raise damaged(label, "its values are not a matrix of numbers")
        self.size, self.dtype = self.data.shape[0], self.data.dtype
        if group["indptr"].shape != (count + 1,) or self.indices.shape != self.data.shape:
            raise damaged(label, f"its sparse matrix does not have the stated shape, {shape[0]:,} x {shape[1]:,}")
        self.starts = group["indptr"][:].astype(np.int64)
        if self.starts[0] or self.starts[-1] != self.size or not np.diff(self.starts).min(initial=0) >= 0:
            raise damaged(label, "the row pointers of its sparse matrix are out of order or out of range")
        across = self.length if kept is None else len(kept)
        self.shape = (across, count) if axis else (count, across)

    def __getitem__(self, at: tuple[slice, slice]) -> Any:
        from scipy import sparse

        first, last, _ = at[self.axis].indices(len(self.starts) - 1)
        starts = self.starts[first : last + 1]
        with unreadable(self.label, "a sparse matrix"):
            data, indices = (part[starts[0] : starts[-1]] for part in (self.data, self.indices))
            starts = starts - starts[0]
            check_indices(starts, indices, self.length, self.label)
            small = np.int32 if max(len(indices), self.length) < 2**31 else np.int64
            parts = data, indices.astype(small, copy=False), starts.astype(small)
            piece = sparse.csr_array(parts, (last - first, self.length))
        piece = piece if self.kept is None or len(self.kept) == self.length else piece[:, self.kept]
        return piece.T if self.axis else piece

    def to_memory(self) -> Any:
        return self[:, :]


class Dense:
    """An array on disk whose damaged pieces are refused."""

    def __init__(self, array: Any, label: str) -> None:
        self.array, self.shape, self.dtype, self.label = array, array.shape, array.dtype, label
        if len(self.shape) != 2 or array.dtype.kind not in "fiub":
            raise damaged(label, "its values are not a matrix of numbers")

    def __getitem__(self, at: Any) -> Any:
        with unreadable(self.label, "a matrix"):
            return self.array[at]
