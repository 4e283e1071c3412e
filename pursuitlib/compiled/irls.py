"""Forward selection with iteratively reweighted least squares, for `kns_omp` and `robust_omp`."""

import math
from enum import IntEnum
from typing import NamedTuple

from ..core.constants import (
    IRLS_MIN_PEAK_RATIO,
    IRLS_RTOL,
    MDL_EXTRA_ATOM_COUNT,
    MDL_MIN_GAIN_NATS,
    MIN_INLIER_WEIGHT,
    NOISE_MARGIN,
    OUTLIER_CUTOFF_STD,
    OUTLIER_GAIN_RATIO,
    StopReason,
)
from ..core.types import Array
from ..jit.decorators import noninlined_subroutine, subroutine
from ..jit.memory import make_aligned_array
from ..jit.vector_ops import add_scaled, copy_array, dot, multiply_elementwise, scale_in_place
from .least_squares import (
    QrWorkspace,
    allocate_qr_workspace,
    correlate_residual,
    fit_least_squares,
    refactorize_and_fit,
    reset_fit,
    select_atoms,
)
from .model_selection import (
    MdlWorkspace,
    allocate_mdl_workspace,
    compute_description_length,
    count_free_atoms,
    estimate_mad_scale,
)
from .packing import compute_power_of_two_scale
from .records import PursuitResult, SignalState, Tables
from .selection import reset_score_factors, score_atoms
from .stopping import compute_prior_cost, stop_on_small_residual
from .weights import (
    compute_weighted_norm,
    compute_weighted_peak,
    set_gain_limited_weights,
    set_kns_weights,
    set_tukey_weights,
)


class WeightFunction(IntEnum):
    KNS = 0
    TUKEY = 1
    GAIN_LIMITED = 2


class IrlsOptions(NamedTuple):
    max_reweights: int
    auto_size: bool
    has_explicit_tol: bool
    p: float = math.nan  # the exponent of KNS-OMP


class Loss(NamedTuple):
    """A weight function and its parameters, for one signal."""

    weight_function: WeightFunction
    p: float
    max_reweights: int
    signal_mad_scale: float
    min_scale: float  # the floor on the scale of the errors
    target_rms: float  # at which the inliers count as fitted


class IrlsWorkspace(NamedTuple):
    qr: QrWorkspace
    mdl: MdlWorkspace
    weighted_residual: Array  # (N,)
    residual_change: Array  # (N,): in one iteration
    clipping_factors: Array  # (N,): w^(1/4)
    mad_buffer: Array  # (N,)


def allocate_irls_workspace(tables: Tables, state: SignalState) -> IrlsWorkspace:
    vectors = make_aligned_array(state.r.dtype, 4, len(state.r))
    vectors.fill(0)
    weighted_residual, residual_change, clipping_factors, mad_buffer = vectors
    return IrlsWorkspace(
        qr=allocate_qr_workspace(tables, state),
        mdl=allocate_mdl_workspace(state),
        weighted_residual=weighted_residual,
        residual_change=residual_change,
        clipping_factors=clipping_factors,
        mad_buffer=mad_buffer,
    )


@subroutine
def make_loss(
    weight_function: WeightFunction,
    signal_mad_scale: float,
    tables: Tables,
    state: SignalState,
    options: IrlsOptions,
) -> Loss:
    rounding_scale = tables.rounding_rtol * signal_mad_scale
    min_scale = max(state.noise_std, rounding_scale)
    return Loss(
        weight_function=weight_function,
        p=options.p,
        max_reweights=options.max_reweights,
        signal_mad_scale=signal_mad_scale,
        min_scale=min_scale,
        target_rms=rounding_scale if options.has_explicit_tol else NOISE_MARGIN * min_scale,
    )


