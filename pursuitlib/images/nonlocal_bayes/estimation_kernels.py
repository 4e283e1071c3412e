"""The kernel that fits a Gaussian to each group of patches and conditions it on their samples."""

from typing import NamedTuple

import numpy as np

from ...core.types import Array
from ...jit.decorators import nonallocating_kernel, subroutine
from ...jit.simd import count_lanes, fma, load_vector, make_zero_vector, reduce_sum, store_vector
from ...jit.vector_ops import TILE_ROW_COUNT, dot, store_tile
from ..aggregation import Band, accumulate_posterior
from ..buffers import allocate_buffer, get_padded_patch_length
from ..conditioning import (
    ZERO,
    Observations,
    PatchGaussian,
    PatchPosterior,
    PatchSamples,
    compute_posterior,
    gather_samples,
)

# These two are relative to the mean variance of a pixel in the group.
RELATIVE_DC_VARIANCE = np.float32(4)
RELATIVE_NOISE_FLOOR = np.float32(1e-4)  # Keeps the float32 factorisation accurate.
CHANNEL_RIDGE = np.float32(0.005)  # Added to the diagonal of the channel covariance.
MIN_VARIANCE = np.float32(1e-8)  # In squared grey levels. A constant group has no variance.


class PatchGroups(NamedTuple):
    """For each reference patch, that patch and then its matches in order of distance."""

    corners: Array  # (groups, group size, 2)
    weights: Array  # (groups, group size). Each row sums to 1.


class TrainingPlanes(NamedTuple):
    """The planes that the Gaussians are fitted to. The first ones give each channel's mean."""

    values: Array  # (planes, rows, columns), float32
    covariance_weights: Array  # (planes,), float32: the weights in the pooled covariance.


class GroupModel(NamedTuple):
    """The Gaussian of one group. The rows of flattened patches are padded to whole SIMD vectors."""

    deviations: Array  # X, with a row for each plane and patch, such that covariance = X'X.
    means: Array  # (planes, padded pixels), without the DC component.
    covariance: Array  # (pixels, padded pixels), and extra rows that complete the last tile.
    variance: Array  # (padded pixels,): the diagonal of `covariance`.
    channel_covariance: Array  # (channels, channels)


def allocate_group_model(
    patch_size: int, group_size: int, plane_count: int, channel_count: int
) -> GroupModel:
    """Allocate the buffers of `accumulate_group_posteriors`."""
    padded_length = get_padded_patch_length(patch_size)
    variance = allocate_buffer(padded_length)
    variance[:] = 0
    return GroupModel(
        deviations=allocate_buffer(plane_count * group_size, padded_length),
        means=allocate_buffer(plane_count, padded_length),
        covariance=allocate_buffer(patch_size**2 + TILE_ROW_COUNT - 1, padded_length),
        variance=variance,
        channel_covariance=np.eye(channel_count, dtype=np.float32),
    )


@nonallocating_kernel
def accumulate_group_posteriors(
    observations: Observations,
    training: TrainingPlanes,
    groups: PatchGroups,
    ridges: Array,
    eligible_corners: Array,
    max_patch_count: int,
    window: Array,
    model: GroupModel,
    samples: PatchSamples,
    posterior: PatchPosterior,
    band: Band,
) -> None:
    """Fit each group, and add the posteriors of its first eligible patches to `band`."""
    patch_size = len(window)
    patch_length = patch_size * patch_size
    for group in range(len(groups.corners)):
        corners = groups.corners[group]
        _compute_deviations(training, corners, groups.weights[group], patch_size, model)
        mean_variance = _compute_covariance(patch_length, model)
        ridge = ridges[group] * mean_variance
        for pixel in range(patch_length):
            model.covariance[pixel, pixel] += ridge
            model.variance[pixel] = model.covariance[pixel, pixel]
        if len(model.channel_covariance) > 1:
            _compute_channel_covariance(mean_variance * np.float32(patch_length), model)
        prior = PatchGaussian(
            covariance=model.covariance,
            variance=model.variance,
            channel_covariance=model.channel_covariance,
            dc_variance=RELATIVE_DC_VARIANCE * mean_variance,
        )

        patch_count = 0
        for rank in range(len(corners)):
            top = corners[rank, 0]
            left = corners[rank, 1]
            if not eligible_corners[top, left]:
                continue
            sample_count = gather_samples(observations, top, left, samples)
            _subtract_group_mean(model.means, samples)
            for i in range(sample_count):
                samples.noise_variance[i] += RELATIVE_NOISE_FLOOR * mean_variance
            compute_posterior(prior, samples, sample_count, posterior)
            _add_group_mean(model.means, posterior)
            accumulate_posterior(posterior, samples, window, ridge, top, left, band)
            patch_count += 1
            if patch_count == max_patch_count:
                break


