"""CMP, KNS-OMP and robust OMP: recovery under outliers, the weights, and the prior."""

import numpy as np
import pytest
from numpy.linalg import norm
from numpy.testing import assert_allclose, assert_array_equal

import pursuitlib as pl
from tests.support.problems import (
    COMPRESSIBLE_SOURCES,
    make_impulse_noise_problem,
    make_random_prior,
    make_random_problem,
)
from tests.support.solvers import (
    ROBUST_SOLVERS,
    get_support,
    parametrize_engines_with_slow_numpy,
    parametrize_precisions,
    run_solver,
)

with_each_engine = pytest.mark.usefixtures("engine")


def make_recovery_problem(signal_count, outlier_fraction, noise_std=0.05):
    """Return a 200 x 400 dictionary, 10-sparse codes, corrupted signals and the outlier mask."""
    rng = np.random.default_rng(0)
    D = rng.normal(size=(200, 400))
    X = rng.normal(size=(signal_count, 400))
    X *= rng.permuted(np.tile(np.arange(400) < 10, (signal_count, 1)), axis=1)
    outlier_mask = np.tile(np.arange(200) < 200 * outlier_fraction, (signal_count, 1))
    outlier_mask = rng.permuted(outlier_mask, axis=1)
    shape = outlier_mask.shape
    outliers = outlier_mask * rng.uniform(10, 50, shape) * rng.choice([-1, 1], shape)
    Y = X @ D.T + noise_std * rng.normal(size=shape) + outliers
    return D, X, Y, outlier_mask


def compute_relative_errors(solution, X):
    return norm(solution.coef - X, axis=1) / norm(X, axis=1)


@pytest.mark.slow
@pytest.mark.parametrize(("outlier_fraction", "min_recovery_rate"), [(0.3, 0.95), (0.4, 0.85)])
def test_robust_omp_recovers_where_kns_omp_fails(outlier_fraction, min_recovery_rate, engine):
    signal_count = 200 if engine == "compiled" else 40
    D, X, Y, outlier_mask = make_recovery_problem(signal_count, outlier_fraction)
    solution = pl.robust_omp(D, Y, max_atoms=10)
    assert (compute_relative_errors(solution, X) < 0.1).mean() >= min_recovery_rate
    assert (solution.weights[outlier_mask] == 0).mean() > 0.95
    kns_solution = pl.kns_omp(D, Y, max_atoms=10)
    assert (compute_relative_errors(kns_solution, X) < 0.1).mean() < 0.02


@parametrize_engines_with_slow_numpy
@pytest.mark.parametrize("noise_std", [0.05, 1])
def test_robust_omp_error_is_close_to_omp_under_gaussian_noise(noise_std, engine):
    signal_count = 200 if engine == "compiled" else 20
    D, X, Y, _ = make_recovery_problem(signal_count, 0, noise_std)
    error = compute_relative_errors(pl.robust_omp(D, Y, max_atoms=10), X).mean()
    omp_error = compute_relative_errors(pl.omp(D, Y, max_atoms=10), X).mean()
    assert error < 1.1 * omp_error


@pytest.mark.parametrize("impulse_rate", [0, 0.015])
@pytest.mark.parametrize("source", COMPRESSIBLE_SOURCES)
def test_robust_omp_on_impulse_noise_is_close_to_omp_on_clean_signals(source, impulse_rate):
    D, Y_clean, Y, max_atoms = make_impulse_noise_problem(source, impulse_rate)
    error = norm(pl.robust_omp(D, Y, max_atoms=max_atoms).reconstruction - Y_clean)
    omp_error = norm(pl.omp(D, Y_clean, max_atoms=max_atoms).residual_norm)
    assert 20 * np.log10(error / omp_error) < 1.5


@parametrize_engines_with_slow_numpy
def test_robust_omp_stops_at_inlier_noise_level(engine):
    D, X, Y, _ = make_recovery_problem(50, 0.2)
    solution = pl.robust_omp(D, Y, noise_std=0.05)
    assert set(solution.stop_reason) == {"inliers_fit"}
    assert np.median(solution.n_atoms) == 10
    assert compute_relative_errors(solution, X).max() < 0.1


