"""Model selection by minimum description length (MDL): ``max_atoms="auto"``."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from pursuitlib.experiments import sparse_signals
from tests.support.problems import make_random_problem
from tests.support.solvers import (
    ALL_SOLVERS,
    BAYESIAN_SOLVERS,
    ROBUST_SOLVERS,
    parametrize_engines_with_slow_numpy,
    run_solver,
)

pytestmark = pytest.mark.filterwarnings("error")

SOLVERS_WITHOUT_PRIOR = [solver for solver in ALL_SOLVERS if solver not in BAYESIAN_SOLVERS]


@pytest.mark.slow
@pytest.mark.parametrize(
    "solver", [solver for solver in SOLVERS_WITHOUT_PRIOR if solver not in ("mp", "gomp")]
)
def test_model_selection_finds_true_sparsity_at_any_scale(solver):
    signal_count = {"omp": 100, "cosamp": 10, "htp": 10}.get(solver, 30)
    D, X, _ = sparse_signals(signal_count, N=100, M=200, K=6)
    noise = 0.03 * np.random.default_rng(1).normal(size=(signal_count, 100))
    Y = (X + np.sign(X)) @ D.T + noise
    Y = Y[:, None]  # The channel axis that somp requires.
    solution = run_solver(solver, D, Y, max_atoms="auto")
    assert (solution.n_atoms == 6).mean() >= 0.9
    scaled_solution = run_solver(solver, D, 2.0**70 * Y[:3], max_atoms="auto")
    assert_array_equal(scaled_solution.n_atoms, solution.n_atoms[:3])


@pytest.mark.parametrize("solver", SOLVERS_WITHOUT_PRIOR)
def test_model_selection_rejects_noise_and_accepts_exact_fit(solver):
    D, noise, _ = make_random_problem(2, N=80, M=100, signal_count=10)
    assert run_solver(solver, D, noise[:, None], max_atoms="auto").n_atoms.mean() < 0.5
    x = np.zeros(100)
    x[[3, 9]] = [1, -1]
    assert_allclose(run_solver(solver, D, [D @ x], max_atoms="auto").coef[0], x, atol=1e-8)


@pytest.mark.parametrize(
    ("solver", "outlier_count", "outlier_value"),
    [("robust_omp", 12, 1000), ("cmp", 2, 25), ("kns_omp", 2, 25)],
)
@pytest.mark.usefixtures("engine")
def test_default_model_selection_of_robust_solver_finds_true_support(
    solver, outlier_count, outlier_value
):
    rng = np.random.default_rng(0)
    D = rng.normal(size=(40, 80))
    y = 5 * D[:, 3] - 2 * D[:, 60] + 1e-6 * rng.normal(size=40)
    y[:outlier_count] = outlier_value
    solution = run_solver(solver, D, y)
    assert solution.support.tolist() == [3, 60]
    assert_allclose(solution.values, [5, -2], atol=1e-2)


@parametrize_engines_with_slow_numpy
@pytest.mark.parametrize("solver", ROBUST_SOLVERS)
@pytest.mark.usefixtures("engine")
def test_default_model_selection_of_robust_solver_rejects_noise(solver):
    rng = np.random.default_rng(1)
    D = rng.normal(size=(60, 90))
    noise = rng.normal(size=(10, 60))
    assert run_solver(solver, D, noise).n_atoms.mean() < 0.5


def test_model_selection_with_prior_raises():
    with pytest.raises(ValueError, match=r'max_atoms="auto".*noise'):
        run_solver("map_omp", np.eye(2), [1, 2], max_atoms="auto")
