"""The kernel of `mp`: step along the best atom, and never refit."""

from ..core.constants import MP_MIN_SCORE_RATIO, StopReason
from ..jit.decorators import subroutine
from ..jit.vector_ops import add_scaled, copy_array, dot, multiply_elementwise
from .driver import make_batch_kernel
from .gram_columns import ColumnCache, clear_column_cache, get_gram_column
from .products import correlate_atoms
from .records import PursuitResult, SignalState, Tables
from .selection import find_best_atom, score_atoms
from .stopping import get_stop_reason
from .support import get_support_atom, set_support_atom, update_residual


@subroutine
def take_mp_step(j: int, k: int, tables: Tables, state: SignalState, cache: ColumnCache) -> int:
    """Add ``<d, r> / |d|^2`` to the coefficient of atom j. Return the new size of the support."""
    position = 0
    while position < k and state.support[position] != j:
        position += 1
    if position == k:
        set_support_atom(position, j, tables, state)
        state.x[position] = 0
        k += 1
    step_size = state.correlations[j] / state.atom_energies[j]
    state.x[position] += step_size
    add_scaled(state.r, -step_size, get_support_atom(position, state))
    multiply_elementwise(state.r, state.mask, state.r)
    # At depth 0 no entry of Q is read, so any array of Q's type serves.
    column, _ = get_gram_column(position, 0, tables.panels, tables, state, cache)
    add_scaled(state.correlations, -step_size, column)
    return k


@make_batch_kernel
def mp(tables: Tables, state: SignalState, cache: ColumnCache, options: tuple[()]) -> PursuitResult:
    k = 0
    step_count = 0
    residual_energy = state.data_energy
    min_score = (MP_MIN_SCORE_RATIO * tables.rounding_rtol) ** 2 * state.data_energy
    clear_column_cache(cache)
    copy_array(state.r, state.y)
    while True:
        stop_reason = get_stop_reason(step_count, residual_energy, tables, state)
        if stop_reason != StopReason.RUNNING:
            break
        if step_count > 0:
            correlate_atoms(
                state.correlations, state.r, state.observed_indices, tables.panels, False
            )
        max_score = score_atoms(state, False)
        if max_score <= min_score:
            stop_reason = StopReason.NO_USEFUL_ATOM
            break
        # The updates accumulate rounding error, so r and the correlations are recomputed
        # once the scores have decreased by this factor.
        recompute_score = tables.min_pivot_ratio * max_score
        while max_score > recompute_score and stop_reason == StopReason.RUNNING:
            k = take_mp_step(find_best_atom(max_score, tables, state), k, tables, state, cache)
            step_count += 1
            max_score = score_atoms(state, False)
            stop_reason = get_stop_reason(step_count, dot(state.r, state.r), tables, state)
        residual_energy = update_residual(k, tables, state)
    return PursuitResult(atom_count=k, residual_energy=residual_energy, stop_reason=stop_reason)