@subroutine
def get_atom_limit(state: SignalState, options: IrlsOptions) -> int:
    if options.auto_size:
        return min(len(state.support), (len(state.observed_indices) + 1) // 2)
    return min(len(state.support), state.max_atoms)


@subroutine
def score_weighted_residual(
    k: int, factors: Array, tables: Tables, state: SignalState, workspace: IrlsWorkspace
) -> tuple[float, float]:
    """Score the atoms against ``factors * r``, rescaled so that its squares cannot underflow.

    Return the maximum score and the scale.
    """
    multiply_elementwise(workspace.weighted_residual, factors, state.r)
    correlate_residual(workspace.weighted_residual, k, tables, state)
    peak = compute_weighted_peak(factors, state.r, state)
    scale = compute_power_of_two_scale(
        peak + state.signal_scale * tables.prior_mean_norm, tables.eps
    )
    scale_in_place(state.correlations, scale)
    return score_atoms(state, False), scale


@subroutine
def compute_gain_cutoff(
    k: int, tables: Tables, state: SignalState, workspace: IrlsWorkspace
) -> float:
    """Return the cutoff that the best atom's gain sets, on errors clipped at the previous one."""
    for n in state.observed_indices:
        workspace.clipping_factors[n] = math.sqrt(workspace.qr.sqrt_w[n])
    max_score, scale = score_weighted_residual(
        k, workspace.clipping_factors, tables, state, workspace
    )
    return math.sqrt(OUTLIER_GAIN_RATIO * max_score) / scale


@subroutine
def update_weights(
    k: int,
    residual_energy: float,
    loss: Loss,
    tables: Tables,
    state: SignalState,
    workspace: IrlsWorkspace,
) -> bool:
    """Set w and its square root from r. Return False if the weights were 1, and stay 1."""
    sqrt_w = workspace.qr.sqrt_w
    if loss.weight_function == WeightFunction.KNS:
        set_kns_weights(residual_energy, loss.p, state)
    elif loss.weight_function == WeightFunction.TUKEY:
        free_count = count_free_atoms(k, tables)
        scale = estimate_mad_scale(
            state.r, state.observed_indices, free_count, workspace.mad_buffer
        )
        set_tukey_weights(OUTLIER_CUTOFF_STD * max(scale, loss.min_scale), state)
    else:
        w_sum = dot(state.w, state.mask)
        scale = compute_weighted_norm(sqrt_w, state.r, state) / math.sqrt(w_sum)
        cutoff = OUTLIER_CUTOFF_STD * max(scale, loss.min_scale)
        # The gain can only raise the cutoff, so it matters only if an error exceeds this one.
        if compute_weighted_peak(state.mask, state.r, state) > cutoff:
            cutoff = max(cutoff, compute_gain_cutoff(k, tables, state, workspace))
        elif w_sum == len(state.observed_indices):
            return False
        set_gain_limited_weights(cutoff, state)
    for n in state.observed_indices:
        sqrt_w[n] = math.sqrt(state.w[n])
    return True


@subroutine
def run_irls(
    k: int,
    residual_energy: float,
    loss: Loss,
    tables: Tables,
    state: SignalState,
    workspace: IrlsWorkspace,
) -> float:
    """Alternate between the weights and the fit until convergence. Return the energy of r."""
    peak = compute_weighted_peak(workspace.qr.sqrt_w, state.r, state)
    for _ in range(loss.max_reweights):
        if tables.cancel_flag[0] or residual_energy <= tables.rounding_rtol**2 * state.data_energy:
            break
        if not update_weights(k, residual_energy, loss, tables, state, workspace):
            break
        previous_peak = peak
        copy_array(workspace.residual_change, state.r)
        residual_energy = refactorize_and_fit(k, tables, state, workspace.qr)
        add_scaled(workspace.residual_change, -1.0, state.r)
        peak = compute_weighted_peak(workspace.qr.sqrt_w, state.r, state)
        max_change = compute_weighted_peak(state.mask, workspace.residual_change, state)
        if max_change <= IRLS_RTOL * peak and peak >= IRLS_MIN_PEAK_RATIO * previous_peak:
            break
    return residual_energy


@subroutine
def are_inliers_fitted(k: int, target_rms: float, tables: Tables, state: SignalState) -> bool:
    """Return whether there are outliers, and the other samples are fitted to `target_rms`."""
    # The energy is in units of target_rms^2. That may be 0, so zero terms are skipped.
    relative_energy = 0.0
    prior_cost = compute_prior_cost(k, tables, state)
    if prior_cost != 0:
        relative_energy = prior_cost / target_rms / target_rms
    inlier_count = 0
    for n in state.observed_indices:
        if state.w[n] > MIN_INLIER_WEIGHT:
            inlier_count += 1
            if state.r[n] != 0:
                relative_energy += (state.r[n] / target_rms) ** 2
    return inlier_count < len(state.observed_indices) and relative_energy <= inlier_count


@noninlined_subroutine
def run_forward_selection(
    atom_limit: int,
    auto_size: bool,
    loss: Loss,
    tables: Tables,
    state: SignalState,
    workspace: IrlsWorkspace,
) -> tuple[PursuitResult, int]:
    """Return the last step, and the number of atoms that MDL selects if `auto_size`."""
    qr = workspace.qr
    is_kns = loss.weight_function == WeightFunction.KNS
    # KNS-OMP selects on sqrt(w) r. The gradient of the loss, to which a prior adds, has w r.
    score_weights = qr.sqrt_w if is_kns and len(tables.precision) == 0 else state.w
    reset_fit(state, qr)
    copy_array(state.w, state.mask)
    reset_score_factors(0, state)
    k = 0
    residual_energy = state.data_energy
    best_count = 0
    min_description_length = math.inf
    while True:
        if k > 0 or not is_kns:
            residual_energy = run_irls(k, residual_energy, loss, tables, state, workspace)
        if auto_size:
            description_length = compute_description_length(
                count_free_atoms(k, tables),
                loss.signal_mad_scale,
                True,
                tables,
                state,
                workspace.mdl,
            )
            if description_length < min_description_length - MDL_MIN_GAIN_NATS:
                best_count = k
                min_description_length = description_length
        else:
            best_count = k

        # Stop.
        stop_reason = stop_on_small_residual(k, residual_energy, tables, state)
        is_fitted = stop_reason == StopReason.EXACT_FIT or stop_reason == StopReason.TOL
        if not (is_fitted or is_kns) and are_inliers_fitted(k, loss.target_rms, tables, state):
            stop_reason = StopReason.INLIERS_FIT
        if stop_reason != StopReason.RUNNING:
            break
        if k >= min(atom_limit, 2 * best_count + MDL_EXTRA_ATOM_COUNT):
            break

        # Score, select and fit.
        score_weighted_residual(k, score_weights, tables, state, workspace)
        if select_atoms(k, k + 1, tables.rounding_rtol**2, tables, state, qr) == k:
            break
        k += 1
        residual_energy = fit_least_squares(k, tables, state, qr)
    if stop_reason == StopReason.RUNNING:
        stop_reason = StopReason.NO_USEFUL_ATOM
    result = PursuitResult(atom_count=k, residual_energy=residual_energy, stop_reason=stop_reason)
    return result, best_count


@subroutine
def run_pursuit(
    atom_limit: int,
    auto_size: bool,
    loss: Loss,
    tables: Tables,
    state: SignalState,
    workspace: IrlsWorkspace,
) -> PursuitResult:
    """Return the last step or, if `auto_size`, the one that MDL selects."""
    result, best_count = run_forward_selection(
        atom_limit, auto_size, loss, tables, state, workspace
    )
    if best_count < result.atom_count:  # The steps are not stored, so that one is recomputed.
        result, _ = run_forward_selection(best_count, False, loss, tables, state, workspace)
    return result
