"""Columns of the Gram matrix, computed speculatively four at a time where that is faster.

Atom j needs column j of D'D + P, minus its components along the rows of Q. Each term takes a pass
over a matrix, D or Q, and is limited by memory bandwidth: a pass for four atoms costs little more
than a pass for one. The other three have the next highest scores, and tend to be selected soon.
"""

import numpy as np

from ..core.types import Array
from ..jit.decorators import subroutine
from ..jit.memory import allocate_aligned
from ..jit.references import mutable_record
from ..jit.simd import count_lanes, prefetch
from ..jit.vector_ops import TILE_ROW_COUNT, copy_array, load_tile, store_tile
from .products import accumulate_tile, add_scaled_row, correlate_atoms, multiply_panels
from .records import SignalState, Tables
from .selection import find_candidates, find_max_score
from .support import copy_observed_atom, get_support_atom

SLOT_COUNT = 4 * TILE_ROW_COUNT
EMPTY_SLOT = -1
# Speculation is faster above these sizes. D's is higher: a single column skips the unobserved rows.
MIN_SPECULATIVE_Q_BYTES = 2**15
MIN_SPECULATIVE_D_BYTES = 2**19
MIN_SPECULATIVE_ATOM_COUNT = 16  # a shorter pursuit would use too few of the speculative columns
PREFETCH_BYTES = 768  # the hardware prefetcher cannot predict which Gram row comes next


@mutable_record
class ColumnCache:
    """The most recently computed columns, in a ring buffer, and the buffers that compute them."""

    columns: Array  # (SLOT_COUNT, M)
    slot_atoms: Array  # (SLOT_COUNT,): the atom whose column each slot holds
    slot_depths: Array  # (SLOT_COUNT,): the number of rows of Q subtracted from that column
    next_slot: int
    uncached_column: Array  # (M,)
    candidate_scores: Array  # (M,)
    multiplier: Array  # (TILE_ROW_COUNT, max(N, K)): the left factor of a product with D or Q
    atom: Array  # (N,)


def allocate_column_cache(tables: Tables, state: SignalState) -> ColumnCache:
    K, N = state.atoms.shape
    M = len(state.scores)
    columns, uncached_column, candidate_scores, multiplier = allocate_aligned(
        state.scores.dtype, (SLOT_COUNT, M), (M,), (M,), (TILE_ROW_COUNT, max(N, K))
    )
    return ColumnCache(
        columns=columns,
        slot_atoms=np.empty(SLOT_COUNT, np.intp),
        slot_depths=np.empty(SLOT_COUNT, np.intp),
        next_slot=0,
        uncached_column=uncached_column,
        candidate_scores=candidate_scores,
        multiplier=multiplier,
        atom=np.empty_like(state.r),
    )


@subroutine
def clear_column_cache(cache: ColumnCache) -> None:
    for slot in range(SLOT_COUNT):
        cache.slot_atoms[slot] = EMPTY_SLOT


@subroutine
def assign_slots(j: int, k: int, state: SignalState, cache: ColumnCache) -> int:
    """Assign the next four slots to atom j and the best uncached atoms. Return the first slot."""
    first_slot = cache.next_slot
    cache.next_slot = (first_slot + TILE_ROW_COUNT) % SLOT_COUNT
    scores = cache.candidate_scores
    copy_array(scores, state.scores)
    for cached_atom in cache.slot_atoms:
        if cached_atom != EMPTY_SLOT:
            scores[cached_atom] = 0
    atom_index = j
    for slot in range(first_slot, first_slot + TILE_ROW_COUNT):
        if slot > first_slot:
            atom_index, _ = find_candidates(scores, find_max_score(scores))
        cache.slot_atoms[slot] = atom_index
        cache.slot_depths[slot] = k
        scores[atom_index] = 0
    return first_slot


@subroutine
def fill_slots(
    first_slot: int, k: int, Q: Array, tables: Tables, state: SignalState, cache: ColumnCache
) -> None:
    """Compute the columns of one tile of slots, minus their components along Q[:k]."""
    atoms = cache.slot_atoms[first_slot:]
    if len(tables.gram) > 0:
        source = tables.gram
        source_rows = atoms[0], atoms[1], atoms[2], atoms[3]
    else:
        source = cache.columns
        source_rows = first_slot, first_slot + 1, first_slot + 2, first_slot + 3
        for i in range(TILE_ROW_COUNT):
            copy_observed_atom(cache.atom, atoms[i], tables, state)
            copy_array(cache.multiplier[i, : len(state.y)], cache.atom)
        tile_columns = cache.columns[first_slot:]
        multiply_panels(tile_columns, cache.multiplier, TILE_ROW_COUNT, tables.panels, 0, False)
        for i in range(TILE_ROW_COUNT):
            add_scaled_row(tile_columns[i], 1.0, tables.precision, atoms[i])
    panel_width = count_lanes(Q)
    for i in range(TILE_ROW_COUNT):
        for n in range(k):
            cache.multiplier[i, n] = -Q[atoms[i] // panel_width, n, atoms[i] % panel_width]
    # Alternate the direction, to start with the panels that are still in the cache.
    reverse = first_slot // TILE_ROW_COUNT % 2 == 1
    for counter in range(len(Q)):
        panel_index = len(Q) - 1 - counter if reverse else counter
        j = panel_index * panel_width
        for row in source_rows:
            prefetch(source, (row, j), -PREFETCH_BYTES if reverse else PREFETCH_BYTES)
        sums = load_tile(source, source_rows, j)
        sums = accumulate_tile(sums, cache.multiplier, 0, Q[panel_index], 0, k, False)
        store_tile(cache.columns, first_slot, j, sums)


@subroutine
def get_gram_column(
    position: int, k: int, Q: Array, tables: Tables, state: SignalState, cache: ColumnCache
) -> tuple[Array, int]:
    """Return the Gram column of the atom at this `position` of the support, and a depth <= k.

    The column's components along Q[:depth] are already subtracted.
    """
    j = state.support[position]
    has_gram = len(tables.gram) > 0
    row_bytes = len(state.scores) * Q.itemsize
    is_D_large = not has_gram and len(state.observed_indices) * row_bytes > MIN_SPECULATIVE_D_BYTES
    is_long_pursuit = len(state.support) >= MIN_SPECULATIVE_ATOM_COUNT
    if is_D_large or (is_long_pursuit and k * row_bytes > MIN_SPECULATIVE_Q_BYTES):
        slot = 0
        while slot < SLOT_COUNT and cache.slot_atoms[slot] != j:
            slot += 1
        if slot == SLOT_COUNT:
            slot = assign_slots(j, k, state, cache)
            fill_slots(slot, k, Q, tables, state, cache)
        return cache.columns[slot], cache.slot_depths[slot]
    if has_gram:
        return tables.gram[j], 0
    column = cache.uncached_column
    atom = get_support_atom(position, state)
    correlate_atoms(column, atom, state.observed_indices, tables.panels, k % 2 == 0)
    add_scaled_row(column, 1.0, tables.precision, j)
    return column, 0
