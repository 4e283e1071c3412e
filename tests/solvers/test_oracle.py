"""The solvers agree with the equations of the papers, and with scikit-learn."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import orthogonal_mp

import pursuitlib as pl
from tests.support import oracle
from tests.support.problems import NOISE_COVARIANCES, make_random_prior, make_random_problem
from tests.support.solvers import BAYESIAN_SOLVERS, PRIOR_CLASSES, get_support, run_solver

pytestmark = pytest.mark.usefixtures("engine")


def assert_matches_oracle(solution, index, expected):
    expected_support, expected_code = expected
    assert get_support(solution, index) == expected_support
    assert_allclose(solution.coef[index], expected_code, rtol=1e-6, atol=1e-9)


@pytest.mark.parametrize("missing_fraction", [0, 0.3])
@pytest.mark.parametrize("solver", ["mp", "omp", "ols", "gomp", "cosamp", "robust_omp"])
def test_solver_matches_oracle(solver, missing_fraction):
    D, Y, observed = make_random_problem(
        0, N=37, M=70, signal_count=9, missing_fraction=missing_fraction
    )
    solution = run_solver(solver, D, Y, observed=observed, max_atoms=5)
    for index, mask in enumerate(observed):
        expected = getattr(oracle, solver)(D[mask], Y[index, mask], 5)
        assert_matches_oracle(solution, index, expected)


@pytest.mark.parametrize("p", [0.8, 1.5, 2, 3])
def test_kns_omp_matches_oracle(p):
    D, Y, observed = make_random_problem(1, N=60, missing_fraction=0.2)
    Y[:, ::9] *= 20
    solution = pl.kns_omp(D, Y, observed=observed, max_atoms=4, p=p)
    for index, mask in enumerate(observed):
        assert_matches_oracle(solution, index, oracle.kns_omp(D[mask], Y[index, mask], 4, p))


# With 1000 atoms, the kernel precomputes the Gram matrix for 16 or more signals that share a mask.
# Otherwise it computes Gram columns on demand, several at a time.
@pytest.mark.parametrize(
    ("signal_count", "masking"),
    [
        (1, "none"),
        (1, "per_signal"),
        (3, "none"),
        (20, "none"),
        (20, "shared"),
        (20, "per_signal"),
    ],
)
def test_omp_matches_oracle_on_large_dictionary(signal_count, masking):
    D, Y, observed = make_random_problem(
        2, N=130, M=1000, signal_count=signal_count, missing_fraction=0.3
    )
    if masking == "none":
        observed[:] = True
    elif masking == "shared":
        observed[:] = observed[0]
    solution = pl.omp(D, Y, observed=observed, max_atoms=40)
    for index in {0, signal_count - 1}:
        mask = observed[index]
        assert_matches_oracle(solution, index, oracle.omp(D[mask], Y[index, mask], 40))


@pytest.mark.parametrize("missing_fraction", [0, 0.4])
@pytest.mark.parametrize("noise_model", NOISE_COVARIANCES)
@pytest.mark.parametrize("solver", BAYESIAN_SOLVERS)
@pytest.mark.parametrize("tol", [0, None])
def test_bayesian_solver_matches_oracle(solver, noise_model, missing_fraction, tol):
    D, Y, observed = make_random_problem(3, missing_fraction=missing_fraction)
    Y = np.where(observed, 3 * Y, np.nan)
    prior = make_random_prior(PRIOR_CLASSES[solver], 4, 40)
    noise_cov = NOISE_COVARIANCES[noise_model]
    solution = getattr(pl, solver)(
        D, Y, prior, observed=observed, max_atoms=30, noise_cov=noise_cov, tol=tol
    )
    if noise_model != "full":
        noise_cov = noise_cov * np.eye(24)
    for index, mask in enumerate(observed):
        y = Y[index, mask]
        observed_cov = noise_cov[np.ix_(mask, mask)]
        if solver == "camp":
            camp_tol = 1.1 * np.sqrt(np.trace(observed_cov)) if tol is None else tol
            expected = oracle.camp(D[mask], y, 30, prior.mean, prior.cov, observed_cov, camp_tol)
        else:
            precision = np.linalg.inv(prior.cov)
            expected = oracle.map_omp(D[mask], y, 30, prior.mean, precision, observed_cov, tol)
        assert_matches_oracle(solution, index, expected)
        residual_norm = np.linalg.norm(y - D[mask] @ solution.coef[index])
        assert solution.residual_norm[index] == pytest.approx(residual_norm)
    assert_allclose(solution.reconstruction, solution.coef @ D.T, atol=1e-12)


@pytest.mark.parametrize("signal_count", [1, 40])
def test_map_omp_matches_oracle_on_large_dictionary(signal_count):
    D, Y, _ = make_random_problem(4, N=90, M=600, signal_count=signal_count)
    prior = make_random_prior(pl.GaussianPrior, 4, 600)
    solution = pl.map_omp(D, Y, prior, noise_std=1, tol=0, max_atoms=30)
    expected = oracle.map_omp(D, Y[0], 30, prior.mean, prior.precision, np.eye(90))
    assert_matches_oracle(solution, 0, expected)


def test_omp_matches_scikit_learn_on_unit_norm_atoms():
    D, Y, _ = make_random_problem(5, N=64, M=256, signal_count=50)
    D /= np.linalg.norm(D, axis=0)
    expected = orthogonal_mp(D, Y.T, n_nonzero_coefs=20).T
    assert_allclose(pl.omp(D, Y, max_atoms=20).coef, expected, atol=1e-11)
    # scikit-learn's tol is a squared norm.
    assert_allclose(pl.omp(D, Y, tol=3).coef, orthogonal_mp(D, Y.T, tol=9).T, atol=1e-11)
