"""Complex dictionaries, signals and priors."""

import numpy as np
import pylops
import pytest
from hypothesis import given
from numpy.linalg import inv, norm
from numpy.testing import assert_allclose, assert_array_equal

import pursuitlib as pl
from tests.support.applications import make_ofdm_problem, sample_complex_normal
from tests.support.problems import make_random_problem, seeds
from tests.support.solvers import (
    BAYESIAN_SOLVERS,
    PRIOR_CLASSES,
    ROBUST_SOLVERS,
    SINGLE_CHANNEL_SOLVERS,
    run_solver,
)

pytestmark = pytest.mark.filterwarnings("error")
parametrize_solvers = pytest.mark.parametrize("solver", SINGLE_CHANNEL_SOLVERS)


def make_complex_problem(rng, N=48):
    """Return 70 complex atoms, a 3-sparse code and its signal."""
    D = sample_complex_normal(rng, N, 70)
    x = np.zeros(70, complex)
    x[[4, 30, 61]] = [3j, -2 + 1j, 1.5]
    return D, x, D @ x


def sample_phases(rng, size=None):
    return np.exp(2j * np.pi * rng.random(size))


@parametrize_solvers
@pytest.mark.parametrize("dtype", [np.complex128, np.complex64])
def test_complex_code_is_recovered_in_input_precision(solver, dtype):
    rng = np.random.default_rng(0)
    D, x, y = make_complex_problem(rng)
    observed = rng.random(48) < 0.9
    y = np.where(observed, y, np.nan).astype(dtype)
    max_atoms = {"mp": 60, "gomp": 4}.get(solver, 3)
    solution = run_solver(solver, D.astype(dtype), y, observed=observed, max_atoms=max_atoms)
    assert_allclose(solution.coef, x, atol=1e-4)
    assert_allclose(solution.reconstruction, D @ x, atol=1e-3)
    assert solution.coef.dtype == dtype
    assert solution.reconstruction.dtype == dtype
    assert solution.tocsr().dtype == dtype
    assert solution.residual_norm.dtype == np.finfo(dtype).dtype


@pytest.mark.slow
@parametrize_solvers
@given(seed=seeds)
def test_complex_phase_equivariance(solver, seed):
    rng = np.random.default_rng(seed)
    D, _, y = make_complex_problem(rng)
    y = y + sample_complex_normal(rng, 48)
    atom_phases = sample_phases(rng, 70)
    row_phases = sample_phases(rng, 48)
    signal_phase = sample_phases(rng)
    D_rotated = row_phases[:, None] * D * atom_phases
    y_rotated = signal_phase * row_phases * y
    solution = run_solver(solver, D_rotated, y_rotated, max_atoms=4)
    expected = run_solver(solver, D, y, max_atoms=4)
    assert_allclose(solution.coef * atom_phases / signal_phase, expected.coef, atol=1e-6)


@parametrize_solvers
@pytest.mark.parametrize("scale", [1e-250, 1e250])
def test_complex_scale_invariance(solver, scale):
    D, _, y = make_complex_problem(np.random.default_rng(5))
    solution = run_solver(solver, D * scale, y * scale, y_scale=scale, max_atoms=2)
    assert_allclose(solution.coef, run_solver(solver, D, y, max_atoms=2).coef, atol=1e-8)


@parametrize_solvers
def test_nan_in_imaginary_part_raises(solver):
    with pytest.raises(ValueError, match="y has NaN"):
        run_solver(solver, np.eye(2), [1, complex(1, np.nan)])


@pytest.mark.parametrize("solver", ["mp", "omp", "ols", "gomp", "cosamp", "htp", "camp", "kns_omp"])
def test_imaginary_problem_matches_real_problem(solver):
    D, Y, _ = make_random_problem(1)
    expected = run_solver(solver, D, Y, max_atoms=4, engine="numpy").coef
    assert_allclose(run_solver(solver, D, 1j * Y, max_atoms=4).coef, 1j * expected, atol=1e-9)
    assert_allclose(run_solver(solver, 1j * D, Y, max_atoms=4).coef, -1j * expected, atol=1e-9)


def test_omp_matches_pylops_on_ofdm_channel_estimation():
    D, X, Y, observed = make_ofdm_problem(20, 32)
    solution = pl.omp(D, Y, observed=observed, max_atoms=6)
    for y, mask, code in zip(Y, observed, solution.coef, strict=True):
        A = pylops.MatrixMult(D[mask], dtype=complex)
        expected = pylops.optimization.sparsity.omp(A, y[mask], niter_outer=6)[0]
        assert_allclose(code, expected, atol=1e-5)
    assert norm(solution.coef - X) < 0.1 * norm(X)


@pytest.mark.parametrize("solver", BAYESIAN_SOLVERS)
def test_complex_fit_on_all_atoms_is_posterior_mean(solver):
    rng = np.random.default_rng(2)
    D = sample_complex_normal(rng, 6, 9)
    y = sample_complex_normal(rng, 6)
    mean = sample_complex_normal(rng, 9)
    prior_factor = sample_complex_normal(rng, 9, 12)
    noise_factor = sample_complex_normal(rng, 6, 8)
    cov = prior_factor @ prior_factor.conj().T
    noise_cov = noise_factor @ noise_factor.conj().T
    prior = PRIOR_CLASSES[solver](mean, cov)
    solution = getattr(pl, solver)(D, y, prior, noise_cov=noise_cov, tol=0)
    gain = cov @ D.conj().T @ inv(D @ cov @ D.conj().T + noise_cov)
    assert_allclose(solution.coef, mean + gain @ (y - D @ mean))


@pytest.mark.parametrize("solver", ROBUST_SOLVERS)
def test_complex_outliers_are_downweighted(solver):
    rng = np.random.default_rng(4)
    D, x, y = make_complex_problem(rng, N=100)
    y += 0.01 * sample_complex_normal(rng, 100)
    y[:5] += 15 * sample_phases(rng, 5)
    solution = run_solver(solver, D, y, max_atoms=3)
    assert_allclose(solution.coef, x, atol=0.02)
    assert_array_equal(np.flatnonzero(solution.weights < 0.01), range(5))
