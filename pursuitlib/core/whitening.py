"""Whitening: multiplication by the inverse Cholesky factor of a covariance."""

from typing import NamedTuple

import numpy as np
lazy from scipy.linalg import get_blas_funcs

from .types import Array

_NO_TRANSPOSE = 0  # values of BLAS's trans_a
_CONJUGATE_TRANSPOSE = 2


def apply_inverse_root(root: Array, A: Array, adjoint: bool = False) -> Array:
    """Return ``inv(root) @ A``, or ``inv(root)' @ A`` if `adjoint`.

    `root` is a lower triangular matrix, a diagonal, or empty for the identity.
    """
    if root.size == 0 or A.size == 0:
        return A
    if root.ndim == 1:
        return (A.T / root).T
    # Solve from the right, on the transposes, so that BLAS copies neither matrix into F order.
    trsm = get_blas_funcs("trsm", (root, A))
    transpose_mode = _CONJUGATE_TRANSPOSE if adjoint else _NO_TRANSPOSE
    rows = trsm(1, root.T, A.reshape(len(A), -1).T, side=1, trans_a=transpose_mode)
    return rows.T.reshape(A.shape)


def compute_inverse_root(cov: Array) -> Array:
    """Return R with ``R' R = inv(cov)``, which the papers write as a power of -1/2."""
    return apply_inverse_root(np.linalg.cholesky(cov), np.eye(len(cov)))


class Whitening(NamedTuple):
    """Whitens noise of covariance ``noise_std**2 * noise_root @ noise_root'``."""

    noise_root: Array
    noise_std: float

    def __call__(self, A: Array, adjoint: bool = False) -> Array:
        return apply_inverse_root(self.noise_root, A, adjoint) / self.noise_std
