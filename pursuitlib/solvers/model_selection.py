"""Select the number of atoms, and of outliers, by minimum description length (MDL)."""

import math
from collections.abc import Iterator
from copy import copy

import numpy as np
lazy from scipy.special import gammaln

from ..core.constants import (
    COMPLEX_MAD_TO_STD,
    MAD_ITERATION_COUNT,
    MAD_TO_STD,
    MAD_TRIM_STD,
    MDL_EXTRA_ATOM_COUNT,
    MDL_MIN_GAIN_NATS,
    SMALLEST_SUBNORMAL,
    StopReason,
)
from ..core.linalg import norm
from ..core.types import Array
from .step import Step


def estimate_mad_scale(e: Array, k: int = 0) -> float:
    """Estimate the standard deviation of the inliers among the errors `e` of a fit with k atoms.

    It is the scaled median absolute deviation (MAD) from zero. The k smallest errors are skipped,
    since k atoms can interpolate any k samples. Outliers inflate the median, so it is recomputed
    without the errors beyond MAD_TRIM_STD standard deviations.
    """
    if len(e) == 0:
        return 0.0
    magnitudes = np.sort(abs(e))
    mad_to_std = COMPLEX_MAD_TO_STD if np.iscomplexobj(e) else MAD_TO_STD
    scale = math.inf
    inlier_count = 0
    for _ in range(MAD_ITERATION_COUNT):
        previous_count = inlier_count
        inlier_count = int(magnitudes.searchsorted(MAD_TRIM_STD * scale, "right"))
        if inlier_count == previous_count:
            break
        median_rank = min((inlier_count + k) // 2, inlier_count - 1)
        scale = mad_to_std * float(magnitudes[median_rank])
    return scale


def count_free_atoms(s: Step) -> int:
    """Return how many samples the support could interpolate, which is none under a prior."""
    has_prior = len(s.y) > s.n
    return 0 if has_prior else len(s.S)


def compute_description_length(s: Step, allow_outliers: bool, k: int | None = None) -> float:
    """Return the code length of the samples under the fit of `s`, in nats, up to a constant.

    A Gaussian number costs the logarithm of its standard deviation. The code holds the errors of
    the inliers, and the indices and coefficients of k atoms (by default, the free ones).
    With `allow_outliers` it also holds the indices and errors of m outliers, for the best m.
    """
    n = s.n
    if n == 0:
        return 0.0
    if k is None:
        k = count_free_atoms(s)
    channel_count = s.options.channel_count
    reals_per_sample = channel_count * (2 if np.iscomplexobj(s.y) else 1)
    if allow_outliers:
        signal_scale = estimate_mad_scale(s.y[:n])
        max_outlier_count = max(n - k * channel_count, 0) // 2
    else:
        signal_scale = norm(s.y[:n]) / math.sqrt(n)
        max_outlier_count = 0
    m = np.arange(max_outlier_count + 1)
    magnitudes = np.sort(abs(s.e))
    inlier_norm = np.hypot.accumulate(magnitudes)[n - 1 - m]
    outlier_norm = np.hypot.accumulate(np.append(0, magnitudes[::-1]))[m]
    inlier_dof = np.maximum(n - m - k * channel_count, 0)
    min_std = max(s.options.rounding_rtol * signal_scale, SMALLEST_SUBNORMAL)
    inlier_std = np.maximum(inlier_norm / np.sqrt(np.maximum(inlier_dof, 1)), min_std)
    outlier_std = np.maximum(outlier_norm / np.sqrt(np.maximum(m, 1)), inlier_std)
    error_nats = inlier_dof * np.log(inlier_std) + m * np.log(outlier_std)
    # The k coefficients carry the energy of all n samples.
    energy_factor = math.sqrt(n / channel_count / max(k, 1))
    coefficient_nats = k * np.log(energy_factor * np.maximum(signal_scale, inlier_std))
    index_nats = compute_log_binomial(s.D.shape[1], k) + compute_log_binomial(n, m)
    nats = reals_per_sample * (error_nats / channel_count + coefficient_nats) + index_nats
    return float(np.min(nats))


def compute_log_binomial(n: int, k: int | Array) -> Array:
    """Return log(n choose k), the code length of a subset of size k."""
    return gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)


def select_mdl_step(start: Step, path: Iterator[Step], allow_outliers: bool) -> Step:
    """Return the step with the minimum description length.

    It has at most half as many atoms as samples: beyond that, two codes can give the same signal.
    """
    best = start
    min_description_length = compute_description_length(start, allow_outliers)
    for s in path:
        max_unique_count = (s.n / s.options.channel_count + 1) // 2
        if len(s.S) > min(max_unique_count, 2 * len(best.S) + MDL_EXTRA_ATOM_COUNT):
            break
        description_length = compute_description_length(s, allow_outliers)
        if description_length < min_description_length - MDL_MIN_GAIN_NATS or s.S == best.S:
            best = s
            min_description_length = description_length
    best = copy(best)
    if best.is_running:
        best.stop_reason = StopReason.NO_USEFUL_ATOM
    return best
