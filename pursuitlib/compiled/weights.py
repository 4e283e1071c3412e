"""The weight functions of `solvers/robust.py`, and weighted norms, on the observed samples."""

import math

from ..core.constants import KNS_MIN_KERNEL_DISTANCE, SMALLEST_SUBNORMAL
from ..core.types import Array
from ..jit.decorators import subroutine
from .records import SignalState


@subroutine
def compute_weighted_peak(factors: Array, v: Array, state: SignalState) -> float:
    """Return ``max(|factors * v|)``."""
    peak = 0.0
    for n in state.observed_indices:
        peak = max(peak, abs(factors[n] * v[n]))
    return peak


@subroutine
def compute_weighted_norm(factors: Array, v: Array, state: SignalState) -> float:
    """Return ``|factors * v|``, rescaled: beside huge outliers, the other squares underflow."""
    peak = max(compute_weighted_peak(factors, v, state), SMALLEST_SUBNORMAL)
    relative_energy = 0.0
    for n in state.observed_indices:
        relative_energy += (factors[n] * v[n] / peak) ** 2
    return peak * math.sqrt(relative_energy)


@subroutine
def set_kns_weights(residual_energy: float, p: float, state: SignalState) -> None:
    """Set w proportional to ``(1 - g)^(p/2 - 1) g``, where ``g = exp(-r^2 / (2 sigma^2))``."""
    w = state.w
    r = state.r
    inverse_width = len(state.observed_indices) / residual_energy  # 1 / (2 sigma^2), by eq. 7
    g_sum = 0.0
    max_log_w = -math.inf
    for n in state.observed_indices:
        log_g = -r[n] * (r[n] * inverse_width)
        g = math.exp(log_g)
        # w holds logarithms at first, so that no p overflows.
        if p == 2:
            w[n] = log_g
        else:
            # The Taylor series of 1 - g avoids cancellation, and is faster than expm1.
            kernel_distance = 1 - g if log_g < -1e-4 else -log_g - log_g * log_g / 2
            w[n] = (p / 2 - 1) * math.log(max(kernel_distance, KNS_MIN_KERNEL_DISTANCE)) + log_g
        g_sum += g
        max_log_w = max(max_log_w, w[n])
    w_sum = 0.0
    for n in state.observed_indices:
        w[n] = math.exp(w[n] - max_log_w)
        w_sum += w[n]
    for n in state.observed_indices:
        w[n] *= g_sum / w_sum


@subroutine
def set_tukey_weights(cutoff: float, state: SignalState) -> None:
    """Set w to Tukey's biweight."""
    w = state.w
    r = state.r
    for n in state.observed_indices:
        if abs(r[n]) < cutoff:
            w[n] = (1 - (r[n] / cutoff) ** 2) ** 2
        else:
            w[n] = 1 if r[n] == 0 else 0  # The cutoff itself may be 0.


@subroutine
def set_gain_limited_weights(cutoff: float, state: SignalState) -> None:
    """Set w to 1 up to `cutoff`, with a quartic decay beyond it."""
    w = state.w
    r = state.r
    for n in state.observed_indices:
        w[n] = (cutoff / r[n]) ** 4 if abs(r[n]) > cutoff else 1
