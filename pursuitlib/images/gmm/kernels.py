"""The mixture's kernels: component likelihoods, patch posteriors and scatter matrices.

`S` is the covariance of a patch's samples `y` under one component, noise included.
`corners` holds the (row, column) of the top left pixel of each patch.
"""

from typing import NamedTuple

import numpy as np

from ...core.types import Array
from ...jit.decorators import kernel, nonallocating_kernel, subroutine
from ...jit.simd import (
    Vector,
    count_lanes,
    fma,
    get_lane_count,
    load_vector,
    make_zero_vector,
    maximum,
    store_vector,
)
from ..aggregation import Band, accumulate_posterior
from ..buffers import allocate_buffer
from ..conditioning import (
    DC_VARIANCE,
    ONE,
    ZERO,
    Observations,
    PatchGaussian,
    PatchPosterior,
    PatchSamples,
    compute_posterior,
    gather_samples,
)

PANEL_ROW_COUNT = 4  # `_factorise_ldl` is unrolled for this number of rows.
MIN_LEVERAGE_COMPLEMENT = np.float32(1e-4)


class LdlWorkspace(NamedTuple):
    """The factorisation S = L D L'. The last axis of each array has one component in each lane."""

    negative_l: Array  # -L below the diagonal, packed row by row.
    negative_inverse_d: Array  # -1 / D
    panel: Array  # panel[j, i] is (L D)[first_row + i, j], for the rows being factorised.


class MixtureTables(NamedTuple):
    """The parameters of each component's PatchGaussian."""

    covariances: Array  # (components, pixels, padded pixels)
    variances: Array  # (components, padded pixels)
    channel_covariance: Array  # (channels, channels)


