"""Collect the results of a call, from either engine or from both, into one `Solution`."""

import threading

import numpy as np

from ..core.constants import StopReason
from ..core.linalg import CoefficientRangeError, norm, unnormalize_coefficients
from ..core.types import Array
from ..core.validation import get_double_dtype
from ..dictionaries import Dictionary
from ..solution import Atoms, Results, Solution, copy_used_atoms
from .batch import BatchProblem

_INDEX_DTYPE = np.dtype(np.int32)
_STOP_CODE_DTYPE = np.dtype(np.int8)
_REAL_DTYPES = {np.dtype(code): np.dtype(code.lower()) for code in "fdFD"}


class SolutionBuilder:
    """The results so far. Their width is the largest number of atoms that any signal uses."""

    def __init__(self, problem: BatchProblem, has_weights: bool = False) -> None:
        self._problem = problem
        self._has_weights = has_weights
        self._lock = threading.Lock()
        self._results: Results | None = None
        # A Solution keeps only dense atoms, so any other reconstruction is computed at once.
        self._reconstruction: Array | None = None
        if not problem.D.is_dense:
            self._reconstruction = np.zeros(problem.Y.shape, problem.dtype)

    def allocate_results(self, signal_count: int, width: int) -> Results:
        dtype = self._problem.dtype
        real_dtype = _REAL_DTYPES[dtype]
        weight_count = self._problem.Y.shape[1] if self._has_weights else 0
        return Results(
            support=np.empty((signal_count, width), _INDEX_DTYPE),
            values=np.empty((signal_count, width), dtype),
            n_atoms=np.empty(signal_count, _INDEX_DTYPE),
            residual_norm=np.empty(signal_count, real_dtype),
            stop_codes=np.empty(signal_count, _STOP_CODE_DTYPE),
            weights=np.zeros((signal_count, weight_count), real_dtype),
        )

    def add_results(self, indices: slice | Array, results: Results, width: int) -> None:
        """Store the `results` of the signals at ascending `indices`, with at most `width` atoms."""
        signal_count = len(self._problem.Y)
        if len(results.support) == signal_count:
            self._results = _resize_results(results, width)
            return
        with self._lock:
            stored = self._results or self.allocate_results(signal_count, width)
            width = max(width, stored.support.shape[1])
            self._results = _resize_results(stored, width)
            for array, rows in zip(self._results, _resize_results(results, width), strict=True):
                array[indices] = rows

    def add_code(
        self,
        index: int,
        S: list[int],
        x: Array,
        stop_reason: StopReason,
        observed_rows: Dictionary,
        weights: Array | None = None,
    ) -> None:
        """Store the code that the NumPy engine found for one signal, on these rows of D."""
        problem = self._problem
        if x.dtype.kind == "c" and problem.dtype.kind != "c":
            raise TypeError(f"fit returned complex coefficients ({x.dtype}) for real D and y")
        if x.dtype != problem.dtype and len(x):
            norms = np.where(observed_rows.usable_mask[S], observed_rows.norms[S], 1)
            x = unnormalize_coefficients(x * norms, norms, problem.dtype)
        observed = problem.get_mask(index)
        reconstruction = problem.D.combine_atoms(S, x.astype(get_double_dtype(problem.dtype)))
        residual_norm = norm(problem.Y[index, observed] - reconstruction[observed])
        if not residual_norm <= np.finfo(problem.dtype).max:
            raise CoefficientRangeError
        results = self.allocate_results(1, len(S))
        results.support[0] = S
        results.values[0] = x
        results.n_atoms[0] = len(S)
        results.residual_norm[0] = residual_norm
        results.stop_codes[0] = stop_reason
        if self._has_weights and weights is not None:
            results.weights[0, observed] = weights / (weights.max(initial=0) or 1)
        if self._reconstruction is not None:
            self._reconstruction[index] = reconstruction
        self.add_results(slice(index, index + 1), results, len(S))

    def build_solution(self) -> Solution:
        results = self._results or self.allocate_results(0, 0)
        D = self._problem.D
        source: Atoms | Array
        if self._reconstruction is not None:
            source = self._reconstruction
        elif D.is_borrowed:
            source = copy_used_atoms(D.array, results.support)
        else:
            source = Atoms(D.array)
        return Solution(results, self._problem.batch_shape, D.shape[1], source)


def _resize_results(results: Results, width: int) -> Results:
    """Truncate or pad `support` and `values` to `width` columns."""
    signal_count, old_width = results.support.shape
    if old_width == width:
        return results
    support = np.full((signal_count, width), -1, _INDEX_DTYPE)
    support[:, :old_width] = results.support[:, :width]
    values = np.zeros((signal_count, width), results.values.dtype)
    values[:, :old_width] = results.values[:, :width]
    return results._replace(support=support, values=values)
