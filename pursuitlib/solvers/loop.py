"""The two loops that define every solver, for one signal at a time.

`iterate_forward_selection` adds atoms: score, select, fit, stop. `iterate_support_exchange`
replaces them. A solver is one of these loops and a few rules, each a function of a `Step`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from copy import copy

import numpy as np
from numpy.typing import ArrayLike

from ..core.constants import (
    CANCELLATION_ENERGY_RATIO,
    IRLS_MIN_PEAK_RATIO,
    IRLS_RTOL,
    MAX_EXCHANGE_ITERATIONS,
    MAX_REWEIGHTS,
    SPARSITY_GROWTH_DIVISOR,
    StopReason,
)
from ..core.linalg import norm
from ..core.types import Array, MaxAtoms
from ..core.validation import as_unmasked_array, check_integer
from ..dictionaries import DictionaryLike
from ..problem.validation import validate_problem
from ..solution import Solution
from .engine import solve_batch
from .model_selection import select_mdl_step
from .step import Rule, Step, StopRule


def score_by_correlation(s: Step) -> Array:
    """Score each atom by its correlation with the weighted residual (Rencker et al., eq. 5)."""
    return s.match(s.w * s.r)


def fit_least_squares(s: Step) -> Array:
    """Fit the selected atoms by weighted least squares (Rencker et al., eq. 6)."""
    if s.options.nonnegative or (s.w != 1).any():
        sqrt_w = np.sqrt(s.w)
        # The transposes let y have a column for each channel of `somp`.
        return s.least_squares((sqrt_w * s.A.T).T, (sqrt_w * s.y.T).T)
    return s.qr.solve_least_squares(s.y)  # The same fit, from the existing QR factors.


def stop_on_small_residual(s: Step) -> StopReason:
    """Stop at an exact fit, or within the tolerance."""
    return s.options.get_stop_reason(s.r, s.y)


def iterate_forward_selection(
    s: Step,
    score: Rule = score_by_correlation,
    fit: Rule = fit_least_squares,
    weigh: Rule | None = None,
    stop: StopRule = stop_on_small_residual,
    *,
    atoms_per_step: int = 1,
    require_independent: bool = True,
    allow_reselection: bool = False,
    max_reweights: int = MAX_REWEIGHTS,
) -> Iterator[Step]:
    """Yield the start and then each greedy step. The last one has a `stop_reason`."""
    step_count = 0
    while True:
        if weigh:
            run_irls(s, weigh, fit, max_reweights)
        used_count = step_count if allow_reselection else len(s.S)
        remaining_count = s.options.max_atoms - used_count
        s.stop_reason = stop(s)
        if s.is_running and remaining_count <= 0:
            s.stop_reason = StopReason.MAX_ATOMS
        yield s
        if not s.is_running:
            return
        s = copy(s)
        step_count += 1
        s.scores = score(s)
        new_count = min(atoms_per_step, remaining_count)
        select_atoms(s, new_count, require_independent, allow_reselection)
        if not s.newest:
            s.stop_reason = StopReason.NO_USEFUL_ATOM
            yield s
            return
        s.refit(fit)
        if s.options.nonnegative and not allow_reselection:
            remove_inactive_atoms(s, require_independent)


def select_atoms(
    s: Step, count: int, require_independent: bool = True, allow_reselection: bool = False
) -> None:
    """Add the `count` atoms with the highest scores, and list them in `s.newest`."""
    scores = np.where(s.D.usable_mask, s.scores, 0)
    if not allow_reselection:
        scores[s.S] = 0
    s.newest = []
    while len(s.newest) < count:
        max_score = scores.max()
        if not max_score > 0:
            return
        # Of tied atoms, the one with the lowest index is selected.
        j = int(np.argmax(scores >= s.options.tie_factor * max_score))
        scores[j] = 0
        is_visited = frozenset([*s.S, j]) in s.visited_supports
        if not is_visited and s.add_atom(j, require_independent):
            s.newest.append(j)


def remove_inactive_atoms(s: Step, require_independent: bool) -> None:
    """Remove the atoms that a non-negative fit has set to zero."""
    if s.x.all():
        return
    coefficients = dict(zip(s.S, s.x, strict=True))
    s.visited_supports.add(frozenset(s.S))  # Returning to this support would cycle.
    s.reset_support([j for j in s.S if coefficients[j] != 0], require_independent)
    s.x = np.array([coefficients[j] for j in s.S], s.y.dtype)


def run_irls(s: Step, weigh: Rule, fit: Rule, max_reweights: int) -> None:
    """Alternate between the weights and the fit: iteratively reweighted least squares."""
    peak = abs(np.sqrt(s.w[: s.n]) * s.e).max(initial=0)
    for _ in range(max_reweights):
        if norm(s.e) <= s.options.rounding_rtol * norm(s.y[: s.n]):
            return  # An exact fit carries no information about outliers.
        previous_e = s.e
        previous_peak = peak
        s.w = np.concatenate([weigh(s), s.w[s.n :]])
        if s.S:
            s.refit(fit)
        peak = abs(np.sqrt(s.w[: s.n]) * s.e).max()
        max_change = abs(s.e - previous_e).max()
        if max_change <= IRLS_RTOL * peak and peak >= IRLS_MIN_PEAK_RATIO * previous_peak:
            return


def iterate_support_exchange(
    s: Step,
    exchange: Callable[[Step, int], None],
    samples_per_atom: int,
    max_residual_ratio: float = 1,
) -> Iterator[Step]:
    """Yield the start and then the best fit for each sparsity K: the loop of CoSaMP and HTP.

    `exchange` replaces the support by K atoms, and is repeated while it multiplies the residual
    norm by less than `max_residual_ratio`. Without `max_atoms`, K grows from 1.
    """
    n, M = s.D.shape
    is_underdetermined = n < M
    is_growing = s.options.is_unlimited
    max_sparsity = min(s.options.max_atoms, n, M)
    if is_underdetermined:
        max_sparsity = min(max_sparsity, max(n // samples_per_atom, 2))
    K = min(1, max_sparsity) if is_growing else max_sparsity
    yield s
    while True:
        for _ in range(MAX_EXCHANGE_ITERATIONS):
            if K == 0 or stop_on_small_residual(s) is not StopReason.RUNNING:
                break
            candidate = copy(s)
            exchange(candidate, K)
            # Cancelling terms can oscillate between the observed samples.
            if is_growing and is_underdetermined and has_cancellation(candidate):
                break
            if not norm(candidate.r) < max_residual_ratio * s.options.tie_factor * norm(s.r):
                break
            s = candidate
        s = copy(s)
        s.stop_reason = stop_on_small_residual(s)
        if s.is_running and K == max_sparsity:
            is_full = len(s.S) >= s.options.max_atoms
            s.stop_reason = StopReason.MAX_ATOMS if is_full else StopReason.NO_USEFUL_ATOM
        yield s
        if not s.is_running:
            return
        K = min(K + 1 + K // SPARSITY_GROWTH_DIVISOR, max_sparsity)


def has_cancellation(s: Step) -> bool:
    """Return whether the terms ``x[i] * A[:, i]`` are much larger than the signal."""
    return norm(s.x * s.D.norms[s.S]) > CANCELLATION_ENERGY_RATIO**0.5 * norm(s.y)


def select_final_step(path: Iterator[Step], allow_outliers: bool = False) -> Step:
    """Return the last step or, under ``max_atoms="auto"``, the one that MDL selects."""
    s = next(path)
    if s.options.auto_size:
        return select_mdl_step(s, path, allow_outliers)
    while s.is_running:
        s = next(path)
    return s


def pursue(
    D: DictionaryLike,
    y: ArrayLike,
    *,
    score: Rule = score_by_correlation,
    fit: Rule = fit_least_squares,
    weigh: Rule | None = None,
    watch: Callable[[Step], object] | None = None,
    observed: ArrayLike | None = None,
    max_atoms: MaxAtoms = None,
    tol: ArrayLike | None = None,
    noise_std: ArrayLike | None = None,
    nonnegative: bool = False,
    atoms_per_step: int = 1,
) -> Solution:
    """The greedy loop with rules of your own. With none, it is `omp`.

    Each rule is a function of a `Step`. The other arguments and the result are those of `gomp`.
    It always runs in NumPy.

    Parameters
    ----------
    score : callable, default ``s.match(s.w * s.r)``
        Gives a real score for each of the M atoms. The highest above 0 is selected, unless that
        atom is already in the support or in its span.
    fit : callable, default weighted least squares
        Gives the coefficients of the atoms ``s.A``.
    weigh : callable, optional
        Gives a weight of 0 or more for each observed sample. Before each selection it alternates
        with `fit` until convergence, and the result then has `weights`. Outliers keep the
        residual large, so give a `max_atoms`, or "auto".
    watch : callable, optional
        Is called with each step once it is fitted, signal after signal. It may keep the steps:
        their attributes listed in `Step` do not change.

    Examples
    --------
    OMP under the Huber loss, which limits the influence of any one sample:

    >>> import numpy as np, pursuitlib as pl
    >>> D = np.random.default_rng(0).normal(size=(40, 80))
    >>> y = 5 * D[:, 3] - 2 * D[:, 60]
    >>> y[:4] = 1000
    >>> def huber(s):
    ...     return 0.1 / np.maximum(abs(s.r), 0.1)
    >>> steps = []
    >>> s = pl.pursue(D, y, weigh=huber, max_atoms=2, watch=steps.append)
    >>> s.values.round(1).tolist(), [step.S for step in steps]
    ([5.0, -2.0], [[3], [3, 60]])
    """
    problem = validate_problem(D, y, observed, max_atoms, tol, noise_std, nonnegative, "numpy")
    atoms_per_step = check_integer("atoms_per_step", atoms_per_step, minimum=1)
    score = wrap_callback("score", score, "atom", lambda s: s.D.shape[1])
    fit = wrap_callback("fit", fit, "selected atom", lambda s: len(s.S), real=False)
    if weigh:
        weigh = wrap_callback("weigh", weigh, "observed sample", lambda s: s.n, nonnegative=True)
    has_weights = bool(weigh)

    def iterate_watched_steps(start: Step) -> Iterator[Step]:
        for s in iterate_forward_selection(start, score, fit, weigh, atoms_per_step=atoms_per_step):
            if watch and s.newest:
                watch(copy(s))
            yield s

    def solve_signal(start: Step) -> Step:
        return select_final_step(iterate_watched_steps(start), allow_outliers=has_weights)

    return solve_batch(problem, solve_signal, has_weights=has_weights)


def wrap_callback(
    name: str,
    callback: Rule,
    item_name: str,
    get_length: Callable[[Step], int],
    *,
    real: bool = True,
    nonnegative: bool = False,
) -> Rule:
    """Return a user's rule, wrapped to check that it returns one finite number for each item."""
    if not callable(callback):
        raise TypeError(f"{name} must be a function of a Step, got {callback!r}")

    def call_and_validate(s: Step) -> Array:
        result = as_unmasked_array(f"the result of {name}", callback(s), real=real)
        expected_shape = (get_length(s),)
        if result.shape != expected_shape:
            raise ValueError(
                f"{name} returned shape {result.shape}; it must return one number for each "
                f"{item_name}, shape {expected_shape}"
            )
        if not np.isfinite(result).all():
            index = np.argmin(np.isfinite(result))
            raise ValueError(f"{name} returned NaN or infinity: {result[index]} at index {index}")
        if nonnegative and (result < 0).any():
            raise ValueError(f"{name} returned a weight below 0: {result.min()}")
        return result

    return call_and_validate
