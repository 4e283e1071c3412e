"""Weighted least squares on the support, by an incremental QR factorisation.

It minimises sum(w * (y - D x)^2) + x'Px - 2h'x over the selected coefficients. With G G' the
selected block of P, and G t = h, that is ordinary least squares on a system with k more rows:

    [ sqrt(w) D ]  x  ~  [ sqrt(w) y ]
    [     G'    ]        [     t     ]
"""

import math
from typing import NamedTuple

import numpy as np

from ..core.types import Array
from ..jit.decorators import subroutine
from ..jit.memory import allocate_aligned, get_padded_length
from ..jit.simd import count_lanes, load_vector, store_vector
from ..jit.vector_ops import copy_array, dot, fill_zeros, multiply_elementwise, scale_in_place
from .loading import add_information
from .products import add_scaled_row, correlate_atoms, subtract_rows
from .records import SignalState, Tables
from .selection import add_best_atom, find_max_score
from .support import compute_term_energy, get_support_atom, update_residual
from .triangular import back_substitute, compute_inverse_row, extend_cholesky


class QrWorkspace(NamedTuple):
    """The factorisation of k columns uses rows [:k] of U and L. Row k holds the next column."""

    U: Array  # (K + 1, N + K): an orthonormal basis of the system's columns, as rows
    L: Array  # (K + 1, K + 1): column i of the system is L[i] @ U
    target: Array  # (N + K,): the right-hand side
    z: Array  # (K,): its coordinates in the basis U
    orthogonal_residual: Array  # (N + K,): its component outside the span of U
    sqrt_w: Array  # (N,)
    G: Array  # (K, K), with a prior
    projection: Array  # (K,): the coordinates that one Gram-Schmidt pass removes
    inverse_row: Array  # (K,): a row of inv(L)


def allocate_qr_workspace(
    tables: Tables, state: SignalState, has_prior_rows: bool = False
) -> QrWorkspace:
    """Allocate the workspace. The k extra rows exist with a precision, or if `has_prior_rows`."""
    K, N = state.atoms.shape
    dtype = state.r.dtype
    prior_row_count = K if has_prior_rows or len(tables.precision) > 0 else 0
    row_count = N + get_padded_length(prior_row_count, dtype)
    U, L, sqrt_w, long_vectors, short_vectors = allocate_aligned(
        dtype, (K + 1, row_count), (K + 1, K + 1), (N,), (2, row_count), (3, K)
    )
    target, orthogonal_residual = long_vectors
    z, projection, inverse_row = short_vectors
    return QrWorkspace(
        U=U,
        L=L,
        target=target,
        z=z,
        orthogonal_residual=orthogonal_residual,
        sqrt_w=sqrt_w,
        G=np.empty((prior_row_count, prior_row_count)),
        projection=projection,
        inverse_row=inverse_row,
    )


@subroutine
def reset_fit(state: SignalState, qr: QrWorkspace) -> None:
    """Start a pursuit: no atoms, unit weights, and r = y."""
    copy_array(qr.sqrt_w, state.mask)
    copy_array(state.r, state.y)
    fill_zeros(qr.target)
    multiply_elementwise(qr.target, qr.sqrt_w, state.y)


@subroutine
def apply_givens_rotation(U: Array, i: int, m: int, cos: float, sin: float) -> None:
    """Rotate rows i and m of U in their plane."""
    for n in range(0, U.shape[1], count_lanes(U)):
        a = load_vector(U, (i, n))
        b = load_vector(U, (m, n))
        store_vector(U, (i, n), cos * a + sin * b)
        store_vector(U, (m, n), cos * b - sin * a)


@subroutine
def orthogonalize_vector(
    v: Array, coordinates: Array, k: int, qr: QrWorkspace
) -> tuple[float, float]:
    """Remove from v its `coordinates` along U[:k]. Return its energy before and after."""
    U = qr.U
    projection = qr.projection
    initial_energy = dot(v, v)
    final_energy = initial_energy
    for pass_index in range(2):  # The second pass removes the rounding error of the first.
        for i in range(k):
            projection[i] = dot(U[i], v)
            coordinates[i] = projection[i] if pass_index == 0 else coordinates[i] + projection[i]
        subtract_rows(v, v, projection, U, range(k))
        final_energy = dot(v, v)
        if final_energy > 0.25 * initial_energy:
            break
    return initial_energy, final_energy


