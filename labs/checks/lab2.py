"""Checks for the lab on MAP-OMP."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

import pursuitlib as pl
from pursuitlib.experiments import toy

from . import (
    MISSING_NAN_HINT,
    OBSERVED_ROWS_HINT,
    SUPPORT_HINT,
    StudentFunction,
    is_close,
    make_check,
    require,
    validate_array,
    validate_array_pair,
)

N = 12
M = 20
S = [13, 2, 7]
SIGMA = 0.5
PRECISION_HINT = "P is already the precision: do not invert it."
run_reference_map_omp = partial(pl.map_omp, engine="numpy")


class Case(NamedTuple):
    """A problem, its augmented form, and the hint to give if it is the first that fails."""

    D: np.ndarray
    y: np.ndarray
    prior: pl.GaussianPrior
    sigma: float
    D_augmented: np.ndarray
    y_augmented: np.ndarray
    hint: str


def make_problem(seed: int) -> tuple[np.ndarray, np.ndarray, pl.GaussianPrior]:
    """Return a dictionary, a signal sampled from the model with noise SIGMA, and the prior."""
    rng = np.random.default_rng(seed)
    D = toy.gaussian_dictionary(rng, N, M) * rng.uniform(0.5, 2, M)
    prior = pl.GaussianPrior(rng.normal(0, 0.5, M), 3 * toy.covariance(rng, M))
    x = rng.multivariate_normal(prior.mean, prior.cov, method="cholesky")
    y = D @ x + rng.normal(0, SIGMA, N)
    return D, y, prior


def iterate_cases(*, base_hint: str, variance_hint: str, correlation_hint: str) -> Iterator[Case]:
    """Yield cases that each generalise one parameter, so that a failure identifies its cause."""
    D, y, full_prior = make_problem(0)

    def make_case(mu: np.ndarray, Lambda: np.ndarray, sigma: float, hint: str) -> Case:
        prior = pl.GaussianPrior(mu, Lambda)
        D_augmented, y_augmented = pl.augment(D, y, prior, noise_std=sigma)
        return Case(
            D=D,
            y=y,
            prior=prior,
            sigma=sigma,
            D_augmented=D_augmented,
            y_augmented=y_augmented,
            hint=hint,
        )

    zero_mean = np.zeros(M)
    diagonal_cov = np.diag(np.diag(full_prior.cov))

    hint = f"It fails even for mu = 0, Lambda = I and sigma = 1. {base_hint}"
    yield make_case(zero_mean, np.eye(M), 1.0, hint)
    hint = "It is correct only for sigma = 1. Check each power of sigma."
    yield make_case(zero_mean, np.eye(M), SIGMA, hint)
    hint = f"It is correct only for Lambda = I. {variance_hint}"
    yield make_case(zero_mean, diagonal_cov, SIGMA, hint)
    hint = (
        "It is correct only for mu = 0. "
        "Is the prior's mean omitted, or not multiplied by the prior's matrix?"
    )
    yield make_case(full_prior.mean, diagonal_cov, SIGMA, hint)
    hint = f"It is correct only for a diagonal Lambda. {correlation_hint}"
    yield make_case(full_prior.mean, full_prior.cov, SIGMA, hint)


@make_check
def inverse_root(student_function: StudentFunction) -> None:
    _, _, prior = make_problem(0)
    Lambda = prior.cov
    identity = np.eye(M)
    R = validate_array(
        student_function(Lambda), (M, M), "A matrix square root is not the elementwise square root."
    )
    require(not is_close(R, Lambda), "This is Lambda, instead of its inverse root.")
    require(not is_close(R @ Lambda, identity), "This is the inverse of Lambda. Take its root.")
    require(
        not is_close(R.T @ R, Lambda) and not is_close(R @ R.T, Lambda),
        "This is a root of Lambda, which is not yet inverted.",
    )
    if is_close(R.T @ Lambda @ R, identity):
        hint = "This is the transpose of the expected matrix."
    else:
        hint = "R @ Lambda @ R.T must be the identity. Is a factor transposed?"
    require(is_close(R @ Lambda @ R.T, identity), hint)


@make_check
def stack(student_function: StudentFunction) -> None:
    for case in iterate_cases(
        base_hint="The data rows and the prior rows must be in the same order in both results.",
        variance_hint="Is Lambda, or its inverse, used instead of its inverse root?",
        correlation_hint="Is R transposed, or multiplied elementwise?",
    ):
        result = student_function(case.D, case.y, case.prior.mean, case.prior.cov, case.sigma)
        actual = np.column_stack(validate_array_pair(result, ((N + M, M), (N + M,))))
        expected = np.column_stack([case.D_augmented, case.y_augmented])
        # Equal Gram matrices imply an equal cost J, for any root and any order of the rows.
        require(is_close(actual.T @ actual, expected.T @ expected), case.hint)


@make_check
def map_scores(student_function: StudentFunction) -> None:
    x = np.zeros(M)
    x[S] = [1.0, -2.0, 0.5]
    for case in iterate_cases(
        base_hint="The prior adds a term to the numerator, which depends on x, and a term to "
        "the atom's squared norm in the denominator.",
        variance_hint=PRECISION_HINT,
        correlation_hint="The numerator needs the full matrix P, and the denominator its diagonal.",
    ):
        prior = case.prior
        result = student_function(case.D, case.y, x, prior.mean, prior.precision, case.sigma)
        scores = validate_array(result, (M,))
        require(scores.min() >= 0, "A score is never negative. Did you forget the square?")
        r = case.y_augmented - case.D_augmented @ x
        costs_after_fit = [np.linalg.lstsq(atom[:, None], r)[1][0] for atom in case.D_augmented.T]
        cost_decreases = r @ r - costs_after_fit
        require(is_close(scores, cost_decreases) or is_close(scores**2, cost_decreases), case.hint)


@make_check
def map_fit(student_function: StudentFunction) -> None:
    for case in iterate_cases(
        base_hint="Is the block of P added to the matrix (`P[S, S]` is only its diagonal), and is "
        "the order of S kept?",
        variance_hint=PRECISION_HINT,
        correlation_hint="Take the block of P, and not the inverse of Lambda's block, which is "
        "CAMP's fit. Compute the full product of P and mu before you take its entries in S.",
    ):
        prior = case.prior
        result = student_function(case.D, case.y, S, prior.mean, prior.precision, case.sigma)
        x = validate_array(result, (M,))
        require(not np.delete(x, S).any(), SUPPORT_HINT)
        r = case.y_augmented - case.D_augmented @ x
        require(is_close(case.D_augmented[:, S].T @ r, 0), case.hint)


@make_check
def map_omp(student_function: StudentFunction) -> None:
    for seed in range(8):
        D, y, prior = make_problem(seed)
        mu = prior.mean
        P = prior.precision
        observed = np.random.default_rng(seed).permutation(N) < 7
        zero_filled = np.where(observed, y, 0)
        nan_filled = np.where(observed, y, np.nan)
        solve_reference = partial(run_reference_map_omp, D, zero_filled, prior, noise_std=SIGMA)

        x = validate_array(student_function(D, zero_filled, observed, mu, P, SIGMA, 2), (M,))
        require(not is_close(x, solve_reference(max_atoms=2).coef), OBSERVED_ROWS_HINT)
        for max_atoms in 2, M:
            result = student_function(D, nan_filled, observed, mu, P, SIGMA, max_atoms)
            x = validate_array(result, (M,), MISSING_NAN_HINT)
            atom_count = np.count_nonzero(x)
            require(
                atom_count <= max_atoms, f"With max_atoms = {max_atoms} it used {atom_count} atoms."
            )
            require(
                is_close(x, solve_reference(observed=observed, max_atoms=atom_count, tol=0).coef),
                "These are not MAP-OMP's steps. Select by `map_scores` at the current code, "
                "and refit every selected atom by `map_fit`.",
            )
            require(
                atom_count == solve_reference(observed=observed, max_atoms=max_atoms).n_atoms,
                "It stops at the wrong step. J has a data term and a prior term, and its "
                "threshold is 1.21 times the number of observed samples.",
            )
    require(
        not np.any(student_function(D, y / 100, observed, np.zeros(M), P, SIGMA, M)),
        "If J is below the threshold at x = 0, no atom is needed. Test before the first step too.",
    )
