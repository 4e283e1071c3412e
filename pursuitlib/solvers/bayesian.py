"""The pursuits of Rencker, Wang and Plumbley (2017): CAMP as MAP estimation, and MAP-OMP.

Equation numbers are the paper's. A prime is the transpose, conjugated for complex numbers.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from ..core.types import Array, MaxAtoms
from ..core.validation import as_finite_array
from ..core.whitening import compute_inverse_root
from ..dictionaries import DictionaryLike
from ..priors import GaussianPrior, NonzeroPrior
from ..problem.kernels import CampKernel, MapOmpKernel
from ..problem.noise import WHITE_NOISE, NoiseModel, validate_noise
from ..problem.options import compute_noise_tolerance
from ..problem.validation import validate_prior, validate_problem
from ..solution import Solution
from .engine import solve_batch
from .loop import (
    iterate_forward_selection,
    score_by_correlation,
    select_final_step,
    stop_on_small_residual,
)
from .step import Step, StopRule


def camp(
    D: DictionaryLike,
    y: ArrayLike,
    prior: NonzeroPrior,
    *,
    observed: ArrayLike | None = None,
    max_atoms: MaxAtoms = None,
    tol: ArrayLike | None = None,
    noise_std: ArrayLike | None = None,
    noise_cov: ArrayLike | None = None,
    nonnegative: bool = False,
    engine: str = "auto",
) -> Solution:
    """Covariance-assisted matching pursuit (Adler, 2016).

    It selects as `omp` does, on the unwhitened residual and among the atoms not yet selected.
    The selected coefficients are their MAP estimate under the prior's marginal on those atoms.

    The other arguments and the result are those of `map_omp`, but it stops as `omp` does. With
    `noise_cov`, the default `tol` is 1.1 times the root of the observed samples' summed variances.

    Parameters
    ----------
    prior : NonzeroPrior
        The mean and covariance that coefficients have when they are not zero.

    Examples
    --------
    >>> import numpy as np, pursuitlib as pl
    >>> prior = pl.NonzeroPrior(mean=[2, 0], cov=np.eye(2))
    >>> pl.camp(np.eye(2), [6, 0], prior, noise_std=1, max_atoms=1).coef.round(6)
    array([4., 0.])
    """
    problem = validate_problem(D, y, observed, max_atoms, tol, noise_std, nonnegative, engine)
    problem = validate_prior(problem, prior, NonzeroPrior)
    problem, noise = validate_noise(problem, noise_std, noise_cov)
    problem = noise.set_data_tolerance(problem)

    def solve_signal(start: Step) -> Step:
        whiten = noise.make_whitening(start.observed, start.options.noise_std)  # times Σ^(-1/2)

        def fit_posterior_mean(s: Step) -> Array:
            mu = prior.mean[s.S]  # eq. 9
            Lambda = prior.marginal(s.S)  # eq. 10
            R = compute_inverse_root(Lambda)  # R'R = inv(Λ)
            A = whiten(s.A)
            y = whiten(s.y)
            # Eq. 14, x = inv(A'A + R'R) (A'y + R'R μ), is the solution of eq. 13:
            return s.least_squares(np.vstack([A, R]), np.concatenate([y, R @ mu]))

        path = iterate_forward_selection(
            start, score_by_correlation, fit_posterior_mean, require_independent=False
        )
        return select_final_step(path)

    return solve_batch(problem, solve_signal, kernel=CampKernel(prior=prior, noise=noise))


def map_omp(
    D: DictionaryLike,
    y: ArrayLike,
    prior: GaussianPrior,
    *,
    observed: ArrayLike | None = None,
    max_atoms: MaxAtoms = None,
    tol: ArrayLike | None = None,
    noise_std: ArrayLike | None = None,
    noise_cov: ArrayLike | None = None,
    nonnegative: bool = False,
    engine: str = "auto",
) -> Solution:
    """MAP-OMP: OMP on the system that `augment` stacks.

    It greedily minimises the cost
    ``J = (y - Dx)' inv(noise_cov) (y - Dx) + (x - mean)' inv(cov) (x - mean)``, and stops once
    ``J <= 1.1**2 * n_observed``: if the model is true, the minimum J is about `n_observed`.
    A signal that is improbable under the prior never reaches that cost, and ends at `max_atoms` or
    at the linear MMSE estimate. A `tol` replaces that rule, and applies to the norm of ``y - Dx``
    alone, so pass ``tol=0`` to run to `max_atoms`. With nothing observed, it approximates the
    prior mean.

    The other arguments and the result are those of `omp`.

    Parameters
    ----------
    prior : GaussianPrior
        The mean and covariance of the whole code, zeros included.
    noise_std : float or array of shape (...)
        The standard deviation of white noise, above 0. Give this or `noise_cov`.
    noise_cov : float, or array of shape (N,) or (N, N)
        The noise variance, one for each sample, or the full covariance.

    Examples
    --------
    The second sample is missing, and the prior says that it follows the first.

    >>> import numpy as np, pursuitlib as pl
    >>> prior = pl.GaussianPrior(mean=[0, 0], cov=[[1, 0.9], [0.9, 1]])
    >>> s = pl.map_omp(np.eye(2), [4, np.nan], prior, observed=[True, False], noise_std=1)
    >>> s.coef.round(6)
    array([2. , 1.8])
    """
    problem = validate_problem(D, y, observed, max_atoms, tol, noise_std, nonnegative, engine)
    problem = validate_prior(problem, prior, GaussianPrior)
    problem, noise = validate_noise(problem, noise_std, noise_cov)

    def solve_signal(start: Step) -> Step:
        # OMP's own score and fit, on the augmented system, are eq. 21 and 22.
        augmented = make_augmented_step(start, prior, noise)
        path = iterate_forward_selection(augmented, stop=make_map_stop_rule(start))
        return select_final_step(path)

    return solve_batch(problem, solve_signal, kernel=MapOmpKernel(prior=prior, noise=noise))


def make_augmented_step(s: Step, prior: GaussianPrior, noise: NoiseModel = WHITE_NOISE) -> Step:
    """Return the start of a pursuit on eq. 18, whose squared residual norm is the cost J."""
    whiten = noise.make_whitening(s.observed, s.options.noise_std)  # times Σ^(-1/2)
    R = prior.inverse_root  # Λ^(-1/2)
    D_aug = s.D.stack_prior(whiten, R)  # [Σ^(-1/2) D; Λ^(-1/2)]
    y_aug = np.concatenate([whiten(s.y), R @ prior.mean])  # [Σ^(-1/2) y; Λ^(-1/2) μ]
    options = s.options._replace(noise_std=1.0, tol=float(compute_noise_tolerance(1.0, s.n)))
    return Step(D_aug, y_aug, s.observed, options)


def make_map_stop_rule(data: Step) -> StopRule:
    """Stop when J is at the noise level or, given a `tol`, when ``|y - Dx|`` is within that."""
    if not data.options.has_explicit_tol or data.n == 0:
        return stop_on_small_residual
    return lambda s: data.options.get_stop_reason(data.y - data.D.combine_atoms(s.S, s.x), data.y)


def augment(
    D: DictionaryLike,
    y: ArrayLike,
    prior: GaussianPrior,
    *,
    observed: ArrayLike | None = None,
    noise_std: float | None = None,
    noise_cov: ArrayLike | None = None,
) -> tuple[Array, Array]:
    """Stack the whitened data on the whitened prior: the system on which `map_omp` is `omp`.

    The arguments are those of `map_omp`. A batch must share one `observed` and one
    noise level, since it shares the stacked dictionary. That is an array if `D` and the prior's
    `cov` are full arrays, and otherwise an operator.

    Returns
    -------
    D_aug : array, shape (n_observed + M, M)
    y_aug : array, shape (..., n_observed + M)

    Examples
    --------
    >>> import numpy as np, pursuitlib as pl
    >>> prior = pl.GaussianPrior(mean=[1, 0], cov=4 * np.eye(2))
    >>> D_aug, y_aug = pl.augment([[1, 2]], [3], prior, noise_std=0.5)
    >>> D_aug.tolist(), y_aug.tolist()
    ([[2.0, 4.0], [0.5, 0.0], [0.0, 0.5]], [6.0, 0.5, 0.0])
    """
    problem = validate_problem(D, y, observed, noise_std=noise_std)
    problem = validate_prior(problem, prior, GaussianPrior)
    problem, noise = validate_noise(problem, noise_std, noise_cov)
    noise_levels = np.unique(problem.noise_std)
    if len(noise_levels) > 1:
        raise ValueError(
            f"noise_std differs between the signals, from {noise_levels[0]} to {noise_levels[-1]}; "
            "augment them one at a time"
        )
    if len(problem.observed) > 1:
        index = np.argmax((problem.observed != problem.observed[0]).any(axis=1))
        raise ValueError(
            f"observed differs between signals 0 and {index}; augment them one at a time"
        )
    problem.D.check_finite()
    mask = np.asarray(problem.observed.all(axis=0))  # An empty batch may have no mask row.
    Y = as_finite_array("y", problem.Y.compress(mask, 1))
    whiten = noise.make_whitening(mask, float(noise_levels.max(initial=0)) or 1.0)
    R = prior.inverse_root
    D_aug = problem.D.select_rows(mask, rounding_rtol=0).stack_prior(whiten, R)
    signal_count, n = Y.shape
    y_aug = np.empty((signal_count, D_aug.shape[0]), problem.dtype)
    y_aug[:, :n] = whiten(Y.T).T
    y_aug[:, n:] = R @ prior.mean
    return D_aug.export_matrix(problem.dtype), y_aug.reshape(*problem.batch_shape, D_aug.shape[0])
