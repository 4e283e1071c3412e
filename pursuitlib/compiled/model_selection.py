"""The MAD scale and the description length, as `solvers/model_selection.py` defines them."""

import math
from typing import NamedTuple

import numpy as np

from ..core.constants import MAD_ITERATION_COUNT, MAD_TO_STD, MAD_TRIM_STD, SMALLEST_SUBNORMAL
from ..core.types import Array
from ..jit.decorators import subroutine
from .records import SignalState, Tables
from .sorting import find_order_statistic, sort_in_place


class MdlWorkspace(NamedTuple):
    magnitudes: Array  # (N,): of the errors
    cumulative_norms: Array  # (N,): entry i is the norm of magnitudes[: i + 1]


def allocate_mdl_workspace(state: SignalState) -> MdlWorkspace:
    N = len(state.r)
    return MdlWorkspace(magnitudes=np.empty(N), cumulative_norms=np.empty(N))


@subroutine
def estimate_mad_scale(e: Array, observed_indices: Array, k: int, magnitudes: Array) -> float:
    """Estimate the standard deviation of the inliers among `e`. `magnitudes` is a buffer."""
    scale = math.inf
    inlier_count = 0
    for _ in range(MAD_ITERATION_COUNT):
        previous_count = inlier_count
        inlier_count = 0
        for n in observed_indices:
            magnitude = abs(e[n])
            magnitudes[inlier_count] = magnitude  # An unconditional store avoids a branch.
            if magnitude <= MAD_TRIM_STD * scale:
                inlier_count += 1
        if inlier_count == 0:
            return 0.0
        if inlier_count == previous_count:
            break
        median_rank = min((inlier_count + k) // 2, inlier_count - 1)
        scale = MAD_TO_STD * find_order_statistic(magnitudes[:inlier_count], median_rank)
    return scale


@subroutine
def count_free_atoms(k: int, tables: Tables) -> int:
    """Return how many samples k atoms could interpolate, which is none under a prior."""
    has_prior = len(tables.precision) > 0
    return 0 if has_prior else k


@subroutine
def compute_description_length(
    k: int,
    signal_scale: float,
    allow_outliers: bool,
    tables: Tables,
    state: SignalState,
    workspace: MdlWorkspace,
) -> float:
    """Return the code length of the residual and of k atoms, in nats. It is infinite if n = 0."""
    n = len(state.observed_indices)
    if n == 0:
        return math.inf
    M = tables.atom_count
    magnitudes = workspace.magnitudes[:n]
    for i in range(n):
        magnitudes[i] = abs(state.r[state.observed_indices[i]])
    max_outlier_count = 0
    if allow_outliers:
        max_outlier_count = max(n - k, 0) // 2
        sort_in_place(magnitudes)
    cumulative_norm = 0.0
    for i in range(n):
        cumulative_norm = math.hypot(cumulative_norm, magnitudes[i])
        workspace.cumulative_norms[i] = cumulative_norm
    min_std = max(tables.rounding_rtol * signal_scale, SMALLEST_SUBNORMAL)
    energy_factor = math.sqrt(n / max(k, 1))
    index_nats = math.lgamma(M + 1) - math.lgamma(k + 1) - math.lgamma(M - k + 1)
    outlier_norm = 0.0
    min_nats = math.inf
    for m in range(max_outlier_count + 1):
        inlier_norm = workspace.cumulative_norms[n - 1 - m]
        inlier_dof = max(n - m - k, 0)
        inlier_std = max(inlier_norm / math.sqrt(max(inlier_dof, 1)), min_std)
        outlier_std = max(outlier_norm / math.sqrt(max(m, 1)), inlier_std)
        error_nats = inlier_dof * math.log(inlier_std) + m * math.log(outlier_std)
        coefficient_nats = k * math.log(energy_factor * max(signal_scale, inlier_std))
        min_nats = min(min_nats, error_nats + coefficient_nats + index_nats)
        outlier_norm = math.hypot(outlier_norm, magnitudes[n - 1 - m])
        index_nats += math.log((n - m) / (m + 1))  # from log(n choose m) to log(n choose m + 1)
    return min_nats
