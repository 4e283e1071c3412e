"""CoSaMP on coherent dictionaries."""

import numpy as np
import pytest
from numpy.linalg import norm
from numpy.testing import assert_allclose

import pursuitlib as pl
from pursuitlib.experiments import photograph
from tests.support.problems import split_into_patches
from tests.support.solvers import parametrize_engines_with_slow_numpy

# The NumPy engine takes fewer patches, because it is far slower.
PATCH_STRIDES = {"compiled": 4, "numpy": 16}


def test_cosamp_limits_atoms_to_a_third_of_observed_samples(engine):
    D = pl.overcomplete_dct()
    Y = split_into_patches(photograph("camera"))[:: 2 * PATCH_STRIDES[engine]]
    observed = np.random.default_rng(0).random(Y.shape) < 0.5
    solution = pl.cosamp(D, Y, observed=observed, noise_std=5)
    omp_solution = pl.omp(D, Y, observed=observed, noise_std=5)
    assert (solution.n_atoms <= observed.sum(axis=1) // 3).all()
    assert abs(solution.reconstruction).max() < 1.2 * abs(omp_solution.reconstruction).max()


@parametrize_engines_with_slow_numpy
@pytest.mark.parametrize("missing_fraction", [0, 0.5])
@pytest.mark.parametrize("limit", [{"max_atoms": 4}, {"max_atoms": 10}, {"noise_std": 5}], ids=str)
def test_cosamp_error_is_close_to_omp_on_overcomplete_dct(limit, missing_fraction, engine):
    D = pl.overcomplete_dct()
    Y = split_into_patches(photograph("camera")[100:300, 150:350])[:: PATCH_STRIDES[engine]]
    observed = np.random.default_rng(0).random(Y.shape) >= missing_fraction
    error = norm(pl.cosamp(D, Y, observed=observed, **limit).reconstruction - Y)
    omp_error = norm(pl.omp(D, Y, observed=observed, **limit).reconstruction - Y)
    assert error < 1.5 * omp_error


def test_cosamp_keeps_cancelling_atoms_of_an_exact_fit(engine):
    D = np.random.default_rng(0).normal(size=(30, 6))
    D[:, 1] = D[:, 0] + 0.01 * D[:, 1]
    assert_allclose(pl.cosamp(D, D[:, 0] - D[:, 1], max_atoms=3).coef[:2], [1, -1])
