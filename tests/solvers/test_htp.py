"""Hard thresholding pursuit."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.linalg import norm
from numpy.testing import assert_allclose

import pursuitlib as pl
from pursuitlib.experiments import toy
from tests.support import oracle
from tests.support.applications import make_mri_problem
from tests.support.problems import make_random_problem, seeds

pytestmark = pytest.mark.filterwarnings("error")


def make_ill_conditioned_problem(condition_number):
    """Return an 800 x 400 dictionary with geometric singular values, a dense code and noise."""
    rng = np.random.default_rng(0)
    U, _, Vt = np.linalg.svd(rng.normal(size=(800, 400)), full_matrices=False)
    D = U * np.geomspace(1, 1 / condition_number, 400) @ Vt
    x = rng.normal(size=400)
    noise = rng.normal(size=800)
    return D, x, noise


@given(seed=seeds, max_atoms=st.integers(1, 8))
def test_htp_returns_least_squares_fit_on_its_support(seed, max_atoms):
    D, (y,), _ = make_random_problem(seed, signal_count=1)
    solution = pl.htp(D, y, max_atoms=max_atoms)
    expected = oracle.solve_least_squares(D[:, solution.support], y)
    assert_allclose(solution.values, expected, atol=1e-6)


def test_htp_recovers_most_codes_near_phase_transition():
    D = toy.gaussian_dictionary(np.random.default_rng(0), 64, 128)
    X = toy.sparse_codes(np.random.default_rng(2), 60, 128, 20)
    solution = pl.htp(D, X @ D.T, max_atoms=20)
    assert np.mean(toy.relative_error(solution.coef, X) < 1e-6) > 0.8


def test_htp_does_not_amplify_noise_on_ill_conditioned_dictionary():
    D, x, noise = make_ill_conditioned_problem(1e6)
    assert norm(pl.htp(D, D @ x + 0.01 * noise, max_atoms=400).coef - x) < norm(x)


@pytest.mark.slow
def test_htp_continues_final_lsqr_while_residual_decreases():
    D, x, _ = make_ill_conditioned_problem(1e2)
    assert_allclose(pl.htp(D, D @ x, max_atoms=400).coef, x, atol=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("max_atoms", [200, None])
def test_htp_recovers_200_atoms_on_mri_operator(max_atoms):
    image, W, A, _ = make_mri_problem(64)
    x = W.H @ image
    x[np.argsort(-abs(x))[200:]] = 0
    assert_allclose(pl.htp(A, A @ x, max_atoms=max_atoms).coef, x, atol=1e-6)
