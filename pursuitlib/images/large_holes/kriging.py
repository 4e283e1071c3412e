"""Kriging: Gaussian process regression from the boundary of a hole in smooth data."""

from collections.abc import Callable
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import linalg, ndimage
lazy from scipy.signal import fftconvolve

from ...core.types import Array

MAX_SAMPLE_COUNT = 500
LENGTH_SCALES = (4, 8, 16, 32)  # In pixels.
NUGGETS = (1e-7, 1e-3)  # Noise variances, relative to the variance of the process.

type CovarianceFunction = Callable[[Array], Array]


class _KrigingFit(NamedTuple):
    """A covariance model and its solution on the samples."""

    covariance_function: CovarianceFunction
    length_scale: int
    weights: Array  # inv(K) y, with shape (samples, channels).
    deviance: float  # -2 log-likelihood up to a constant, at the best process variance.


def interpolate_by_kriging(channels: Array, observed: Array) -> Array:
    """Predict every pixel from a subset of the `observed` ones, which favours the hole's boundary.

    The covariance model is selected by maximum likelihood, and is shared by the `channels`.
    """
    hole_distances = ndimage.distance_transform_edt(observed)[observed]
    priorities = hole_distances * np.random.default_rng(0).random(len(hole_distances))
    points = np.argwhere(observed)[np.argsort(priorities)[:MAX_SAMPLE_COUNT]]
    samples = channels[:, *points.T]
    channel_means = samples.mean(axis=1, dtype=float)
    y = samples.T - channel_means
    distances = np.hypot(*(points[:, None] - points).T)

    models = product(LENGTH_SCALES, (_compute_matern_3_2, _compute_matern_5_2), NUGGETS)
    fits = [
        _fit_model(y, distances, covariance_function, length_scale, nugget)
        for length_scale, covariance_function, nugget in models
    ]
    best_fit = min(fits, key=lambda fit: fit.deviance)

    # The covariance is stationary, so the prediction is a convolution with the weights.
    weight_image = np.zeros(channels.shape)
    weight_image[:, *points.T] = best_fit.weights.T
    row_lags, column_lags = (np.arange(1 - side, side) for side in observed.shape)
    lag_distances = np.hypot(row_lags[:, None], column_lags)
    covariance = best_fit.covariance_function(lag_distances / best_fit.length_scale)
    prediction = fftconvolve(weight_image, covariance[None], "same", axes=(1, 2))
    return channel_means[:, None, None] + prediction


def _fit_model(
    y: Array,
    distances: Array,
    covariance_function: CovarianceFunction,
    length_scale: int,
    nugget: float,
) -> _KrigingFit:
    K = covariance_function(distances / length_scale) + nugget * np.eye(len(y))
    factor, is_lower = linalg.cho_factor(K)
    weights = linalg.cho_solve((factor, is_lower), y)
    log_determinant = 2 * np.log(factor.diagonal()).sum()
    return _KrigingFit(
        covariance_function=covariance_function,
        length_scale=length_scale,
        weights=weights,
        deviance=len(y) * np.log(np.vdot(weights, y) + 1e-30) + log_determinant,
    )


def _compute_matern_3_2(distance: Array) -> Array:
    """Evaluate the Matérn covariance of order 3/2."""
    return (1 + distance) * np.exp(-distance)


def _compute_matern_5_2(distance: Array) -> Array:
    """Evaluate the Matérn covariance of order 5/2, at half the length scale."""
    scaled_distance = 2 * distance
    return (1 + scaled_distance + scaled_distance**2 / 3) * np.exp(-scaled_distance)
