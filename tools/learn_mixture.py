"""Train the Gaussian mixture that `pursuitlib.inpaint` starts from. It takes about two minutes.

    python tools/learn_mixture.py pursuitlib/images/gmm/patch_mixture.npz

The photographs come with scikit-image, and are CC0, in the public domain, or have no known
restrictions. Its camera, chelsea and coins are held out, so that the book can test on them.
"""

import argparse
from typing import NamedTuple

import numpy as np
import skimage
from numpy.lib.stride_tricks import sliding_window_view
from tqdm import trange

from pursuitlib.core.types import Array
from pursuitlib.images.gmm.inference import (
    assign_components,
    make_padded_observations,
    make_stacked_centres,
)
from pursuitlib.images.gmm.model import PATCH_LENGTH, PATCH_SIZE, GaussianMixture


class Augmentation(NamedTuple):
    """A transformed copy of each photograph, and its relative sampling weight."""

    degrees: float
    scale: float
    weight: int


# The relative sampling weights. Scenes have more weight than single textures.
PHOTOGRAPH_WEIGHTS = {
    "astronaut": 6,
    "coffee": 6,
    "rocket": 3,
    "brick": 2,
    "grass": 1,
    "gravel": 1,
    "immunohistochemistry": 1,
    "text": 1,
}
# Rotated and downscaled copies supply the edges that eight photographs lack.
AUGMENTATIONS = (
    Augmentation(degrees=0, scale=1.0, weight=9),
    Augmentation(degrees=0, scale=0.7, weight=3),
    Augmentation(degrees=0, scale=0.5, weight=6),
    Augmentation(degrees=15, scale=0.6, weight=2),
    Augmentation(degrees=30, scale=0.6, weight=2),
    Augmentation(degrees=45, scale=0.6, weight=2),
)
ORIENTATION_BIN_COUNT = 16
CONTRAST_BIN_COUNT = 8
COMPONENT_COUNT = ORIENTATION_BIN_COUNT * CONTRAST_BIN_COUNT
# Patches are assigned as they are at inference: from a subset of their pixels, with noise.
OBSERVED_FRACTION = 0.35
MAX_SAMPLES_PER_PATCH = 35
NOISE_STD = 4.0
FORGETTING_FACTOR = 0.7  # Multiplies the statistics of the earlier batches at each iteration.
MAX_SPLITS_PER_ITERATION = 8


def load_training_windows() -> tuple[list[Array], Array]:
    """Return a view of all patches of each augmented photograph, and its sampling probability."""
    windows = []
    weights = []
    for name, photograph_weight in PHOTOGRAPH_WEIGHTS.items():
        image = skimage.util.img_as_float32(getattr(skimage.data, name)())
        grey = 255 * (skimage.color.rgb2gray(image) if image.ndim == 3 else image)
        for degrees, scale, weight in AUGMENTATIONS:
            rotated = skimage.transform.rotate(grey, degrees, order=3, mode="reflect")
            rescaled = skimage.transform.rescale(
                rotated, scale, order=3, anti_aliasing_sigma=0.2 / scale
            )
            windows.append(sliding_window_view(rescaled, (PATCH_SIZE, PATCH_SIZE)))
            weights.append(photograph_weight * weight)
    return windows, np.array(weights) / sum(weights)


def sample_patches(
    windows: list[Array], probabilities: Array, max_count: int, rng: np.random.Generator
) -> Array:
    """Draw up to `max_count` zero-mean patches, randomly flipped. Most flat ones are rejected."""
    batches = []
    for view, count in zip(windows, rng.multinomial(max_count, probabilities), strict=True):
        rows = rng.integers(view.shape[0], size=count)
        columns = rng.integers(view.shape[1], size=count)
        batches.append(view[rows, columns])
    patches = np.concatenate(batches)
    acceptance_probabilities = np.clip(patches.std(axis=(1, 2)) / 15, 0.15, 1)
    patches = patches[rng.random(max_count) < acceptance_probabilities]
    for flip in (np.fliplr, np.matrix_transpose, np.fliplr):
        is_flipped = rng.random(len(patches)) < 0.5
        patches[is_flipped] = flip(patches[is_flipped])
    gains = rng.lognormal(0, 0.2, (len(patches), 1, 1)).astype(np.float32)
    return gains * (patches - patches.mean(axis=(1, 2), keepdims=True))


