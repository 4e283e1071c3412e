"""Numerical accuracy on ill-conditioned problems, with Householder QR as the reference."""

import numpy as np
import pytest
from numpy.linalg import norm
from numpy.testing import assert_allclose, assert_array_equal

import pursuitlib as pl
from tests.support import oracle
from tests.support.peak_memory import trace_peak_memory
from tests.support.problems import make_random_prior, make_random_problem
from tests.support.solvers import (
    ORTHOGONAL_SOLVERS,
    get_support,
    parametrize_engines_with_slow_numpy,
    parametrize_precisions,
    run_solver,
)

pytestmark = pytest.mark.usefixtures("engine")


def make_coherent_problem(seed, spread, signal_count):
    """Return 50 atoms within a relative distance `spread` of one vector, and Gaussian signals."""
    rng = np.random.default_rng(seed)
    D = rng.normal(size=(30, 1)) + spread * rng.normal(size=(30, 50))
    return D, rng.normal(size=(signal_count, 30))


@parametrize_engines_with_slow_numpy
@pytest.mark.parametrize("solver", ORTHOGONAL_SOLVERS)
@pytest.mark.parametrize(
    ("dtype", "spread"),
    [
        *[(np.float64, spread) for spread in (1e-1, 1e-2, 1e-3, 1e-6, 1e-10)],
        *[(np.float32, spread) for spread in (1e-1, 1e-3)],
    ],
)
def test_coefficients_of_coherent_atoms_match_qr(solver, dtype, spread, engine):
    D, Y = make_coherent_problem(0, spread, signal_count=40 if engine == "compiled" else 10)
    D = D.astype(dtype)
    Y = Y.astype(dtype)
    solution = run_solver(solver, D, Y, max_atoms=8)
    assert (solution.n_atoms == 8).all()
    # The error of the normal equations would grow as 1 / spread^2.
    rtol = max(1000 * np.finfo(dtype).eps / spread, 1e-10)
    for index, y in enumerate(Y):
        A = D[:, get_support(solution, index)]
        expected = oracle.solve_least_squares(A.astype(float), y.astype(float))
        assert norm(solution.values[index] - expected) <= rtol * norm(expected)


@pytest.mark.parametrize("solver", ["omp", "ols"])
@pytest.mark.parametrize("spread", [1e-2, 1e-3, 1e-4])
def test_selection_among_coherent_atoms_matches_qr(solver, spread):
    D, Y = make_coherent_problem(1, spread, 5)
    solution = run_solver(solver, D, Y, max_atoms=6)
    for index, y in enumerate(Y):
        expected_support, _ = getattr(oracle, solver)(D, y, 6)
        assert get_support(solution, index) == expected_support
        assert solution.residual_norm[index] < 0.9 * norm(y)


@pytest.mark.parametrize("solver", ["omp", "ols", "gomp"])
def test_small_tol_is_met_on_vandermonde_dictionary(solver):
    t = np.linspace(0, 1, 80)
    D = np.vander(t, 16)
    y = np.exp(t) * np.sin(3 * t)
    solution = run_solver(solver, D, y, tol=1e-10)
    assert solution.stop_reason in ("tol", "exact_fit")
    assert norm(y - D @ solution.coef) <= 1e-10


@pytest.mark.parametrize("solver", ["mp", "omp", "ols", "cosamp", "map_omp", "camp"])
def test_coefficients_of_wide_dynamic_range_are_recovered(solver):
    D, _, _ = make_random_problem(2, N=100, M=150)
    x = np.zeros(150)
    x[[5, 70, 140, 9]] = [1, 1e-4, 1e-8, 1e-11]
    solution = run_solver(solver, D, D @ x, tol=1e-12, y_scale=1e-8)
    assert solution.residual_norm <= 1e-12
    assert_allclose(solution.coef, x, atol=1e-12)


@parametrize_precisions
def test_omp_stops_at_exact_fit(dtype):
    rng = np.random.default_rng(3)
    D = make_random_problem(3, N=100, M=150)[0].astype(dtype)
    X = (rng.uniform(1, 2, (300, 150)) * (rng.random((300, 150)) < 0.03)).astype(dtype)
    solution = pl.omp(D, X @ D.T)
    assert set(solution.stop_reason) == {"exact_fit"}
    assert (solution.n_atoms == np.count_nonzero(X, axis=1)).mean() > 0.9
    assert_allclose(solution.coef, X, atol=1000 * np.finfo(dtype).eps)


