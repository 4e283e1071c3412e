"""The pursuits that resist outliers: CMP and KNS-OMP (Zhang et al.), and our robust OMP.

Equation numbers are the poster's. Each method is OMP with a weight function of the errors e.
"""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from ..core.constants import (
    KNS_MIN_KERNEL_DISTANCE,
    MAX_REWEIGHTS,
    MIN_INLIER_WEIGHT,
    NOISE_MARGIN,
    OUTLIER_CUTOFF_STD,
    OUTLIER_GAIN_RATIO,
    SMALLEST_SUBNORMAL,
    TRIAL_EXTRA_ATOM_COUNT,
    StopReason,
)
from ..core.linalg import norm
from ..core.types import Array, MaxAtoms
from ..core.validation import check_integer, check_nonnegative_float
from ..dictionaries import DictionaryLike
from ..priors import GaussianPrior
from ..problem.batch import BatchProblem
from ..problem.kernels import IrlsKernel, KnsOmpKernel, RobustOmpKernel
from ..problem.validation import validate_prior, validate_problem
from ..solution import Solution
from .bayesian import make_augmented_step, make_map_stop_rule
from .engine import solve_batch
from .loop import (
    iterate_forward_selection,
    score_by_correlation,
    select_final_step,
    stop_on_small_residual,
)
from .model_selection import compute_description_length, count_free_atoms, estimate_mad_scale
from .step import Rule, Step, StopRule


def kns_omp(
    D: DictionaryLike,
    y: ArrayLike,
    *,
    observed: ArrayLike | None = None,
    max_atoms: MaxAtoms = None,
    tol: ArrayLike | None = None,
    noise_std: ArrayLike | None = None,
    p: float = 1.7,
    prior: GaussianPrior | None = None,
    max_reweights: int = MAX_REWEIGHTS,
    nonnegative: bool = False,
    engine: str = "auto",
) -> Solution:
    """KNS-OMP: OMP under the kernel non-second-order loss ``(1 - g)^(p/2)``.

    Here ``g = exp(-r^2 / (2 sigma^2))`` and ``sigma^2 = |r|^2 / (2 n_observed)``. After each
    atom it alternates between the weights ``w = (1 - g)^(p/2 - 1) g`` and weighted least
    squares. The next atom is the one that best matches ``sqrt(w) r``. The weights start at 1.

    The other arguments and the result are those of `omp`, and the result has `weights`.
    Outliers keep the residual above the noise. So with no `max_atoms`, `tol` or `prior`, it
    works as with ``max_atoms="auto"``, which here allows for outliers.

    Parameters
    ----------
    p : float, default 1.7
        The exponent, above 0. Below 2, the best-fitted samples get more weight.
    prior : GaussianPrior, optional
        Adds the prior term and the stop of `map_omp`, and needs `noise_std`. Selection then
        follows the gradient of that objective, which has ``w r`` in place of ``sqrt(w) r``.
    max_reweights : int, default 30
        The maximum number of reweighting iterations after each atom; they end on convergence.
        With 0 the weights stay at 1, which gives `omp`, or `map_omp` with a prior.

    Examples
    --------
    >>> import numpy as np, pursuitlib as pl
    >>> D = np.random.default_rng(0).normal(size=(40, 80))
    >>> y = 5 * D[:, 3]
    >>> y[0] += 20
    >>> s = pl.kns_omp(D, y, max_atoms=1, p=1.5)
    >>> s.support.tolist(), s.values.round(3).tolist(), int(s.weights.argmin())
    ([3], [5.0], 0)
    """
    problem = validate_problem(D, y, observed, max_atoms, tol, noise_std, nonnegative, engine)
    p = check_nonnegative_float("p", p, positive=True)
    max_reweights = check_integer("max_reweights", max_reweights)

    def score_atoms(s: Step) -> Array:
        if prior is None:
            return s.match(np.sqrt(s.w) * s.r)  # eq. 6
        return score_by_correlation(s)

    def solve_signal(start: Step, stop: StopRule) -> Step:
        path = iterate_forward_selection(
            start,
            score_atoms,
            weigh=lambda s: compute_kns_weights(s, p),
            stop=stop,
            max_reweights=max_reweights,
        )
        return select_final_step(path, allow_outliers=True)

    kernel = KnsOmpKernel(prior=prior, max_reweights=max_reweights, p=p)
    return _solve_irls_batch(problem, solve_signal, kernel, has_limit=max_atoms is not None)


