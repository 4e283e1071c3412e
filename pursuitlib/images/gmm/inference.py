"""Assign each patch a component of the mixture, and estimate the pixels under that assignment.

The observations have a border of PATCH_RADIUS, so the centre of a patch in the tile is also its
top left corner in the observations, which is how the kernels address it.
"""

import numpy as np

from ...core.types import Array
from ...jit.threads import run_slices_in_parallel
from ..aggregation import Band, accumulate_in_parallel, allocate_moments, compute_mean_and_variance
from ..conditioning import (
    UNOBSERVED,
    Observations,
    allocate_posterior,
    allocate_samples,
    compute_centre_distances,
    make_observations,
)
from .kernels import (
    MixtureTables,
    accumulate_patch_posteriors,
    allocate_ldl_workspace,
    compute_gaussian_costs,
)
from .model import PATCH_RADIUS, PATCH_SIZE, GaussianMixture

CHANNEL_CORRELATION = 0.9  # Between channels that have separate masks and are modelled jointly.
EXTRA_SAMPLE_COUNT = 7  # Estimation costs less than assignment, so it uses more samples.
NOISE_VARIANCE_FLOOR = 0.3  # Added to the noise variance, to keep float32 factorisations accurate.
_PATCHES_PER_BATCH = 1024


def make_padded_observations(
    values: Array, observed: Array, noise_variance: Array | float
) -> Observations:
    """Convert arrays of shape (channels, rows, columns) to observations with a missing border."""
    unpadded = make_observations(values, observed, noise_variance + NOISE_VARIANCE_FLOOR)
    border = ((0, 0), (PATCH_RADIUS, PATCH_RADIUS), (PATCH_RADIUS, PATCH_RADIUS))
    return Observations(
        values=np.pad(unpadded.values, border),
        noise_variance=np.pad(unpadded.noise_variance, border, constant_values=UNOBSERVED),
    )


def make_stacked_centres(patch_count: int) -> Array:
    """Return the centres of separate patches that are stacked vertically into one image."""
    return np.outer(np.arange(patch_count), [PATCH_SIZE, 0]) + PATCH_RADIUS


def compute_component_costs(
    mixture: GaussianMixture, observations: Observations, centres: Array, max_samples: int
) -> Array:
    """Return -2 log(weight * likelihood), up to a constant, with shape (patches, components).

    A patch uses at most the `max_samples` samples nearest its centre in each channel, so the time
    does not grow with their density.
    """
    blocks = mixture.interleaved_covariances
    block_count, _, lane_count = blocks.shape
    channel_count = len(observations.values)
    channel_covariance = _make_channel_covariance(channel_count)
    padded_costs = np.empty((len(centres), block_count * lane_count), np.float32)
    costs = padded_costs[:, : mixture.component_count]

    def process_batch(batch: slice) -> None:
        samples = allocate_samples(PATCH_SIZE, channel_count, max_samples)
        compute_gaussian_costs(
            observations=observations,
            corners=centres[batch],
            covariance_blocks=blocks,
            channel_covariance=channel_covariance,
            samples=samples,
            workspace=allocate_ldl_workspace(samples),
            costs=padded_costs[batch],
        )
        costs[batch] -= 2 * np.log(mixture.weights, dtype=np.float32)

    run_slices_in_parallel(process_batch, len(centres), _PATCHES_PER_BATCH)
    return costs


def assign_components(
    mixture: GaussianMixture, observations: Observations, centres: Array, max_samples: int
) -> Array:
    """Return the index of each patch's most probable component."""
    return compute_component_costs(mixture, observations, centres, max_samples).argmin(axis=1)


def estimate_pixels(
    mixture: GaussianMixture,
    observations: Observations,
    centres: Array,
    max_samples: int,
    assignments: Array,
    *,
    leave_one_out: bool = False,
) -> tuple[Array, Array]:
    """Return each pixel's mean and variance, aggregated over the patches that cover it.

    With `leave_one_out`, each observed pixel is predicted from the other pixels alone.
    """
    channel_count = len(observations.values)
    tables = MixtureTables(
        covariances=mixture.padded_covariances,
        variances=mixture.padded_variances,
        channel_covariance=_make_channel_covariance(channel_count),
    )
    window = _make_aggregation_window(observations, max_samples)

    def accumulate_batch(batch: slice, band: Band) -> None:
        samples = allocate_samples(PATCH_SIZE, channel_count, max_samples + EXTRA_SAMPLE_COUNT)
        accumulate_patch_posteriors(
            observations=observations,
            corners=centres[batch],
            assignments=assignments[batch],
            tables=tables,
            window=window,
            leave_one_out=leave_one_out,
            samples=samples,
            posterior=allocate_posterior(PATCH_SIZE, samples),
            band=band,
        )

    moments = allocate_moments(observations.values.shape)
    accumulate_in_parallel(
        moments,
        accumulate_batch,
        top_rows=centres[:, 0],
        patch_size=PATCH_SIZE,
        batch_size=_PATCHES_PER_BATCH,
    )
    return compute_mean_and_variance(_remove_border(moments))


def _make_channel_covariance(channel_count: int) -> Array:
    covariance = np.full((channel_count, channel_count), CHANNEL_CORRELATION, np.float32)
    np.fill_diagonal(covariance, 1)
    return covariance


def _make_aggregation_window(observations: Observations, max_samples: int) -> Array:
    """Return a Gaussian window whose width follows the disc that holds a patch's samples."""
    density = np.mean(_remove_border(observations.noise_variance) != UNOBSERVED)
    disc_radius = min(np.sqrt(max_samples / (np.pi * density + 1e-9)), PATCH_SIZE / 2 + 1)
    window_std = 0.6 + 0.25 * disc_radius
    distances = compute_centre_distances(PATCH_SIZE)
    return np.exp(-0.5 * (distances / window_std) ** 2).astype(np.float32)


def _remove_border(array: Array) -> Array:
    return array[:, PATCH_RADIUS:-PATCH_RADIUS, PATCH_RADIUS:-PATCH_RADIUS]
