"""The kernel of `omp`, `ols`, `gomp` and `map_omp`, in Gram form (Batch-OMP).

The selected atoms are orthonormalised into u_1, u_2, ..., but only the rows Q[i] = D'u_i are
stored. They update every correlation without forming the residual, and column j of Q is the new
row of the Cholesky factor L when atom j is selected. A prior adds P to the Gram matrix and h to
the correlations, and changes nothing else.

All of that may run in float32, and `mixed_precision.py` then restores the lost digits.
The Gram matrix squares the condition number. A signal for which that could cost accuracy is left
to a fallback kernel, and so is one that exceeds the capacity of the workspace.
"""

import math
from typing import NamedTuple

import numpy as np

from ..core.constants import StopReason
from ..core.types import Array
from ..jit.decorators import noninlined_subroutine, subroutine
from ..jit.memory import allocate_aligned, get_padded_length
from ..jit.simd import (
    count_lanes,
    fma,
    fms,
    load_vector,
    make_zero_vector,
    maximum,
    prefetch,
    reduce_max,
    store_vector,
)
from ..jit.vector_ops import fill_zeros
from .driver import make_batch_kernel
from .gram_columns import (
    PREFETCH_BYTES,
    ColumnCache,
    allocate_column_cache,
    clear_column_cache,
    get_gram_column,
)
from .mixed_precision import (
    RefinementWorkspace,
    allocate_refinement_workspace,
    break_tie_in_float64,
    fit_with_refinement,
    is_mixed_precision,
)
from .records import PursuitResult, SignalState, Tables
from .selection import add_atom, find_candidates, score_atoms, score_vector
from .stopping import get_initial_cost, get_stop_reason, stop_on_small_residual
from .support import compute_term_energy, update_residual
from .triangular import back_substitute

# Multiples of the error bound of a float32 correlation.
MIN_CORRELATION_ERROR_RATIO = 8  # a smaller correlation cannot be ranked
TIE_ERROR_MARGIN = 2  # two correlations that differ by less could be in either order


class OmpOptions(NamedTuple):
    atoms_per_step: int
    is_ols: bool


class GramWorkspace(NamedTuple):
    Q: Array  # (M / lanes, K, lanes): in panels, like the dictionary
    L: Array  # (K, K): L L' is the Gram matrix of the support
    z: Array  # (K,): the coordinates of the signal in the orthonormal basis
    column_cache: ColumnCache
    refinement: RefinementWorkspace


def allocate_gram_workspace(tables: Tables, state: SignalState) -> GramWorkspace:
    panel_count, _, panel_width = tables.panels.shape
    K = len(state.support)
    dtype = state.scores.dtype
    odd_row_count = K | 1  # With an even count, the panels would map to the same cache sets.
    Q, L, z = allocate_aligned(
        dtype, (panel_count, odd_row_count, panel_width), (K, K), (get_padded_length(K, dtype),)
    )
    return GramWorkspace(
        Q=Q,
        L=L,
        z=z,
        column_cache=allocate_column_cache(tables, state),
        refinement=allocate_refinement_workspace(tables, state),
    )


@subroutine
def update_correlations(
    k: int,
    tables: Tables,
    state: SignalState,
    workspace: GramWorkspace,
    rescore: bool,
    is_ols: bool,
) -> tuple[float, float]:
    """Compute Q[k] from the Gram column of the k-th atom, and subtract it from the correlations.

    Return the maximum score, and the smallest fraction of a selectable atom's energy that is
    outside the span of the support. That fraction is 1 unless `is_ols`.
    """
    Q = workspace.Q
    factor_row = workspace.L[k]
    z = workspace.z[k]
    column, depth = get_gram_column(k, k, Q, tables, state, workspace.column_cache)
    inverse_pivot = np.reciprocal(factor_row[k])
    max_scores = make_zero_vector(Q)
    max_projected_fractions = make_zero_vector(Q)
    reverse = k % 2 == 0  # Start with the panels that are still in the cache.
    for counter in range(len(Q)):
        panel_index = len(Q) - 1 - counter if reverse else counter
        j = panel_index * count_lanes(Q)
        q = load_vector(column, j)
        prefetch(column, j, -PREFETCH_BYTES if reverse else PREFETCH_BYTES)
        for i in range(np.uintp(depth), np.uintp(k)):
            q = fms(factor_row[i], load_vector(Q, (panel_index, i)), q)
        q = q * inverse_pivot
        correlations = fms(z, q, load_vector(state.correlations, j))
        store_vector(Q, (panel_index, k), q)
        store_vector(state.correlations, j, correlations)
        if is_ols:
            projected_energies = fma(q, q, load_vector(state.projected_energies, j))
            store_vector(state.projected_energies, j, projected_energies)
        if rescore:
            scores, projected_fractions = score_vector(j, correlations, state, is_ols)
            if is_ols:
                max_projected_fractions = maximum(max_projected_fractions, projected_fractions)
        else:
            scores = load_vector(state.scores, j)
        max_scores = maximum(max_scores, scores)
    min_orthogonal_fraction = 1 - reduce_max(max_projected_fractions) if is_ols else 1.0
    return reduce_max(max_scores), min_orthogonal_fraction