@with_each_engine
@parametrize_precisions
@pytest.mark.parametrize("fraction_of_max_float", [1e-20, 0.01])
def test_robust_omp_ignores_huge_fill_values(dtype, fraction_of_max_float):
    D, X, Y, _ = make_recovery_problem(10, 0)
    Y[:, ::7] = fraction_of_max_float * np.finfo(dtype).max
    solution = pl.robust_omp(D.astype(dtype), Y.astype(dtype), max_atoms=10)
    assert compute_relative_errors(solution, X).max() < 0.1


@with_each_engine
def test_robust_omp_does_not_classify_narrow_atoms_as_outliers():
    t = np.arange(200)
    D = np.exp(-((t[:, None] - t[::10]) ** 2) / 18)
    assert_allclose(pl.robust_omp(D, 3 * D[:, 4] - D[:, 15]).values, [3, -1])


@with_each_engine
def test_robust_omp_does_not_diverge_on_coherent_gaussian_atoms():
    D = np.exp(-((np.linspace(0, 1, 64)[:, None] - np.linspace(0, 1, 200)) ** 2) / 0.02)
    y = D[:, 50] + D[:, 80]
    omp_residual_norm = pl.omp(D, y, max_atoms=10).residual_norm
    assert omp_residual_norm < 0.01
    assert pl.robust_omp(D, y, max_atoms=10).residual_norm < 2 * omp_residual_norm


@with_each_engine
def test_cmp_is_kns_omp_at_p_2_with_gaussian_kernel_weights():
    D, _, Y, _ = make_recovery_problem(3, 0.1)
    solution = pl.cmp(D, Y, max_atoms=10)
    assert_array_equal(solution.values, pl.kns_omp(D, Y, max_atoms=10, p=2).values)
    squared_errors = (Y - solution.reconstruction) ** 2
    expected = np.exp(-squared_errors / squared_errors.mean(axis=1, keepdims=True))
    assert_allclose(solution.weights, expected, atol=1e-3)


@with_each_engine
@parametrize_precisions
@pytest.mark.parametrize("p", [1e-6, 0.5, 1, 50, 1e6])
def test_kns_omp_is_finite_for_extreme_p_and_exact_fits(p, dtype):
    D = make_random_problem(1)[0].astype(dtype)
    Y = np.array([D[:, 3], D[:, 3] + 5 * np.eye(24)[0], np.zeros(24)], dtype)
    solution = pl.kns_omp(D, Y, max_atoms=3, p=p)
    assert np.isfinite(solution.values).all()
    assert np.isfinite(solution.weights).all()
    assert get_support(solution, 0) == [3]
    assert solution.weights[0].tolist() == [1] * 24


@with_each_engine
@pytest.mark.parametrize("solver", ROBUST_SOLVERS)
def test_zero_reweights_reduce_to_map_omp_and_omp(solver):
    D, Y, observed = make_random_problem(2, missing_fraction=0.3)
    prior = make_random_prior(pl.GaussianPrior, 2, 40)
    options = {"observed": observed, "max_atoms": 20, "noise_std": 0.3}
    solution = run_solver(solver, D, Y, prior=prior, max_reweights=0, **options)
    assert_allclose(solution.coef, pl.map_omp(D, Y, prior, **options).coef, atol=1e-10)
    solution = run_solver(solver, D, Y, max_reweights=0, **options)
    assert_allclose(solution.coef, pl.omp(D, Y, **options).coef, atol=1e-10)


@with_each_engine
def test_robust_omp_with_prior_is_stationary_point_of_weighted_map_cost():
    D, (y, *_), _ = make_random_problem(3)
    y[5] = 8
    prior = make_random_prior(pl.GaussianPrior, 3, 40)
    solution = pl.robust_omp(D, y, prior=prior, noise_std=0.5, max_atoms=6, tol=0)
    data_gradient = -D.T @ (solution.weights * (y - solution.reconstruction)) / 0.5**2
    prior_gradient = prior.precision @ (solution.coef - prior.mean)
    assert solution.weights.min() < 0.9
    # The reported weights are divided by their maximum, which is within 1% of 1.
    assert_allclose(data_gradient[solution.support], -prior_gradient[solution.support], rtol=0.01)
