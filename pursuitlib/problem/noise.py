"""The noise model of CAMP and MAP-OMP: a level for each signal, and a shared covariance."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy.linalg import cholesky

from ..core.blas import limit_blas_threads
from ..core.linalg import get_diagonal
from ..core.types import Array
from ..core.validation import as_finite_array, check_covariance, check_nonnegative_float
from ..core.whitening import Whitening
from .batch import BatchProblem
from .options import compute_noise_tolerance


class NoiseModel(NamedTuple):
    """Gaussian noise of covariance ``noise_std**2 * relative_cov``."""

    # Shape (N, N), the diagonal (N,), or empty for the identity. Its largest entry is 1.
    relative_cov: Array

    @property
    def is_white(self) -> bool:
        return self.relative_cov.size == 0

    @property
    def is_correlated(self) -> bool:
        return self.relative_cov.ndim == 2

    def compute_root(self, observed: Array) -> Array:
        """Return the Cholesky factor of `relative_cov` on the `observed` samples, in its form."""
        if self.is_white:
            return self.relative_cov
        if not self.is_correlated:
            return np.sqrt(self.relative_cov[observed])
        block = self.relative_cov.compress(observed, 0).compress(observed, 1)
        # Use SciPy's BLAS, as whitening does: two BLAS thread pools would compete for the cores.
        return cholesky(block, lower=True, overwrite_a=True, check_finite=False)

    def make_whitening(self, observed: Array, noise_std: float) -> Whitening:
        return Whitening(noise_root=self.compute_root(observed), noise_std=noise_std)

    def set_data_tolerance(self, problem: BatchProblem) -> BatchProblem:
        """Return `problem` with a default `tol` for the unwhitened residual."""
        if problem.tol is not None or self.is_white:
            return problem
        variance_sums = np.einsum("in,n->i", problem.observed, get_diagonal(self.relative_cov))
        return problem._replace(tol=compute_noise_tolerance(problem.noise_std, variance_sums))

    def iterate_groups(self, problem: BatchProblem) -> Iterator[NoiseGroup]:
        """Yield the groups of signals that share their noise covariance.

        Correlated noise is whitened on the observed samples alone, so each mask has its own group.
        """
        if not self.is_correlated:
            root = np.empty((0, 0)) if self.is_white else np.sqrt(self.relative_cov)[None]
            for noise_std, indices in _group_equal_rows(problem.noise_std):
                yield NoiseGroup(
                    problem=problem, indices=indices, noise_std=float(noise_std), root=root
                )
            return
        with limit_blas_threads():  # The limit also holds while the caller solves each group.
            for mask, indices in _group_equal_rows(problem.observed):
                observed_root = self.compute_root(mask)
                root = np.eye(len(mask))
                root[mask[:, None] & mask] = observed_root.ravel()
                yield NoiseGroup(
                    problem=problem._replace(observed=mask[None]),
                    indices=indices,
                    noise_std=float(problem.noise_std[0]),
                    root=root,
                    observed_root=observed_root,
                )


WHITE_NOISE = NoiseModel(np.empty(0))


class NoiseGroup(NamedTuple):
    """Signals that share their noise covariance."""

    problem: BatchProblem
    indices: Array | None  # of the signals; None for all
    noise_std: float
    root: Array  # on all N samples: (N, N), the diagonal (1, N), or (0, 0) for the identity
    observed_root: Array | None = None  # on the observed samples, if the noise is correlated


def _group_equal_rows(array: Array) -> Iterator[tuple[Array, Array | None]]:
    """Yield each distinct row and its indices, which are None if `array` has only one row."""
    if len(array) == 1:
        yield array[0], None
        return
    distinct_rows, labels = np.unique(array, axis=0, return_inverse=True)
    order = np.argsort(labels.ravel(), kind="stable")
    group_ends = np.cumsum(np.bincount(labels.ravel()))
    yield from zip(distinct_rows, np.split(order, group_ends), strict=False)


def validate_noise(
    problem: BatchProblem, noise_std: ArrayLike | None, noise_cov: ArrayLike | None
) -> tuple[BatchProblem, NoiseModel]:
    """Return `problem` with its noise level set, and the noise model."""
    if (noise_std is None) == (noise_cov is None):
        received = "neither" if noise_std is None else "both"
        raise ValueError(
            "give either noise_std or noise_cov, which sets the weight of the prior; "
            f"got {received}"
        )
    if noise_cov is None:
        check_nonnegative_float("noise_std", problem.noise_std.min(initial=1), positive=True)
        return problem, WHITE_NOISE
    cov = as_finite_array("noise_cov", noise_cov)
    N = problem.D.shape[0]
    if cov.shape not in ((), (N,), (N, N)):
        raise ValueError(
            f"noise_cov has shape {cov.shape}, but D has shape {problem.D.shape}; give one "
            f"variance, or shape ({N},) or ({N}, {N})"
        )
    hint = "every variance must be positive; a matrix fitted to few samples needs shrinkage"
    with limit_blas_threads(cov.ndim == 2):
        cov = check_covariance("noise_cov", cov, hint)
    if cov.ndim == 2 and np.count_nonzero(cov) == N:
        cov = get_diagonal(cov)
    max_variance = float(abs(cov).max())
    problem = problem._replace(noise_std=np.array([np.sqrt(max_variance)]))
    if np.iscomplexobj(cov):
        problem = problem.promote_to_complex()
    return problem, WHITE_NOISE if cov.ndim == 0 else NoiseModel(cov / max_variance)
