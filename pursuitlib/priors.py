"""Gaussian priors on codes: specified or learned from examples, saved and loaded."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy.sparse import csr_array, diags_array, sparray

from .core.serialization import FilePath, load_arrays, save_arrays
from .core.types import Array
from .core.validation import (
    as_finite_array,
    as_unmasked_array,
    check_covariance,
    check_nonnegative_float,
    get_double_dtype,
    make_nonfinite_error,
)
from .core.whitening import compute_inverse_root
from .solution import Solution

MAX_FITTED_ATOM_COUNT = 16384  # a covariance of this size takes 2 GB
MIN_DEFAULT_SHRINKAGE = 0.1
PAIR_PSEUDOCOUNT = 10  # uncorrelated codes that NonzeroPrior.fit adds to each pair of atoms


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Prior:
    """The mean and covariance of a Gaussian on the coefficients."""

    mean: Array
    cov: Array

    def __init__(self, mean: ArrayLike, cov: ArrayLike) -> None:
        mean = as_finite_array("mean", mean)
        cov = as_finite_array("cov", cov)
        if mean.ndim != 1 or mean.size == 0 or cov.shape not in (mean.shape, mean.shape * 2):
            raise ValueError(
                f"mean has shape {mean.shape} and cov has shape {cov.shape}; for M atoms they "
                "must be (M,) and (M, M), or (M,) for the variances alone"
            )
        hint = f"learn one from codes with {type(self).__name__}.fit, which applies shrinkage"
        cov = check_covariance("cov", cov, hint)
        mean.setflags(write=False)
        cov.setflags(write=False)
        object.__setattr__(self, "mean", mean)
        object.__setattr__(self, "cov", cov)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({len(self.mean)} atoms)"

    def marginal(self, S: list[int]) -> Array:
        """Return the covariance of the coefficients of the atoms S."""
        return np.diag(self.cov[S]) if self.cov.ndim == 1 else self.cov[np.ix_(S, S)]

    def save(self, path: FilePath) -> None:
        """Write a versioned .npz file at exactly `path`.

        An existing file is replaced only once the new one is complete.
        """
        # Write the lowest version that can hold this prior, so that older releases can read it.
        is_real_and_full = self.cov.ndim == 2 and self.mean.dtype == self.cov.dtype == float
        version = 1 if is_real_and_full else 2
        save_arrays(path, type(self).__name__, version, mean=self.mean, cov=self.cov)

    @classmethod
    def load(cls, path: FilePath) -> Self:
        """Read what `save` wrote. Any other file raises ValueError; nothing is unpickled."""
        mean, cov = load_arrays(path, cls.__name__, ("mean", "cov"))
        return cls(mean, cov)


class GaussianPrior(Prior):
    """A Gaussian on the whole code, zeros included, for `map_omp` and the robust solvers.

    Parameters
    ----------
    mean : array, shape (M,)
    cov : array, shape (M, M) or (M,)
        Symmetric and positive definite; for complex codes, Hermitian. For independent
        coefficients give just their variances, and no M x M matrix is ever formed.

    Examples
    --------
    >>> import pursuitlib as pl
    >>> pl.GaussianPrior.fit([[4, 0], [2, 0], [0, 3]]).mean
    array([2., 1.])
    """

    @cached_property
    def precision(self) -> Array:
        """The inverse of `cov`, in the same shape."""
        with np.errstate(over="ignore"):  # The solvers reject an infinite precision.
            if self.cov.ndim == 1:
                precision = 1 / self.cov
            else:
                std = np.sqrt(np.diag(self.cov).real)
                inverse = np.linalg.inv(self.cov / std / std[:, None])
                precision = (inverse + inverse.conj().T) / 2 / std / std[:, None]
        precision.setflags(write=False)
        return precision

    @cached_property
    def inverse_root(self) -> Array | sparray:
        """The triangular R with ``R' R = inv(cov)``, which `augment` stacks; sparse if diagonal."""
        if self.cov.ndim == 1:
            return diags_array(self.cov**-0.5)
        root = compute_inverse_root(self.cov)
        root.setflags(write=False)
        return root

    @classmethod
    def fit(cls, codes: ArrayLike | Solution, *, shrinkage: float | None = None) -> Self:
        """Learn the mean and covariance of example codes.

        The sample covariance is singular when atoms are rare or codes are few. So correlations
        are multiplied by ``1 - shrinkage``, and each variance is raised as if one more code had
        used that atom with a typical coefficient.

        Parameters
        ----------
        codes : array of shape (n, M), or Solution
            A Solution is used without making it dense. M is at most 16,384.
        shrinkage : float in (0, 1], optional
            By default 0.1, or ``M / (M + n)`` if that is larger.
        """
        X, scale = _normalize_codes(codes)
        code_count = X.shape[0]
        mean = X.mean(axis=0)
        # Centring only the atoms that most codes use avoids cancellation, and keeps X sparse.
        offset = np.where(_count_activations(X) > code_count / 2, mean, 0)
        centered = _subtract_from_rows(X, offset) if offset.any() else X
        centered_mean = mean - offset
        cov = _compute_scatter(centered) / code_count - np.outer(
            centered_mean, centered_mean.conj()
        )
        variances = np.maximum(np.diag(cov).real, 0) + _compute_median_square(X) / code_count
        cov *= 1 - _resolve_shrinkage(shrinkage, X)
        np.fill_diagonal(cov, variances)
        return cls(scale * mean, _rescale_covariance(cov, scale))


