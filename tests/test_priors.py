"""Fitting, validating, saving and loading priors."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal

import pursuitlib as pl
from tests.support.applications import sample_complex_normal
from tests.support.problems import make_random_prior, make_random_problem
from tests.support.solvers import PRIOR_CLASSES, run_solver

FIXTURE_DIRECTORY = Path(__file__).parent / "fixtures"
COV = np.array([[4, 1.2, 0], [1.2, 1, -0.3], [0, -0.3, 2]])

parametrize_prior_classes = pytest.mark.parametrize("prior_class", PRIOR_CLASSES.values())


def sample_codes(mean):
    return np.random.default_rng(0).multivariate_normal(mean, COV, 40_000)


@pytest.mark.parametrize("zero_fraction", [0, 0.95])
def test_gaussian_prior_fit_is_shrunk_sample_covariance(zero_fraction):
    X = sample_codes([5, 0, -1])
    X[np.random.default_rng(1).random(X.shape) < zero_fraction] = 0
    prior = pl.GaussianPrior.fit(X, shrinkage=0.25)
    sample_cov = np.cov(X.T, bias=True)
    assert_allclose(prior.mean, X.mean(axis=0))
    assert_allclose(prior.cov, 0.75 * sample_cov + 0.25 * np.diag(np.diag(sample_cov)), rtol=5e-3)


def test_gaussian_prior_fit_is_accurate_for_large_mean():
    prior = pl.GaussianPrior.fit(sample_codes([1e9, 0, 0]), shrinkage=1e-9)
    assert_allclose(prior.cov, COV, atol=0.05)


def test_nonzero_prior_fit_ignores_zeros():
    X = sample_codes([5, 0, -1])
    X[np.random.default_rng(1).random(X.shape) >= 0.5] = 0
    prior = pl.NonzeroPrior.fit(X, shrinkage=1e-6)
    assert_allclose(prior.mean, [5, 0, -1], atol=0.05)
    assert_allclose(prior.cov, COV, atol=0.1)


@parametrize_prior_classes
def test_fit_on_solution_equals_fit_on_dense_codes_at_any_scale(prior_class):
    D, Y, _ = make_random_problem(0, signal_count=300)
    solution = pl.omp(D, Y.reshape(3, 100, 24), tol=3)
    cov = prior_class.fit(solution).cov
    assert_allclose(prior_class.fit(solution.coef).cov, cov, atol=1e-14)
    assert_allclose(prior_class.fit(1e-9 * solution.coef).cov * 1e18, cov, atol=1e-12)


@pytest.mark.parametrize("solver", PRIOR_CLASSES)
@given(
    codes=arrays(
        float,
        st.tuples(st.integers(1, 5), st.just(12)),
        elements=st.sampled_from([0, 0, 1, -2, 1e5]),
    )
)
def test_fit_on_few_codes_is_well_conditioned(solver, codes):
    prior = PRIOR_CLASSES[solver].fit(codes)
    std = np.sqrt(np.diag(prior.cov))
    assert np.linalg.eigvalsh(prior.cov / np.outer(std, std)).min() > 0.1
    D, Y, _ = make_random_problem(1, M=12)
    assert np.isfinite(run_solver(solver, D, Y, prior=prior, noise_std=0.1).values).all()


@parametrize_prior_classes
@pytest.mark.parametrize(
    ("mean", "cov", "message"),
    [
        ([0, 0], [[1, 0.5], [0, 1]], r"cov is not symmetric.*\.fit"),
        ([0, 0], [[1e-30, 5e-31], [0, 1e-30]], "cov is not symmetric"),
        ([0, 0], [[1, 2], [2, 1]], r"cov is not positive definite.*\.fit"),
        ([0, 0], np.outer([0.1, 0.7], [0.1, 0.7]), "cov is not positive definite"),
        ([0, 0], np.diag([1, 0]), "cov is not positive definite"),
        ([0, 0], np.eye(3), r"\(2,\).*\(3, 3\)"),
        ([0, np.nan], np.eye(2), r"mean contains NaN.*nan at index \[1\]"),
    ],
)
def test_invalid_mean_or_covariance_raises(prior_class, mean, cov, message):
    with pytest.raises(ValueError, match=message):
        prior_class(mean, cov)


@parametrize_prior_classes
@pytest.mark.parametrize(
    ("codes", "shrinkage", "message"),
    [
        ([1, 2], None, r"codes must have shape.*\(2,\)"),
        (np.ones((0, 3)), None, r"codes is empty.*\(0, 3\)"),
        ([[1, 0], [1, np.inf]], None, "codes contains NaN.*in code 1"),
        (np.ones((1, 20_000)), None, "codes has 20000 atoms.*at most 16384"),
        ([[1e200, 0]], None, r"codes .*1e\+200.*rescale"),
        ([[1, 2]], 0, "shrinkage.* 0$"),
        ([[1, 2]], 1.5, r"shrinkage.* 1\.5$"),
    ],
)
def test_invalid_fit_argument_raises(prior_class, codes, shrinkage, message):
    with pytest.raises(ValueError, match=message):
        prior_class.fit(codes, shrinkage=shrinkage)


def test_prior_copies_its_covariance():
    cov = COV.copy()
    prior = pl.GaussianPrior(np.zeros(3), cov)
    cov[:] = 0
    assert_allclose(prior.precision @ COV, np.eye(3), atol=1e-14)


@parametrize_prior_classes
def test_save_and_load_round_trip_is_exact(prior_class, tmp_path):
    prior = make_random_prior(prior_class, 0, 9)
    prior.save(tmp_path / "no_suffix")
    loaded = prior_class.load(str(tmp_path / "no_suffix"))
    assert_array_equal(loaded.mean, prior.mean)
    assert_array_equal(loaded.cov, prior.cov)


@parametrize_prior_classes
@pytest.mark.filterwarnings("error")
def test_complex_prior_is_fitted_saved_and_loaded(prior_class, tmp_path):
    codes = 2j + sample_complex_normal(np.random.default_rng(3), 20_000, 2) @ [[1, 1j], [0, 1]]
    prior_class.fit(codes).save(tmp_path / "prior")
    prior = prior_class.load(tmp_path / "prior")
    assert_allclose(prior.mean, [2j, 2j], atol=0.03)
    assert_allclose(prior.cov, np.cov(codes.T) * [[1, 0.9], [0.9, 1]], atol=0.01)


@parametrize_prior_classes
def test_format_version_1_loads(prior_class):
    prior = prior_class.load(FIXTURE_DIRECTORY / f"{prior_class.__name__}-v1.npz")
    assert_array_equal(prior.mean, [5, 0, -1])
    assert_array_equal(prior.cov, COV)


def test_format_version_2_loads():
    prior = pl.GaussianPrior.load(FIXTURE_DIRECTORY / "GaussianPrior-v2.npz")
    assert prior.mean.tolist() == [5j, 0, -1]
    assert prior.cov.tolist() == [4, 1, 0.25]


@pytest.mark.parametrize(
    ("mean", "cov", "expected_version"), [([0, 0, 0], COV, 1), ([5j, 0, -1], [4, 1, 0.25], 2)]
)
def test_save_writes_oldest_sufficient_format_version(mean, cov, expected_version, tmp_path):
    pl.GaussianPrior(mean, cov).save(tmp_path / "prior.npz")
    with np.load(tmp_path / "prior.npz") as archive:
        assert archive["version"] == expected_version
        assert_array_equal(archive["cov"], cov)
