"""The overcomplete DCT, and one adapter for dense arrays, sparse arrays and operators."""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import cast

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
lazy from scipy.sparse import csc_array, sparray
lazy from scipy.sparse.linalg import LinearOperator

from .core.linalg import compute_column_norms
from .core.operators import (
    MAX_EXACT_NORM_PRODUCTS,
    LinearOperatorLike,
    Operator,
    compute_atom_norms,
    validate_operator,
)
from .core.types import Array
from .core.validation import (
    as_unmasked_array,
    check_integer,
    get_double_dtype,
    make_nonfinite_error,
)
from .core.whitening import Whitening

type DictionaryLike = ArrayLike | sparray | LinearOperatorLike | Dictionary
type Matrix = Array | csc_array | Operator

_OPERATOR_ROUNDING_RTOL = 1e-14  # an operator's atom below this relative norm is rounding error

# The attribute names in a 0.2.0 pickle, and their current spelling.
_PICKLED_ATTRIBUTE_NAMES = {
    "_guess": "_reference_norms",
    "_floor": "_min_usable_norms",
    "_double": "_double_matrix",
    "_divisors": "_correlation_divisors",
    "usable": "usable_mask",
    "dense": "is_dense",
    "estimated": "has_estimated_norms",
    "prepared": "compiled_tables",
    "borrowed": "is_borrowed",
}


def overcomplete_dct(patch_size: int = 8, n_atoms: int = 256, *, ndim: int = 2) -> Array:
    """The overcomplete DCT, for square patches flattened row by row, or for frames of sound.

    With L frequencies along an axis, its atoms are the cosines ``cos(pi k n / L)``. For patches,
    each atom is a product of two, one down and one across. Atoms have unit norm. The first is
    constant, and the others have zero mean.

    Parameters
    ----------
    patch_size : int, default 8
        The side of a patch, or the length of a frame; at least 2.
    n_atoms : int, default 256
        At least ``patch_size**ndim``, and for patches a square number.
    ndim : 1 or 2, default 2

    Returns
    -------
    array, shape (patch_size**ndim, n_atoms)

    Examples
    --------
    >>> import pursuitlib as pl
    >>> pl.overcomplete_dct().shape, pl.overcomplete_dct(256, 512, ndim=1).shape
    ((64, 256), (256, 512))
    """
    patch_size = check_integer("patch_size", patch_size, minimum=2)
    if check_integer("ndim", ndim, minimum=1) > 2:
        raise ValueError(f"ndim must be 1 or 2, got {ndim}")
    n_atoms = check_integer("n_atoms", n_atoms, minimum=patch_size**ndim)
    frequency_count = math.isqrt(n_atoms) if ndim == 2 else n_atoms
    if frequency_count**ndim != n_atoms:
        raise ValueError(
            f"n_atoms must be a square number, such as {frequency_count**2}, got {n_atoms}"
        )
    phases = np.outer(np.arange(patch_size), np.arange(frequency_count)) * np.pi / frequency_count
    cosines = np.cos(phases)
    cosines[:, 1:] -= cosines[:, 1:].mean(axis=0)
    cosines /= np.linalg.norm(cosines, axis=0)
    return np.kron(cosines, cosines) if ndim == 2 else cosines


