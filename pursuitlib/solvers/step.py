"""The state of the pursuit of one signal."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ..core.constants import StopReason
from ..core.incremental_qr import IncrementalQR
from ..core.linalg import norm, solve_least_squares
from ..core.types import Array
from ..dictionaries import Dictionary
from ..problem.options import SignalOptions

type Rule = Callable[[Step], Array]
type StopRule = Callable[[Step], StopReason]


class Step:
    """The state of the pursuit of one signal, restricted to its observed samples.

    Attributes
    ----------
    D : Dictionary
        The dictionary, on the n observed samples. It is not an array: use ``D.atom(j)``.
    n : int
        Their number. Under a prior, `D`, `y`, `r` and `w` have M more rows.
    y, r, w : array, shape (n,)
        The signal, the residual ``y - A @ x``, and the weight of each sample.
    S : list of int
        The support, in order of selection.
    A : array, shape (n, len(S))
        Its atoms.
    x : array, shape (len(S),)
        Their coefficients. In a `fit` rule, those of the previous fit.
    newest : list of int
        The atoms that this step added.
    scores : array, shape (M,)
        The scores by which they were selected.
    observed : bool array, shape (N,)
        Which samples of the whole signal these are.
    """

    S: list[int]
    qr: IncrementalQR

    def __init__(self, D: Dictionary, y: Array, observed: Array, options: SignalOptions) -> None:
        self.D = D
        self.y = y
        self.observed = observed
        self.options = options
        self.n = int(observed.sum())
        self.r = y
        self.w = np.ones(len(y))
        self.scores = np.zeros(D.shape[1])
        self.newest: list[int] = []
        self.stop_reason = StopReason.RUNNING
        self.visited_supports: set[frozenset[int]] = set()
        self.reset_support([])

    @property
    def e(self) -> Array:
        """The errors of the samples: `r`, without the rows of a prior."""
        return self.r[: self.n]

    @property
    def is_running(self) -> bool:
        return self.stop_reason is StopReason.RUNNING

    def match(self, v: Array) -> Array:
        """Return ``|<d, v>| / |d|`` for every atom d, or 0 where that is only rounding error.

        Under ``nonnegative=True``, an atom whose correlation with `v` is negative gets 0 too.
        """
        v_norm = norm(v) or 1.0
        cosines = self.D.correlate(v / v_norm)
        cosines = cosines.real if self.options.nonnegative else abs(cosines)
        return v_norm * np.where(cosines > self.options.rounding_rtol, cosines, 0)

    def least_squares(self, A: Array, b: Array) -> Array:
        """Return the x that minimises ``|b - A x|``, with no entry below 0 if `nonnegative`."""
        return solve_least_squares(A, b, self.options.nonnegative)

    def add_atom(self, j: int, require_independent: bool = True) -> bool:
        """Add atom j. Return False if it must be independent of the support, and is not."""
        if not require_independent and j in self.S:
            return True
        if not self.qr.append_atom(self.D.atom(j), require_independent):
            return False
        self.S = [*self.S, j]
        self.A = self.qr.atoms
        return True

    def reset_support(self, S: list[int], require_independent: bool = True) -> None:
        """Replace the support by S. The coefficients are empty until the next `refit`."""
        self.qr = IncrementalQR(len(self.y), self.y.dtype, self.options.rounding_rtol)
        self.S = []
        self.A = self.qr.atoms
        self.x = self.y[:0]
        for j in S:
            self.add_atom(j, require_independent)

    def refit(self, fit: Rule) -> None:
        """Set x by the rule `fit`, and update the residual r."""
        self.x = np.asarray(fit(self))
        self.r = self.y - self.A @ self.x
