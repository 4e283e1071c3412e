"""CAMP, MAP-OMP and the augmented system."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pursuitlib as pl
from tests.support.peak_memory import trace_peak_memory
from tests.support.problems import NOISE_COVARIANCES, make_random_prior, make_random_problem
from tests.support.solvers import (
    BAYESIAN_SOLVERS,
    PRIOR_CLASSES,
    parametrize_engines_with_slow_numpy,
    run_solver,
)

pytestmark = pytest.mark.usefixtures("engine")


@pytest.mark.parametrize("noise_model", NOISE_COVARIANCES)
def test_map_omp_equals_omp_on_augmented_system(noise_model):
    D, Y, observed = make_random_problem(6, missing_fraction=0.4)
    prior = make_random_prior(pl.GaussianPrior, 7, 40)
    options = {"observed": observed[0], "noise_cov": NOISE_COVARIANCES[noise_model]}
    expected = pl.omp(*pl.augment(D, Y, prior, **options), max_atoms=25)
    solution = pl.map_omp(D, Y, prior, max_atoms=25, tol=0, **options)
    assert_array_equal(solution.support, expected.support)
    assert_allclose(solution.values, expected.values, rtol=1e-8)


@pytest.mark.parametrize("solver", BAYESIAN_SOLVERS)
@pytest.mark.parametrize("variance", [1e14, 1e200])
def test_flat_prior_reduces_to_omp(solver, variance):
    D, Y, observed = make_random_problem(8, missing_fraction=0.2)
    prior = PRIOR_CLASSES[solver](np.ones(40), variance * np.eye(40))
    options = {"observed": observed, "noise_std": 0.3, "max_atoms": 12}
    solution = run_solver(solver, D, Y, prior=prior, **options)
    assert_allclose(solution.coef, pl.omp(D, Y, **options).coef, atol=1e-9)


def test_map_omp_without_limits_reaches_wiener_estimate():
    D, Y, _ = make_random_problem(9)
    prior = make_random_prior(pl.GaussianPrior, 9, 40)
    gain = prior.cov @ D.T @ np.linalg.inv(D @ prior.cov @ D.T + np.eye(24))
    solution = pl.map_omp(D, Y, prior, noise_std=1, tol=0)
    assert_allclose(solution.coef, prior.mean + (Y - D @ prior.mean) @ gain.T, atol=1e-9)
    assert set(solution.stop_reason) == {"no_useful_atom"}


def test_map_omp_stopping_rule_includes_prior_term_unless_tol_is_given():
    prior = pl.GaussianPrior([5, 5], 0.01 * np.eye(2))
    options = {"y": [1, np.nan], "prior": prior, "observed": [True, False], "noise_std": 1}
    assert_allclose(pl.map_omp(np.eye(2), **options).coef, [4.96, 5], atol=1e-3)
    assert pl.map_omp(np.eye(2), tol=1.1, **options).n_atoms == 0


@parametrize_engines_with_slow_numpy
@pytest.mark.parametrize("solver", ["camp", "map_omp", "robust_omp"])
@pytest.mark.parametrize(
    ("signal_count", "mask_count", "M", "max_atoms"),
    [
        (1, 1, 40, 5),
        (10, 1, 40, 5),
        (6, 6, 40, 5),
        pytest.param(1, 1, 2000, 17, marks=pytest.mark.slow),
    ],
)
def test_variance_vector_equals_diagonal_covariance(solver, signal_count, mask_count, M, max_atoms):
    D, Y, observed = make_random_problem(0, M=M, signal_count=signal_count, missing_fraction=0.2)
    rng = np.random.default_rng(1)
    mean = 0.01 * rng.normal(size=M)
    variances = 0.01 * rng.uniform(0.1, 3, M)
    prior_class = PRIOR_CLASSES.get(solver, pl.GaussianPrior)
    vector_prior = prior_class(mean, variances)
    matrix_prior = prior_class(mean, np.diag(variances))
    solve = getattr(pl, solver)
    for noise_std in 1e-7, 0.3:
        options = {
            "observed": observed[:mask_count],
            "max_atoms": max_atoms,
            "noise_std": noise_std,
        }
        expected = solve(D, Y, prior=matrix_prior, **options)
        assert_allclose(solve(D, Y, prior=vector_prior, **options).coef, expected.coef, atol=1e-7)


@pytest.mark.parametrize("solver", BAYESIAN_SOLVERS)
def test_variance_vector_allocates_no_covariance_matrix(solver):
    D, Y, _ = make_random_problem(1, N=10, M=50_000, signal_count=1)
    prior = PRIOR_CLASSES[solver](np.zeros(50_000), D[0] ** 2)
    solve = getattr(pl, solver)
    options = {"noise_std": 0.01, "max_atoms": 4}
    solve(D, Y, prior, **options)  # Keep compilation out of the trace.
    solution, peak_bytes = trace_peak_memory(solve, D, Y, prior, **options)
    assert solution.n_atoms == 4
    assert peak_bytes < 100e6
