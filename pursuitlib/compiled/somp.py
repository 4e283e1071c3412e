"""The kernel of `somp`: OLS in Gram form, with a row of correlations for each channel.

One `SignalState` holds what the channels share. Channels with different masks or of very different
magnitudes are left to the NumPy engine, and so is a signal that would need QR.
"""

import math
from typing import NamedTuple

from ..core.constants import StopReason
from ..core.types import Array
from ..jit.decorators import nonallocating_kernel, subroutine
from ..jit.memory import make_aligned_array
from ..jit.references import make_reference
from ..jit.simd import count_lanes, fma, fms, load_vector, make_zero_vector, store_vector
from ..jit.vector_ops import copy_array, dot, fill_zeros, scale_in_place
from ..solution import Results
from .driver import store_result
from .gram_columns import clear_column_cache
from .loading import load_signal
from .omp import (
    GramWorkspace,
    allocate_gram_workspace,
    extend_factor,
    fit_from_factor,
    update_correlations,
)
from .records import BatchSlice, PursuitResult, SignalState, Tables
from .selection import find_best_atom, find_max_score
from .stopping import get_stop_reason

MAX_CHANNEL_SCALE_RATIO = 1e8


class SompOptions(NamedTuple):
    channel_count: int
    has_explicit_tol: bool  # if so, `tol` is for all channels together, and otherwise for each


class SompWorkspace(NamedTuple):
    gram: GramWorkspace
    channel_z: Array  # (at least C, K): each channel's coordinates in the orthonormal basis


def allocate_somp_workspace(tables: Tables, state: SignalState) -> SompWorkspace:
    gram = allocate_gram_workspace(tables, state)
    channel_z = make_aligned_array(gram.z.dtype, len(state.block.y), len(gram.z))
    return SompWorkspace(gram=gram, channel_z=channel_z)


@subroutine
def load_channels(
    first_index: int, tables: Tables, signals: BatchSlice, state: SignalState, options: SompOptions
) -> bool:
    """Load a signal's channels, at the first one's scale. Return whether they are supported."""
    block = state.block
    first_slot = first_index % len(block.y)
    is_supported = True
    first_observed_count = 0
    energy = 0.0
    squared_tol = 0.0
    for index in range(first_index, first_index + options.channel_count):
        load_signal(index, tables, signals, state)
        scale_ratio = block.signal_scales[first_slot] / state.signal_scale
        scale_in_place(state.y, scale_ratio)
        scale_in_place(state.correlations, scale_ratio)
        observed_count = len(state.observed_indices)
        if index == first_index:
            first_observed_count = observed_count
        shared_count = dot(state.mask, block.mask[first_slot])
        has_same_mask = shared_count == observed_count == first_observed_count
        has_similar_scale = 1 / MAX_CHANNEL_SCALE_RATIO < scale_ratio < MAX_CHANNEL_SCALE_RATIO
        is_supported = is_supported and has_same_mask and has_similar_scale
        energy += dot(state.y, state.y)
        if options.has_explicit_tol:
            squared_tol = scale_ratio**2 * state.squared_tol
        else:
            squared_tol += scale_ratio**2 * state.squared_tol
    state.signal_scale = block.signal_scales[first_slot]
    state.data_energy = energy
    state.total_energy = energy
    state.squared_tol = squared_tol
    return is_supported


@subroutine
def score_by_joint_gain(
    k: int, correlations: Array, z: Array, Q: Array, state: SignalState
) -> None:
    """Remove the newest of k atoms from each channel's `correlations`, and sum their OLS scores."""
    for panel_index in range(len(Q)):
        j = panel_index * count_lanes(Q)
        squared_sums = make_zero_vector(Q)
        for channel in range(len(correlations)):
            values = load_vector(correlations[channel], j)
            if k > 0:
                values = fms(z[channel, k - 1], load_vector(Q, (panel_index, k - 1)), values)
                store_vector(correlations[channel], j, values)
            squared_sums = fma(values, values, squared_sums)
        score_factors = load_vector(state.score_factors, j)
        orthogonal_fractions = 1 - load_vector(state.projected_energies, j) * score_factors
        store_vector(state.scores, j, squared_sums * score_factors / orthogonal_fractions)


