"""Refine an estimate: alternate between fitting Gaussians to it and estimating under them."""

import numpy as np
from scipy import ndimage

from ...core.types import Array
from ..aggregation import WEIGHT, allocate_moments, compute_mean_and_variance
from ..colour import decorrelate_channels, mix_channels
from ..conditioning import Observations, make_observations
from ..masked_image import MaskedImage, clip_to_noise_range
from ..tiling import iterate_tiles
from .estimation import estimate_groups
from .estimation_kernels import PatchGroups, TrainingPlanes
from .regions import ConfiguredRegion, partition_tile, select_reference_corners
from .search import compute_shift_penalties, find_similar_patches

MOMENTUM = 0.7  # The training data is extrapolated by this fraction of the last update.
# Up to this fraction of the residual is added to the training data, against over-smoothing.
MAX_RESIDUAL_FEEDBACK = 0.3
NOISE_VARIANCE_INFLATION = 1.25  # With that feedback, the training data shares some of the noise.
CHROMINANCE_ITERATION_COUNT = 3  # Chrominance is smooth, so only the last iterations update it.
CHROMINANCE_SEARCH_WEIGHT = 0.4  # In the plane that is searched, relative to luminance.
# The weight of luminance in the covariance of chrominance, which has mostly the same edges.
LUMINANCE_COVARIANCE_WEIGHT = 0.5
# Estimated pixels have too little variance. A ridge compensates, relative to the group's variance.
INITIAL_RIDGE = 0.2
MAX_FINAL_RIDGE = 0.2
MIN_RIDGE = 0.003


def refine_estimate(
    estimate: Array, image: MaskedImage, noise_std: float, target_mask: Array, filled_mask: Array
) -> None:
    """Refine `estimate[target_mask]` in place. The pixels in `filled_mask` count as observed."""
    for tile in iterate_tiles(estimate.shape, "Matching patches"):
        if not target_mask[tile.interior].any():
            continue
        initial = estimate[tile.padded]
        is_filled = filled_mask[tile.padded[1:]]
        cropped = image.crop(tile.padded)
        completed = cropped._replace(
            values=np.where(is_filled, initial, cropped.values),
            observed=cropped.observed | is_filled,
        )
        refined = _refine_tile(completed, initial, noise_std, target_mask[tile.padded] & ~is_filled)
        estimate[tile.interior] = clip_to_noise_range(
            refined[tile.local_interior], image.crop(tile.interior), noise_std
        )


def _refine_tile(tile: MaskedImage, initial: Array, noise_std: float, target_mask: Array) -> Array:
    """Return the refinement of `initial`. The iteration runs on the decorrelated channels."""
    channel_sets, mixing_matrix = decorrelate_channels(tile, noise_std)
    observation_sets = [
        make_observations(
            image.values, image.observed, NOISE_VARIANCE_INFLATION * std**2 + image.outlier_variance
        )
        for image, std in channel_sets
    ]
    y = np.concatenate([observations.values for observations in observation_sets])

    update_mask = target_mask
    if noise_std == 0:
        is_exact = tile.observed & (tile.outlier_variance == 0)
        update_mask = target_mask & ~is_exact
    missing_fraction = float(np.sum(update_mask & ~tile.observed) / max(update_mask.sum(), 1))
    feedback_gain = MAX_RESIDUAL_FEEDBACK * (1 + 2 * missing_fraction) / 3
    feedback = np.where(tile.observed, np.float32(feedback_gain), 0)
    shift_penalties = compute_shift_penalties(tile.observed)
    # Noise counts only if it is significant relative to the error that missing pixels cause.
    is_noisy = noise_std > 6 * missing_fraction
    regions = partition_tile(
        tile.observed, np.any(update_mask, axis=0), shift_penalties, is_noisy=is_noisy
    )

    initial_x = mix_channels(initial, np.linalg.inv(mixing_matrix)).astype(np.float32)
    previous_x = initial_x
    x = initial_x
    variance = np.zeros_like(x)
    iteration_count = max((region.config.iteration_count for region in regions), default=0)
    for iteration in range(iteration_count):
        extrapolated = x + MOMENTUM * (x - previous_x)
        training_values = extrapolated + feedback * (y - x)
        search_plane = _make_search_plane(extrapolated, iteration, len(observation_sets) > 1)
        moments = allocate_moments(x.shape)
        for region in regions:
            if iteration >= region.config.iteration_count:
                continue
            groups = find_similar_patches(
                search_plane,
                select_reference_corners(region, iteration),
                patch_size=region.config.patch_size,
                context_width=region.config.context_width,
                shift_penalties=shift_penalties,
            )
            _estimate_region(moments, observation_sets, training_values, region, groups, iteration)
        is_updated = update_mask & (moments[..., WEIGHT] > 0)
        previous_x = x
        x = x.copy()
        x[is_updated], variance[is_updated] = compute_mean_and_variance(moments[is_updated])
    return mix_channels(_shrink_to_initial(x, variance, initial_x), mixing_matrix)


