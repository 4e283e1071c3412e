"""Quality metrics and confidence intervals."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy import stats

from ..core.types import Array

_MAX_GREY_LEVEL = 255


def psnr(clean: ArrayLike, estimate: ArrayLike) -> float:
    """Compute the PSNR in dB over all pixels, after clipping `estimate` to the range 0 to 255.

    >>> round(psnr([0, 100], [-40, 136]), 1)
    20.0
    """
    reference = np.asarray(clean, float)
    clipped = np.clip(np.asarray(estimate, float), 0, _MAX_GREY_LEVEL)
    if clipped.shape != reference.shape:
        raise ValueError(f"estimate must have the shape {reference.shape}, got {clipped.shape}")
    # scikit-image has this formula, but importing skimage.metrics loads scipy.stats, which is slow.
    mean_squared_error = np.mean((reference - clipped) ** 2)
    return float(10 * np.log10(_MAX_GREY_LEVEL**2 / mean_squared_error))


class Interval(NamedTuple):
    """An estimate and the bounds of its 95% confidence interval."""

    mean: Array
    low: Array
    high: Array


def mean_interval(trials: ArrayLike) -> Interval:
    """Compute the mean over the last axis, with Student's t interval.

    >>> np.round(mean_interval([1, 2, 3]), 2).tolist()
    [2.0, -0.48, 4.48]
    """
    values = np.asarray(trials, float)
    trial_count = values.shape[-1]
    if trial_count < 2:
        raise ValueError(f"trials must have at least 2 values on its last axis, got {trial_count}")
    mean = values.mean(axis=-1)
    t_quantile = stats.t.ppf(0.975, trial_count - 1)
    margin = t_quantile * values.std(axis=-1, ddof=1) / np.sqrt(trial_count)
    return Interval(mean=mean, low=mean - margin, high=mean + margin)


def rate_interval(successes: ArrayLike) -> Interval:
    """Compute the success rate over the last axis, with Wilson's interval (valid near 0 and 1).

    >>> np.round(rate_interval([True] * 200), 3).tolist()
    [1.0, 0.981, 1.0]
    """
    outcomes = np.asarray(successes, bool)
    bounds = np.apply_along_axis(_compute_wilson_bounds, -1, outcomes)
    low, high = np.moveaxis(bounds, -1, 0)
    return Interval(mean=outcomes.mean(axis=-1), low=low, high=high)


def _compute_wilson_bounds(outcomes: Array) -> Array:
    binomial_test = stats.binomtest(int(outcomes.sum()), len(outcomes))
    return np.array(binomial_test.proportion_ci(method="wilson"))
