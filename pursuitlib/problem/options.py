"""The options of one signal, and the stopping rule that they define."""

from typing import NamedTuple

import numpy as np

from ..core.constants import NOISE_MARGIN, UNLIMITED, StopReason
from ..core.linalg import norm
from ..core.types import Array


def compute_noise_tolerance(noise_std: Array | float, observed_count: Array | int) -> Array:
    """Return the norm up to which a residual counts as noise."""
    return NOISE_MARGIN * noise_std * np.sqrt(observed_count)


class SignalOptions(NamedTuple):
    """The options of one signal."""

    max_atoms: int
    tol: float
    noise_std: float  # 0 if not given
    has_explicit_tol: bool  # if False, `tol` follows from `noise_std`
    auto_size: bool  # model selection chooses the number of atoms
    nonnegative: bool
    rounding_rtol: float  # a relative norm below this is rounding error
    tie_factor: float  # scores within this factor of the best are tied
    channel_count: int = 1

    @property
    def is_unlimited(self) -> bool:
        return self.max_atoms == UNLIMITED

    def get_stop_reason(self, r: Array, y: Array) -> StopReason:
        """Return EXACT_FIT or TOL if the residual `r` of `y` is that small, else RUNNING."""
        residual_norm = norm(r)
        if residual_norm <= self.rounding_rtol * norm(y):
            return StopReason.EXACT_FIT
        if residual_norm <= self.tol:
            return StopReason.TOL
        return StopReason.RUNNING
