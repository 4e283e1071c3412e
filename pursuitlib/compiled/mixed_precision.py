"""Float64 results from a pursuit that scores in float32: iterative refinement and tie-breaking."""

import math
from typing import NamedTuple

import numpy as np

from ..core.types import Array
from ..jit.decorators import subroutine
from ..jit.memory import allocate_aligned
from ..jit.simd import count_lanes, fms, load_vector, make_zero_vector, store_vector
from ..jit.vector_ops import dot, fill_zeros
from .products import subtract_rows
from .records import SignalState, Tables
from .support import copy_observed_atom, get_support_atom, update_residual

MAX_REFINEMENT_ITERATIONS = 8


class RefinementWorkspace(NamedTuple):
    inverse_factor: Array  # (K, K): W = inv(L)
    support_correlations: Array  # (K,): A'r
    negated_correction: Array  # (K,): -W A'r
    candidate_atom: Array  # (N,)


def allocate_refinement_workspace(tables: Tables, state: SignalState) -> RefinementWorkspace:
    row_count = len(state.support) if tables.float32_error_bound > 0 else 0
    inverse_factor, support_correlations, negated_correction, candidate_atom = allocate_aligned(
        state.x.dtype, (row_count, len(state.x)), state.x.shape, state.x.shape, state.r.shape
    )
    return RefinementWorkspace(
        inverse_factor=inverse_factor,
        support_correlations=support_correlations,
        negated_correction=negated_correction,
        candidate_atom=candidate_atom,
    )


@subroutine
def is_mixed_precision(state: SignalState) -> bool:
    """Return whether the scores have a narrower dtype than the data, as a compile-time constant."""
    return count_lanes(state.scores) > count_lanes(state.x)


@subroutine
def invert_factor(W: Array, L: Array, k: int, padded_k: int) -> None:
    """Set the first k rows of W to the inverse of the lower triangular L, zero-padded."""
    for i in range(k):
        inverse_pivot = 1 / float(L[i, i])
        for start in range(0, padded_k, count_lanes(W)):
            sums = make_zero_vector(W)
            for m in range(np.uintp(start), np.uintp(i)):
                sums = fms(L[i][m], load_vector(W[m], start), sums)
            store_vector(W, (i, start), sums * inverse_pivot)
        W[i, i] = inverse_pivot


@subroutine
def fit_with_refinement(
    k: int,
    L: Array,
    z: Array,
    squared_error_bound: float,
    tables: Tables,
    state: SignalState,
    workspace: RefinementWorkspace,
) -> float:
    """Solve ``L' x = z``, and refine x until r is orthogonal to the support. Return r's energy.

    With W = inv(L), a correction is W'W A'r, and each is far smaller than the previous one. The
    first measures the rounding error of the correlations. If that exceeds `squared_error_bound`,
    the selection cannot be trusted and the result is NaN.
    """
    padded_k = k + -k % count_lanes(state.x)
    W = workspace.inverse_factor
    x = state.x[:padded_k]
    support_correlations = workspace.support_correlations[:padded_k]
    negated_correction = workspace.negated_correction
    invert_factor(W, L, k, padded_k)
    fill_zeros(x)
    fill_zeros(support_correlations)
    for i in range(k):
        negated_correction[i] = -z[i]
    subtract_rows(x, x, negated_correction, W, range(k))
    for _ in range(MAX_REFINEMENT_ITERATIONS):
        residual_energy = update_residual(k, tables, state)
        for i in range(k):
            support_correlations[i] = dot(get_support_atom(i, state), state.r)
        correction_energy = 0.0
        for i in range(k):
            negated_correction[i] = -dot(support_correlations, W[i])
            correction_energy += negated_correction[i] * negated_correction[i]
        if not correction_energy <= squared_error_bound:
            break
        subtract_rows(x, x, negated_correction, W, range(k))
        # Stop if the next correction would be below the rounding error of x.
        if correction_energy * squared_error_bound <= (tables.eps * state.total_energy) ** 2:
            if correction_energy <= tables.eps * residual_energy:
                return residual_energy
            return update_residual(k, tables, state)
    return math.nan


@subroutine
def break_tie_in_float64(
    k: int, threshold: float, tables: Tables, state: SignalState, workspace: RefinementWorkspace
) -> int:
    """Of the atoms whose float32 score is at least `threshold`, return the best in float64."""
    update_residual(k, tables, state)
    atom = workspace.candidate_atom
    max_score = 0.0
    best_atom = 0
    for j in range(tables.atom_count - 1, -1, -1):  # Descending, so that the lowest wins a tie.
        if state.scores[j] >= threshold:
            copy_observed_atom(atom, j, tables, state)
            score = dot(atom, state.r) ** 2 / dot(atom, atom)
            if score >= tables.squared_tie_factor * max_score:
                max_score = max(max_score, score)
                best_atom = j
    return best_atom
