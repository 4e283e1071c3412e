"""Matrix products.

Every entry of a product with the dictionary is summed in the same order, whichever routine
computes it. That makes a signal's result identical, bit for bit, in any batch and on any number
of threads.
"""

import numpy as np

from ..core.types import Array
from ..jit.decorators import nonallocating_kernel, subroutine
from ..jit.simd import count_lanes, fma, fms, load_vector, make_zero_vector, store_vector
from ..jit.vector_ops import TILE_ROW_COUNT, Tile, add_scaled, load_tile, store_tile

L1_PANEL_ROWS = 128  # rows of a panel that stay in the first-level cache together


@subroutine
def get_entry(A: Array, i: int, j: int) -> float:
    """Return A[i, j]. A matrix with one row represents a diagonal matrix."""
    if len(A) > 1:
        return A[i, j]
    return A[0, j] if i == j else A.dtype.type(0)


@subroutine
def add_scaled_row(out: Array, factor: float, A: Array, j: int) -> None:
    """Set ``out += factor * A[j]``. One row represents a diagonal matrix, and none a zero one."""
    if len(A) > 1:
        add_scaled(out, factor, A[j])
    elif len(A) == 1:
        out[j] += factor * A[0, j]


@subroutine
def subtract_rows(out: Array, v: Array, factors: Array, A: Array, rows: Array | range) -> None:
    """Set ``out = v - factors @ A[rows]``."""
    for n in range(0, len(v), count_lanes(v)):
        remainder = load_vector(v, n)
        for i, row in enumerate(rows):
            remainder = fms(factors[i], load_vector(A, (row, n)), remainder)
        store_vector(out, n, remainder)


@subroutine
def correlate_atoms(
    out: Array, v: Array, rows: Array | range, panels: Array, reverse: bool
) -> None:
    """Set ``out = D'v``, for a v that is zero outside `rows`.

    Callers alternate `reverse`, to start with the panels that are still in the cache.
    Two panels are summed at once, which hides the latency of each addition.
    """
    for pair_start in range(0, len(panels), 2):
        first = max(len(panels) - 2 - pair_start, 0) if reverse else pair_start
        second = min(first + 1, len(panels) - 1)
        first_sums = make_zero_vector(out)
        second_sums = make_zero_vector(out)
        for n in rows:
            first_sums = fma(v[n], load_vector(panels, (first, n)), first_sums)
            second_sums = fma(v[n], load_vector(panels, (second, n)), second_sums)
        store_vector(out, first * count_lanes(out), first_sums)
        store_vector(out, second * count_lanes(out), second_sums)


@subroutine
def accumulate_tile(
    sums: Tile, A: Array, first_row: int, panel: Array, start: int, stop: int, squared: bool
) -> Tile:
    """Add four rows of ``A[:, start:stop] @ panel[start:stop]`` to `sums`.

    Each loaded vector is used four times. If `squared`, the entries of `panel` are squared.
    """
    sums0, sums1, sums2, sums3 = sums
    row0 = A[first_row]
    row1 = A[first_row + 1]
    row2 = A[first_row + 2]
    row3 = A[first_row + 3]
    for n in range(np.uintp(start), np.uintp(stop)):  # Unsigned indices need no wraparound check.
        entries = load_vector(panel, n)
        if squared:
            entries = entries * entries
        sums0 = fma(row0[n], entries, sums0)
        sums1 = fma(row1[n], entries, sums1)
        sums2 = fma(row2[n], entries, sums2)
        sums3 = fma(row3[n], entries, sums3)
    return sums0, sums1, sums2, sums3


@nonallocating_kernel
def multiply_panels(
    out: Array, A: Array, row_count: int, panels: Array, first_panel: int, squared: bool
) -> None:
    """Set ``out = A @ D``, or ``A @ D**2`` if `squared`, from `first_panel` on.

    `row_count` is rounded up to whole tiles.
    """
    N = panels.shape[1]
    zero = make_zero_vector(out)
    for start in range(0, N, L1_PANEL_ROWS):
        stop = min(start + L1_PANEL_ROWS, N)
        for panel_index in range(first_panel, len(panels)):
            j = panel_index * count_lanes(out)
            for i in range(0, row_count, TILE_ROW_COUNT):
                sums = zero, zero, zero, zero
                if start > 0:
                    sums = load_tile(out, (i, i + 1, i + 2, i + 3), j)
                sums = accumulate_tile(sums, A, i, panels[panel_index], start, stop, squared)
                store_tile(out, i, j, sums)
