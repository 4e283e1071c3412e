"""Small lower triangular matrices."""

import math

from ..core.types import Array
from ..jit.decorators import subroutine
from .products import get_entry


@subroutine
def back_substitute(x: Array, L: Array, z: Array, k: int) -> None:
    """Solve ``L' x = z`` in the first k unknowns. `x` and `z` may be the same array."""
    for i in range(k):
        x[i] = z[i]
    for i in range(k - 1, -1, -1):
        value = x[i] / L[i, i]
        x[i] = value
        for m in range(i):
            x[m] -= value * L[i, m]


@subroutine
def compute_inverse_row(row: Array, L: Array, k: int) -> None:
    """Set ``row[: k + 1]`` to row k of inv(L)."""
    for i in range(k):
        row[i] = 0
    row[k] = 1
    back_substitute(row, L, row, k + 1)


@subroutine
def extend_cholesky(G: Array, A: Array, support: Array, k: int, eps: float) -> None:
    """Add row k to G, so that G G' is the block of A on ``support[: k + 1]``."""
    j = support[k]
    for i in range(k + 1):
        remainder = float(get_entry(A, j, support[i]))
        for m in range(i):
            remainder -= G[k, m] * G[i, m]
        if i == k:
            # Rounding can make the squared pivot negative.
            G[k, k] = math.sqrt(max(remainder, eps * get_entry(A, j, j)))
        elif G[i, i] > 0:
            G[k, i] = remainder / G[i, i]
        else:
            G[k, i] = 0