@pytest.mark.parametrize("residual_norm", [1e-5, 1e-9, 1e-12])
def test_residual_norm_is_accurate_near_exact_fit(residual_norm):
    Q, _ = np.linalg.qr(make_random_problem(4)[0])
    solution = pl.omp(Q[:, :10], Q[:, :3].sum(axis=1) + residual_norm * Q[:, 20])
    assert solution.residual_norm == pytest.approx(residual_norm, rel=1e-3, abs=0)
    assert solution.stop_reason == "no_useful_atom"


def test_map_omp_is_accurate_at_tiny_noise_std():
    D, Y, observed = make_random_problem(5, missing_fraction=0.6)
    prior = make_random_prior(pl.GaussianPrior, 5, 40)
    options = {"noise_std": 1e-7, "observed": observed[0]}
    solution = pl.map_omp(D, Y, prior, tol=0, max_atoms=20, **options)
    D_augmented, Y_augmented = pl.augment(D, Y, prior, **options)
    for index, y in enumerate(Y_augmented):
        S = get_support(solution, index)
        expected = oracle.solve_least_squares(D_augmented[:, S], y)
        assert_allclose(solution.coef[index, S], expected, rtol=1e-5)


def test_omp_solves_wide_dictionary_without_gram_matrix(engine):
    # The compiled batch is large enough to amortise a Gram matrix, which would take 400 MB.
    signal_count = 2000 if engine == "compiled" else 20
    rng = np.random.default_rng(6)
    D = rng.standard_normal((128, 10_000), np.float32)
    support = 3 * rng.choice(3000, (signal_count, 1)) + np.arange(3)
    Y = D.T[support].sum(axis=1)
    pl.omp(D, Y[0], max_atoms=3)  # Keep compilation out of the trace.
    solution, peak_bytes = trace_peak_memory(pl.omp, D, Y, max_atoms=3)
    assert peak_bytes < 100e6
    # The coherence is too high to guarantee recovery, so a signal may miss its true support, but
    # only if the oracle selects the same atoms.
    is_recovered = (np.sort(solution.support) == support).all(axis=1)
    D_double = D.astype(float)
    for index in [0, signal_count - 1, *np.flatnonzero(~is_recovered)]:
        expected_support, _ = oracle.omp(D_double, Y[index].astype(float), 3)
        assert get_support(solution, index) == expected_support
    assert_allclose(solution.values[is_recovered], 1, rtol=100 * np.finfo(np.float32).eps)


@parametrize_engines_with_slow_numpy
@pytest.mark.parametrize("solver", ORTHOGONAL_SOLVERS)
@parametrize_precisions
def test_residual_norm_is_accurate_on_singular_dictionary(solver, dtype, engine):
    D = np.vander(np.linspace(0, 1, 35), 60).astype(dtype)
    signal_count = 50 if engine == "compiled" else 15
    Y = np.random.default_rng(7).normal(size=(signal_count, 35)).astype(dtype)
    solution = run_solver(solver, D, Y)
    expected = norm(Y - solution.coef.astype(float) @ D.T, axis=1)
    assert (expected < norm(Y, axis=1)).all()
    assert_allclose(solution.residual_norm, expected, rtol=0.05)
    assert "exact_fit" not in solution.stop_reason


@parametrize_engines_with_slow_numpy
@pytest.mark.parametrize("solver", ["omp", "gomp"])
def test_supports_that_exceed_initial_workspace_are_completed(solver):
    # Without max_atoms, the first workspace for so many atoms holds a quarter of the rank.
    D, Y, _ = make_random_problem(8, N=90, M=30_000, signal_count=5)
    Y[0] = D[:, 7]
    solution = run_solver(solver, D, Y, tol=0.05)
    assert solution.n_atoms[0] <= 2
    assert (solution.n_atoms[1:] > 90 // 4).all()
    assert_array_equal(solution.values, run_solver(solver, D, Y, tol=0.05, max_atoms=90).values)
