"""The result of every solver.

A pickle stores `Atoms` and `Results` by class name and field position, so both must be preserved.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
lazy from scipy.sparse import csr_array

from .core.constants import StopReason
from .core.types import Array

_STOP_REASON_NAMES = [reason.name.lower() for reason in StopReason if reason < StopReason.RUNNING]


class Atoms(NamedTuple):
    """Immutable columns of the dictionary, from which the signals are reconstructed."""

    matrix: Array
    indices: Array | None = None  # of those columns; None if `matrix` is the whole dictionary


def copy_used_atoms(D: Array, support: Array) -> Atoms:
    """Copy the atoms in `support`, or all atoms if most of them are likely to be in it."""
    M = D.shape[1]
    if len(support) == 1:
        indices = support[0]
    elif support.size > 2 * M:
        return Atoms(D.copy("K"), np.arange(M))
    else:
        used_mask = np.zeros(M + 1, bool)  # The padding index, -1, sets the extra entry.
        used_mask[support] = True
        indices = used_mask[:M].nonzero()[0]
    columns = D.take(indices, 1) if D.flags.c_contiguous else D[:, indices]
    return Atoms(columns, indices)


class Results(NamedTuple):
    """The arrays of a `Solution`, with one row for each signal."""

    support: Array
    values: Array
    n_atoms: Array
    residual_norm: Array
    stop_codes: Array  # values of StopReason
    weights: Array  # no columns unless the solver is a robust one


@dataclass(frozen=True, eq=False, repr=False)
class Solution:
    """Sparse codes for one signal or a batch. Solvers create it.

    It is immutable: its arrays are read-only, so edit a ``.copy()``.

    Below, ``...`` is the shape of the batch, which is empty for one signal, and K is the
    largest number of atoms that any of its signals uses.

    Attributes
    ----------
    support : int array, shape (..., K)
        The chosen atoms in order of selection, padded with -1.
    values : array, shape (..., K)
        Their coefficients, padded with 0.
    n_atoms : int array, shape (...)
        How many atoms each signal uses.
    residual_norm : array, shape (...)
        The norm of ``y - D @ coef`` over the observed samples, unweighted.
    weights : array, shape (..., N), or None
        From the robust solvers, the weight of each sample in the last fit. The largest is 1,
        and an unobserved sample has 0.

    Examples
    --------
    >>> import numpy as np, pursuitlib as pl
    >>> s = pl.omp(np.eye(3), [1, 0, 4], max_atoms=1)
    >>> s
    Solution(support=[2], values=[4.], residual_norm=1, stop_reason='max_atoms')
    >>> s.coef
    array([0., 0., 4.])
    """

    _results: Results
    _batch_shape: tuple[int, ...]
    _dictionary_size: int
    _source: Atoms | Array  # for a sparse array or an operator, the reconstruction itself

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        source = self._get_minimal_source()
        return Solution, (self._results, self._batch_shape, self._dictionary_size, source)

    def _get_minimal_source(self) -> Atoms | Array:
        if isinstance(self._source, Atoms) and self._source.indices is None:
            return copy_used_atoms(self._source.matrix, self._results.support)
        return self._source

    def _view_as_batch(self, rows: Array) -> Array:
        """Return a read-only view of `rows`, in the shape of the batch."""
        rows.setflags(write=False)
        if not self._batch_shape:
            return rows[0]
        return rows.reshape(self._batch_shape + rows.shape[1:])

    @property
    def support(self) -> Array:
        return self._view_as_batch(self._results.support)

    @property
    def values(self) -> Array:
        return self._view_as_batch(self._results.values)

    @property
    def n_atoms(self) -> Array:
        return self._view_as_batch(self._results.n_atoms)

    @property
    def residual_norm(self) -> Array:
        return self._view_as_batch(self._results.residual_norm)

    @property
    def weights(self) -> Array | None:
        weights = self._results.weights
        return self._view_as_batch(weights) if weights.shape[1] else None

    @cached_property
    def stop_reason(self) -> str | Array:
        """Why each pursuit ended, as a string or an array of strings of shape (...).

        ``"exact_fit"``, ``"tol"`` or ``"max_atoms"``, in that order if several hold;
        ``"no_useful_atom"`` when no atom left would improve the fit, or would improve it by
        enough if the data decide the number; or ``"inliers_fit"`` when `robust_omp` has
        explained every sample that is not an outlier.
        """
        stop_codes = self._results.stop_codes
        if not self._batch_shape:
            return _STOP_REASON_NAMES[stop_codes[0]]
        return self._view_as_batch(np.array(_STOP_REASON_NAMES)[stop_codes])

    @cached_property
    def coef(self) -> Array:
        """The dense codes, shape (..., M), computed on first use."""
        support = self._results.support
        values = self._results.values
        coef = np.zeros((len(support), self._dictionary_size), values.dtype)
        rows, columns = np.nonzero(support >= 0)
        coef[rows, support[rows, columns]] = values[rows, columns]
        return self._view_as_batch(coef)

    @cached_property
    def reconstruction(self) -> Array:
        """``coef @ D.T``, shape (..., N), missing samples included, computed on first use."""
        source = self._get_minimal_source()
        if not isinstance(source, Atoms):
            return self._view_as_batch(source)
        atom_rows = np.array(source.matrix.T, self.values.dtype, order="C")
        return self._view_as_batch(self.tocsr()[:, source.indices] @ atom_rows)

    def tocsr(self) -> csr_array:
        """Return the codes as a SciPy sparse array, shape (number of signals, M)."""
        used_mask = self.support >= 0
        row_offsets = np.concatenate([[0], np.cumsum(self.n_atoms)])
        shape = len(self._results.support), self._dictionary_size
        return csr_array(
            (self.values[used_mask], self.support[used_mask], row_offsets), shape=shape
        )

    def __repr__(self) -> str:
        if not self._batch_shape:
            with np.printoptions(precision=4, threshold=12, linewidth=200):
                return (
                    f"Solution(support={self.support}, values={self.values}, "
                    f"residual_norm={self.residual_norm:.4g}, stop_reason={self.stop_reason!r})"
                )
        if 0 in self._batch_shape:
            return f"Solution(batch={self._batch_shape})"
        counts = np.bincount(self._results.stop_codes).tolist()
        reason_counts = {_STOP_REASON_NAMES[code]: n for code, n in enumerate(counts) if n}
        return (
            f"Solution(batch={self._batch_shape}, "
            f"n_atoms={self.n_atoms.min()}..{self.n_atoms.max()}, "
            f"residual_norm={self.residual_norm.min():.4g}..{self.residual_norm.max():.4g}, "
            f"stop_reason={reason_counts})"
        )
