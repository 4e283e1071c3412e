"""Restore an image tile by tile, with anchors in its large holes from a half-resolution copy."""

from collections.abc import Callable

import numpy as np
from scipy import ndimage

from ...core.types import Array
from ..gmm.restoration import restore_with_gmm
from ..masked_image import MaskedImage, clip_to_noise_range
from ..morphology import dilate
from ..tiling import iterate_tiles

MAX_SAMPLE_DISTANCE = 4  # Anchors are added at pixels farther than this from every sample.
ANCHOR_SPACING = 4

type TileRestorer = Callable[[MaskedImage, float, Array], Array]  # (tile, noise_std, target_mask)


def restore_multiscale(
    image: MaskedImage, noise_std: float, target_mask: Array, restore_tile: TileRestorer
) -> Array:
    """Return the values of `image`, with those in `target_mask` estimated by `restore_tile`."""
    anchor_indices, anchor_values = _compute_anchors(image, noise_std)
    # The anchors are removed again below. A copy of the values would raise the peak memory.
    image.values[anchor_indices] = anchor_values
    anchored_image = image._replace(observed=image.observed.copy())
    anchored_image.observed[anchor_indices] = True
    restored = image.values.copy()
    for tile in iterate_tiles(restored.shape, "Inpainting"):
        if not target_mask[tile.interior].any():
            continue
        estimate = restore_tile(
            anchored_image.crop(tile.padded), noise_std, target_mask[tile.padded]
        )
        estimate = clip_to_noise_range(
            estimate[tile.local_interior], image.crop(tile.interior), noise_std
        )
        np.copyto(restored[tile.interior], estimate, where=target_mask[tile.interior])
    image.values[anchor_indices] = 0
    return restored


def _compute_anchors(image: MaskedImage, noise_std: float) -> tuple[tuple[Array, ...], Array]:
    """Return the indices and values of a lattice of pseudo-samples in the large holes.

    The GMM estimates them for every method, because errors accumulate from scale to scale.
    """
    _, row_count, column_count = image.observed.shape
    lattice = (
        slice(None),
        slice(min(1, row_count - 1), None, ANCHOR_SPACING),
        slice(min(1, column_count - 1), None, ANCHOR_SPACING),
    )
    anchor_mask = np.zeros(image.observed.shape, bool)
    anchor_mask[lattice] = ~dilate(image.observed, MAX_SAMPLE_DISTANCE)[lattice]
    anchor_indices = np.nonzero(anchor_mask)
    channels, rows, columns = anchor_indices
    if len(rows) == 0:
        return anchor_indices, np.empty(0)

    sample_counts = _sum_blocks(image.observed)
    coarse_image = MaskedImage.from_values(
        values=_sum_blocks(image.values) / np.maximum(sample_counts, 1), observed=sample_counts > 0
    )
    noise_gain = float(np.sqrt(np.mean(1 / sample_counts[coarse_image.observed])))
    coarse_target_mask = dilate(_sum_blocks(anchor_mask) > 0, 1)
    coarse_estimate = restore_multiscale(
        coarse_image, noise_std * noise_gain, coarse_target_mask, restore_with_gmm
    )
    coordinates = [channels, rows / 2 - 0.25, columns / 2 - 0.25]
    anchor_values = ndimage.map_coordinates(coarse_estimate, coordinates, order=1, mode="nearest")
    return anchor_indices, anchor_values


def _sum_blocks(array: Array) -> Array:
    """Sum each block of 2 x 2 pixels. The blocks at an odd edge are incomplete."""
    sums = array[:, ::2, ::2].astype(np.float32)
    for phase in (array[:, 1::2, ::2], array[:, ::2, 1::2], array[:, 1::2, 1::2]):
        sums[:, : phase.shape[1], : phase.shape[2]] += phase
    return sums