@subroutine
def extend_factor(
    k: int, j: int, tables: Tables, state: SignalState, workspace: GramWorkspace
) -> float:
    """Add j as the k-th atom; set L[k] and z[k]. Return its energy fraction outside the span."""
    factor_row = workspace.L[k]
    panel_width = np.uintp(count_lanes(workspace.Q))
    coordinates = workspace.Q[np.uintp(j) // panel_width, :, np.uintp(j) % panel_width]
    squared_pivot = state.atom_energies[j]
    for i in range(np.uintp(k)):
        factor_row[i] = coordinates[i]
        squared_pivot -= factor_row[i] * factor_row[i]
    factor_row[k] = math.sqrt(squared_pivot)
    workspace.z[k] = state.correlations[j] / factor_row[k]
    add_atom(k, j, tables, state)
    return squared_pivot / state.atom_energies[j]


@noninlined_subroutine
def fit_from_factor(
    k: int, squared_error_bound: float, tables: Tables, state: SignalState, workspace: GramWorkspace
) -> float:
    """Solve for x, and update r. Return the energy of r, or NaN if x may be inaccurate."""
    if is_mixed_precision(state):
        return fit_with_refinement(
            k, workspace.L, workspace.z, squared_error_bound, tables, state, workspace.refinement
        )
    back_substitute(state.x, workspace.L, workspace.z, k)
    if compute_term_energy(state.x, k, state) * tables.min_pivot_ratio <= state.total_energy:
        return update_residual(k, tables, state)
    return math.nan


@make_batch_kernel
def omp(
    tables: Tables, state: SignalState, workspace: GramWorkspace, options: OmpOptions
) -> PursuitResult:
    """Run forward selection. The cost is updated, and x and r are computed only near a stop."""
    initial_cost = get_initial_cost(tables, state)
    cost = initial_cost
    # Estimates of |x|^2 and |inv(L)|^2 for unit-norm atoms. They amplify float32 rounding errors.
    coefficient_energy = state.total_energy
    inverse_factor_energy = 1.0
    energy_error_bound = tables.rounding_rtol * initial_cost
    if len(tables.precision) > 0 and not tables.stops_on_cost:
        # z^2 is the decrease of the data and prior terms together, so it cannot track the first.
        energy_error_bound = math.inf
    clear_column_cache(workspace.column_cache)
    if options.is_ols:
        fill_zeros(state.projected_energies)
    k = 0
    while True:
        amplification = math.sqrt(coefficient_energy * inverse_factor_energy)
        error_bound = tables.float32_error_bound * amplification  # of a correlation
        if is_mixed_precision(state):
            energy_error_bound = 2 * error_bound * math.sqrt(initial_cost)
        starts_step = options.atoms_per_step == 1 or k % options.atoms_per_step == 0
        is_full = k >= min(len(state.support), state.max_atoms)

        # Stop.
        min_cost = cost - energy_error_bound
        if is_full or (
            starts_step and get_stop_reason(k, min_cost, tables, state) != StopReason.RUNNING
        ):
            residual_energy = fit_from_factor(k, error_bound**2, tables, state, workspace)
            if math.isnan(residual_energy):
                break
            stop_reason = stop_on_small_residual(k, residual_energy, tables, state)
            if stop_reason == StopReason.RUNNING and k == tables.atom_count:
                stop_reason = StopReason.NO_USEFUL_ATOM
            if stop_reason != StopReason.RUNNING:
                return PursuitResult(
                    atom_count=k, residual_energy=residual_energy, stop_reason=stop_reason
                )
            if is_full:
                break

        # Score.
        if k == 0:
            max_score = score_atoms(state, False)
            min_orthogonal_fraction = 1.0
        else:
            max_score, min_orthogonal_fraction = update_correlations(
                k - 1, tables, state, workspace, starts_step, options.is_ols
            )
        min_score = (
            tables.eps * state.total_energy + (MIN_CORRELATION_ERROR_RATIO * error_bound) ** 2
        )
        if not (max_score > min_score and min_orthogonal_fraction > tables.min_pivot_ratio):
            break

        # Select. Any atom whose score reaches the threshold could be the best.
        tie_margin = TIE_ERROR_MARGIN * error_bound / min_orthogonal_fraction
        threshold = max_score * tables.squared_tie_factor - 2 * tie_margin * math.sqrt(max_score)
        j, candidate_count = find_candidates(state.scores, threshold)
        if is_mixed_precision(state) and candidate_count > 1:
            if options.is_ols or not starts_step:
                break
            if not fit_from_factor(k, error_bound**2, tables, state, workspace) > 0:
                break
            j = break_tie_in_float64(k, threshold, tables, state, workspace.refinement)

        # Fit.
        pivot_ratio = extend_factor(k, j, tables, state, workspace)
        if not pivot_ratio > tables.min_pivot_ratio:
            break
        cost -= workspace.z[k] ** 2
        coefficient_energy += workspace.z[k] ** 2 * (1 / pivot_ratio - 1)
        inverse_factor_energy += 1 / pivot_ratio
        k += 1
    return PursuitResult(atom_count=0, residual_energy=0.0, stop_reason=StopReason.NEEDS_FALLBACK)
