"""Small problems for the opening chapters, which derive the solvers step by step."""

import math

import numpy as np
from numpy.typing import ArrayLike

from ..core.types import Array
from ..solution import Solution
from .data import PATCH_SIZE, TRAINING_PHOTOGRAPH, photograph, photograph_patches, sparse_signals
from .inpainting import Priors, damage, learn_priors
from .measures import psnr


def two_atoms(degrees: float) -> Array:
    """Return a dictionary of two unit-norm atoms in the plane, `degrees` apart.

    >>> two_atoms(60).round(2).tolist()
    [[1.0, 0.5], [0.0, 0.87]]
    """
    angle = np.radians(degrees)
    return np.array([[1, np.cos(angle)], [0, np.sin(angle)]])


def gaussian_dictionary(rng: np.random.Generator, N: int, M: int) -> Array:
    """Generate an N x M Gaussian dictionary with unit-norm atoms, as `sparse_signals` does."""
    return sparse_signals(n_signals=0, N=N, M=M, K=0, seed=rng).D


def sparse_codes(rng: np.random.Generator, n_codes: int, M: int, K: int) -> Array:
    """Generate `n_codes` codes of length `M` with `K` non-zeros, as `sparse_signals` does."""
    return sparse_signals(n_signals=n_codes, N=1, M=M, K=K, seed=rng).X


def covariance(rng: np.random.Generator, size: int) -> Array:
    """Generate a dense random covariance matrix (Wishart), with variances near 1."""
    sample_count = 2 * size
    samples = rng.standard_normal((size, sample_count))
    return samples @ samples.T / sample_count


def relative_error(estimate: ArrayLike, truth: ArrayLike) -> Array:
    """Compute the norm of ``estimate - truth`` over the norm of `truth`, for each row.

    >>> relative_error([[3, 3], [0, 0]], [3, 4]).tolist()
    [0.2, 1.0]
    """
    return np.linalg.norm(np.subtract(estimate, truth), axis=-1) / np.linalg.norm(truth, axis=-1)


def portrait() -> Array:
    """Load the photograph ``camera`` at half size, 256 x 256."""
    return photograph("camera").reshape(256, 2, 256, 2).mean(axis=(1, 3))


def to_blocks(image: Array) -> Array:
    """Split a square image into non-overlapping 8 x 8 patches, one per row.

    >>> to_blocks(np.arange(256).reshape(16, 16))[:, 0].tolist()
    [0, 8, 128, 136]
    """
    blocks_per_side = len(image) // PATCH_SIZE
    grid = image.reshape(blocks_per_side, PATCH_SIZE, blocks_per_side, PATCH_SIZE)
    return grid.swapaxes(1, 2).reshape(blocks_per_side**2, -1)


def from_blocks(patches: Array) -> Array:
    """Assemble a square image from its patches: the inverse of `to_blocks`.

    >>> np.array_equal(from_blocks(to_blocks(portrait())), portrait())
    True
    """
    blocks_per_side = math.isqrt(len(patches))
    grid = patches.reshape(blocks_per_side, blocks_per_side, PATCH_SIZE, PATCH_SIZE)
    return grid.swapaxes(1, 2).reshape(blocks_per_side * PATCH_SIZE, -1)


def learned_priors() -> Priors:
    """Fit both priors to patches of the training photograph."""
    return learn_priors(photograph_patches(TRAINING_PHOTOGRAPH))


def damaged_patches(count: int, missing: float, noise_std: float) -> tuple[Array, Array, Array]:
    """Return clean patches of ``camera``, noisy copies with NaN where missing, and `observed`."""
    rng = np.random.default_rng(0)
    clean = photograph_patches("camera", count, seed=rng)
    damaged = damage(clean, missing, noise_std, seed=rng)
    return clean, damaged.y, damaged.observed


def score(solution: Solution, clean: Array) -> float:
    """Compute the PSNR of ``solution.reconstruction`` against `clean`."""
    return psnr(clean, solution.reconstruction)
