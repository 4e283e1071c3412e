"""The kernel of `robust_omp`: a Tukey fit, kept only if its outliers are significant."""

import math
from typing import NamedTuple

import numpy as np

from ..core.constants import SMALLEST_SUBNORMAL, TRIAL_EXTRA_ATOM_COUNT
from ..core.types import Array
from ..jit.decorators import subroutine
from ..jit.vector_ops import copy_array
from .driver import make_batch_kernel
from .irls import (
    IrlsOptions,
    IrlsWorkspace,
    WeightFunction,
    allocate_irls_workspace,
    get_atom_limit,
    make_loss,
    run_pursuit,
)
from .model_selection import compute_description_length, count_free_atoms, estimate_mad_scale
from .records import PursuitResult, SignalState, Tables
from .weights import compute_weighted_norm


class SavedFit(NamedTuple):
    """Copies of the fields of a `SignalState` that the next pursuit overwrites."""

    support: Array
    x: Array
    r: Array
    w: Array


class RobustOmpWorkspace(NamedTuple):
    irls: IrlsWorkspace
    tukey_fit: SavedFit


def allocate_robust_omp_workspace(tables: Tables, state: SignalState) -> RobustOmpWorkspace:
    tukey_fit = SavedFit(
        support=np.empty_like(state.support),
        x=np.empty_like(state.x),
        r=np.empty_like(state.r),
        w=np.empty_like(state.w),
    )
    return RobustOmpWorkspace(irls=allocate_irls_workspace(tables, state), tukey_fit=tukey_fit)


@subroutine
def copy_fit(out: SavedFit | SignalState, fit: SavedFit | SignalState, k: int) -> None:
    for i in range(k):
        out.support[i] = fit.support[i]
        out.x[i] = fit.x[i]
    copy_array(out.r, fit.r)
    copy_array(out.w, fit.w)


@subroutine
def count_extra_atoms(support: Array, reference_support: Array) -> int:
    """Return how many atoms of `support` are not in `reference_support`."""
    extra_atom_count = len(support)
    for j in support:
        for reference_atom in reference_support:
            if j == reference_atom:
                extra_atom_count -= 1
    return extra_atom_count


@subroutine
def are_outliers_significant(
    tukey_count: int,
    tukey_nats: float,
    trial_count: int,
    signal_mad_scale: float,
    tables: Tables,
    state: SignalState,
    workspace: RobustOmpWorkspace,
) -> bool:
    """Compare the saved Tukey fit with the trial fit in `state`, as in `solvers/robust.py`."""
    k = count_free_atoms(min(tukey_count, trial_count), tables)
    trial_nats = compute_description_length(
        k, signal_mad_scale, True, tables, state, workspace.irls.mdl
    )
    if not tukey_nats < trial_nats:
        return False
    tukey_fit = workspace.tukey_fit
    sqrt_w = workspace.irls.qr.sqrt_w
    tukey_norm = max(compute_weighted_norm(sqrt_w, tukey_fit.r, state), SMALLEST_SUBNORMAL)
    trial_norm = max(compute_weighted_norm(sqrt_w, state.r, state), SMALLEST_SUBNORMAL)
    log_gain = 2 * (math.log(tukey_norm) - math.log(trial_norm)) - math.log(2)
    dof = len(state.observed_indices) - count_free_atoms(trial_count, tables)
    extra_atom_count = count_extra_atoms(
        state.support[:trial_count], tukey_fit.support[:tukey_count]
    )
    return dof * log_gain <= extra_atom_count * math.log(tables.atom_count)


@make_batch_kernel
def robust_omp(
    tables: Tables, state: SignalState, workspace: RobustOmpWorkspace, options: IrlsOptions
) -> PursuitResult:
    irls = workspace.irls
    auto_size = options.auto_size
    signal_mad_scale = estimate_mad_scale(state.y, state.observed_indices, 0, irls.mad_buffer)
    tukey_loss = make_loss(WeightFunction.TUKEY, signal_mad_scale, tables, state, options)
    gain_limited_loss = make_loss(
        WeightFunction.GAIN_LIMITED, signal_mad_scale, tables, state, options
    )

    atom_limit = get_atom_limit(state, options)
    tukey_result = run_pursuit(atom_limit, auto_size, tukey_loss, tables, state, irls)
    tukey_count = tukey_result.atom_count
    tukey_nats = compute_description_length(
        count_free_atoms(tukey_count, tables), signal_mad_scale, True, tables, state, irls.mdl
    )
    copy_fit(workspace.tukey_fit, state, tukey_count)

    trial_limit = min(atom_limit, tukey_count + TRIAL_EXTRA_ATOM_COUNT)
    trial_result = run_pursuit(trial_limit, auto_size, gain_limited_loss, tables, state, irls)
    trial_count = trial_result.atom_count
    if are_outliers_significant(
        tukey_count, tukey_nats, trial_count, signal_mad_scale, tables, state, workspace
    ):
        copy_fit(state, workspace.tukey_fit, tukey_count)
        return tukey_result
    is_truncated = trial_count == trial_limit or auto_size
    if is_truncated and trial_limit < atom_limit:
        return run_pursuit(atom_limit, auto_size, gain_limited_loss, tables, state, irls)
    return trial_result
