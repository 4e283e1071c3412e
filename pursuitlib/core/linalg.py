"""Norms and least squares for the NumPy engine, safe at any magnitude and near dependence."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike
lazy from scipy.linalg import get_blas_funcs, get_lapack_funcs
lazy from scipy.optimize import nnls

from .types import Array

# Between these norms, the squares keep all their digits.
_MIN_SAFE_NORM = 1e-140
_MAX_SAFE_NORM = 1e140
_RANK_RTOL = 1e-15  # the reciprocal condition number below which columns count as dependent


class CoefficientRangeError(ArithmeticError):
    """A coefficient overflows or underflows its dtype."""


class Thresholds(NamedTuple):
    """The numerical thresholds of a floating-point type."""

    eps: float  # the machine epsilon
    rounding_rtol: float  # a relative norm below this is rounding error
    squared_tie_factor: float  # squared scores within this factor of the best are tied

    @property
    def tie_factor(self) -> float:
        return self.squared_tie_factor**0.5


@cache
def get_thresholds(dtype: np.dtype) -> Thresholds:
    eps = float(np.finfo(dtype).eps)
    return Thresholds(eps=eps, rounding_rtol=32 * eps, squared_tie_factor=1 - eps ** (2 / 3))


def norm(v: Array) -> float:
    """Return the Euclidean norm of all entries of `v`, without overflow or underflow."""
    return _get_nrm2(v.dtype)(v.ravel()) if v.size else 0.0


@cache
def _get_nrm2(dtype: np.dtype) -> Callable[[Array], float]:
    return get_blas_funcs("nrm2", dtype=dtype)


def compute_column_norms(A: Array) -> Array:
    """Return the Euclidean norm of each column of `A`, without overflow or underflow."""
    with np.errstate(all="ignore"):
        norms = np.sqrt(np.einsum("ij,ij->j", A.conj(), A).real)
        unsafe_mask = ~((_MIN_SAFE_NORM < norms) & (norms < _MAX_SAFE_NORM))
        if unsafe_mask.any():
            norms[unsafe_mask] = np.hypot.reduce(abs(A[:, unsafe_mask]), axis=0, initial=0)
    return norms


def get_diagonal(matrix: Array) -> Array:
    """Return the real diagonal of a covariance or precision. A 1-D `matrix` is its diagonal."""
    return (matrix if matrix.ndim == 1 else np.diag(matrix)).real


def unnormalize_coefficients(
    unit_coefficients: Array, norms: Array, dtype: DTypeLike | None = None
) -> Array:
    """Convert coefficients of unit-norm atoms into those of atoms with these `norms`.

    Raise CoefficientRangeError if `dtype` cannot represent the result.
    """
    with np.errstate(all="ignore"):
        x = (unit_coefficients.T / norms).astype(dtype or unit_coefficients.dtype, copy=False)
        round_trip_error = norm(x * norms - unit_coefficients.T)
    if not round_trip_error <= 1e-4 * norm(unit_coefficients):
        raise CoefficientRangeError
    return x.T


def solve_least_squares(A: Array, b: Array, nonnegative: bool) -> Array:
    """Return the x that minimises ``|b - A x|``, subject to x >= 0 if `nonnegative`."""
    column_norms = compute_column_norms(A)
    b_norm = norm(b)
    if A.size == 0 or b_norm == 0:
        return np.zeros((A.shape[1], *b.shape[1:]), np.result_type(A, b))
    # With normalised columns, the rank cutoff cannot discard an atom of small norm.
    column_norms[column_norms == 0] = 1
    A = A / column_norms
    b = b / b_norm
    if nonnegative:
        right_sides = b.reshape(len(b), -1).T
        solutions = [nnls(A, right_side, maxiter=30 * A.shape[1])[0] for right_side in right_sides]
        x = np.stack(solutions, axis=1).reshape(-1, *b.shape[1:])
    else:
        x = _solve_by_pivoted_qr(A, b)
    return unnormalize_coefficients(b_norm * x, column_norms)


def _solve_by_pivoted_qr(A: Array, b: Array) -> Array:
    """Call LAPACK's gelsy. For one IRLS fit, ``scipy.linalg.lstsq`` takes several times as long."""
    row_count, column_count = A.shape
    gelsy, gelsy_lwork = get_lapack_funcs(("gelsy", "gelsy_lwork"), (A, b))
    # gelsy writes x over b, so b needs at least as many rows as x has.
    padded_b = np.zeros((max(row_count, column_count), *b.shape[1:]), gelsy.dtype)
    padded_b[:row_count] = b
    workspace_size, _ = gelsy_lwork(row_count, column_count, b.size // row_count, _RANK_RTOL)
    pivots = np.zeros(column_count, np.int32)
    _, x, *_ = gelsy(A, padded_b, pivots, _RANK_RTOL, int(workspace_size.real))
    return x[:column_count]
