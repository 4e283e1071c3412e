"""The stopping rules."""

from ..core.constants import StopReason
from ..jit.decorators import subroutine
from ..jit.vector_ops import dot
from .products import get_entry
from .records import SignalState, Tables


@subroutine
def compute_prior_cost(k: int, tables: Tables, state: SignalState) -> float:
    """Return ``(x - mean)' P (x - mean)``, rounded up so that cancellation cannot cause a stop."""
    cost = (1 + tables.eps) * (state.signal_scale * tables.prior_mean_norm) ** 2
    if len(tables.precision) == 0:
        return cost
    for i in range(k):
        j = state.support[i]
        row_sum = -2 * state.signal_scale * tables.information[j]
        for m in range(k):
            row_sum += float(state.x[m]) * get_entry(tables.precision, j, state.support[m])
        cost += state.x[i] * row_sum
    return cost


@subroutine
def get_initial_cost(tables: Tables, state: SignalState) -> float:
    """Return the quantity that `squared_tol` bounds, for an empty support."""
    return state.total_energy if tables.stops_on_cost else state.data_energy


@subroutine
def get_stop_reason(step_count: int, cost: float, tables: Tables, state: SignalState) -> StopReason:
    """Return why to stop, or RUNNING, if `cost` is the quantity that `squared_tol` bounds."""
    # With a prior and no observed sample, the data residual is 0 before the prior mean is fitted.
    if len(state.observed_indices) > 0 or len(tables.precision) == 0:
        if cost <= tables.rounding_rtol**2 * get_initial_cost(tables, state):
            return StopReason.EXACT_FIT
        if cost <= state.squared_tol:
            return StopReason.TOL
    if step_count >= state.max_atoms or tables.cancel_flag[0]:
        return StopReason.MAX_ATOMS
    return StopReason.RUNNING


@subroutine
def stop_on_small_residual(
    k: int, residual_energy: float, tables: Tables, state: SignalState
) -> StopReason:
    """Return `get_stop_reason` for the current x and r, whose energy is `residual_energy`."""
    cost = float(residual_energy)
    if tables.stops_on_cost:
        cost = dot(state.r, state.r) + compute_prior_cost(k, tables, state)
    return get_stop_reason(k, cost, tables, state)
