"""Sparse arrays and linear operators as dictionaries."""

import pickle

import numpy as np
import pylops
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.fft import fft, ifft
from numpy.linalg import norm
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.fft import dct, idct
from scipy.sparse.linalg import LinearOperator, aslinearoperator

import pursuitlib as pl
from tests.support.applications import make_mri_problem, sample_complex_normal
from tests.support.peak_memory import trace_peak_memory
from tests.support.problems import (
    make_random_covariance,
    make_random_prior,
    make_random_problem,
    seeds,
)
from tests.support.solvers import ALL_SOLVERS, run_solver

pytestmark = pytest.mark.filterwarnings("error")

CONVERTERS = {
    "csr_array": sparse.csr_array,
    "coo_matrix": sparse.coo_matrix,
    "scipy": aslinearoperator,
    "pylops": lambda D: pylops.MatrixMult(D, dtype=D.dtype),
}
parametrize_converters = pytest.mark.parametrize("convert", CONVERTERS.values(), ids=CONVERTERS)


class DctOperator(LinearOperator):
    """The orthonormal inverse DCT with atoms scaled to `atom_norms`. It counts its products."""

    def __init__(self, N, atom_norms=1.0):
        super().__init__(float, (N, N))
        self.atom_norms = atom_norms
        self.product_count = 0

    def _matvec(self, x):
        self.product_count += 1
        return idct(self.atom_norms * x, norm="ortho")

    def _rmatvec(self, v):
        self.product_count += 1
        return self.atom_norms * dct(v, norm="ortho")


@pytest.mark.parametrize("solver", ALL_SOLVERS)
@pytest.mark.parametrize("phase", [1, 1j], ids=["real", "complex"])
def test_operators_match_dense_matrix(solver, phase):
    D, Y, observed = make_random_problem(0, N=30, signal_count=2, missing_fraction=0.2)
    D = np.where(abs(D) > 0.5, D, 0) * phase ** np.arange(40)
    D[:, 7] = 0
    options = {"observed": observed, "max_atoms": 4}
    expected = run_solver(solver, D, Y, engine="numpy", **options)
    for name, convert in CONVERTERS.items():
        solution = run_solver(solver, convert(D), Y, **options)
        assert_allclose(solution.coef, expected.coef, atol=1e-7, err_msg=name)
        unpickled = pickle.loads(pickle.dumps(solution))
        assert_allclose(unpickled.reconstruction, solution.coef @ D.T, atol=1e-12, err_msg=name)


@parametrize_converters
@given(seed=seeds, exponent=st.floats(-100, 100))
def test_real_operator_of_any_scale_accepts_complex_signal(convert, seed, exponent):
    D = make_random_problem(seed)[0] * 10**exponent
    y = sample_complex_normal(np.random.default_rng(seed), 24)
    assert_allclose(pl.omp(convert(D), y, max_atoms=5).coef, pl.omp(D, y, max_atoms=5).coef)


@parametrize_converters
def test_float32_operator_with_prior_and_correlated_noise(convert):
    D, Y, observed = make_random_problem(1, missing_fraction=0.3)
    prior = make_random_prior(pl.GaussianPrior, 1, 40)
    options = {"noise_cov": make_random_covariance(1, 24), "observed": observed[0]}
    expected = pl.map_omp(D, Y, prior, max_atoms=5, tol=0, engine="numpy", **options).coef
    operator = convert(D.astype(np.float32))
    solution = pl.map_omp(operator, Y.astype(np.float32), prior, max_atoms=5, tol=0, **options)
    assert solution.coef.dtype == np.float32
    assert_allclose(solution.coef, expected, atol=1e-4)
    augmented_solution = pl.omp(*pl.augment(operator, Y, prior, **options), max_atoms=5)
    assert_allclose(augmented_solution.coef, expected, rtol=1e-4)


