"""The mixture's file format, its public copy and its training script."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import learn_mixture
from pursuitlib.images import patch_prior
from pursuitlib.images.gmm.model import PATCH_LENGTH, GaussianMixture, load_pretrained_mixture


def test_save_and_load_preserve_the_covariance_and_its_definiteness(mixture, tmp_path):
    # The pretrained covariances are already quantised. Their mean is not.
    expected = mixture.covariances.mean(axis=0)
    path = tmp_path / "mixture.npz"
    GaussianMixture(weights=np.ones(1), covariances=expected[None]).save(path)
    (covariance,) = GaussianMixture.load(path).covariances
    assert np.linalg.norm(covariance - expected) < 0.03 * np.linalg.norm(covariance)
    assert np.linalg.eigvalsh(covariance.astype(float)).min() > -1e-3


def test_patch_prior_returns_a_copy_of_the_pretrained_mixture():
    for array in patch_prior():
        array[:] = 0
    weights, covariances = patch_prior()
    assert_allclose(weights.sum(), 1)
    assert_array_equal(covariances, load_pretrained_mixture().covariances)
    assert covariances.any()


def test_training_set_excludes_the_test_photographs():
    assert {"camera", "chelsea", "cat", "coins"}.isdisjoint(learn_mixture.PHOTOGRAPH_WEIGHTS)


@pytest.mark.slow
def test_training_learns_the_correlation_of_adjacent_pixels(monkeypatch):
    monkeypatch.setattr(learn_mixture, "PHOTOGRAPH_WEIGHTS", {"coffee": 2, "text": 1})
    trained = learn_mixture.train_mixture(iteration_count=2, batch_size=8000)
    assert trained.covariances.shape == load_pretrained_mixture().covariances.shape
    assert_allclose(trained.weights.sum(), 1)
    pooled_covariance = np.tensordot(trained.weights, trained.covariances, 1)
    centre = PATCH_LENGTH // 2
    assert pooled_covariance[centre, centre + 1] > 0.5 * pooled_covariance[centre, centre] > 50
