"""The public greedy loop, `pursue`, with custom rules."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import least_squares

import pursuitlib as pl
from tests.support import oracle
from tests.support.problems import make_random_problem
from tests.support.solvers import get_support


def test_pursue_with_default_rules_equals_omp():
    D, Y, observed = make_random_problem(0, missing_fraction=0.3)
    options = {"observed": observed, "max_atoms": [1, 9, 9, 9, 3, 0], "noise_std": 0.5}
    solution = pl.pursue(D, Y, **options)
    expected = pl.omp(D, Y, engine="numpy", **options)
    assert_array_equal(solution.coef, expected.coef)
    assert_array_equal(solution.stop_reason, expected.stop_reason)


def test_pursue_score_rule_restricts_selection():
    def score_odd_atoms(step):
        scores = step.match(step.r)
        scores[::2] = 0
        return scores

    D, (y, *_), _ = make_random_problem(1)
    solution = pl.pursue(D, y, score=score_odd_atoms, max_atoms=6)
    odd_support, _ = oracle.omp(D[:, 1::2], y, 6)
    assert get_support(solution) == [2 * j + 1 for j in odd_support]


def test_pursue_with_ridge_fit_equals_camp_with_white_prior():
    def fit_ridge(step):
        return np.linalg.solve(step.A.T @ step.A + 7 * np.eye(len(step.S)), step.A.T @ step.y)

    D, (y, *_), _ = make_random_problem(2)
    _, expected = oracle.camp(D, y, 5, np.zeros(40), np.eye(40) / 7, np.eye(24))
    assert_allclose(pl.pursue(D, y, fit=fit_ridge, max_atoms=5).coef, expected)


def test_pursue_with_huber_weights_minimises_huber_loss():
    def compute_huber_weights(step):
        return 1 / np.maximum(abs(step.r), 1)

    D, (noise, *_), _ = make_random_problem(3, N=60)
    y = 4 * D[:, 5] + noise
    y[:6] += 30
    solution = pl.pursue(D, y, weigh=compute_huber_weights, max_atoms=3)
    A = D[:, solution.support]
    expected = least_squares(lambda x: y - A @ x, np.zeros(3), loss="huber").x
    assert_allclose(solution.values, expected, atol=1e-3)
    assert solution.weights[:6].max() < 0.05


def test_pursue_does_not_mutate_steps_passed_to_watch():
    D, Y, observed = make_random_problem(4, N=50, missing_fraction=0.2)
    steps = []
    pl.pursue(D, Y[0], observed=observed[0], max_atoms=20, watch=steps.append)
    assert len(steps) == 20
    A = D[observed[0]]
    y = Y[0, observed[0]]
    previous_r = y
    for atom_count, step in enumerate(steps, start=1):
        S, x = oracle.omp(A, y, atom_count)
        r = y - A @ x
        assert step.S == S
        assert_allclose(step.r, r, atol=1e-10)
        assert_allclose(step.A @ step.x, A @ x)
        assert_allclose(step.scores**2, oracle.compute_scores(A, previous_r), atol=1e-10)
        previous_r = r


@pytest.mark.parametrize(
    ("rule", "error", "message"),
    [
        ({"score": "ols"}, TypeError, "score must be a function.*got 'ols'"),
        ({"score": lambda step: step.r}, ValueError, r"score returned shape \(24,\).*\(40,\)"),
        ({"score": lambda step: np.full(40, np.nan)}, ValueError, "score returned NaN"),
        ({"fit": lambda step: np.zeros(40)}, ValueError, r"fit returned shape \(40,\)"),
        ({"fit": lambda step: np.full(len(step.S), 1j)}, TypeError, "fit returned complex"),
        ({"weigh": lambda step: np.full(24, -2)}, ValueError, "weigh returned .* below 0: -2"),
    ],
)
def test_pursue_with_invalid_rule_raises(rule, error, message):
    D, Y, _ = make_random_problem(5)
    with pytest.raises(error, match=message):
        pl.pursue(D, Y, max_atoms=2, **rule)
