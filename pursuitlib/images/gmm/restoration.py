"""Restore one grey or colour tile: adapt the mixture to it, then estimate its pixels."""

from typing import NamedTuple

import numpy as np

from ...core.types import Array
from ..colour import can_decorrelate, decorrelate_channels, mix_channels
from ..conditioning import Observations
from ..grids import make_masked_grid
from ..masked_image import MaskedImage
from ..morphology import dilate
from .adaptation import adapt_mixture, find_dominant_components
from .inference import assign_components, estimate_pixels, make_padded_observations
from .model import GaussianMixture, load_pretrained_mixture

ADAPTATION_RADIUS = 20  # The mixture adapts to the patches this close to a target pixel.
ESTIMATION_RADIUS = 5  # The final pass estimates the patches this close to a target pixel.
HIGH_NOISE_STD = 15.0  # In grey levels. Above it, more samples help more than more patches.


class GmmConfig(NamedTuple):
    """The settings that trade accuracy against time."""

    max_samples: int = 23  # For the assignment of one patch, in each channel.
    max_components: int = 64  # Kept after the first adaptation.
    adaptation_strides: tuple[int, ...] = (4, 3)  # One for each iteration.
    final_stride: int = 2


def restore_with_gmm(tile: MaskedImage, noise_std: float, target_mask: Array) -> Array:
    """Return the mixture's estimate of `tile`, which is valid in `target_mask`."""
    config = _select_config(tile, noise_std)
    target_pixels = np.any(target_mask, axis=0)
    channel_sets, mixing_matrix = decorrelate_channels(tile, noise_std)
    observation_sets = [
        make_padded_observations(image.values, image.observed, std**2 + image.outlier_variance)
        for image, std in channel_sets
    ]

    # The first set holds the luminance. The other sets reuse its mixture and its assignments.
    luminance = observation_sets[0]
    training_mask = dilate(target_pixels, ADAPTATION_RADIUS)
    mixture = _fit_mixture(luminance, channel_sets[0].image.values, training_mask, config)
    centres = make_masked_grid(dilate(target_pixels, ESTIMATION_RADIUS), config.final_stride)
    assignments = assign_components(mixture, luminance, centres, config.max_samples)
    means = []
    for observations in observation_sets:
        mean, _ = estimate_pixels(mixture, observations, centres, config.max_samples, assignments)
        means.append(mean)
    return mix_channels(np.concatenate(means), mixing_matrix)


def _select_config(tile: MaskedImage, noise_std: float) -> GmmConfig:
    if tile.channel_count > 1 and not can_decorrelate(tile):
        return GmmConfig(max_samples=10)
    if tile.outlier_variance.any():  # Suspected outliers are downweighted, so more are needed.
        return GmmConfig(max_samples=35, max_components=128)
    # Three channels share the cost of one assignment, which allows more components.
    max_components = 64 if tile.channel_count == 1 else 128
    if noise_std > HIGH_NOISE_STD and tile.observed.mean() > 0.3:
        return GmmConfig(
            max_samples=35, max_components=max_components, adaptation_strides=(5, 4), final_stride=3
        )
    return GmmConfig(max_components=max_components)


def _fit_mixture(
    observations: Observations, values: Array, training_mask: Array, config: GmmConfig
) -> GaussianMixture:
    """Alternate between estimating the pixels in `training_mask` and adapting to the estimate."""
    prior = load_pretrained_mixture()
    mixture = prior
    estimated_mask = dilate(training_mask, 3)
    for iteration, stride in enumerate(config.adaptation_strides, 1):
        centres = make_masked_grid(training_mask, stride, offset=iteration)
        assignments = assign_components(mixture, observations, centres, config.max_samples)
        mean, _ = estimate_pixels(mixture, observations, centres, config.max_samples, assignments)
        plane = np.where(estimated_mask, mean, values).mean(axis=0)
        mixture = adapt_mixture(prior, plane, centres, assignments, pixels_per_patch=stride**2)
        if prior.component_count > config.max_components:
            dominant_components = find_dominant_components(mixture, config.max_components)
            prior = prior.select_components(dominant_components)
            mixture = mixture.select_components(dominant_components)
    return mixture
