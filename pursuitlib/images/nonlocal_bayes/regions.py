"""Partition a tile by its kind of degradation, and select the settings for each region."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ...core.types import Array
from ..morphology import dilate
from .search import compute_window_means

# The steps of a low-discrepancy sequence in two dimensions, as fractions of the stride.
GRID_ROW_STEP = 0.755
GRID_COLUMN_STEP = 0.570


class NonlocalConfig(NamedTuple):
    """The settings for one kind of degradation."""

    patch_size: int
    stride: int  # Between reference patches.
    max_estimates: int  # The number of patches that are estimated in each group.
    iteration_count: int
    context_width: int = 0  # The margin around a patch that must match too.


# The matches of a patch in a contiguous hole are mostly intact, and finding them needs context.
CONTIGUOUS_HOLE = NonlocalConfig(
    patch_size=11, stride=6, max_estimates=3, iteration_count=14, context_width=3
)
# With scattered loss the matches are degraded too, so one group serves many patches.
SPARSE_SAMPLES = NonlocalConfig(patch_size=11, stride=12, max_estimates=30, iteration_count=14)
DENSE_SAMPLES = NonlocalConfig(patch_size=8, stride=6, max_estimates=7, iteration_count=14)
NOISY_SPARSE_SAMPLES = SPARSE_SAMPLES._replace(iteration_count=8)
NOISY_DENSE_SAMPLES = DENSE_SAMPLES._replace(max_estimates=16, iteration_count=6)


class ConfiguredRegion(NamedTuple):
    """The patches that share a configuration. The arrays are indexed by the top left corner."""

    config: NonlocalConfig
    reference_corners: Array  # True if the patch can be the reference patch of a group.
    eligible_corners: Array  # True if the patch contains a pixel that is updated.
    missing_fractions: Array


def partition_tile(
    observed: Array, updated_pixels: Array, shift_penalties: Array, *, is_noisy: bool
) -> list[ConfiguredRegion]:
    """Return the non-empty regions of a tile in which `updated_pixels` are to be estimated."""
    density = observed.mean(axis=0, dtype=np.float32)
    updated_fraction = ndimage.uniform_filter(dilate(updated_pixels, 4).astype(np.float32), 41)
    near_contiguous_hole = dilate(~dilate(density > 0, 3), 8)
    is_scattered = (updated_fraction > 0.75) & ~near_contiguous_hole
    centre_masks = {CONTIGUOUS_HOLE: ~is_scattered}
    # On a regular lattice of samples, aliased patches match as well as correct ones.
    is_lattice = np.mean(shift_penalties > 1) > 0.2
    if not is_lattice:
        is_sparse = ndimage.uniform_filter(density, 21) < 0.35
        sparse_config = NOISY_SPARSE_SAMPLES if is_noisy else SPARSE_SAMPLES
        dense_config = NOISY_DENSE_SAMPLES if is_noisy else DENSE_SAMPLES
        centre_masks[sparse_config] = is_scattered & is_sparse
        centre_masks[dense_config] = is_scattered & ~is_sparse

    regions = []
    for config, centre_mask in centre_masks.items():
        size = config.patch_size
        eligible_corners = compute_window_means(updated_pixels, size) > 0.5 / size**2
        row_count, column_count = eligible_corners.shape
        corner_mask = centre_mask[size // 2 :, size // 2 :][:row_count, :column_count]
        reference_corners = eligible_corners & corner_mask
        if reference_corners.any():
            regions.append(
                ConfiguredRegion(
                    config=config,
                    reference_corners=reference_corners,
                    eligible_corners=eligible_corners,
                    missing_fractions=1 - compute_window_means(density, size),
                )
            )
    return regions


def select_reference_corners(region: ConfiguredRegion, iteration: int) -> Array:
    """Return the region's corners on a grid that shifts with `iteration` and includes the edges."""
    row_count, column_count = region.reference_corners.shape
    rows = _make_grid_axis(row_count, region.config.stride, iteration * GRID_ROW_STEP)
    columns = _make_grid_axis(column_count, region.config.stride, iteration * GRID_COLUMN_STEP)
    row_indices, column_indices = np.nonzero(region.reference_corners[np.ix_(rows, columns)])
    return np.column_stack([rows[row_indices], columns[column_indices]])


def _make_grid_axis(length: int, stride: int, phase: float) -> Array:
    offset = int(phase % 1 * stride)
    return np.unique(np.r_[0, offset:length:stride, length - 1])
