"""Pickles that release 0.2.0 wrote still load, and behave like new objects.

The fixture holds what `make_objects` returned under that release. Never regenerate it.
"""

import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csc_array

import pursuitlib as pl
from pursuitlib.sklearn import PursuitCoder

FIXTURE_PATH = Path(__file__).parent / "fixtures" / "objects-0.2.0.pickle"
D = np.cos(np.outer(np.arange(1, 7), np.arange(1, 10)) ** 1.5)
Y = np.sin(np.outer(np.arange(1, 21), np.arange(1, 7)) ** 1.5)


class MatrixOperator:
    """An operator whose pickle depends on no other library."""

    shape = D.shape
    dtype = D.dtype

    def matvec(self, x):
        return D @ x

    def rmatvec(self, v):
        return D.T @ v


def make_objects():
    batch_solution = pl.omp(D, Y, max_atoms=2)
    gaussian_prior = pl.GaussianPrior.fit(batch_solution)
    coders = {
        "array": PursuitCoder(D, max_atoms=2),
        "learned": PursuitCoder(max_atoms=2, n_atoms=4),
        "prior": PursuitCoder(D, "map_omp", prior=gaussian_prior, noise_std=0.1),
        "dictionary": PursuitCoder(pl.Dictionary(D), max_atoms=2),
        "sparse": PursuitCoder(pl.Dictionary(csc_array(D)), max_atoms=2),
        "operator": PursuitCoder(pl.Dictionary(MatrixOperator()), max_atoms=2),
    }
    for coder in coders.values():
        coder.fit_transform(Y)  # The pickle then includes the cached attributes too.
    return {
        "solutions": {
            "single": pl.omp(D, Y[0], max_atoms=2),
            "batch": batch_solution,
            "weighted": pl.robust_omp(D, Y, max_atoms=1),
            "operator": pl.omp(MatrixOperator(), Y, tol=1),
        },
        "priors": {"gaussian": gaussian_prior, "nonzero": pl.NonzeroPrior.fit(batch_solution)},
        "coders": coders,
    }


@pytest.fixture(scope="module")
def stored_objects():
    return pickle.loads(FIXTURE_PATH.read_bytes())


@pytest.fixture(scope="module")
def new_objects():
    return make_objects()


@pytest.mark.parametrize("name", ["single", "batch", "weighted", "operator"])
def test_stored_solution_is_complete(name, stored_objects, new_objects):
    stored = stored_objects["solutions"][name]
    expected = new_objects["solutions"][name]
    for attribute in "support", "n_atoms", "stop_reason":
        assert_array_equal(getattr(stored, attribute), getattr(expected, attribute))
    for attribute in "coef", "reconstruction", "residual_norm":
        assert_allclose(getattr(stored, attribute), getattr(expected, attribute), atol=1e-12)
    assert (stored.weights is not None) == (name == "weighted")


@pytest.mark.parametrize("name", ["gaussian", "nonzero"])
def test_stored_prior_is_complete(name, stored_objects, new_objects):
    stored = stored_objects["priors"][name]
    expected = new_objects["priors"][name]
    assert type(stored) is type(expected)
    assert_allclose(stored.mean, expected.mean, atol=1e-12)
    assert_allclose(stored.cov, expected.cov, atol=1e-12)


@pytest.mark.parametrize("name", ["array", "prior", "dictionary", "sparse", "operator"])
def test_stored_coder_transforms_like_a_new_one(name, stored_objects, new_objects):
    signals = np.where(Y > 0.9, np.nan, Y)
    expected = new_objects["coders"][name].transform(signals)
    assert_allclose(stored_objects["coders"][name].transform(signals), expected, atol=1e-12)


def test_stored_coder_keeps_its_learned_dictionary(stored_objects):
    coder = stored_objects["coders"]["learned"]
    assert coder.dictionary_.shape == (6, 4)
    assert_allclose(coder.transform(Y), pl.omp(coder.dictionary_, Y, max_atoms=2).coef)