def _make_search_plane(channels: Array, iteration: int, is_decorrelated: bool) -> Array:
    """Reduce `channels` to one plane, which costs less to search than three."""
    if not is_decorrelated:
        return channels.mean(axis=0)
    # Cycle through the two chrominance channels, and through both signs of each.
    chrominance = channels[1 + iteration % 2]
    sign = (-1) ** (iteration // 2)
    return channels[0] + CHROMINANCE_SEARCH_WEIGHT * sign * chrominance


def _estimate_region(
    moments: Array,
    observation_sets: list[Observations],
    training_values: Array,
    region: ConfiguredRegion,
    groups: PatchGroups,
    iteration: int,
) -> None:
    """Add the posteriors of `groups` to `moments`, for each channel set that is due."""
    config = region.config
    ridges = _compute_ridges(region, groups, iteration)
    if iteration < config.iteration_count - CHROMINANCE_ITERATION_COUNT:
        observation_sets = observation_sets[:1]
    for set_index, observations in enumerate(observation_sets):
        # There are several sets only if each has one channel.
        channel_count = len(observations.values)
        estimate_groups(
            moments[set_index : set_index + channel_count],
            observations,
            _select_training_planes(training_values, set_index, channel_count),
            groups,
            ridges=ridges,
            eligible_corners=region.eligible_corners,
            patch_size=config.patch_size,
            max_estimates=config.max_estimates,
        )


def _select_training_planes(values: Array, set_index: int, channel_count: int) -> TrainingPlanes:
    """Pool the first set over its own channels, and a chrominance channel with luminance."""
    if set_index == 0:
        weights = np.full(channel_count, 1 / channel_count, np.float32)
        return TrainingPlanes(values=values[:channel_count], covariance_weights=weights)
    weights = np.array([1 - LUMINANCE_COVARIANCE_WEIGHT, LUMINANCE_COVARIANCE_WEIGHT], np.float32)
    return TrainingPlanes(values=values[[set_index, 0]], covariance_weights=weights)


def _compute_ridges(region: ConfiguredRegion, groups: PatchGroups, iteration: int) -> Array:
    """Anneal each group's ridge geometrically, to a value that grows with its missing fraction."""
    patch_fractions = region.missing_fractions[*groups.corners.T].T
    group_fractions = np.sum(groups.weights * patch_fractions, axis=1).clip(0)
    final_ridges = MAX_FINAL_RIDGE * group_fractions**2.5 + MIN_RIDGE
    progress = (iteration + 1) / region.config.iteration_count
    return INITIAL_RIDGE * (final_ridges / INITIAL_RIDGE) ** progress


def _shrink_to_initial(x: Array, variance: Array, initial_x: Array) -> Array:
    """Shrink `x` towards `initial_x` where its variance is large relative to its change.

    That is the case in irregular texture, whose patches match by chance.
    """
    high_pass = initial_x - ndimage.gaussian_filter(initial_x, (0, 1.5, 1.5))
    signal_power = 1.1 * (x - initial_x) ** 2 + 0.2 * high_pass**2
    local_signal_power = ndimage.gaussian_filter(signal_power, (0, 8, 8))
    local_variance = ndimage.gaussian_filter(variance, (0, 8, 8))
    shrinkage = local_variance / (local_variance + local_signal_power + 1e-20)
    return x + shrinkage * (initial_x - x)