@subroutine
def load_column(k: int, state: SignalState, qr: QrWorkspace) -> None:
    """Set U[k] to the k-th atom, weighted, and to 0 in the rows of a prior."""
    fill_zeros(qr.U[k])
    multiply_elementwise(qr.U[k], qr.sqrt_w, get_support_atom(k, state))


@subroutine
def extend_basis(k: int, tables: Tables, qr: QrWorkspace) -> bool:
    """Orthonormalise the column in U[k]. Return False if it is linearly dependent on U[:k]."""
    initial_energy, final_energy = orthogonalize_vector(qr.U[k], qr.L[k], k, qr)
    if final_energy > tables.rounding_rtol**2 * initial_energy:
        qr.L[k, k] = math.sqrt(final_energy)
        scale_in_place(qr.U[k], 1 / qr.L[k, k])
        return True
    qr.L[k, k] = 1
    fill_zeros(qr.U[k])  # A zero basis vector gives the coefficient 0.
    return False


@subroutine
def append_atom(k: int, tables: Tables, state: SignalState, qr: QrWorkspace) -> bool:
    """Append the k-th atom to the factorisation. Return False if it is linearly dependent."""
    load_column(k, state, qr)
    if len(tables.precision) > 0:
        N = len(state.y)
        G = qr.G
        extend_cholesky(G, tables.precision, state.support, k, tables.eps)
        remainder = state.signal_scale * tables.information[state.support[k]]
        for i in range(k):
            remainder -= G[k, i] * qr.target[N + i]
        qr.target[N + k] = remainder / G[k, k] if G[k, k] > 0 else 0
        for i in range(k + 1):
            qr.U[k, N + i] = G[k, i]
    return extend_basis(k, tables, qr)


@subroutine
def select_atoms(
    k: int, max_count: int, min_score: float, tables: Tables, state: SignalState, qr: QrWorkspace
) -> int:
    """Add the best independent atoms to the k selected, up to `max_count`. Return the new count."""
    while k < min(max_count, len(state.support)) and find_max_score(state.scores) > min_score:
        add_best_atom(k, tables, state)
        if not append_atom(k, tables, state, qr):
            continue
        # The pivot alone does not show dependence: many moderate pivots can make L singular.
        compute_inverse_row(qr.inverse_row, qr.L, k)  # The combination of atoms that gives U[k].
        if tables.rounding_rtol**2 * compute_term_energy(qr.inverse_row, k + 1, state) < 1:
            k += 1
    return k


@subroutine
def fit_least_squares(k: int, tables: Tables, state: SignalState, qr: QrWorkspace) -> float:
    """Fit the first k atoms, and update x and r. Return the energy of r."""
    copy_array(qr.orthogonal_residual, qr.target)
    orthogonalize_vector(qr.orthogonal_residual, qr.z, k, qr)
    back_substitute(state.x, qr.L, qr.z, k)
    return update_residual(k, tables, state)


@subroutine
def refactorize_and_fit(k: int, tables: Tables, state: SignalState, qr: QrWorkspace) -> float:
    """Run `fit_least_squares` on a new factorisation, after the weights or the atoms change."""
    multiply_elementwise(qr.target, qr.sqrt_w, state.y)
    for i in range(k):
        append_atom(i, tables, state, qr)
    return fit_least_squares(k, tables, state, qr)


@subroutine
def correlate_residual(v: Array, k: int, tables: Tables, state: SignalState) -> float:
    """Set the correlations to ``D'v + h - Px``. Return the score that is only rounding error."""
    correlate_atoms(state.correlations, v, state.observed_indices, tables.panels, k % 2 == 0)
    if len(tables.precision) > 0:
        add_information(tables, state)
        for i in range(k):
            add_scaled_row(state.correlations, -state.x[i], tables.precision, state.support[i])
    prior_mean_energy = (state.signal_scale * tables.prior_mean_norm) ** 2
    return tables.rounding_rtol**2 * (dot(v, v) + prior_mean_energy)
