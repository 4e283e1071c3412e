"""Regular grids of patch positions. A position is a (row, column) pair."""

import numpy as np

from ..core.types import Array


def make_grid(shape: tuple[int, ...], stride: int, offset: int = 0) -> Array:
    """Return positions that are `stride` apart, in row-major order, with shape (count, 2)."""
    axes = [np.arange(min(offset % stride, side - 1), side, stride) for side in shape[-2:]]
    return np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, 2)


def make_masked_grid(mask: Array, stride: int, offset: int = 0) -> Array:
    """Return the positions from `make_grid` at which `mask` is True."""
    positions = make_grid(mask.shape, stride, offset)
    return positions[mask[*positions.T]]