def allocate_ldl_workspace(samples: PatchSamples) -> LdlWorkspace:
    """Allocate a factorisation for as many samples as `samples` can hold."""
    capacity = len(samples.y)
    lane_count = get_lane_count(np.float32)
    return LdlWorkspace(
        negative_l=allocate_buffer(capacity * (capacity + 1) // 2, lane_count),
        negative_inverse_d=allocate_buffer(capacity, lane_count),
        panel=allocate_buffer(capacity, PANEL_ROW_COUNT, lane_count),
    )


@kernel
def compute_gaussian_costs(
    observations: Observations,
    corners: Array,
    covariance_blocks: Array,
    channel_covariance: Array,
    samples: PatchSamples,
    workspace: LdlWorkspace,
    costs: Array,
) -> None:
    """Set costs[patch, component] to y' inv(S) y + log det S.

    Each of `covariance_blocks` has one component in each SIMD lane, so one factorisation serves
    the whole block.
    """
    lane_count = count_lanes(covariance_blocks)
    inverse_determinants = np.empty(lane_count)  # float32 would underflow.
    for block_index in range(len(covariance_blocks)):
        block = covariance_blocks[block_index]
        first_component = block_index * lane_count
        for patch in range(len(corners)):
            sample_count = gather_samples(
                observations, corners[patch, 0], corners[patch, 1], samples
            )
            _factorise_ldl(block, channel_covariance, samples, sample_count, workspace)
            y_row = sample_count % PANEL_ROW_COUNT
            quadratic_form = make_zero_vector(block)
            inverse_determinants[:] = 1.0
            for j in range(sample_count):
                z = load_vector(workspace.panel, (j, y_row, 0))
                negative_inverse_pivot = load_vector(workspace.negative_inverse_d, (j, 0))
                quadratic_form = quadratic_form - z * z * negative_inverse_pivot
                for lane in range(lane_count):
                    inverse_determinants[lane] *= -workspace.negative_inverse_d[j, lane]
            store_vector(costs, (patch, first_component), quadratic_form)
            for lane in range(lane_count):
                costs[patch, first_component + lane] -= np.log(inverse_determinants[lane])


@subroutine
def _factorise_ldl(
    block: Array,
    channel_covariance: Array,
    samples: PatchSamples,
    sample_count: int,
    workspace: LdlWorkspace,
) -> None:
    """Factorise S in panels of four rows, so that each row of L is read once for all four.

    y' is appended to S as row `sample_count`. That row of the last panel becomes z = inv(L) y.
    """
    negative_l = workspace.negative_l
    negative_inverse_d = workspace.negative_inverse_d
    panel = workspace.panel
    for first_row in range(0, sample_count + 1, PANEL_ROW_COUNT):
        stop_row = min(first_row + PANEL_ROW_COUNT, sample_count)
        for j in range(stop_row):
            sum0 = _load_entry(block, channel_covariance, samples, sample_count, first_row, j)
            sum1 = _load_entry(block, channel_covariance, samples, sample_count, first_row + 1, j)
            sum2 = _load_entry(block, channel_covariance, samples, sample_count, first_row + 2, j)
            sum3 = _load_entry(block, channel_covariance, samples, sample_count, first_row + 3, j)
            for k in range(j):
                multiplier = load_vector(negative_l, (_get_packed_index(j, k), 0))
                sum0 = fma(multiplier, load_vector(panel, (k, 0, 0)), sum0)
                sum1 = fma(multiplier, load_vector(panel, (k, 1, 0)), sum1)
                sum2 = fma(multiplier, load_vector(panel, (k, 2, 0)), sum2)
                sum3 = fma(multiplier, load_vector(panel, (k, 3, 0)), sum3)
            store_vector(panel, (j, 0, 0), sum0)
            store_vector(panel, (j, 1, 0), sum1)
            store_vector(panel, (j, 2, 0), sum2)
            store_vector(panel, (j, 3, 0), sum3)
            if j >= first_row:
                # In exact arithmetic a pivot is at least the noise variance.
                pivot = maximum(
                    load_vector(panel, (j, j - first_row, 0)), samples.noise_variance[j]
                )
                store_vector(negative_inverse_d, (j, 0), -ONE / pivot)
            negative_inverse_pivot = load_vector(negative_inverse_d, (j, 0))
            for i in range(max(first_row, j + 1), stop_row):
                entry = load_vector(panel, (j, i - first_row, 0)) * negative_inverse_pivot
                store_vector(negative_l, (_get_packed_index(i, j), 0), entry)


@subroutine
def _load_entry(
    block: Array,
    channel_covariance: Array,
    samples: PatchSamples,
    sample_count: int,
    i: int,
    j: int,
) -> Vector:
    """Return entry (i, j) of the lower triangle of S with y' appended, or 0 outside it."""
    zeros = make_zero_vector(block)
    if i >= sample_count or j > i:
        return zeros + (samples.y[j] if i == sample_count else ZERO)
    row = max(samples.pixels[i], samples.pixels[j])
    column = min(samples.pixels[i], samples.pixels[j])
    pixel_covariance = load_vector(block, (_get_packed_index(row, column), 0))
    channel_factor = channel_covariance[samples.channels[i], samples.channels[j]]
    constant_term = DC_VARIANCE if samples.channels[i] == samples.channels[j] else ZERO
    if i == j:
        constant_term += samples.noise_variance[i]
    return fma(channel_factor, pixel_covariance, zeros + constant_term)


@subroutine
def _get_packed_index(row: int, column: int) -> np.uintp:
    """Return the index of an entry of a lower triangle that is stored row by row."""
    return np.uintp((row * (row + 1) >> 1) + column)


@nonallocating_kernel
def accumulate_patch_posteriors(
    observations: Observations,
    corners: Array,
    assignments: Array,
    tables: MixtureTables,
    window: Array,
    leave_one_out: bool,
    samples: PatchSamples,
    posterior: PatchPosterior,
    band: Band,
) -> None:
    """Condition each patch's assigned component on its samples, and add the result to `band`."""
    for patch in range(len(corners)):
        top = corners[patch, 0]
        left = corners[patch, 1]
        prior = PatchGaussian(
            covariance=tables.covariances[assignments[patch]],
            variance=tables.variances[assignments[patch]],
            channel_covariance=tables.channel_covariance,
            dc_variance=DC_VARIANCE,
        )
        sample_count = gather_samples(observations, top, left, samples)
        compute_posterior(prior, samples, sample_count, posterior)
        if leave_one_out:
            _convert_to_leave_one_out(samples, sample_count, posterior)
        accumulate_posterior(posterior, samples, window, ONE, top, left, band)


@subroutine
def _convert_to_leave_one_out(
    samples: PatchSamples, sample_count: int, posterior: PatchPosterior
) -> None:
    """Divide the posterior of each observed pixel by the likelihood of its own sample."""
    for i in range(sample_count):
        index = (samples.channels[i], samples.pixels[i])
        leverage = posterior.variance[index] / samples.noise_variance[i]
        leverage_complement = max(ONE - leverage, MIN_LEVERAGE_COMPLEMENT)
        residual = samples.y[i] - posterior.mean[index]
        posterior.mean[index] = samples.y[i] - residual / leverage_complement
        posterior.variance[index] /= leverage_complement


@nonallocating_kernel
def accumulate_scatter_matrix(
    plane: Array, corners: Array, patch_size: int, patch_block: Array, scatter: Array
) -> None:
    """Add x x' to `scatter` for each patch x of `plane`, with its mean subtracted.

    `patch_block` is a workspace for a few flattened patches. Its padding must be zero.
    """
    patch_length = patch_size * patch_size
    for start in range(0, len(corners), len(patch_block)):
        patch_count = min(len(patch_block), len(corners) - start)
        for patch in range(patch_count):
            top = corners[start + patch, 0]
            left = corners[start + patch, 1]
            total = ZERO
            for row in range(patch_size):
                for column in range(patch_size):
                    value = plane[top + row, left + column]
                    patch_block[patch, row * patch_size + column] = value
                    total += value
            for pixel in range(patch_length):
                patch_block[patch, pixel] -= total / np.float32(patch_length)
        for j in range(0, scatter.shape[1], count_lanes(scatter)):
            for i in range(patch_length):
                sums = load_vector(scatter, (i, j))
                for patch in range(patch_count):
                    sums = fma(patch_block[patch, i], load_vector(patch_block, (patch, j)), sums)
                store_vector(scatter, (i, j), sums)