class NonzeroPrior(Prior):
    """A Gaussian on the coefficients that are not zero, for `camp`.

    Parameters
    ----------
    mean : array, shape (M,)
    cov : array, shape (M, M) or (M,)
        Symmetric and positive definite; for complex codes, Hermitian. For independent
        coefficients give just their variances, and no M x M matrix is ever formed.

    Examples
    --------
    >>> import pursuitlib as pl
    >>> pl.NonzeroPrior.fit([[4, 0], [2, 0], [0, 3]]).mean
    array([3., 3.])
    """

    @classmethod
    def fit(cls, codes: ArrayLike | Solution, *, shrinkage: float | None = None) -> Self:
        """Learn each atom's statistics from the codes that use it, and each pair's likewise.

        Each variance counts one more code with a typical coefficient, and each pair ten more
        codes with no correlation. Pairwise estimates need not form a valid covariance, so
        negative eigenvalues of the correlation matrix are set to zero. Correlations are then
        multiplied by ``1 - shrinkage``.

        The arguments are those of `GaussianPrior.fit`.
        """
        X, scale = _normalize_codes(codes)
        activation_counts = _count_activations(X)
        mean = X.sum(axis=0) / np.maximum(activation_counts, 1)
        scatter = _compute_scatter(_replace_values(X, X.data - mean[X.indices]))
        std = np.sqrt((np.diag(scatter).real + _compute_median_square(X)) / (activation_counts + 1))
        pair_counts = _compute_scatter(_replace_values(X, np.ones(X.nnz)))
        correlation = scatter / (pair_counts + PAIR_PSEUDOCOUNT) / np.outer(std, std)
        correlation /= np.maximum(abs(correlation), 1)
        np.fill_diagonal(correlation, 1)
        eigenvalues, eigenvectors = np.linalg.eigh(correlation)
        root = eigenvectors * np.sqrt(np.maximum(eigenvalues, 0))
        root *= (std / np.linalg.norm(root, axis=1))[:, None]
        cov = (1 - _resolve_shrinkage(shrinkage, X)) * (root @ root.conj().T)
        np.fill_diagonal(cov, std**2)
        return cls(scale * mean, _rescale_covariance(cov, scale))


