"""Detect unmarked impulse noise: the pixels with improbable leave-one-out prediction errors."""

import math
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ..core.types import Array
from .gmm.adaptation import adapt_mixture, find_dominant_components
from .gmm.inference import assign_components, estimate_pixels, make_padded_observations
from .gmm.model import GaussianMixture, load_pretrained_mixture
from .grids import make_grid
from .intensity import is_extreme
from .masked_image import MaskedImage
from .morphology import dilate
from .noise import estimate_noise_floor
from .tiling import iterate_tiles


class IterationConfig(NamedTuple):
    """One iteration of predicting the pixels and updating their outlier odds."""

    stride: int
    max_samples: int
    estimates_noise: bool = False
    adapts_mixture: bool = True
    prunes_mixture: bool = False


SCHEDULE = (
    IterationConfig(stride=4, max_samples=23, adapts_mixture=False),
    IterationConfig(stride=4, max_samples=23, estimates_noise=True, prunes_mixture=True),
    IterationConfig(stride=4, max_samples=35, estimates_noise=True),
    IterationConfig(stride=3, max_samples=35),
    IterationConfig(stride=3, max_samples=35, estimates_noise=True),
    IterationConfig(stride=2, max_samples=35),
    IterationConfig(stride=2, max_samples=35, adapts_mixture=False),
)
PRUNED_COMPONENT_COUNT = 64
INITIAL_OUTLIER_VARIANCE = 25.0**2
MAX_OUTLIER_VARIANCE = 1e6
MIN_NOISE_STD = 3.0  # In grey levels. Errors this small are not classified as outliers.
OUTLIER_RANGE = 255  # An outlier is uniformly distributed over this many grey levels.
DEGREES_OF_FREEDOM = 10  # Of the Student's t distribution of an inlier's prediction error.
COVARIANCE_INFLATION = 1.3  # A false positive, which removes detail, costs more than a miss.
REJECTION_ODDS = 50.0  # At these odds a suspected outlier is treated as missing.
CLUSTER_GROWTH_RATE = 7  # Each further pixel multiplies the number of connected shapes by this.
_CANDIDATE_OUTLIER_RATES = np.geomspace(1e-5, 0.5, 60)


def detect_outliers(image: MaskedImage, noise_std: float | None) -> tuple[MaskedImage, Array]:
    """Return `image` with its outliers rejected or downweighted, and the mask of its inliers.

    If `noise_std` is None, it is estimated for each channel of each tile.
    """
    outlier_variance = np.zeros_like(image.values)
    observed = image.observed.copy()
    inliers = image.observed.copy()
    for tile in iterate_tiles(image.values.shape, "Finding outliers"):
        odds, error_variance = _compute_tile_odds(image.crop(tile.padded), noise_std)
        odds = odds[tile.local_interior]
        error_variance = error_variance[tile.local_interior]
        outlier_variance[tile.interior] = error_variance * np.minimum(odds, REJECTION_ODDS)
        observed[tile.interior] &= odds < REJECTION_ODDS
        inliers[tile.interior] &= odds < 1
    if not inliers.any(axis=(1, 2)).all():  # A channel has too few samples to classify them.
        return image, image.observed
    values = np.where(observed, image.values, 0)
    return MaskedImage(values=values, observed=observed, outlier_variance=outlier_variance), inliers


def _compute_tile_odds(tile: MaskedImage, noise_std: float | None) -> tuple[Array, Array]:
    """Apply `_compute_plane_odds` to each channel. Both results are 0 at missing values."""
    odds = np.zeros(tile.values.shape)
    error_variance = np.zeros(tile.values.shape)
    for channel, observed in enumerate(tile.observed):
        if observed.any():
            plane_odds, plane_variance = _compute_plane_odds(
                tile.values[channel], observed, noise_std
            )
            odds[channel, observed] = plane_odds
            error_variance[channel, observed] = plane_variance
    # Impulse noise affects single channels or whole pixels. In the second case, pool the odds.
    outliers_per_pixel = np.count_nonzero(odds > 1, axis=0)
    if outliers_per_pixel.sum() > 1.5 * np.count_nonzero(outliers_per_pixel):
        odds[:] = odds.sum(axis=0) / np.maximum(np.count_nonzero(tile.observed, axis=0), 1)
    return odds, error_variance


