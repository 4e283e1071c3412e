"""`PursuitCoder` as a scikit-learn transformer."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from scipy.sparse.linalg import aslinearoperator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import pursuitlib as pl
from pursuitlib.sklearn import PursuitCoder
from tests.support.applications import compute_atom_recovery_rate, make_dictionary_recovery_problem
from tests.support.problems import make_prior_options, make_random_problem
from tests.support.solvers import SINGLE_CHANNEL_SOLVERS, run_solver


@pytest.mark.slow
@parametrize_with_checks([PursuitCoder(), PursuitCoder(n_atoms=7, max_atoms=2)])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("solver", SINGLE_CHANNEL_SOLVERS)
def test_transform_matches_solver_and_treats_nan_as_missing(solver):
    D, Y, observed = make_random_problem(1, missing_fraction=0.3)
    options = {"max_atoms": 4, "noise_std": 0.1} | make_prior_options(solver, 40)
    coder = PursuitCoder(D, solver, **options)
    expected = run_solver(solver, D, Y, observed=observed, **options)
    assert_array_equal(coder.transform(np.where(observed, Y, np.nan)), expected.coef)
    assert_array_equal(coder.fit_transform(np.ma.array(Y, mask=~observed)), expected.coef)
    assert_allclose(coder.inverse_transform(expected.coef), expected.reconstruction, atol=1e-12)
    assert len(coder.get_feature_names_out()) == 40


@pytest.mark.parametrize("convert", [np.asarray, csr_array, aslinearoperator, pl.Dictionary])
@pytest.mark.parametrize("options", [{"max_atoms": "auto"}, {"nonnegative": True}], ids=str)
def test_coder_accepts_dictionary_types_and_shared_solver_options(convert, options):
    D, Y, _ = make_random_problem(1)
    Y += 9 * D[:, 3]
    coder = PursuitCoder(convert(D), **options)
    expected = pl.omp(convert(D), Y, **options)
    assert_array_equal(coder.transform(Y), expected.coef)
    assert_allclose(coder.inverse_transform(expected.tocsr()), expected.reconstruction, atol=1e-9)


def test_fit_without_dictionary_learns_one_from_incomplete_signals():
    D, Y, observed = make_dictionary_recovery_problem(4000)
    coder = PursuitCoder(n_atoms=64, max_atoms=4)
    reconstruction = coder.inverse_transform(coder.fit_transform(np.where(observed, Y, np.nan)))
    assert compute_atom_recovery_rate(D, coder.dictionary_) >= 0.9
    assert np.median(abs(reconstruction - Y)[~observed]) < 0.1 * Y.std()


def test_default_max_atoms_is_a_tenth_of_feature_count():
    _, Y, _ = make_dictionary_recovery_problem(100, N=32)
    assert np.count_nonzero(PursuitCoder().fit_transform(Y), axis=1).max() == 3


@pytest.mark.slow
def test_parallel_grid_search_selects_max_atoms():
    rng = np.random.default_rng(2)
    D, _, _ = make_random_problem(2)
    D /= np.linalg.norm(D, axis=0)
    labels = rng.integers(2, size=120)
    X = 10 * D[:, 0] + 3 * D.T[1 + labels]
    X[rng.random(X.shape) < 0.1] = np.nan
    pipeline = make_pipeline(PursuitCoder(D), LogisticRegression())
    search = GridSearchCV(pipeline, {"pursuitcoder__max_atoms": [0, 2]}, n_jobs=2).fit(X, labels)
    assert search.best_params_ == {"pursuitcoder__max_atoms": 2}
    assert search.best_score_ > 0.95


@pytest.mark.parametrize(
    ("overrides", "error", "message"),
    [
        ({"method": "lasso"}, ValueError, "method must be one of.*'lasso'"),
        ({"p": 1.5}, ValueError, r"does not take p.*got 1\.5"),
        ({"method": "camp", "noise_std": 1}, TypeError, "prior must be.*got NoneType"),
        ({"max_atoms": -1}, ValueError, "max_atoms.*-1"),
        ({"dictionary": np.ones((5, 3))}, ValueError, r"\(5, 3\).*transpose"),
        ({"dictionary": np.ones((3, 5), complex)}, TypeError, "dictionary is complex"),
        ({"n_atoms": 5}, ValueError, "n_atoms is for learning.*got 5"),
        (
            {"dictionary": None, "nonnegative": True},
            ValueError,
            "need a dictionary.*nonnegative=True",
        ),
    ],
)
def test_fit_with_invalid_parameter_raises(overrides, error, message):
    parameters = {"dictionary": np.ones((3, 5))} | overrides
    with pytest.raises(error, match=message):
        PursuitCoder(**parameters).fit(np.ones((2, 3)))
