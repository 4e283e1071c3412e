"""The Gaussian mixture: its parameters, its file format and the layouts that the kernels read."""

import math
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Self

import numpy as np
from scipy import fft

from ...core.serialization import FilePath, load_arrays, save_arrays
from ...core.types import Array
from ...jit.simd import get_lane_count
from ..buffers import allocate_buffer, get_padded_patch_length

PATCH_SIZE = 13
PATCH_RADIUS = PATCH_SIZE // 2
PATCH_LENGTH = PATCH_SIZE**2
PADDED_PATCH_LENGTH = get_padded_patch_length(PATCH_SIZE)
PRETRAINED_PATH = Path(__file__).with_name("patch_mixture.npz")
_FILE_KIND = "Mixture"
_FILE_VERSION = 1
_MAX_QUANTISATION_LEVEL = 63


@dataclass(frozen=True, eq=False, kw_only=True)
class GaussianMixture:
    """A mixture of zero-mean Gaussians for flattened 13 x 13 patches without their DC component."""

    weights: Array  # (components,)
    covariances: Array  # (components, 169, 169), float32

    def save(self, path: FilePath) -> None:
        """Write quantised Cholesky factors, whose product is positive semidefinite in any case.

        In the DCT basis most of their entries are close to zero, so they compress well.
        """
        dct = _make_dct_matrix()
        factors = np.linalg.cholesky(dct @ self.covariances @ dct.T + 1e-3 * np.eye(PATCH_LENGTH))
        row_norms = np.linalg.norm(factors, axis=2, keepdims=True)
        steps = (row_norms / _MAX_QUANTISATION_LEVEL).astype(np.float32)
        levels = np.rint(factors / steps).astype(np.int8)
        save_arrays(
            path, _FILE_KIND, _FILE_VERSION, weights=self.weights, steps=steps, levels=levels
        )

    @classmethod
    def load(cls, path: FilePath) -> Self:
        """Read a file that `save` wrote."""
        weights, steps, levels = load_arrays(path, _FILE_KIND, ["weights", "steps", "levels"])
        dct = _make_dct_matrix()
        covariances = np.empty(levels.shape, np.float32)
        for component in range(len(weights)):
            factor = dct.T @ (steps[component] * levels[component])
            covariances[component] = factor @ factor.T
        return cls(weights=weights, covariances=covariances)

    @property
    def component_count(self) -> int:
        return len(self.weights)

    def select_components(self, indices: Array) -> GaussianMixture:
        """Return the components at `indices`, without renormalising their weights."""
        return GaussianMixture(weights=self.weights[indices], covariances=self.covariances[indices])

    @cached_property
    def interleaved_covariances(self) -> Array:
        """The packed lower triangles, with shape (blocks, entries, lanes): a component per lane."""
        lane_count = get_lane_count(np.float32)
        triangles = self.covariances[:, *np.tril_indices(PATCH_LENGTH)]
        block_count = math.ceil(self.component_count / lane_count)
        blocks = allocate_buffer(block_count, triangles.shape[1], lane_count)
        for block_index, block in enumerate(blocks):
            block_triangles = triangles[block_index * lane_count : (block_index + 1) * lane_count]
            block[:, : len(block_triangles)] = block_triangles.T
            block[:, len(block_triangles) :] = 0
        return blocks

    @cached_property
    def padded_covariances(self) -> Array:
        """The covariances, with their rows zero-padded to whole SIMD vectors."""
        return _pad_last_axis(self.covariances)

    @cached_property
    def padded_variances(self) -> Array:
        """The diagonals of the covariances, zero-padded to whole SIMD vectors."""
        return _pad_last_axis(np.diagonal(self.covariances, axis1=1, axis2=2))


@cache
def load_pretrained_mixture() -> GaussianMixture:
    """Load the mixture that tools/learn_mixture.py trains. All callers share the result."""
    return GaussianMixture.load(PRETRAINED_PATH)


def _make_dct_matrix() -> Array:
    """Return the matrix of the orthonormal two-dimensional DCT-II of a flattened patch."""
    dct_1d = fft.dct(np.eye(PATCH_SIZE), norm="ortho", axis=0)
    return np.kron(dct_1d, dct_1d)


def _pad_last_axis(array: Array) -> Array:
    padded = allocate_buffer(*array.shape[:-1], PADDED_PATCH_LENGTH)
    padded[..., :PATCH_LENGTH] = array
    padded[..., PATCH_LENGTH:] = 0
    return padded