def assign_by_orientation_and_contrast(patches: Array) -> Array:
    """Return the initial component of each patch, from its dominant gradient and its contrast."""
    row_gradients, column_gradients = np.gradient(patches, axis=(1, 2))
    # Squaring doubles the angle, so that opposite gradients add up.
    squared_gradients = (column_gradients + 1j * row_gradients) ** 2
    orientations = np.angle(squared_gradients.sum(axis=(1, 2))) / (2 * np.pi)
    orientation_bins = np.rint(orientations * ORIENTATION_BIN_COUNT).astype(int)
    contrasts = patches.std(axis=(1, 2))
    quantiles = (np.arange(1, CONTRAST_BIN_COUNT) / CONTRAST_BIN_COUNT) ** 0.7
    contrast_bins = np.searchsorted(np.quantile(contrasts, quantiles), contrasts)
    return orientation_bins % ORIENTATION_BIN_COUNT + ORIENTATION_BIN_COUNT * contrast_bins


def assign_by_likelihood(
    mixture: GaussianMixture, patches: Array, rng: np.random.Generator
) -> Array:
    """Return the most probable component of each patch, given a noisy subset of its pixels."""
    stacked = patches.reshape(1, -1, PATCH_SIZE)
    noisy = stacked + NOISE_STD * rng.standard_normal(stacked.shape, np.float32)
    observed = rng.random(stacked.shape, np.float32) < OBSERVED_FRACTION
    observations = make_padded_observations(noisy, observed, NOISE_STD**2)
    centres = make_stacked_centres(len(patches))
    return assign_components(mixture, observations, centres, MAX_SAMPLES_PER_PATCH)


def replace_rare_components(scatter_matrices: Array, counts: Array) -> None:
    """Replace each rare component by splitting a large one, into variances in the ratio 2 : 1."""
    for rare in np.flatnonzero(counts < 0.2 * counts.mean())[:MAX_SPLITS_PER_ITERATION]:
        donor = np.argmax(counts**0.6 * np.einsum("kii->k", scatter_matrices) ** 0.4)
        scatter_matrices[rare] = 0.7 * scatter_matrices[donor]
        scatter_matrices[donor] *= 0.35
        counts[donor] /= 2
        counts[rare] = counts[donor]


def make_mixture(scatter_matrices: Array, counts: Array) -> GaussianMixture:
    """Convert sufficient statistics to a mixture, with one pseudo-observation per component."""
    smoothed_counts = counts + 1
    covariances = (scatter_matrices + np.eye(PATCH_LENGTH)) / smoothed_counts[:, None, None]
    return GaussianMixture(
        weights=smoothed_counts / smoothed_counts.sum(), covariances=covariances.astype(np.float32)
    )


def train_mixture(
    iteration_count: int = 30, batch_size: int = 120_000, seed: int = 0
) -> GaussianMixture:
    """Run online EM with hard assignments, on a new batch of patches at each iteration."""
    rng = np.random.default_rng(seed)
    windows, probabilities = load_training_windows()
    scatter_matrices = np.zeros((COMPONENT_COUNT, PATCH_LENGTH, PATCH_LENGTH))
    counts = np.zeros(COMPONENT_COUNT)
    for iteration in trange(iteration_count):
        patches = sample_patches(windows, probabilities, batch_size, rng)
        if iteration == 0:
            assignments = assign_by_orientation_and_contrast(patches)
        else:
            assignments = assign_by_likelihood(make_mixture(scatter_matrices, counts), patches, rng)
        remaining_count = iteration_count - iteration
        if remaining_count > iteration_count // 4:  # The last batches all have full weight.
            scatter_matrices *= FORGETTING_FACTOR
            counts *= FORGETTING_FACTOR
        for component in range(COMPONENT_COUNT):
            X = patches[assignments == component].reshape(-1, PATCH_LENGTH)
            scatter_matrices[component] += X.T @ X
            counts[component] += len(X)
        if iteration > 2 and remaining_count > iteration_count // 3:
            replace_rare_components(scatter_matrices, counts)
    return make_mixture(scatter_matrices, counts)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Train the patch prior of pursuitlib.inpaint.")
    parser.add_argument("output", help="the .npz file to write")
    arguments = parser.parse_args()
    train_mixture().save(arguments.output)
