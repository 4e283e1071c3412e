"""Condition a Gaussian patch prior on the patch's noisy samples. Both estimators use this step.

Pixel p of channel a and pixel q of channel b have the prior covariance

    channel_covariance[a, b] * covariance[p, q] + (dc_variance if a == b else 0),

where the last term is the uncertainty in the patch's DC component, that is, its mean.

The kernels cast indices to `np.uintp` in their inner loops, because numba tests a signed index
for wraparound at each access.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from ..core.types import Array
from ..jit.decorators import subroutine
from ..jit.simd import count_lanes, fma, load_vector, make_zero_vector, store_vector
from .buffers import allocate_buffer, get_padded_patch_length

# The variance of a patch's DC component about the mean of its samples, in squared grey levels.
DC_VARIANCE = np.float32(900)
UNOBSERVED = -1  # The noise variance that marks a missing value.
# numba would promote float32 arithmetic with a Python literal to float64.
ZERO = np.float32(0)
ONE = np.float32(1)
_CACHE_LINE_LENGTH = 16  # In float32 values.


class Observations(NamedTuple):
    """The data of a tile, as C-contiguous float32 arrays of shape (channels, rows, columns)."""

    values: Array
    noise_variance: Array  # UNOBSERVED where the value is missing.


class ScanOrder(NamedTuple):
    """The pixels of a patch, sorted by their distance from its centre."""

    rows: Array
    columns: Array
    pixels: Array  # Indices into the flattened patch.


class PatchSamples(NamedTuple):
    """The observed values that one patch uses, sorted by channel. `gather_samples` fills it."""

    scan_order: ScanOrder
    max_per_channel: int
    # One entry for each sample:
    pixels: Array
    channels: Array
    y: Array  # The value minus its prior mean.
    noise_variance: Array
    # One entry for each channel:
    dc: Array
    counts: Array


class PatchGaussian(NamedTuple):
    """A zero-mean prior on a patch. The rows of its arrays are padded to whole SIMD vectors."""

    covariance: Array  # (pixels, padded pixels)
    variance: Array  # (padded pixels,): the diagonal of `covariance`.
    channel_covariance: Array  # (channels, channels)
    dc_variance: float | np.float32


class PatchPosterior(NamedTuple):
    """The result of `compute_posterior`."""

    mean: Array  # (channels, padded pixels), without the DC component.
    variance: Array  # (channels, padded pixels)
    cholesky_columns: Array  # For each sample, its column of the factor, over all the channels.


def make_observations(
    values: Array, observed: Array, noise_variance: Array | float
) -> Observations:
    """Convert `values[observed]` and their noise to the layout that the kernels read."""
    noise_variance = np.where(observed, noise_variance, UNOBSERVED)
    return Observations(
        values=np.ascontiguousarray(values, np.float32),
        noise_variance=np.ascontiguousarray(noise_variance, np.float32),
    )


def compute_centre_distances(patch_size: int) -> Array:
    """Return the distance of each pixel of a patch from its centre."""
    return np.hypot(*np.indices((patch_size, patch_size)) - patch_size // 2)


@cache
def _compute_scan_order(patch_size: int) -> ScanOrder:
    pixels = np.argsort(compute_centre_distances(patch_size), axis=None, kind="stable")
    rows, columns = np.divmod(pixels, patch_size)
    return ScanOrder(rows=rows, columns=columns, pixels=pixels)


def allocate_samples(patch_size: int, channel_count: int, max_per_channel: int) -> PatchSamples:
    """Allocate the buffers of `gather_samples`."""
    capacity = max_per_channel * channel_count
    return PatchSamples(
        scan_order=_compute_scan_order(patch_size),
        max_per_channel=max_per_channel,
        pixels=np.zeros(capacity, np.intp),
        channels=np.zeros(capacity, np.intp),
        y=np.zeros(capacity, np.float32),
        noise_variance=np.zeros(capacity, np.float32),
        dc=np.zeros(channel_count, np.float32),
        counts=np.zeros(channel_count, np.intp),
    )


def allocate_posterior(patch_size: int, samples: PatchSamples) -> PatchPosterior:
    """Allocate the buffers of `compute_posterior`, for as many samples as `samples` can hold."""
    channel_count = len(samples.counts)
    padded_length = get_padded_patch_length(patch_size)
    # The extra cache line keeps consecutive columns out of the same cache sets.
    column_length = channel_count * padded_length + _CACHE_LINE_LENGTH
    return PatchPosterior(
        mean=allocate_buffer(channel_count, padded_length),
        variance=allocate_buffer(channel_count, padded_length),
        cholesky_columns=allocate_buffer(len(samples.y), column_length),
    )


@subroutine
def gather_samples(observations: Observations, top: int, left: int, samples: PatchSamples) -> int:
    """Collect each channel's samples nearest the patch's centre, and return the total count."""
    scan_order = samples.scan_order
    sample_count = 0
    for channel in range(len(observations.values)):
        start = sample_count
        for rank in range(len(scan_order.pixels)):
            row = np.uintp(top + scan_order.rows[rank])
            column = np.uintp(left + scan_order.columns[rank])
            noise_variance = observations.noise_variance[channel, row, column]
            # Store unconditionally: a branch around the stores would be unpredictable.
            slot = np.uintp(sample_count)
            samples.pixels[slot] = scan_order.pixels[rank]
            samples.y[slot] = observations.values[channel, row, column]
            samples.noise_variance[slot] = noise_variance
            sample_count += 1 if noise_variance >= 0 else 0
            if sample_count - start == samples.max_per_channel:
                break

        weighted_sum = ZERO
        total_weight = np.float32(1e-30)
        for i in range(start, sample_count):
            weight = ONE / (samples.noise_variance[i] + DC_VARIANCE)
            weighted_sum += weight * samples.y[i]
            total_weight += weight
        samples.dc[channel] = weighted_sum / total_weight
        samples.counts[channel] = sample_count - start
        for i in range(start, sample_count):
            samples.channels[i] = channel
            samples.y[i] -= samples.dc[channel]
    return sample_count


@subroutine
def compute_posterior(
    prior: PatchGaussian, samples: PatchSamples, sample_count: int, posterior: PatchPosterior
) -> None:
    """Compute the mean and variance of every pixel, given the first `sample_count` samples.

    Conditioning on one sample at a time is the Cholesky factorisation of the samples' covariance.
    """
    mean = posterior.mean
    variance = posterior.variance
    columns = posterior.cholesky_columns
    channel_count, padded_length = mean.shape
    lane_count = count_lanes(mean)

    for channel in range(channel_count):
        channel_variance = prior.channel_covariance[channel, channel]
        for pixel in range(0, padded_length, lane_count):
            prior_variance = channel_variance * load_vector(prior.variance, pixel)
            store_vector(mean, (channel, pixel), make_zero_vector(mean))
            store_vector(variance, (channel, pixel), prior_variance + prior.dc_variance)

    for i in range(sample_count):
        sample_channel = samples.channels[i]
        sample_pixel = samples.pixels[i]
        sample_index = np.uintp(sample_channel * padded_length + sample_pixel)
        predicted_variance = max(variance[sample_channel, sample_pixel], ZERO)
        inverse_std = ONE / np.sqrt(predicted_variance + samples.noise_variance[i])
        innovation = (samples.y[i] - mean[sample_channel, sample_pixel]) * inverse_std
        for channel in range(channel_count):
            channel_factor = prior.channel_covariance[channel, sample_channel]
            dc_covariance = prior.dc_variance if channel == sample_channel else ZERO
            for pixel in range(0, padded_length, lane_count):
                index = channel * padded_length + pixel
                explained = make_zero_vector(mean)
                for j in range(i):
                    previous_gain = load_vector(columns, (j, index))
                    explained = fma(columns[j, sample_index], previous_gain, explained)
                covariance = channel_factor * load_vector(prior.covariance, (sample_pixel, pixel))
                gain = (covariance + dc_covariance - explained) * inverse_std
                store_vector(columns, (i, index), gain)
                new_mean = fma(innovation, gain, load_vector(mean, (channel, pixel)))
                store_vector(mean, (channel, pixel), new_mean)
                new_variance = load_vector(variance, (channel, pixel)) - gain * gain
                store_vector(variance, (channel, pixel), new_variance)