def test_large_operator_needs_few_products_and_little_memory():
    N = 100_000
    rng = np.random.default_rng(0)
    atom_norms = np.tile([1e-3, 1e3], N // 2) * rng.uniform(0.5, 2, N)
    D = DctOperator(N, atom_norms)
    support = [8, 901, 5000, 77_777]
    x = np.zeros(N)
    x[support] = 1 / atom_norms[support]
    observed = rng.random(N) < 0.01
    solution, peak_bytes = trace_peak_memory(pl.omp, D, D @ x, observed=observed)
    assert_allclose(solution.coef, x)
    assert D.product_count < 60
    assert peak_bytes < 30e6


def test_operator_atom_norms_are_estimated():
    assert_allclose(pl.Dictionary(DctOperator(5000)).norms, 1, rtol=0.1)
    atom_norms = np.logspace(-2, 2, 5000)
    estimates = pl.Dictionary(DctOperator(5000, atom_norms)).norms
    assert np.median(abs(estimates / atom_norms - 1)) < 0.15


def test_operator_atom_norms_argument_replaces_estimation():
    atom_norms = np.logspace(-2, 2, 5000)
    operator = DctOperator(5000, atom_norms)
    spectrum = np.zeros(5000)
    spectrum[[3, 4000]] = [1, 0.99]
    D = pl.Dictionary(operator, atom_norms=atom_norms)
    assert pl.omp(D, idct(spectrum, norm="ortho"), max_atoms=1).support.tolist() == [3]
    assert operator.product_count < 8


def test_residual_on_mri_operator_is_close_to_pylops():
    _, _, A, y = make_mri_problem(32)
    pylops_code = pylops.optimization.sparsity.omp(A, y, niter_outer=40)[0]
    pylops_residual_norm = norm(y - A @ pylops_code)
    assert pl.omp(A, y, max_atoms=40).residual_norm < 1.02 * pylops_residual_norm
    assert pl.ols(A, y, max_atoms=40).residual_norm < 1.02 * pylops_residual_norm


def test_in_place_operator_does_not_modify_signal():
    def double_in_place(v):
        v *= 2
        return v

    y = np.array([2.0, 0, 6])
    D = LinearOperator((3, 3), double_in_place, double_in_place)
    assert pl.omp(D, y).coef.tolist() == [1, 0, 3]
    assert y.tolist() == [2, 0, 6]


@pytest.mark.parametrize(
    ("D", "error", "message"),
    [
        (LinearOperator((9, 9), fft, ifft), ValueError, "not the adjoint"),
        (LinearOperator((9, 9), fft, fft), ValueError, "not the adjoint"),
        (LinearOperator((9, 9), np.cumsum, np.cumsum, dtype=float), ValueError, "not the adjoint"),
        (LinearOperator((9, 9), np.cumsum, dtype=float), TypeError, "needs its adjoint"),
        (
            LinearOperator((9, 9), fft, ifft, dtype=float),
            TypeError,
            "dtype must be complex, got float64",
        ),
        (aslinearoperator(np.full((9, 9), np.nan)), ValueError, "D contains NaN"),
        (sparse.csr_array(np.full((9, 9), np.inf)), ValueError, "D contains NaN"),
        (DctOperator(8), ValueError, r"y has shape \(9,\), but D has shape \(8, 8\)"),
    ],
)
def test_invalid_operator_raises(D, error, message):
    with pytest.raises(error, match=message):
        pl.omp(D, np.ones(9))


@pytest.mark.parametrize(
    ("D", "atom_norms", "message"),
    [
        (np.eye(3), 1, "atom_norms is for operators"),
        (DctOperator(3), [1, 1], r"atom_norms must have shape.*got \(2,\)"),
        (DctOperator(3), -1, "atom_norms must be .*got -1"),
    ],
)
def test_invalid_atom_norms_raises(D, atom_norms, message):
    with pytest.raises(ValueError, match=message):
        pl.Dictionary(D, atom_norms=atom_norms)
