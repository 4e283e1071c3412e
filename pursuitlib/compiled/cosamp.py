"""The kernel of `cosamp`: merge and prune the support while the residual decreases."""

from typing import NamedTuple

import numpy as np

from ..core.constants import (
    CANCELLATION_ENERGY_RATIO,
    COSAMP_SAMPLES_PER_ATOM,
    MAX_EXCHANGE_ITERATIONS,
    SPARSITY_GROWTH_DIVISOR,
    UNLIMITED,
    StopReason,
)
from ..core.types import Array
from ..jit.decorators import subroutine
from ..jit.vector_ops import fill_zeros
from .driver import make_batch_kernel
from .least_squares import (
    QrWorkspace,
    allocate_qr_workspace,
    correlate_residual,
    fit_least_squares,
    refactorize_and_fit,
    reset_fit,
    select_atoms,
)
from .records import PursuitResult, SignalState, Tables
from .selection import add_best_atom, find_max_score, reset_score_factors, score_atoms
from .stopping import get_stop_reason
from .support import compute_term_energy, set_support_atom


class CosampWorkspace(NamedTuple):
    qr: QrWorkspace
    previous_support: Array  # (K,): restored if an iteration is rejected


def allocate_cosamp_workspace(tables: Tables, state: SignalState) -> CosampWorkspace:
    return CosampWorkspace(
        qr=allocate_qr_workspace(tables, state), previous_support=np.empty_like(state.support)
    )


@subroutine
def has_cancellation(k: int, state: SignalState) -> bool:
    return compute_term_energy(state.x, k, state) > CANCELLATION_ENERGY_RATIO * state.data_energy


@subroutine
def remove_cancelling_atoms(
    old_count: int,
    k: int,
    residual_energy: float,
    tables: Tables,
    state: SignalState,
    qr: QrWorkspace,
) -> int:
    """Remove the weaker half of the new atoms until the terms do not cancel. Return the count."""
    is_exact_fit = residual_energy <= tables.rounding_rtol**2 * state.data_energy
    if k < len(state.observed_indices) and is_exact_fit:
        return k
    new_count = k - old_count
    while new_count > 1 and k > 2 and has_cancellation(k, state):
        new_count = (new_count + 1) // 2
        k = old_count + new_count
        fit_least_squares(k, tables, state, qr)
    return k


@subroutine
def merge_and_prune(K: int, k: int, tables: Tables, state: SignalState, qr: QrWorkspace) -> int:
    """Add 2K atoms to the k selected, fit, and keep the K largest terms. Return the new count.

    The remaining atoms are not yet refitted.
    """
    reset_score_factors(k, state)
    min_score = correlate_residual(state.r, k, tables, state)
    score_atoms(state, False)
    max_count = min(k + 2 * K, len(state.observed_indices))
    merged_count = select_atoms(k, max_count, min_score, tables, state, qr)
    residual_energy = fit_least_squares(merged_count, tables, state, qr)
    merged_count = remove_cancelling_atoms(k, merged_count, residual_energy, tables, state, qr)

    fill_zeros(state.scores)
    for i in range(merged_count):
        j = state.support[i]
        state.scores[j] = state.x[i] ** 2 * state.atom_energies[j]
    for position in range(K):
        if not find_max_score(state.scores) > tables.rounding_rtol**2 * state.data_energy:
            return position
        add_best_atom(position, tables, state)
    return K


@make_batch_kernel
def cosamp(
    tables: Tables, state: SignalState, workspace: CosampWorkspace, options: tuple[()]
) -> PursuitResult:
    """Run the support exchange. Without `max_atoms`, the sparsity K grows from 1."""
    qr = workspace.qr
    n = len(state.observed_indices)
    is_underdetermined = n < tables.atom_count
    is_growing = state.max_atoms == UNLIMITED
    max_sparsity = min(state.max_atoms, n, tables.atom_count)
    if is_underdetermined:
        max_sparsity = min(max_sparsity, max(n // COSAMP_SAMPLES_PER_ATOM, 2))
    K = 1 if is_growing else max_sparsity
    k = 0
    iteration_count = 0
    residual_energy = state.data_energy
    reset_fit(state, qr)
    # A full support can still improve, so the test passes a step count of 0.
    while get_stop_reason(0, residual_energy, tables, state) == StopReason.RUNNING:
        for i in range(k):
            workspace.previous_support[i] = state.support[i]
        candidate_count = merge_and_prune(K, k, tables, state, qr)
        candidate_energy = refactorize_and_fit(candidate_count, tables, state, qr)
        iteration_count += 1
        is_unstable = is_growing and is_underdetermined and has_cancellation(candidate_count, state)
        is_improved = candidate_energy < tables.squared_tie_factor * residual_energy
        if is_improved and not is_unstable and iteration_count < MAX_EXCHANGE_ITERATIONS:
            k = candidate_count
            residual_energy = candidate_energy
            continue
        for i in range(k):
            set_support_atom(i, workspace.previous_support[i], tables, state)
        residual_energy = refactorize_and_fit(k, tables, state, qr)
        if K >= max_sparsity:
            break
        K = min(K + 1 + K // SPARSITY_GROWTH_DIVISOR, max_sparsity)
        iteration_count = 0
    stop_reason = get_stop_reason(k, residual_energy, tables, state)
    if stop_reason == StopReason.RUNNING:
        stop_reason = StopReason.NO_USEFUL_ATOM
    return PursuitResult(atom_count=k, residual_energy=residual_energy, stop_reason=stop_reason)
