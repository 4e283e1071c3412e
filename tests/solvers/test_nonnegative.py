"""The option ``nonnegative=True``."""

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from numpy.linalg import norm
from numpy.testing import assert_allclose
from scipy.optimize import lsq_linear, nnls

import pursuitlib as pl
from tests.support.applications import compute_support_recovery_rate, make_unmixing_problem
from tests.support.problems import (
    draw_degenerate_problem,
    make_random_prior,
    make_random_problem,
    seeds,
)
from tests.support.solvers import SINGLE_CHANNEL_SOLVERS, run_solver

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize(
    ("solver", "engine_name"),
    [
        ("omp", "compiled"),
        ("ols", "numpy"),
        ("gomp", "numpy"),
        ("gomp", "compiled"),
    ],
)
@example(problem=make_random_problem(1, N=17, missing_fraction=0.2))
@given(
    problem=draw_degenerate_problem()
    | st.builds(make_random_problem, seeds, N=st.integers(5, 30), missing_fraction=st.just(0.2))
)
def test_unlimited_nonnegative_pursuit_reaches_nnls_residual(solver, engine_name, problem):
    D, Y, observed = problem
    solution = run_solver(solver, D, Y, observed=observed, nonnegative=True, engine=engine_name)
    for y, mask, residual_norm in zip(Y, observed, solution.residual_norm, strict=True):
        if mask.any():
            A = D[mask] / np.maximum(norm(D, axis=0), 1e-300)
            x = nnls(A, y[mask], maxiter=9999)[0]
            assert residual_norm <= norm(y[mask] - A @ x) + 1e-5 * norm(y)


@given(seed=seeds, N=st.integers(2, 12), M=st.integers(2, 20))
def test_nonnegative_omp_kernel_reaches_nnls_residual_despite_ties(seed, N, M):
    rng = np.random.default_rng(seed)
    D = rng.integers(-1, 3, (N, M))
    Y = rng.integers(-3, 6, (20, N))
    solution = pl.omp(D, Y, nonnegative=True, engine="compiled")
    assert (solution.values[solution.support >= 0] > 0).all()
    assert_allclose(solution.residual_norm, [nnls(D, y)[1] for y in Y], atol=1e-9)


@pytest.mark.parametrize("solver", SINGLE_CHANNEL_SOLVERS)
@given(
    problem=draw_degenerate_problem()
    | st.builds(make_random_problem, seeds, signal_count=st.just(2)),
    max_atoms=st.integers(1, 6),
)
def test_nonnegative_solver_returns_positive_values(solver, problem, max_atoms):
    D, Y, observed = problem
    solution = run_solver(solver, D, Y, observed=observed, max_atoms=max_atoms, nonnegative=True)
    assert (solution.values[solution.support >= 0] > 0).all()
    assert solution.n_atoms.max() <= max_atoms


def test_nonnegative_map_omp_reaches_constrained_map_estimate():
    D, (y, *_), _ = make_random_problem(0)
    prior = make_random_prior(pl.GaussianPrior, 0, 40)
    precision_factor = np.linalg.cholesky(np.linalg.inv(prior.cov)).T
    A = np.vstack([D / 0.5, precision_factor])
    b = np.concatenate([y / 0.5, precision_factor @ prior.mean])
    solution = pl.map_omp(D, y, prior, noise_std=0.5, tol=0, nonnegative=True)
    assert_allclose(solution.coef, lsq_linear(A, b, (0, np.inf), "bvls").x, atol=1e-9)


def test_unmixing_coherent_spectra_requires_nonnegative_constraint():
    D, X, Y = make_unmixing_problem(60)
    assert compute_support_recovery_rate(pl.omp(D, Y, nonnegative=True).coef, X) >= 0.85
    assert compute_support_recovery_rate(pl.omp(D, Y, max_atoms=4).coef, X) < 0.05
