"""Estimate the noise by maximum likelihood under the pretrained mixture, from observed pixels.

`values` and `observed` have shape (channels, rows, columns). All quantities are in grey levels.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from ..core.types import Array
from .gmm.inference import compute_component_costs, make_padded_observations, make_stacked_centres
from .gmm.model import PATCH_RADIUS, PATCH_SIZE, load_pretrained_mixture

PATCH_COUNT = 1000
MAX_SAMPLES_PER_PATCH = 23
CANDIDATE_STDS = 2.0 ** np.arange(-1, 7.1, 0.25)
BIAS_CORRECTION = 1.07  # The mixture attributes a little of the noise to photographic grain.
# Texture alone often makes the estimates of the dark and the bright half differ by this factor.
MAX_TEXTURE_STD_RATIO = 1.25
LUMINANCE_AXIS = np.array([1, 1, 1]) / np.sqrt(3)
CHROMINANCE_AXES = (np.array([1, 0, -1]) / np.sqrt(2), np.array([1, -2, 1]) / np.sqrt(6))
# Demosaicing puts at most this much more correlated noise into luminance than into chrominance.
MAX_LUMINANCE_NOISE_RATIO = 3.5


class MaskedPatches(NamedTuple):
    """Patches of single channels. Both arrays have shape (patches, PATCH_SIZE, PATCH_SIZE)."""

    values: Array
    observed: Array

    def select(self, index: Array) -> MaskedPatches:
        return MaskedPatches(values=self.values[index], observed=self.observed[index])


def estimate_noise_floor(values: Array, observed: Array) -> float:
    """Estimate the standard deviation of the white noise that all regions of the image share.

    Texture has little effect on it.
    """
    constant_mask = _find_constant_regions(values, observed)
    return _maximise_likelihood(_sample_patches(values, observed, constant_mask))


def estimate_equivalent_noise(values: Array, observed: Array) -> float:
    """Estimate the standard deviation of white noise that is equivalent for denoising.

    Demosaicing correlates the noise of adjacent pixels, so that it resembles detail. Subsampled by
    two, it is nearly white again. So is fine texture, but that has little effect on chrominance.
    """
    constant_mask = _find_constant_regions(values, observed)
    white_std = _estimate_by_brightness(_sample_patches(values, observed, constant_mask))
    complete_pixels = np.all(observed, axis=0, keepdims=True)
    if len(values) == 1 or not complete_pixels.any():
        return white_std
    constant_pixels = complete_pixels & constant_mask.any(axis=0)

    def estimate_along(colour_axis: Array, spacing: int, patch_count: int) -> float:
        plane = np.einsum("c,chw->hw", colour_axis.astype(np.float32), values)[None]
        patches = _sample_patches(plane, complete_pixels, constant_pixels, spacing, patch_count)
        return _estimate_by_brightness(patches)

    correlated_chrominance_std = max(
        estimate_along(axis, spacing=2, patch_count=PATCH_COUNT // 4)
        - estimate_along(axis, spacing=1, patch_count=PATCH_COUNT // 4)
        for axis in CHROMINANCE_AXES
    )
    max_luminance_std = MAX_LUMINANCE_NOISE_RATIO * correlated_chrominance_std
    if max_luminance_std <= white_std:
        return white_std
    luminance_std = estimate_along(LUMINANCE_AXIS, spacing=2, patch_count=PATCH_COUNT)
    return max(white_std, min(luminance_std, max_luminance_std))


def _estimate_by_brightness(patches: MaskedPatches) -> float:
    """Estimate the noise of the dark and the bright half of `patches`, and select one result.

    Shot noise varies with brightness, and an underestimate costs more than an overestimate. So the
    higher result is selected if texture cannot explain the difference.
    """
    order = np.argsort(patches.values.mean(axis=(1, 2), where=patches.observed), kind="stable")
    halves = np.array_split(order, min(2, len(order)))
    stds = [_maximise_likelihood(patches.select(half)) for half in halves]
    if max(stds) > MAX_TEXTURE_STD_RATIO * min(stds):
        return BIAS_CORRECTION * max(stds)
    return BIAS_CORRECTION * min(stds)


def _maximise_likelihood(patches: MaskedPatches) -> float:
    """Return the noise standard deviation that maximises the likelihood of `patches`."""
    mixture = load_pretrained_mixture()
    centres = make_stacked_centres(len(patches.values))
    values = patches.values.reshape(1, -1, PATCH_SIZE)
    observed = patches.observed.reshape(values.shape)

    @cache
    def compute_loss(index: int) -> float:
        """Return the negative log-likelihood at CANDIDATE_STDS[index]."""
        observations = make_padded_observations(values, observed, CANDIDATE_STDS[index] ** 2)
        costs = compute_component_costs(mixture, observations, centres, MAX_SAMPLES_PER_PATCH)
        return -np.logaddexp.reduce(costs.astype(float) / -2, axis=1).sum()

    # Bisect on the sign of the slope.
    last_index = len(CANDIDATE_STDS) - 1
    low = 0
    high = last_index
    while low < high:
        middle = (low + high) // 2
        if compute_loss(middle) <= compute_loss(middle + 1):
            high = middle
        else:
            low = middle + 1
    if low == 0:
        return 0.0
    if low == last_index:
        return float(CANDIDATE_STDS[last_index])

    # Interpolate with the parabola through the minimum and its two neighbours.
    left_loss = compute_loss(low - 1)
    right_loss = compute_loss(low + 1)
    curvature = left_loss - 2 * compute_loss(low) + right_loss
    vertex_offset = (left_loss - right_loss) / (2 * curvature)
    return float(np.interp(low + vertex_offset, range(len(CANDIDATE_STDS)), CANDIDATE_STDS))


def _find_constant_regions(values: Array, observed: Array) -> Array:
    """Mark the values at spikes of the histogram, as in bars, frames, captions and clipping."""
    samples = values[observed]
    levels, counts = np.unique(samples[:: 1 + len(samples) // 10**6], return_counts=True)
    padded_counts = np.pad(counts, 1)
    neighbour_counts = np.maximum(padded_counts[:-2], padded_counts[2:])
    is_spike = counts > np.maximum(3 * neighbour_counts, counts.sum() / 500)
    return observed & np.isin(values, levels[is_spike])


def _sample_patches(
    values: Array,
    observed: Array,
    constant_mask: Array,
    spacing: int = 1,
    patch_count: int = PATCH_COUNT,
) -> MaskedPatches:
    """Draw up to `patch_count` patches of pixels `spacing` apart, avoiding `constant_mask`."""
    _, row_count, column_count = observed.shape
    centres = _sample_true_indices(observed & ~constant_mask, patch_count)
    channels, centre_rows, centre_columns = centres.T[..., None, None]
    offsets = spacing * (np.arange(PATCH_SIZE) - PATCH_RADIUS)
    rows = centre_rows + offsets[:, None]
    columns = centre_columns + offsets
    clipped_rows = rows.clip(0, row_count - 1)
    clipped_columns = columns.clip(0, column_count - 1)
    index = (channels, clipped_rows, clipped_columns)
    patch_observed = observed[index] & (clipped_rows == rows) & (clipped_columns == columns)

    constant_counts = np.count_nonzero(constant_mask[index] & patch_observed, axis=(1, 2))
    is_usable = constant_counts <= 0.3 * np.count_nonzero(patch_observed, axis=(1, 2))
    if np.count_nonzero(is_usable) <= 0.1 * len(is_usable):
        # Constant values are everywhere, as in a drawing or in clipped noise, so include them.
        return _sample_patches(values, observed, np.zeros_like(constant_mask), spacing, patch_count)
    return MaskedPatches(values=values[index], observed=patch_observed).select(is_usable)


def _sample_true_indices(mask: Array, max_count: int) -> Array:
    """Draw up to `max_count` True entries of `mask`, as (channel, row, column) rows.

    `np.argwhere(mask)` would need several times the memory of the image.
    """
    line_counts = np.count_nonzero(mask, axis=2).ravel()
    line_stops = line_counts.cumsum()
    line_starts = line_stops - line_counts
    true_count = line_stops[-1]
    ranks = np.random.default_rng(0).choice(true_count, min(max_count, true_count), replace=False)
    lines = np.searchsorted(line_stops, ranks, "right")
    channels, rows = np.divmod(lines, mask.shape[1])
    columns = [
        np.flatnonzero(mask[channel, row])[rank]
        for channel, row, rank in zip(channels, rows, ranks - line_starts[lines], strict=True)
    ]
    return np.column_stack([channels, rows, np.array(columns, int)])
