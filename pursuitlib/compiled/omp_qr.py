"""The kernel of `omp`, `ols`, `gomp` and `map_omp` by QR, for what Gram form cannot solve.

That is a signal with nearly dependent atoms, ``nonnegative=True`` and ``max_atoms="auto"``.
"""

import math
from typing import NamedTuple

from ..core.constants import MDL_EXTRA_ATOM_COUNT, MDL_MIN_GAIN_NATS, StopReason
from ..jit.decorators import subroutine
from ..jit.vector_ops import add_scaled, copy_array, dot, fill_zeros
from .driver import make_batch_kernel
from .least_squares import (
    QrWorkspace,
    allocate_qr_workspace,
    correlate_residual,
    fit_least_squares,
    orthogonalize_vector,
    reset_fit,
    select_atoms,
)
from .model_selection import MdlWorkspace, allocate_mdl_workspace, compute_description_length
from .nnls import NnlsWorkspace, allocate_nnls_workspace, fit_nonnegative
from .products import correlate_atoms
from .records import PursuitResult, SignalState, Tables
from .selection import reset_score_factors, score_atoms
from .stopping import stop_on_small_residual
from .support import copy_observed_atom
from .triangular import back_substitute


class OmpQrOptions(NamedTuple):
    atoms_per_step: int
    is_ols: bool
    nonnegative: bool
    auto_size: bool


class OmpQrWorkspace(NamedTuple):
    qr: QrWorkspace
    nnls: NnlsWorkspace
    mdl: MdlWorkspace


def allocate_omp_qr_workspace(tables: Tables, state: SignalState) -> OmpQrWorkspace:
    return OmpQrWorkspace(
        qr=allocate_qr_workspace(tables, state),
        nnls=allocate_nnls_workspace(state),
        mdl=allocate_mdl_workspace(state),
    )


@subroutine
def rescore_nearly_dependent_atoms(
    k: int, tables: Tables, state: SignalState, qr: QrWorkspace
) -> None:
    """Recompute the OLS score of an atom whose energy outside the span is lost to cancellation."""
    for j in range(len(state.scores)):
        orthogonal_fraction = 1 - state.projected_energies[j] * state.score_factors[j]
        if orthogonal_fraction < tables.min_pivot_ratio:
            atom = qr.U[k]
            copy_observed_atom(atom, j, tables, state)
            initial_energy, orthogonal_energy = orthogonalize_vector(atom, qr.L[k], k, qr)
            state.scores[j] = 0
            if orthogonal_energy > tables.rounding_rtol**2 * initial_energy:
                state.scores[j] = dot(atom, qr.orthogonal_residual) ** 2 / orthogonal_energy


@subroutine
def update_projected_energies(k: int, tables: Tables, state: SignalState, qr: QrWorkspace) -> None:
    """Add each atom's energy along the newest of k basis vectors. Overwrites the correlations."""
    coordinates = state.correlations
    correlate_atoms(coordinates, qr.U[k - 1], state.observed_indices, tables.panels, k % 2 == 1)
    for j in range(len(coordinates)):
        state.projected_energies[j] += coordinates[j] * coordinates[j]


@subroutine
def update_fit(
    old_count: int, k: int, tables: Tables, state: SignalState, qr: QrWorkspace
) -> float:
    """Extend the fit from `old_count` atoms to k. Return the energy of r.

    An update is accurate enough far from a stop. Otherwise r is recomputed.
    """
    for i in range(old_count, k):
        qr.z[i] = dot(qr.U[i], qr.orthogonal_residual)
        add_scaled(qr.orthogonal_residual, -qr.z[i], qr.U[i])
    back_substitute(state.x, qr.L, qr.z, k)
    copy_array(state.r, qr.orthogonal_residual)
    residual_energy = dot(state.r, state.r)
    near_stop_energy = max(tables.min_pivot_ratio * state.data_energy, 2 * state.squared_tol)
    if len(tables.precision) == 0 and residual_energy > near_stop_energy:
        return residual_energy
    return fit_least_squares(k, tables, state, qr)


@make_batch_kernel
def omp_qr(
    tables: Tables, state: SignalState, workspace: OmpQrWorkspace, options: OmpQrOptions
) -> PursuitResult:
    """Run forward selection, and return the last step or the one that MDL selects."""
    qr = workspace.qr
    n = len(state.observed_indices)
    # Unlike state.r, this residual stays orthogonal to the support when x is large.
    r = qr.orthogonal_residual[: len(state.y)]
    reset_fit(state, qr)
    copy_array(qr.orthogonal_residual, qr.target)
    fill_zeros(state.projected_energies)
    k = 0
    residual_energy = state.data_energy
    best_count = 0
    min_description_length = math.inf
    while True:
        if options.auto_size:
            signal_rms = math.sqrt(state.data_energy / n)
            description_length = compute_description_length(
                k, signal_rms, False, tables, state, workspace.mdl
            )
            if description_length < min_description_length - MDL_MIN_GAIN_NATS:
                best_count = k
                min_description_length = description_length

        # Stop.
        stop_reason = stop_on_small_residual(k, residual_energy, tables, state)
        if stop_reason != StopReason.RUNNING:
            break
        has_prior = len(tables.precision) > 0
        if not has_prior and (k == n or dot(r, r) <= tables.eps**2 * state.total_energy):
            # y is in the span, so y - D x is only the rounding error of a large x.
            if residual_energy <= tables.eps * state.data_energy:
                stop_reason = StopReason.EXACT_FIT
            break

        # Score.
        min_score = correlate_residual(r, k, tables, state)
        if options.nonnegative:
            # A negative correlation would give the atom a negative coefficient.
            for j in range(len(state.correlations)):
                state.correlations[j] = max(state.correlations[j], 0)
        score_atoms(state, options.is_ols)
        if options.is_ols:
            rescore_nearly_dependent_atoms(k, tables, state, qr)

        # Select.
        old_count = k
        max_count = min(k + options.atoms_per_step, state.max_atoms)
        k = select_atoms(k, max_count, min_score, tables, state, qr)
        if k == old_count:
            break
        if options.auto_size and k > min((n + 1) // 2, 2 * best_count + MDL_EXTRA_ATOM_COUNT):
            break

        # Fit.
        previous_energy = residual_energy
        residual_energy = update_fit(old_count, k, tables, state, qr)
        if options.nonnegative:
            free_count = fit_nonnegative(old_count, k, min_score, tables, state, qr, workspace.nnls)
            if free_count < k:
                k = free_count
                # The span has shrunk, so an atom that was rejected as dependent may be usable.
                reset_score_factors(k, state)
                residual_energy = dot(state.r, state.r)
                # The residual did not decrease: stop, so that the active set cannot cycle.
                if not residual_energy < previous_energy:
                    break
        if options.is_ols:
            update_projected_energies(k, tables, state, qr)

    final_count = best_count if options.auto_size else k
    if final_count != k or stop_reason == StopReason.RUNNING:
        stop_reason = StopReason.NO_USEFUL_ATOM
    return PursuitResult(
        atom_count=final_count,
        residual_energy=fit_least_squares(final_count, tables, state, qr),
        stop_reason=stop_reason,
    )