class Dictionary:
    """A dictionary that is checked and prepared once. Pass it wherever `D` goes.

    It saves that work when you call solvers many times, and it takes the norms of an operator's
    atoms if you know them. It keeps its own copy of an array. Once enough signals have amortised
    their cost, it also keeps the atoms as rows and the Gram matrix, if that is under 256 MiB.

    Parameters
    ----------
    D : array, sparse array or operator, shape (N, M)
        An operator is anything with `shape`, `dtype`, `matvec` and `rmatvec`, as SciPy's and
        PyLops' have. Its matrix is never formed, and its adjoint is tested.
    atom_norms : float or array of shape (M,), optional
        For an operator, the norms of its atoms over all N samples. By default they are computed
        if that takes at most 256 products, and otherwise estimated from 33. A mask changes them,
        so they are recomputed for each one, starting from these.

    Attributes
    ----------
    shape : (N, M)
    norms : array, shape (M,)

    Examples
    --------
    >>> import numpy as np, pursuitlib as pl
    >>> from scipy.fft import dct, idct
    >>> from scipy.sparse.linalg import LinearOperator
    >>> cosines = LinearOperator(
    ...     (100_000, 100_000), lambda x: idct(x, norm="ortho"), lambda v: dct(v, norm="ortho")
    ... )
    >>> D = pl.Dictionary(cosines, atom_norms=1)
    >>> s = pl.omp(D, 3 * D.atom(440), observed=np.arange(100_000) % 7 < 3)
    >>> s.support.tolist(), s.values.round(6).tolist()
    ([440], [3.0])
    """

    is_borrowed = False  # if True, `matrix` is the caller's array, valid during one solver call

    def __init__(self, D: DictionaryLike, atom_norms: ArrayLike | None = None) -> None:
        source = as_dictionary(D)
        matrix = source.matrix
        reference_norms = source._reference_norms
        if not isinstance(matrix, Operator):
            matrix = matrix.copy()
        if atom_norms is not None:
            reference_norms = _validate_atom_norms(atom_norms, matrix)
        self._initialize(matrix, reference_norms)
        if reference_norms is not None:
            self.norms = reference_norms
            self.has_estimated_norms = False
        self.norms.setflags(write=False)

    def _initialize(
        self,
        matrix: Matrix,
        reference_norms: Array | None,
        min_usable_norms: Array | float | None = None,
    ) -> None:
        self.matrix = matrix
        self.dtype: np.dtype = matrix.dtype
        self.shape = cast("tuple[int, int]", matrix.shape)
        self.is_dense = isinstance(matrix, np.ndarray)
        self.has_estimated_norms = (
            isinstance(matrix, Operator) and min(self.shape) > MAX_EXACT_NORM_PRODUCTS
        )
        self.compiled_tables: dict[Hashable, object] = {}  # owned by the compiled engine
        self._reference_norms: Array | None = reference_norms
        self._min_usable_norms = min_usable_norms

    def __repr__(self) -> str:
        return f"Dictionary({self.shape[0]} samples, {self.shape[1]} atoms, {self.dtype})"

    def __getstate__(self) -> dict[str, object]:
        # The layout of the compiled tables depends on the processor.
        return self.__dict__ | {"compiled_tables": {}}

    def __setstate__(self, state: dict[str, object]) -> None:
        for name, value in state.items():
            self.__dict__[_PICKLED_ATTRIBUTE_NAMES.get(name, name)] = value

    @property
    def array(self) -> Array:
        """The matrix of a dictionary that `is_dense`."""
        assert isinstance(self.matrix, np.ndarray)
        return self.matrix

    @cached_property
    def _double_matrix(self) -> Matrix:
        if isinstance(self.matrix, Operator):
            return self.matrix
        dtype = get_double_dtype(self.dtype)
        if self.is_dense:
            # One memory order, so that the results do not depend on the caller's.
            return self.matrix.astype(dtype, order="C", copy=False)
        return self.matrix.astype(dtype, copy=False)

    @cached_property
    def norms(self) -> Array:
        D = self._double_matrix
        if isinstance(D, Operator):
            norms = compute_atom_norms(D, self._reference_norms)
        elif isinstance(D, np.ndarray):
            norms = compute_column_norms(D)
        else:
            norms = np.zeros(self.shape[1])
            nonempty_mask = np.diff(D.indptr) > 0
            norms[nonempty_mask] = np.hypot.reduceat(abs(D.data), D.indptr[:-1][nonempty_mask])
        if not np.isfinite(norms).all():
            raise make_nonfinite_error("D", f"in atom {np.argmin(np.isfinite(norms))}")
        return norms

    @cached_property
    def usable_mask(self) -> Array:
        """False for an atom that is zero on these rows, or only rounding error."""
        if self._min_usable_norms is not None:
            return self.norms > self._min_usable_norms
        if isinstance(self.matrix, Operator):
            return self.norms > _OPERATOR_ROUNDING_RTOL * self.norms.max()
        return self.norms > 0

    @cached_property
    def _correlation_divisors(self) -> Array:
        return np.where(self.usable_mask, self.norms, np.inf)

    def check_finite(self) -> None:
        """Raise ValueError if an entry is NaN or infinite."""
        _ = self.norms

    def __matmul__(self, x: Array) -> Array:
        return self._double_matrix @ x

    def _apply_adjoint(self, v: Array) -> Array:
        D = self._double_matrix
        if isinstance(D, Operator):
            return D.apply_adjoint(v)
        return (D.T @ v.conj()).conj()

    def correlate(self, v: Array) -> Array:
        """Return ``<d, v> / |d|`` for every atom d, and 0 for one that is not usable."""
        return (self._apply_adjoint(v).T / self._correlation_divisors).T

    def atom(self, j: int) -> Array:
        """Return column j."""
        D = self._double_matrix
        if isinstance(D, Operator):
            return D @ (np.arange(self.shape[1]) == j)
        if isinstance(D, np.ndarray):
            return D[:, j]
        atom = np.zeros(self.shape[0], D.dtype)
        entries = slice(*D.indptr[j : j + 2])
        atom[D.indices[entries]] = D.data[entries]
        return atom

    def combine_atoms(self, S: Sequence[int] | Array, x: Array) -> Array:
        """Return the linear combination of the atoms S with the coefficients x."""
        D = self._double_matrix
        if isinstance(D, np.ndarray):
            return D[:, S] @ x
        code = np.zeros((self.shape[1], *x.shape[1:]), x.dtype)
        code[S] = x
        return D @ code

    def select_rows(self, observed: Array, rounding_rtol: float) -> Dictionary:
        """Return the `observed` rows.

        An atom that keeps less than `rounding_rtol` of its norm on those rows is not usable.
        """
        if observed.all():
            return self
        D = self._double_matrix
        if not isinstance(D, Operator):
            return _wrap_matrix(D[observed], min_usable_norms=rounding_rtol * self.norms)

        def apply_adjoint(v: Array) -> Array:
            zero_filled = np.zeros(len(observed), v.dtype)
            zero_filled[observed] = v
            return D.apply_adjoint(zero_filled)

        shape = int(observed.sum()), self.shape[1]
        rows = Operator(shape, D.dtype, forward=lambda x: (D @ x)[observed], adjoint=apply_adjoint)
        return _wrap_matrix(rows, reference_norms=self._reference_norms)

    def stack_prior(self, whiten: Whitening, R: Array | sparray) -> Dictionary:
        """Return ``whiten(D)`` stacked on top of R, which is an array or a sparse diagonal."""
        n, M = self.shape
        dtype = np.result_type(whiten.noise_root, self.dtype, R.dtype)
        top = self._whiten_rows(whiten, dtype)
        if top.is_dense and isinstance(R, np.ndarray):
            return _wrap_matrix(np.vstack([top.array, R]))
        R_transpose = R.T  # Transposing a sparse array builds a new one.
        operator = Operator(
            (n + M, M),
            dtype,
            forward=lambda x: np.concatenate([top @ x, R @ x]),
            adjoint=lambda v: top._apply_adjoint(v[:n]) + (R_transpose @ v[n:].conj()).conj(),
        )
        stacked = _wrap_matrix(operator, min_usable_norms=0)
        prior_norms = compute_column_norms(R) if isinstance(R, np.ndarray) else R.diagonal()
        stacked.norms = np.hypot(top.norms, prior_norms)
        return stacked

    def _whiten_rows(self, whiten: Whitening, dtype: np.dtype) -> Dictionary:
        D = self._double_matrix
        if isinstance(D, np.ndarray):
            return _wrap_matrix(whiten(D * self.usable_mask))
        operator = Operator(
            self.shape,
            dtype,
            forward=lambda x: whiten(self @ x),
            adjoint=lambda v: self._apply_adjoint(whiten(v, adjoint=True)),
        )
        whitened = _wrap_matrix(operator, reference_norms=self.norms)
        if whiten.noise_root.size == 0:  # White noise only scales the norms.
            whitened.norms = whiten(self.norms)
        return whitened

    def export_matrix(self, dtype: DTypeLike) -> Array | LinearOperator:
        """Return an array of this `dtype` if the dictionary is dense, else a SciPy operator."""
        if self.is_dense:
            return self.array.astype(dtype, copy=False)
        return LinearOperator(self.shape, self.__matmul__, self._apply_adjoint, dtype=dtype)


