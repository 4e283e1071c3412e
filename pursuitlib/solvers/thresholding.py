"""The pursuits that prune their support by hard thresholding: CoSaMP and HTP."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy.sparse.linalg import LinearOperator, lsqr

from ..core.constants import COSAMP_SAMPLES_PER_ATOM, StopReason
from ..core.linalg import norm, unnormalize_coefficients
from ..core.types import Array, MaxAtoms
from ..dictionaries import DictionaryLike
from ..problem.kernels import CosampKernel
from ..problem.validation import validate_problem
from ..solution import Solution
from .engine import solve_batch
from .loop import (
    fit_least_squares,
    has_cancellation,
    iterate_support_exchange,
    score_by_correlation,
    select_atoms,
    select_final_step,
    stop_on_small_residual,
)
from .step import Step

HTP_SAMPLES_PER_ATOM = 2
HTP_MAX_RESIDUAL_RATIO = 0.995  # an iteration must multiply the residual norm by less than this
HTP_STEP_MULTIPLIERS = (3, 1)  # the line-search step alone often leaves the support unchanged
HTP_LSQR_ITERATIONS = 3
LSQR_RESTART_ITERATIONS = 200


def cosamp(
    D: DictionaryLike,
    y: ArrayLike,
    *,
    observed: ArrayLike | None = None,
    max_atoms: MaxAtoms = None,
    tol: ArrayLike | None = None,
    noise_std: ArrayLike | None = None,
    nonnegative: bool = False,
    engine: str = "auto",
) -> Solution:
    """Compressive sampling matching pursuit (CoSaMP), which can remove an atom that it selected.

    With K = `max_atoms`, each iteration adds the 2K best atoms, fits, keeps the K largest terms
    and refits those, for as long as the residual decreases. It needs 3K well below the number of
    observed samples, so where those are fewer than the atoms, K is limited to a third of them.
    Without `max_atoms`, K grows from 1 until another rule stops it, and an iteration is rejected
    if its terms fit the samples by cancelling one another.

    In a coherent dictionary, the largest terms can be neighbouring atoms that only cancel. If an
    iteration's first fit cancels, the weaker half of its new atoms is removed, repeatedly.

    The arguments and result are those of `omp`, but `support` runs from the largest term of
    the last iteration to the smallest.

    Examples
    --------
    >>> import numpy as np, pursuitlib as pl
    >>> D = np.random.default_rng(0).normal(size=(30, 60))
    >>> pl.cosamp(D, 2 * D[:, 7] + D[:, 41], max_atoms=2).support.tolist()
    [7, 41]
    """
    problem = validate_problem(D, y, observed, max_atoms, tol, noise_std, nonnegative, engine)

    def solve_signal(start: Step) -> Step:
        path = iterate_support_exchange(start, merge_and_prune, COSAMP_SAMPLES_PER_ATOM)
        return select_final_step(path)

    return solve_batch(problem, solve_signal, kernel=CosampKernel())


def merge_and_prune(s: Step, K: int) -> None:
    """Run one CoSaMP iteration: add the 2K best atoms, fit, keep the K largest terms, refit."""
    s.scores = score_by_correlation(s)
    s.reset_support(s.S)  # The previous step keeps its own QR factorisation.
    select_atoms(s, 2 * K)
    s.refit(fit_least_squares)
    remove_cancelling_atoms(s)
    term_norms = abs(s.x) * s.D.norms[s.S]
    s.scores = np.zeros(s.D.shape[1])
    s.scores[s.S] = np.where(term_norms > s.options.rounding_rtol * norm(s.y), term_norms, 0)
    s.reset_support([])
    select_atoms(s, K)
    s.refit(fit_least_squares)


def remove_cancelling_atoms(s: Step) -> None:
    """Remove the weaker half of the new atoms, repeatedly, until the terms do not cancel."""
    if len(s.S) < s.n and norm(s.r) <= s.options.rounding_rtol * norm(s.y):
        return  # An exact fit with fewer atoms than samples is not overfitted.
    new_count = len(s.newest)
    old_count = len(s.S) - new_count
    # Two atoms may cancel, since y can be their difference.
    while new_count > 1 and len(s.S) > 2 and has_cancellation(s):
        new_count = (new_count + 1) // 2
        s.reset_support(s.S[: old_count + new_count])
        s.refit(fit_least_squares)


def htp(
    D: DictionaryLike,
    y: ArrayLike,
    *,
    observed: ArrayLike | None = None,
    max_atoms: MaxAtoms = None,
    tol: ArrayLike | None = None,
    noise_std: ArrayLike | None = None,
    nonnegative: bool = False,
    engine: str = "auto",
) -> Solution:
    """Hard thresholding pursuit (Foucart, 2011): for thousands of atoms, on an operator.

    With K = `max_atoms`, each iteration takes a gradient step, keeps the K largest terms and
    refits them by three iterations of LSQR. It computes the step size itself, and tries a long
    step and then a short one. Once neither lowers the residual by 0.5%, LSQR runs to convergence.
    If the atoms are so nearly dependent that 200 LSQR iterations neither converge nor halve the
    residual, the previous fit is kept. A trial step costs about ten products with `D`, whatever
    K is, and no atom is ever stored.

    The arguments and result are those of `cosamp`, but K may reach half of the observed
    samples. It always runs in NumPy.

    Examples
    --------
    >>> import numpy as np, pursuitlib as pl
    >>> D = np.random.default_rng(0).normal(size=(30, 60))
    >>> pl.htp(D, 2 * D[:, 7] + D[:, 41], max_atoms=2).support.tolist()
    [7, 41]
    """
    problem = validate_problem(D, y, observed, max_atoms, tol, noise_std, nonnegative, engine)

    def solve_signal(start: Step) -> Step:
        path = iterate_support_exchange(
            start, descend_and_threshold, HTP_SAMPLES_PER_ATOM, HTP_MAX_RESIDUAL_RATIO
        )
        s = select_final_step(path)
        refit_with_lsqr(s, LSQR_RESTART_ITERATIONS)
        stop_reason = stop_on_small_residual(s)
        if stop_reason is not StopReason.RUNNING:
            s.stop_reason = stop_reason
        return s

    return solve_batch(problem, solve_signal)


def descend_and_threshold(s: Step, K: int) -> None:
    """Run one HTP iteration, on the coefficients ``u = x |d|`` of unit-norm atoms."""
    residual_norm = norm(s.r)
    rounding_error = s.options.rounding_rtol * residual_norm

    def find_largest_entries(v: Array) -> Array:
        magnitudes = v if s.options.nonnegative else abs(v)
        threshold = max(s.options.tie_factor * np.partition(magnitudes, -K)[-K], rounding_error)
        candidates = np.flatnonzero(magnitudes > threshold)
        return candidates[np.argsort(-magnitudes[candidates], kind="stable")[:K]]

    # The negative gradient. Normalising r first keeps D'r from overflowing.
    g = residual_norm * s.D.correlate(s.r / residual_norm)
    T = find_largest_entries(g)
    if len(T) == 0:
        return
    # An exact line search along the largest entries of g (Blumensath and Davies, 2010).
    direction = s.D.combine_atoms(T, unnormalize_coefficients(g[T], s.D.norms[T]))
    step_size = (norm(g[T]) / norm(direction)) ** 2
    previous_support = s.S
    previous_u = s.x * s.D.norms[s.S]
    for multiplier in HTP_STEP_MULTIPLIERS:
        u = multiplier * step_size * g
        u[previous_support] += previous_u
        S = find_largest_entries(u)
        s.S = S.tolist()
        s.x = unnormalize_coefficients(u[S], s.D.norms[S])
        refit_with_lsqr(s, HTP_LSQR_ITERATIONS)
        if norm(s.r) < HTP_MAX_RESIDUAL_RATIO * residual_norm:
            return


def refit_with_lsqr(s: Step, iteration_count: int) -> None:
    """Move x towards the least-squares fit on the support, using only products with D.

    After LSQR_RESTART_ITERATIONS, LSQR restarts if it has halved the residual. Under
    `nonnegative`, it also restarts without the atoms whose coefficients are not positive.
    """
    S = np.asarray(s.S, np.intp)
    s.r = s.y - s.D.combine_atoms(S, s.x)
    while len(S) > 0 and norm(s.r) > 0:
        residual_norm = norm(s.r)
        unit_atoms = LinearOperator(
            (len(s.y), len(S)),
            matvec=lambda u, S=S: s.D.combine_atoms(S, u / s.D.norms[S]),
            rmatvec=lambda v, S=S: s.D.correlate(v)[S],
            dtype=s.y.dtype,
        )
        correction, _, used_iterations, residual_ratio, *_ = lsqr(
            unit_atoms, s.r / residual_norm, atol=1e-8, btol=1e-15, iter_lim=iteration_count
        )
        needs_restart = used_iterations == LSQR_RESTART_ITERATIONS
        if needs_restart and residual_ratio > 0.5:
            break  # The atoms are nearly dependent, so the correction would amplify noise.
        s.x = s.x + unnormalize_coefficients(residual_norm * correction, s.D.norms[S])
        if s.options.nonnegative and not (s.x > 0).all():
            S = S[s.x > 0]
            s.x = s.x[s.x > 0]
            needs_restart = True
        s.r = s.y - s.D.combine_atoms(S, s.x)
        if not needs_restart:
            break
    s.S = S.tolist()
