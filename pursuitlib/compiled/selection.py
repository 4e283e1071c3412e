"""Score the atoms, and select the best. The scores are the squares of those in NumPy."""

from ..core.types import Array
from ..jit.decorators import subroutine
from ..jit.simd import (
    Vector,
    count_lanes,
    find_lanes_at_least,
    load_vector,
    make_zero_vector,
    maximum,
    reduce_max,
    store_vector,
)
from ..jit.vector_ops import copy_array
from .records import SignalState, Tables
from .support import set_support_atom


@subroutine
def score_vector(
    j: int, correlations: Vector, state: SignalState, is_ols: bool
) -> tuple[Vector, Vector]:
    """Score one vector of atoms, from j on, by ``<d, r>^2 / |d|^2``, or 0 if not selectable.

    OLS divides by the energy of d outside the span of the support instead. Return the scores and,
    for OLS, the fraction of each atom's energy that is inside the span.
    """
    score_factors = load_vector(state.score_factors, j)
    scores = correlations * score_factors * correlations
    projected_fractions = make_zero_vector(state.scores)
    if is_ols:
        projected_fractions = load_vector(state.projected_energies, j) * score_factors
        scores = scores / (1 - projected_fractions)
    store_vector(state.scores, j, scores)
    return scores, projected_fractions


@subroutine
def score_atoms(state: SignalState, is_ols: bool) -> float:
    """Score every atom from its correlation, and return the maximum score."""
    for j in range(0, len(state.scores), count_lanes(state.scores)):
        score_vector(j, load_vector(state.correlations, j), state, is_ols)
    return find_max_score(state.scores)


@subroutine
def find_max_score(scores: Array) -> float:
    max_scores = make_zero_vector(scores)
    for j in range(0, len(scores), count_lanes(scores)):
        max_scores = maximum(max_scores, load_vector(scores, j))
    return reduce_max(max_scores)


@subroutine
def find_candidates(scores: Array, threshold: float) -> tuple[int, int]:
    """Return the lowest index whose score is at least `threshold`, and the number of those."""
    first_index = 0
    candidate_count = 0
    for j in range(len(scores) - count_lanes(scores), -1, -count_lanes(scores)):
        first_lane, match_count = find_lanes_at_least(load_vector(scores, j), threshold)
        if match_count > 0:
            first_index = j + first_lane
            candidate_count += match_count
    return first_index, candidate_count


@subroutine
def find_best_atom(max_score: float, tables: Tables, state: SignalState) -> int:
    """Return the lowest index whose score is tied with `max_score`."""
    j, _ = find_candidates(state.scores, max_score * tables.squared_tie_factor)
    return j


@subroutine
def reset_score_factors(k: int, state: SignalState) -> None:
    """Make every usable atom selectable, except the first k of the support."""
    copy_array(state.score_factors, state.inverse_energies)
    for i in range(k):
        state.score_factors[state.support[i]] = 0


@subroutine
def add_atom(position: int, j: int, tables: Tables, state: SignalState) -> None:
    """Put atom j at this `position` of the support, and exclude it from further selection."""
    state.score_factors[j] = 0
    state.scores[j] = 0
    set_support_atom(position, j, tables, state)


@subroutine
def add_best_atom(position: int, tables: Tables, state: SignalState) -> None:
    add_atom(position, find_best_atom(find_max_score(state.scores), tables, state), tables, state)
