"""Simultaneous OMP: channels that share a support."""

import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose, assert_array_equal

import pursuitlib as pl
from tests.support import oracle
from tests.support.applications import compute_support_recovery_rate, make_joint_sparse_problem
from tests.support.problems import make_random_problem, seeds
from tests.support.solvers import parametrize_precisions

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("missing_fraction", [0, 0.3])
@given(seed=seeds)
def test_somp_matches_oracle(seed, missing_fraction):
    D, Y, observed = make_random_problem(
        seed, N=20, M=12, signal_count=3, missing_fraction=missing_fraction
    )
    observed[2] = observed[0]
    solution = pl.somp(D, np.where(observed, Y, np.nan), observed=observed, max_atoms=3)
    expected_support, expected_codes = oracle.somp(D, Y, observed, 3)
    assert solution.support.tolist() == [expected_support] * 3
    assert_allclose(solution.coef, expected_codes, atol=1e-10)


def test_somp_recovers_supports_that_per_channel_ols_misses():
    D, X, Y = make_joint_sparse_problem(40, 4)
    assert compute_support_recovery_rate(pl.somp(D, Y, max_atoms=8).coef, X) > 0.8
    assert compute_support_recovery_rate(pl.ols(D, Y, max_atoms=8).coef, X) < 0.2


def test_somp_takes_batch_axes_and_per_signal_limits():
    D, _, Y = make_joint_sparse_problem(6, 4)
    solution = pl.somp(D, Y.reshape(2, 3, 4, 32), max_atoms=8)
    assert_array_equal(solution.coef.reshape(6, 4, -1), pl.somp(D, Y, max_atoms=8).coef)
    assert pl.somp(D, Y[:3], max_atoms=[0, 2, 5]).n_atoms.tolist() == [[0] * 4, [2] * 4, [5] * 4]


@parametrize_precisions
def test_somp_result_is_bitwise_independent_of_batch(dtype):
    D, _, Y = make_joint_sparse_problem(1500, 3)
    D = D.astype(dtype)
    Y = Y.astype(dtype)
    batch_codes = pl.somp(D, Y, max_atoms=8).coef
    for index in 0, 11, 777, 1499:
        assert_array_equal(pl.somp(D, Y[index], max_atoms=8).coef, batch_codes[index])


@pytest.mark.parametrize(
    ("limit", "expected_atom_count"),
    [({"tol": 5}, 1), ({"tol": 4.9}, 2), ({"noise_std": 1.9}, 1), ({"noise_std": 1.8}, 2)],
    ids=str,
)
def test_somp_stops_on_joint_residual_norm(limit, expected_atom_count, engine):
    solution = pl.somp(np.eye(3), [[9, 3, 0], [9, 4, 0]], engine=engine, **limit)
    assert solution.n_atoms[0] == expected_atom_count


def test_somp_returns_zeros_for_unobserved_channel():
    observed = [[1, 1, 1], [0, 0, 0]]
    solution = pl.somp(np.eye(3), [[9, 3, 0], [9, 4, 0]], observed=observed, nonnegative=True)
    assert solution.coef.tolist() == [[9, 3, 0], [0, 0, 0]]


def test_somp_without_channel_axis_raises():
    with pytest.raises(ValueError, match=r"shape \(\.\.\., C, N\).*\(3,\)"):
        pl.somp(np.eye(3), [9, 3, 0])