def _normalize_codes(codes: ArrayLike | Solution) -> tuple[csr_array, float]:
    """Return the codes as sparse rows divided by their peak magnitude, and that magnitude."""
    if isinstance(codes, Solution):
        X = codes.tocsr().astype(get_double_dtype(codes.values.dtype))
    else:
        X = _convert_to_csr(as_unmasked_array("codes", codes, real=False))
    if X.shape[0] == 0:
        raise ValueError(f"codes is empty, with shape {X.shape}; a prior needs at least one code")
    if X.shape[1] > MAX_FITTED_ATOM_COUNT:
        raise ValueError(
            f"codes has {X.shape[1]} atoms, and a prior can have at most {MAX_FITTED_ATOM_COUNT}; "
            "if each code is a column, pass the transpose"
        )
    if not np.isfinite(X.data).all():
        code_index = X.tocoo().row[np.argmin(np.isfinite(X.data))]
        raise make_nonfinite_error("codes", f"in code {code_index}")
    X.eliminate_zeros()
    scale = float(np.abs(X.data).max()) if X.nnz else 1.0
    return _replace_values(X, X.data / scale), scale


def _convert_to_csr(codes: Array) -> csr_array:
    if codes.ndim < 2 or codes.shape[-1] == 0:
        raise ValueError(f"codes must have shape (n, M), one code in each row, got {codes.shape}")
    codes = codes.reshape(-1, codes.shape[-1])
    flat_indices = np.flatnonzero(codes != 0)
    values: Array = codes.ravel()[flat_indices].astype(get_double_dtype(codes.dtype))
    return csr_array((values, np.divmod(flat_indices, codes.shape[1])), shape=codes.shape)


def _replace_values(X: csr_array, values: Array) -> csr_array:
    return csr_array((values, X.indices, X.indptr), shape=X.shape)


def _subtract_from_rows(X: csr_array, offset: Array) -> csr_array:
    return X - csr_array(np.ones((X.shape[0], 1))) @ csr_array(offset[None])


def _compute_scatter(X: csr_array) -> Array:
    """Return the sum of ``x x'`` over the rows x, by sparse or dense products as is faster."""
    code_count, M = X.shape
    # A chunk must fit in the cache, and still amortise the addition of an M x M matrix.
    chunk_size = max(4096, M * M // 64)
    scatter = 0
    for start in range(0, code_count, chunk_size):
        chunk = X[start : start + chunk_size]
        if chunk.nnz > 0.1 * chunk.shape[0] * M:
            dense_chunk = chunk.toarray()
            scatter = scatter + dense_chunk.T @ dense_chunk.conj()
        else:
            scatter = scatter + (chunk.T.tocsr() @ chunk.conj(copy=False)).toarray()
    return np.asarray(scatter)


def _count_activations(X: csr_array) -> Array:
    """Return how many codes use each atom."""
    return np.bincount(X.indices, minlength=X.shape[1])


def _compute_median_square(X: csr_array) -> float:
    """Return the median, over the active atoms, of the mean square of their non-zero entries."""
    if X.nnz == 0:
        return 1.0
    activation_counts = _count_activations(X)
    energies = np.bincount(X.indices, abs(X.data) ** 2, X.shape[1])
    active_mask = activation_counts > 0
    return float(np.median(energies[active_mask] / activation_counts[active_mask]))


def _resolve_shrinkage(shrinkage: float | None, X: csr_array) -> float:
    if shrinkage is None:
        code_count, M = X.shape
        return max(MIN_DEFAULT_SHRINKAGE, M / (code_count + M))
    if check_nonnegative_float("shrinkage", shrinkage, positive=True) > 1:
        raise ValueError(f"shrinkage must be above 0 and at most 1, got {shrinkage}")
    return float(shrinkage)


def _rescale_covariance(cov: Array, scale: float) -> Array:
    if not 1e-140 < scale < 1e150:
        raise ValueError(
            f"codes has the peak magnitude {scale:.4g}, whose square is outside the usable range "
            "of float64; rescale the codes"
        )
    return cov * scale**2
