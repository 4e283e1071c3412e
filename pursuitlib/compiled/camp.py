"""The kernel of `camp`: select as OMP does, and fit with a Gaussian prior on the support.

With G G' the selected block of the covariance, the prior term is |R (x - mean)|^2 for R = inv(G).
A new atom adds a row to R, and so one row and one column to the least-squares system. The noise is
whitened in the fit alone, because CAMP selects on the unwhitened residual.
"""

import math
from typing import NamedTuple

import numpy as np

from ..core.constants import StopReason
from ..core.types import Array
from ..jit.decorators import subroutine
from ..jit.vector_ops import fill_zeros
from .driver import make_batch_kernel
from .least_squares import (
    QrWorkspace,
    allocate_qr_workspace,
    apply_givens_rotation,
    correlate_residual,
    extend_basis,
    fit_least_squares,
    load_column,
    reset_fit,
)
from .records import PursuitResult, SignalState, Tables
from .selection import add_best_atom, score_atoms
from .stopping import stop_on_small_residual
from .triangular import compute_inverse_row, extend_cholesky
from .whitening import whiten_in_place

MIN_PRIOR_PIVOT_RATIO = 1e-16  # the covariance is float64 for data of either precision


class CampOptions(NamedTuple):
    mean: Array  # (M,)
    cov: Array  # (M, M) or the diagonal (1, M)
    noise_root: Array  # as in Tables


class CampWorkspace(NamedTuple):
    qr: QrWorkspace
    prior_row: Array  # (K,): the newest row of R


def allocate_camp_workspace(tables: Tables, state: SignalState) -> CampWorkspace:
    return CampWorkspace(
        qr=allocate_qr_workspace(tables, state, has_prior_rows=True),
        prior_row=np.empty(len(state.support)),
    )


@subroutine
def append_system_row(row: Array, k: int, row_index: int, qr: QrWorkspace) -> None:
    """Add a row to the system's k columns, by Givens rotations. ``row[:k]`` is overwritten."""
    L = qr.L
    fill_zeros(qr.U[k])
    qr.U[k, row_index] = 1
    for i in range(k):
        radius = math.sqrt(L[i, i] * L[i, i] + row[i] * row[i])
        cos = L[i, i] / radius
        sin = row[i] / radius
        for m in range(i, k):
            factor_entry = L[m, i]
            L[m, i] = cos * factor_entry + sin * row[m]
            row[m] = cos * row[m] - sin * factor_entry
        apply_givens_rotation(qr.U, i, k, cos, sin)


@subroutine
def fit_posterior_mean(
    k: int, tables: Tables, state: SignalState, workspace: CampWorkspace, options: CampOptions
) -> float:
    """Extend the system of eq. 13 by the k-th atom, and solve it. Return the energy of r."""
    qr = workspace.qr
    prior_row = workspace.prior_row
    row_index = len(state.y) + k
    extend_cholesky(qr.G, options.cov, state.support, k, MIN_PRIOR_PIVOT_RATIO)
    compute_inverse_row(prior_row, qr.G, k)
    for i in range(k + 1):
        mu = state.signal_scale * options.mean[state.support[i]]
        qr.target[row_index] += prior_row[i] * mu
    append_system_row(prior_row, k, row_index, qr)
    load_column(k, state, qr)
    whiten_in_place(qr.U[k], options.noise_root)
    qr.U[k, row_index] = prior_row[k]
    extend_basis(k, tables, qr)
    return fit_least_squares(k + 1, tables, state, qr)


@make_batch_kernel
def camp(
    tables: Tables, state: SignalState, workspace: CampWorkspace, options: CampOptions
) -> PursuitResult:
    reset_fit(state, workspace.qr)
    whiten_in_place(workspace.qr.target, options.noise_root)
    k = 0
    residual_energy = state.data_energy
    while True:
        stop_reason = stop_on_small_residual(k, residual_energy, tables, state)
        if stop_reason != StopReason.RUNNING:
            break
        if k > 0:
            correlate_residual(state.r, k, tables, state)
        if not score_atoms(state, False) > tables.rounding_rtol**2 * residual_energy:
            stop_reason = StopReason.NO_USEFUL_ATOM
            break
        add_best_atom(k, tables, state)
        residual_energy = fit_posterior_mean(k, tables, state, workspace, options)
        k += 1
    return PursuitResult(atom_count=k, residual_energy=residual_energy, stop_reason=stop_reason)