def compute_kns_weights(s: Step, p: float) -> Array:
    """Return eq. 4, the derivative of the loss in eq. 1. The fit with these weights is eq. 5."""
    if not s.S:
        return np.ones(s.n)
    sigma = norm(s.e) / math.sqrt(2 * s.n)  # eq. 7
    log_g = -(abs(s.e / sigma) ** 2) / 2
    kernel_distance = np.maximum(-np.expm1(log_g), KNS_MIN_KERNEL_DISTANCE)  # 1 - g
    # w = (1 - g)^(p/2 - 1) g, in logarithms so that no p overflows.
    log_w = (p / 2 - 1) * np.log(kernel_distance) + log_g
    w = np.exp(log_w - log_w.max())
    # Normalise to the sum of g. The scale matters only relative to a prior.
    return w * np.exp(log_g).sum() / w.sum()


def cmp(
    D: DictionaryLike,
    y: ArrayLike,
    *,
    observed: ArrayLike | None = None,
    max_atoms: MaxAtoms = None,
    tol: ArrayLike | None = None,
    noise_std: ArrayLike | None = None,
    prior: GaussianPrior | None = None,
    max_reweights: int = MAX_REWEIGHTS,
    nonnegative: bool = False,
    engine: str = "auto",
) -> Solution:
    """Correntropy matching pursuit: `kns_omp` with ``p=2``, so that the weights are g.

    Examples
    --------
    >>> import numpy as np, pursuitlib as pl
    >>> pl.cmp(np.ones((9, 1)), [2, 2, 2, 2, 50, 2, 2, 2, 2]).values.round(2)
    array([2.])
    """
    return kns_omp(
        D,
        y,
        observed=observed,
        max_atoms=max_atoms,
        tol=tol,
        noise_std=noise_std,
        p=2,
        prior=prior,
        max_reweights=max_reweights,
        nonnegative=nonnegative,
        engine=engine,
    )


def robust_omp(
    D: DictionaryLike,
    y: ArrayLike,
    *,
    observed: ArrayLike | None = None,
    max_atoms: MaxAtoms = None,
    tol: ArrayLike | None = None,
    noise_std: ArrayLike | None = None,
    prior: GaussianPrior | None = None,
    max_reweights: int = MAX_REWEIGHTS,
    nonnegative: bool = False,
    engine: str = "auto",
) -> Solution:
    """OMP for data that may or may not contain outliers.

    It runs OMP under two weight functions. The *gain-limited* one down-weights a sample only if
    that lowers the residual more than any atom would, so it stays close to `omp` and removes a few
    impulses. *Tukey's biweight*, with a scale from the median absolute deviation, tolerates
    outliers in nearly half of the samples. The Tukey fit is returned only if its outliers are
    significant: they shorten the description length, and the gain-limited fit explains them no
    better than it would explain noise.

    The arguments and result are those of `kns_omp`, without `p`. `noise_std` describes the
    inliers: the pursuit also stops once those are fitted to that level (unless `tol` is given),
    or exactly. With no limit at all, it works as with ``max_atoms="auto"``.

    Examples
    --------
    >>> import numpy as np, pursuitlib as pl
    >>> D = np.random.default_rng(0).normal(size=(40, 80))
    >>> y = 5 * D[:, 3] - 2 * D[:, 60]
    >>> y[:12] = 1000
    >>> s = pl.robust_omp(D, y)
    >>> s.support.tolist(), s.values.round(6).tolist(), s.stop_reason
    ([3, 60], [5.0, -2.0], 'inliers_fit')
    """
    problem = validate_problem(D, y, observed, max_atoms, tol, noise_std, nonnegative, engine)
    max_reweights = check_integer("max_reweights", max_reweights)

    def solve_signal(start: Step, stop: StopRule) -> Step:
        def run_pursuit(weigh: Rule, max_atoms: int) -> Step:
            s = Step(start.D, start.y, start.observed, start.options._replace(max_atoms=max_atoms))
            path = iterate_forward_selection(
                s, weigh=weigh, stop=add_inlier_stop(stop), max_reweights=max_reweights
            )
            return select_final_step(path, allow_outliers=True)

        atom_limit = start.options.max_atoms
        tukey_fit = run_pursuit(compute_tukey_weights, atom_limit)
        trial_limit = min(atom_limit, len(tukey_fit.S) + TRIAL_EXTRA_ATOM_COUNT)
        trial_fit = run_pursuit(compute_gain_limited_weights, trial_limit)
        if are_outliers_significant(tukey_fit, trial_fit):
            return tukey_fit
        is_truncated = trial_fit.stop_reason is StopReason.MAX_ATOMS or start.options.auto_size
        if is_truncated and trial_limit < atom_limit:
            return run_pursuit(compute_gain_limited_weights, atom_limit)
        return trial_fit

    kernel = RobustOmpKernel(prior=prior, max_reweights=max_reweights)
    has_limit = max_atoms is not None or noise_std is not None
    return _solve_irls_batch(problem, solve_signal, kernel, has_limit)


