"""Behaviour that is specific to MP, OMP, OLS or gOMP."""

import numpy as np
import pytest
from hypothesis import given
from numpy.linalg import norm
from numpy.testing import assert_allclose

import pursuitlib as pl
from tests.support.problems import draw_degenerate_problem
from tests.support.solvers import get_support, run_solver

pytestmark = [pytest.mark.filterwarnings("error"), pytest.mark.usefixtures("engine")]


def test_mp_reselects_atoms():
    solution = pl.mp([[1, 0.6], [0, 0.8]], [0, 1])
    assert_allclose(solution.coef, [-0.75, 1.25])
    assert get_support(solution) == [1, 0]
    assert solution.stop_reason == "exact_fit"


def test_omp_breaks_ties_by_lowest_index():
    D = np.random.default_rng(0).normal(size=(1, 300))
    assert set(pl.omp(D, np.arange(1, 200)[:, None]).support.ravel()) == {0}


@pytest.mark.parametrize("solver", ["omp", "ols", "gomp"])
@given(problem=draw_degenerate_problem())
def test_unlimited_pursuit_reaches_least_squares_residual(solver, problem):
    D, Y, observed = problem
    solution = run_solver(solver, D, Y, observed=observed)
    for y, mask, residual_norm in zip(Y, observed, solution.residual_norm, strict=True):
        A = D[mask] / np.maximum(norm(D, axis=0), 1e-300)
        x = np.linalg.lstsq(A, y[mask], rcond=1e-6)[0]
        assert residual_norm <= norm(y[mask] - A @ x) + 1e-5 * norm(y)