@subroutine
def _compute_deviations(
    training: TrainingPlanes, corners: Array, weights: Array, patch_size: int, model: GroupModel
) -> None:
    """Set `model.means` and `model.deviations` from the patches at `corners`."""
    group_size = len(corners)
    padded_length = model.means.shape[1]
    lane_count = count_lanes(model.means)
    for plane_index in range(len(training.values)):
        plane = training.values[plane_index]
        mean = model.means[plane_index]
        for pixel in range(0, padded_length, lane_count):
            store_vector(mean, pixel, make_zero_vector(mean))
        for rank in range(group_size):
            patch = model.deviations[plane_index * group_size + rank]
            dc = _load_patch(plane, corners[rank, 0], corners[rank, 1], patch_size, patch)
            for pixel in range(0, padded_length, lane_count):
                values = load_vector(patch, pixel) - dc
                store_vector(patch, pixel, values)
                store_vector(mean, pixel, fma(weights[rank], values, load_vector(mean, pixel)))
        for rank in range(group_size):
            patch = model.deviations[plane_index * group_size + rank]
            scale = np.sqrt(training.covariance_weights[plane_index] * weights[rank])
            for pixel in range(0, padded_length, lane_count):
                deviation = load_vector(patch, pixel) - load_vector(mean, pixel)
                store_vector(patch, pixel, scale * deviation)
            _clear_padding(patch, patch_size)


@subroutine
def _load_patch(plane: Array, top: int, left: int, patch_size: int, patch: Array) -> np.float32:
    """Copy a patch of `plane` into the padded row `patch`, and return its mean."""
    for row in range(patch_size):
        source = plane[top + row, left:]
        for column in range(np.uintp(patch_size)):
            patch[np.uintp(row * patch_size) + column] = source[column]
    _clear_padding(patch, patch_size)
    sums = make_zero_vector(patch)
    for pixel in range(0, len(patch), count_lanes(patch)):
        sums = sums + load_vector(patch, pixel)
    return reduce_sum(sums) / np.float32(patch_size * patch_size)


@subroutine
def _clear_padding(patch: Array, patch_size: int) -> None:
    for pixel in range(patch_size * patch_size, len(patch)):
        patch[pixel] = 0


@subroutine
def _compute_covariance(patch_length: int, model: GroupModel) -> np.float32:
    """Set `model.covariance` to X'X, four rows at a time, and return the mean of its diagonal."""
    X = model.deviations
    for column in range(0, X.shape[1], count_lanes(X)):
        for row in range(0, patch_length, TILE_ROW_COUNT):
            sum0 = sum1 = sum2 = sum3 = make_zero_vector(X)
            for k in range(np.uintp(len(X))):
                values = load_vector(X[k], column)
                multipliers = X[k, row:]
                sum0 = fma(multipliers[0], values, sum0)
                sum1 = fma(multipliers[1], values, sum1)
                sum2 = fma(multipliers[2], values, sum2)
                sum3 = fma(multipliers[3], values, sum3)
            store_tile(model.covariance, row, column, (sum0, sum1, sum2, sum3))
    trace = ZERO
    for pixel in range(patch_length):
        trace += model.covariance[pixel, pixel]
    return trace / np.float32(patch_length) + MIN_VARIANCE


@subroutine
def _compute_channel_covariance(trace: np.float32, model: GroupModel) -> None:
    """Set `model.channel_covariance`, relative to the `trace` of the pooled covariance."""
    X = model.deviations
    channel_count = len(model.channel_covariance)
    group_size = len(X) // channel_count
    for a in range(channel_count):
        for b in range(channel_count):
            inner_product = ZERO
            for rank in range(group_size):
                inner_product += dot(X[a * group_size + rank], X[b * group_size + rank])
            ridge = CHANNEL_RIDGE if a == b else ZERO
            model.channel_covariance[a, b] = channel_count * inner_product / trace + ridge


@subroutine
def _subtract_group_mean(means: Array, samples: PatchSamples) -> None:
    """Subtract the group's mean from the samples, and move its average on them into their DC."""
    start = 0
    for channel in range(len(samples.counts)):
        stop = start + samples.counts[channel]
        average = ZERO
        for i in range(start, stop):
            average += means[channel, samples.pixels[i]] / np.float32(samples.counts[channel])
        for i in range(start, stop):
            samples.y[i] -= means[channel, samples.pixels[i]] - average
        samples.dc[channel] -= average
        start = stop


@subroutine
def _add_group_mean(means: Array, posterior: PatchPosterior) -> None:
    channel_count, padded_length = posterior.mean.shape
    for channel in range(channel_count):
        for pixel in range(0, padded_length, count_lanes(means)):
            index = (channel, pixel)
            total = load_vector(posterior.mean, index) + load_vector(means, index)
            store_vector(posterior.mean, index, total)