def _compute_plane_odds(
    plane: Array, observed: Array, noise_std: float | None
) -> tuple[Array, Array]:
    """Return each sample's odds of being an outlier, and its error variance if it is an inlier.

    Each iteration predicts every pixel from its neighbours, weighted by their previous odds.
    """
    pretrained = load_pretrained_mixture()
    prior = GaussianMixture(
        weights=pretrained.weights, covariances=COVARIANCE_INFLATION * pretrained.covariances
    )
    mixture = prior
    outlier_variance = np.full(plane.shape, INITIAL_OUTLIER_VARIANCE)
    inliers = observed.copy()
    current_noise_std = 0.0 if noise_std is None else noise_std
    is_exempt = dilate(_find_large_clusters(is_extreme(plane)), 1)[observed]

    for iteration, config in enumerate(SCHEDULE):
        if noise_std is None and config.estimates_noise and inliers.any():
            current_noise_std = estimate_noise_floor(plane[None], inliers[None])
        noise_variance = max(current_noise_std, MIN_NOISE_STD) ** 2
        observations = make_padded_observations(
            plane[None], observed[None], noise_variance + outlier_variance
        )
        centres = make_grid(plane.shape, config.stride, offset=iteration)
        assignments = assign_components(mixture, observations, centres, config.max_samples)
        (mean,), (variance,) = estimate_pixels(
            mixture, observations, centres, config.max_samples, assignments, leave_one_out=True
        )

        errors = (plane - mean)[observed]
        error_variance = variance[observed] + noise_variance
        likelihood_ratios = 1 / (OUTLIER_RANGE * _compute_student_density(errors, error_variance))
        likelihood_ratios[is_exempt] = 0
        odds = _compute_posterior_odds(likelihood_ratios)
        # This extra variance multiplies a sample's weight by 1 / (1 + odds).
        outlier_variance[observed] = np.minimum(error_variance * odds, MAX_OUTLIER_VARIANCE)
        inliers[observed] = odds < 1

        if config.adapts_mixture:
            # Update each leave-one-out prediction with the pixel's own sample.
            total_variance = error_variance + outlier_variance[observed]
            mean[observed] += errors * variance[observed] / total_variance
            mixture = adapt_mixture(prior, mean, centres, assignments, config.stride**2)
        if config.prunes_mixture:
            dominant_components = find_dominant_components(mixture, PRUNED_COMPONENT_COUNT)
            prior = prior.select_components(dominant_components)
            mixture = prior
    return odds, error_variance


def _find_large_clusters(extreme_mask: Array) -> Array:
    """Mark the connected regions that are too large to form by chance, such as stars or strokes.

    Their contrast is outside the range of the prior, which would classify them as outliers.
    """
    labels, _ = ndimage.label(extreme_mask, np.ones((3, 3)))
    sizes = np.bincount(labels.ravel())
    growth_probability = min(CLUSTER_GROWTH_RATE * extreme_mask.mean(), 1)
    expected_counts = extreme_mask.sum() * growth_probability ** (sizes - 1.0).clip(0)
    return extreme_mask & (expected_counts < 0.1)[labels]


def _compute_student_density(errors: Array, squared_scale: Array) -> Array:
    exponent = (DEGREES_OF_FREEDOM + 1) / 2
    gamma_ratio = math.gamma(exponent) / math.gamma(DEGREES_OF_FREEDOM / 2)
    peak_density = gamma_ratio / np.sqrt(DEGREES_OF_FREEDOM * np.pi * squared_scale)
    squared_t = np.minimum(errors**2 / squared_scale, 1e6)
    return peak_density * (1 + squared_t / DEGREES_OF_FREEDOM) ** -exponent


def _compute_posterior_odds(likelihood_ratios: Array) -> Array:
    """Multiply `likelihood_ratios` by the prior odds at the maximum-likelihood outlier rate."""
    subsample = likelihood_ratios[:: 1 + len(likelihood_ratios) // 30_000]

    def compute_log_likelihood(rate: float) -> float:
        return np.log1p(rate * (subsample - 1)).sum()

    outlier_rate = max(_CANDIDATE_OUTLIER_RATES, key=compute_log_likelihood)
    return likelihood_ratios * outlier_rate / (1 - outlier_rate)
