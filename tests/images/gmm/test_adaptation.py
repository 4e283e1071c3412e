"""The adaptation of the mixture to a tile."""

import numpy as np
from numpy.testing import assert_allclose

from pursuitlib.images.gmm.adaptation import (
    PRIOR_COVARIANCE_FRACTION,
    PRIOR_PIXEL_COUNT,
    adapt_mixture,
)
from pursuitlib.images.gmm.inference import make_stacked_centres
from pursuitlib.images.gmm.model import PATCH_SIZE


def test_only_the_assigned_component_is_updated(mixture):
    patch = np.random.default_rng(0).normal(0, 30, (PATCH_SIZE, PATCH_SIZE))
    adapted = adapt_mixture(
        mixture, patch, make_stacked_centres(1), np.array([2]), pixels_per_patch=patch.size
    )
    x = (patch - patch.mean()).ravel()
    prior_term = (PRIOR_PIXEL_COUNT + PRIOR_COVARIANCE_FRACTION * x.size) * mixture.covariances[2]
    expected = mixture.covariances.copy()
    expected[2] = (x.size * np.outer(x, x) + prior_term) / (x.size + PRIOR_PIXEL_COUNT)
    assert_allclose(adapted.covariances, expected, atol=0.01)
    assert adapted.weights.argmax() == 2