def compute_tukey_weights(s: Step) -> Array:
    """Return Tukey's biweight, which is 0 beyond a cutoff set by the MAD scale of the errors."""
    scale = max(estimate_mad_scale(s.e, count_free_atoms(s)), compute_min_scale(s))
    cutoff = max(OUTLIER_CUTOFF_STD * scale, SMALLEST_SUBNORMAL)
    return (1 - (np.minimum(abs(s.e), cutoff) / cutoff) ** 2) ** 2


def compute_gain_limited_weights(s: Step) -> Array:
    """Return 1 up to a cutoff that exceeds the best atom's gain, and a quartic decay beyond it."""
    w = s.w[: s.n]
    scale = max(norm(np.sqrt(w) * s.e) / math.sqrt(w.sum()), compute_min_scale(s))
    gains = s.match(s.w**0.25 * s.r)  # The factor clips the errors at the previous cutoff.
    gains[s.S] = 0
    gain_cutoff = math.sqrt(OUTLIER_GAIN_RATIO) * gains.max()
    cutoff = max(OUTLIER_CUTOFF_STD * scale, gain_cutoff, SMALLEST_SUBNORMAL)
    return (cutoff / np.maximum(abs(s.e), cutoff)) ** 4


def are_outliers_significant(tukey_fit: Step, trial_fit: Step) -> bool:
    """Return whether the errors that the Tukey fit rejects are outliers, not signal detail."""
    # The extra atoms of the trial fit are not charged for.
    k = min(count_free_atoms(tukey_fit), count_free_atoms(trial_fit))
    tukey_nats = compute_description_length(tukey_fit, allow_outliers=True)
    trial_nats = compute_description_length(trial_fit, allow_outliers=True, k=k)
    if tukey_nats >= trial_nats:
        return False
    # Extra atoms explain signal detail well, and outliers only as they would any noise: the best
    # of M atoms divides the squared residual by up to M^(2/n). The test allows M^(1/n), times 2.
    sqrt_w = np.sqrt(trial_fit.w[: trial_fit.n])
    tukey_norm = max(norm(sqrt_w * tukey_fit.e), SMALLEST_SUBNORMAL)
    trial_norm = max(norm(sqrt_w * trial_fit.e), SMALLEST_SUBNORMAL)
    log_gain = 2 * (math.log(tukey_norm) - math.log(trial_norm)) - math.log(2)
    dof = trial_fit.n - count_free_atoms(trial_fit)
    extra_atom_count = len(set(trial_fit.S) - set(tukey_fit.S))
    return dof * log_gain <= extra_atom_count * math.log(tukey_fit.D.shape[1])


def compute_rounding_scale(s: Step) -> float:
    """Return the rounding error of a typical sample."""
    return s.options.rounding_rtol * estimate_mad_scale(s.y[: s.n])


def compute_min_scale(s: Step) -> float:
    """Return the floor on the scale of the errors: the known noise level, or rounding error."""
    return max(s.options.noise_std, compute_rounding_scale(s))


def are_inliers_fitted(s: Step) -> bool:
    """Return whether there are outliers, and the rest is fitted to the noise level or exactly."""
    inlier_mask = s.w > MIN_INLIER_WEIGHT  # It includes the rows of a prior.
    inlier_count = int(np.count_nonzero(inlier_mask[: s.n]))
    if s.options.has_explicit_tol:
        target_rms = compute_rounding_scale(s)
    else:
        target_rms = NOISE_MARGIN * compute_min_scale(s)
    return inlier_count < s.n and norm(s.r[inlier_mask]) <= target_rms * math.sqrt(inlier_count)


def add_inlier_stop(stop: StopRule) -> StopRule:
    """Extend the rule `stop`, so that it also stops once the inliers are fitted."""

    def get_stop_reason(s: Step) -> StopReason:
        stop_reason = stop(s)
        if stop_reason is StopReason.RUNNING and are_inliers_fitted(s):
            return StopReason.INLIERS_FIT
        return stop_reason

    return get_stop_reason


def _solve_irls_batch(
    problem: BatchProblem,
    solve_signal: Callable[[Step, StopRule], Step],
    kernel: IrlsKernel,
    has_limit: bool,
) -> Solution:
    """Run `solve_signal` on each signal or, with a prior, on its augmented system."""
    prior = kernel.prior
    if prior is not None:
        problem = validate_prior(problem, prior, GaussianPrior)
        if not problem.noise_std.all():
            raise ValueError(
                "prior needs a noise_std above 0, which sets the weight of the prior; "
                "got none, or 0"
            )
    elif not has_limit and problem.tol is None and kernel.max_reweights > 0:
        problem = problem._replace(auto_size=True)

    def solve_with_optional_prior(start: Step) -> Step:
        if prior is None:
            return solve_signal(start, stop_on_small_residual)
        return solve_signal(make_augmented_step(start, prior), make_map_stop_rule(start))

    return solve_batch(problem, solve_with_optional_prior, kernel, has_weights=True)
