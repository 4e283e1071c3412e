"""The validated arguments that all solvers share."""

from typing import NamedTuple

import numpy as np

from ..core.linalg import get_thresholds
from ..core.types import Array
from ..dictionaries import Dictionary
from .options import SignalOptions, compute_noise_tolerance

NO_NOISE = np.zeros(1)  # the noise_std of a call that gives none; compared by identity


def select_signals(array: Array, indices: slice | Array) -> Array:
    """Return the rows of these signals. An `array` with one row applies to every signal."""
    return array if len(array) == 1 else array[indices]


class BatchProblem(NamedTuple):
    """A solver call with its batch flattened to n signals.

    Each array except `Y` has n rows, or one row that applies to every signal.
    """

    D: Dictionary
    Y: Array  # (n, N), in the caller's dtype
    observed: Array  # (n, N) or (1, N)
    max_atoms: Array  # UNLIMITED if not given
    tol: Array | None
    noise_std: Array  # NO_NOISE if not given
    auto_size: bool  # max_atoms="auto"
    nonnegative: bool
    engine: str
    batch_shape: tuple[int, ...]
    dtype: np.dtype  # of the result

    @property
    def largest_max_atoms(self) -> int:
        limits = self.max_atoms
        return limits.item() if len(limits) == 1 else int(limits.max(initial=0))

    @property
    def has_tolerance(self) -> bool:
        return self.tol is not None or self.noise_std is not NO_NOISE

    def get_tolerances(self, indices: slice | Array) -> Array:
        """Return `tol` for these signals, or else the tolerance that `noise_std` implies."""
        if self.tol is not None:
            return select_signals(self.tol, indices)
        if self.noise_std is NO_NOISE:
            return NO_NOISE
        observed_counts = np.count_nonzero(select_signals(self.observed, indices), axis=1)
        return compute_noise_tolerance(select_signals(self.noise_std, indices), observed_counts)

    def get_mask(self, index: int) -> Array:
        return select_signals(self.observed, slice(index, index + 1))[0]

    def get_options(self, index: int) -> SignalOptions:
        row = slice(index, index + 1)
        thresholds = get_thresholds(self.dtype)
        return SignalOptions(
            max_atoms=int(select_signals(self.max_atoms, row)[0]),
            tol=float(self.get_tolerances(row)[0]),
            noise_std=float(select_signals(self.noise_std, row)[0]),
            has_explicit_tol=self.tol is not None,
            auto_size=self.auto_size,
            nonnegative=self.nonnegative,
            rounding_rtol=thresholds.rounding_rtol,
            tie_factor=thresholds.tie_factor,
        )

    def promote_to_complex(self) -> BatchProblem:
        """Return the same problem with complex coefficients."""
        dtype = np.result_type(self.dtype, np.complex64)
        if self.nonnegative:
            raise ValueError(f"nonnegative=True needs real data, and the coefficients are {dtype}")
        return self._replace(dtype=dtype)

    def make_overflow_error(self, index: int) -> ValueError:
        return ValueError(
            f"the result for {self._format_signal('y', index)} is outside the range of "
            f"{self.dtype}; rescale y or D"
        )

    def make_nonfinite_signal_error(self, index: int, name: str = "y") -> ValueError:
        return ValueError(
            f"{self._format_signal(name, index)} has NaN or infinity in an observed sample; "
            f"to treat those samples as missing, pass observed=np.isfinite({name})"
        )

    def _format_signal(self, name: str, index: int) -> str:
        if not self.batch_shape:
            return name
        return f"{name}[{', '.join(map(str, np.unravel_index(index, self.batch_shape)))}]"