def _validate_atom_norms(atom_norms: ArrayLike, matrix: Matrix) -> Array:
    if not isinstance(matrix, Operator):
        raise ValueError("atom_norms is for operators, and D is an array, whose norms are computed")
    norms = as_unmasked_array("atom_norms", atom_norms).astype(float)
    M = matrix.shape[1]
    if norms.shape not in ((), (M,)):
        raise ValueError(f"atom_norms must have shape () or ({M},), got {norms.shape}")
    invalid_norms = norms[~(np.isfinite(norms) & (norms >= 0))]
    if invalid_norms.size:
        raise ValueError(f"atom_norms must be finite and non-negative, got {invalid_norms[0]}")
    return np.broadcast_to(norms, M)


def _wrap_matrix(
    matrix: Matrix,
    reference_norms: Array | None = None,
    min_usable_norms: Array | float | None = None,
) -> Dictionary:
    """Return a Dictionary of `matrix`, without a copy or validation."""
    dictionary = object.__new__(Dictionary)
    dictionary._initialize(matrix, reference_norms, min_usable_norms)
    return dictionary


def as_dictionary(D: DictionaryLike, name: str = "D") -> Dictionary:
    """Return `D` as a Dictionary for the duration of one call. A dense array is not copied."""
    if isinstance(D, Dictionary):
        return D
    matrix: Matrix
    if hasattr(D, "matvec"):
        _check_dictionary_shape(name, cast(LinearOperatorLike, D).shape)
        matrix = validate_operator(cast(LinearOperatorLike, D), name)
    elif hasattr(D, "tocsc"):
        _check_dictionary_shape(name, np.shape(D))
        sparse_matrix = csc_array(D, copy=True)
        sparse_matrix.sum_duplicates()
        matrix = sparse_matrix
    else:
        matrix = as_unmasked_array(name, D, real=False)
        _check_dictionary_shape(name, matrix.shape)
    dictionary = _wrap_matrix(matrix)
    dictionary.is_borrowed = True
    return dictionary


def _check_dictionary_shape(name: str, shape: tuple[int, ...]) -> None:
    if len(shape) != 2 or 0 in shape:
        raise ValueError(
            f"{name} must have shape (N, M), with one atom in each column, and not be empty; "
            f"got shape {shape}"
        )