@subroutine
def select_joint_support(
    correlations: Array, z: Array, tables: Tables, state: SignalState, gram: GramWorkspace
) -> tuple[int, bool]:
    """Run forward selection. Return the number of atoms, and whether Gram form was accurate."""
    clear_column_cache(gram.column_cache)
    fill_zeros(state.projected_energies)
    k = 0
    min_cost = state.data_energy * (1 - tables.rounding_rtol)
    while k < len(state.support):
        if get_stop_reason(k, min_cost, tables, state) != StopReason.RUNNING:
            break
        min_orthogonal_fraction = 1.0
        if k > 0:
            gram.z[k - 1] = 0  # Update only Q here; score_by_joint_gain updates the correlations.
            _, min_orthogonal_fraction = update_correlations(k - 1, tables, state, gram, True, True)
        score_by_joint_gain(k, correlations, z, gram.Q, state)
        max_score = find_max_score(state.scores)
        j = find_best_atom(max_score, tables, state)
        pivot_ratio = extend_factor(k, j, tables, state, gram)
        is_well_conditioned = min(min_orthogonal_fraction, pivot_ratio) > tables.min_pivot_ratio
        if not (max_score > tables.eps * state.total_energy and is_well_conditioned):
            return k, False
        for channel in range(len(correlations)):
            z[channel, k] = correlations[channel, j] / gram.L[k, k]
            min_cost -= z[channel, k] ** 2
        k += 1
    return k, True


@subroutine
def solve_channels(
    first_index: int,
    channel_count: int,
    tables: Tables,
    state: SignalState,
    results: Results,
    workspace: SompWorkspace,
) -> StopReason:
    """Solve a loaded signal, and store each channel's fit. Return the joint stop reason."""
    first_slot = first_index % len(state.block.y)
    correlations = state.block.correlations[first_slot : first_slot + channel_count]
    gram = workspace.gram
    k, is_accurate = select_joint_support(correlations, workspace.channel_z, tables, state, gram)
    if not is_accurate:
        return StopReason.NEEDS_FALLBACK
    joint_energy = 0.0
    for channel in range(channel_count):
        state.y = state.block.y[first_slot + channel]
        copy_array(gram.z, workspace.channel_z[channel])
        energy = fit_from_factor(k, 0.0, tables, state, gram)
        # The caller overwrites this stop reason with the joint one.
        result = PursuitResult(atom_count=k, residual_energy=energy, stop_reason=StopReason.RUNNING)
        stop_reason = store_result(first_index + channel, result, tables, state, results)
        if stop_reason != StopReason.RUNNING or math.isnan(energy):
            return StopReason.NEEDS_FALLBACK
        joint_energy += energy
    stop_reason = get_stop_reason(k, joint_energy, tables, state)
    return StopReason.NEEDS_FALLBACK if stop_reason == StopReason.RUNNING else stop_reason


@nonallocating_kernel
def somp(
    tables: Tables,
    signals: BatchSlice,
    state: SignalState,
    results: Results,
    workspace: SompWorkspace,
    options: SompOptions,
) -> tuple[int, int]:
    """Solve a slice in which each signal has `channel_count` consecutive rows."""
    tables = make_reference(tables)
    signals = make_reference(signals)
    state = make_reference(state)
    results = make_reference(results)
    workspace = make_reference(workspace)
    channel_count = options.channel_count
    unsolved = PursuitResult(
        atom_count=0, residual_energy=0.0, stop_reason=StopReason.NEEDS_FALLBACK
    )
    for first_index in range(0, len(signals.Y), channel_count):
        stop_reason = StopReason.NEEDS_FALLBACK
        if load_channels(first_index, tables, signals, state, options):
            stop_reason = solve_channels(
                first_index, channel_count, tables, state, results, workspace
            )
        for index in range(first_index, first_index + channel_count):
            if stop_reason == StopReason.NEEDS_FALLBACK:
                store_result(index, unsolved, tables, state, results)
            else:
                results.stop_codes[index] = stop_reason.value
    return state.max_atom_count, state.max_stop_code
