"""Non-negative least squares on the support, by Lawson and Hanson's active-set method.

The free atoms come first in the support and in its QR factorisation. The atoms whose coefficients
are held at 0 follow them.
"""

import math
from typing import NamedTuple

import numpy as np

from ..core.types import Array
from ..jit.decorators import subroutine
from ..jit.vector_ops import dot
from .least_squares import QrWorkspace, apply_givens_rotation, fit_least_squares
from .records import SignalState, Tables
from .support import get_support_atom, set_support_atom

MAX_ITERATIONS_PER_ATOM = 4
NO_POSITION = -1


class NnlsWorkspace(NamedTuple):
    feasible_x: Array  # (K,): the last non-negative iterate
    selection_order: Array  # (K,): each atom's position before any was moved


def allocate_nnls_workspace(state: SignalState) -> NnlsWorkspace:
    K = len(state.support)
    return NnlsWorkspace(feasible_x=np.empty(K), selection_order=np.empty(K, np.intp))


@subroutine
def swap_with_next(array: Array, i: int) -> None:
    array[i], array[i + 1] = array[i + 1], array[i]


@subroutine
def swap_adjacent_atoms(
    i: int, k: int, state: SignalState, qr: QrWorkspace, workspace: NnlsWorkspace
) -> None:
    """Exchange atoms i and i + 1 of the k selected, and rotate L back to triangular form."""
    L = qr.L
    radius = math.hypot(L[i + 1, i], L[i + 1, i + 1])
    cos = L[i + 1, i] / radius
    sin = L[i + 1, i + 1] / radius
    L[i, i + 1] = 0
    for m in range(i + 2):
        L[i, m], L[i + 1, m] = L[i + 1, m], L[i, m]
    for m in range(i, k):
        left = L[m, i]
        right = L[m, i + 1]
        L[m, i] = cos * left + sin * right
        L[m, i + 1] = cos * right - sin * left
    apply_givens_rotation(qr.U, i, i + 1, cos, sin)
    swap_with_next(state.support, i)
    swap_with_next(workspace.feasible_x, i)
    swap_with_next(workspace.selection_order, i)


@subroutine
def advance_to_boundary(feasible_x: Array, x: Array, free_count: int) -> int:
    """Move `feasible_x` towards x while it stays non-negative. Return the blocking position."""
    step_size = 1.0
    blocking_position = NO_POSITION
    for i in range(free_count):
        if x[i] <= 0 and feasible_x[i] <= step_size * (feasible_x[i] - x[i]):
            step_size = feasible_x[i] / (feasible_x[i] - x[i]) if feasible_x[i] != 0 else 0.0
            blocking_position = i
    for i in range(free_count):
        feasible_x[i] += step_size * (x[i] - feasible_x[i])
    if blocking_position != NO_POSITION:
        feasible_x[blocking_position] = 0
    return blocking_position


@subroutine
def find_releasable_atom(
    free_count: int, k: int, min_score: float, state: SignalState, qr: QrWorkspace
) -> int:
    """Return the position of a held atom whose correlation with the residual is positive."""
    for position in range(free_count, k):
        min_correlation = (min_score * state.atom_energies[state.support[position]]) ** 0.5
        if not dot(get_support_atom(position, state), qr.orthogonal_residual) <= min_correlation:
            return position
    return NO_POSITION


@subroutine
def fit_nonnegative(
    old_count: int,
    k: int,
    min_score: float,
    tables: Tables,
    state: SignalState,
    qr: QrWorkspace,
    workspace: NnlsWorkspace,
) -> int:
    """Make the current fit of k atoms non-negative. Return the number of atoms that stay free.

    It starts from the previous call's solution, which has `old_count` atoms.
    """
    order = workspace.selection_order
    for i in range(old_count, k):
        workspace.feasible_x[i] = 0
    for i in range(k):
        order[i] = i
    free_count = k
    for _ in range(MAX_ITERATIONS_PER_ATOM * k):
        position = advance_to_boundary(workspace.feasible_x, state.x, free_count)
        if position != NO_POSITION:
            free_count -= 1
            for i in range(position, free_count):
                swap_adjacent_atoms(i, k, state, qr, workspace)
        else:
            position = find_releasable_atom(free_count, k, min_score, state, qr)
            if position == NO_POSITION:
                break
            # Move it among the free atoms, in order of selection.
            while position > free_count or (position > 0 and order[position - 1] > order[position]):
                position -= 1
                swap_adjacent_atoms(position, k, state, qr, workspace)
            free_count += 1
        for i in range(k):
            set_support_atom(i, state.support[i], tables, state)
        fit_least_squares(free_count, tables, state, qr)
    return free_count
