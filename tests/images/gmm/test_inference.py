"""The mixture's kernels against the Gaussian conditioning formulas in float64."""

from typing import NamedTuple

import numpy as np
import pytest
from numpy.testing import assert_allclose

from pursuitlib.images.conditioning import DC_VARIANCE
from pursuitlib.images.gmm.inference import (
    CHANNEL_CORRELATION,
    NOISE_VARIANCE_FLOOR,
    compute_component_costs,
    estimate_pixels,
    make_padded_observations,
    make_stacked_centres,
)
from pursuitlib.images.gmm.model import PATCH_LENGTH, PATCH_SIZE

CENTRES = make_stacked_centres(1)


class Patch(NamedTuple):
    values: np.ndarray
    observed: np.ndarray
    noise_variance: np.ndarray

    def make_observations(self):
        return make_padded_observations(self.values, self.observed, self.noise_variance)


class ReferenceModel(NamedTuple):
    prior_mean: np.ndarray
    cross_covariance: np.ndarray  # Between the pixels and the samples.
    S: np.ndarray  # The covariance of the samples.
    y: np.ndarray  # The samples minus their prior mean.


def make_random_patch(channel_count, sample_count):
    rng = np.random.default_rng(sample_count)
    shape = (channel_count, PATCH_SIZE, PATCH_SIZE)
    sorted_masks = np.tile(np.arange(PATCH_LENGTH) < sample_count, (channel_count, 1))
    return Patch(
        observed=rng.permuted(sorted_masks, axis=1).reshape(shape),
        values=rng.normal(100, 20, shape),
        noise_variance=rng.uniform(20, 200, shape),
    )


def make_reference_model(patch, covariance):
    noise_variance = patch.noise_variance + NOISE_VARIANCE_FLOOR
    dc_weights = np.where(patch.observed, 1 / (noise_variance + DC_VARIANCE), 0)
    prior_mean = np.average(patch.values, (1, 2), dc_weights).repeat(PATCH_LENGTH)
    identity = np.eye(len(patch.values))
    channel_covariance = CHANNEL_CORRELATION + (1 - CHANNEL_CORRELATION) * identity
    C = np.kron(channel_covariance, covariance)
    C += np.kron(identity, np.full(covariance.shape, DC_VARIANCE))
    observed = patch.observed.ravel()
    return ReferenceModel(
        prior_mean=prior_mean,
        cross_covariance=C[:, observed],
        S=C[np.ix_(observed, observed)] + np.diag(noise_variance[patch.observed]),
        y=patch.values[patch.observed] - prior_mean[observed],
    )


@pytest.mark.parametrize(
    ("channel_count", "sample_count"), [(1, 1), (1, 4), (1, 22), (1, 35), (3, 10)]
)
def test_costs_equal_the_gaussian_deviance(mixture, channel_count, sample_count):
    patch = make_random_patch(channel_count, sample_count)
    expected = []
    for weight, covariance in zip(mixture.weights, mixture.covariances, strict=True):
        model = make_reference_model(patch, covariance)
        quadratic_form = model.y @ np.linalg.solve(model.S, model.y)
        expected.append(quadratic_form + np.linalg.slogdet(model.S).logabsdet - 2 * np.log(weight))
    (costs,) = compute_component_costs(mixture, patch.make_observations(), CENTRES, max_samples=35)
    assert_allclose(costs, expected, rtol=1e-4)


@pytest.mark.parametrize(("channel_count", "sample_count"), [(1, 1), (1, 30), (3, 12)])
def test_estimate_equals_the_conditional_mean(mixture, channel_count, sample_count):
    patch = make_random_patch(channel_count, sample_count)
    model = make_reference_model(patch, mixture.covariances[5])
    mean, _ = estimate_pixels(
        mixture, patch.make_observations(), CENTRES, max_samples=30, assignments=np.array([5])
    )
    expected = model.prior_mean + model.cross_covariance @ np.linalg.solve(model.S, model.y)
    assert_allclose(mean.ravel(), expected, atol=0.01)


def test_leave_one_out_predicts_each_sample_from_the_others(mixture):
    patch = make_random_patch(channel_count=1, sample_count=20)
    model = make_reference_model(patch, mixture.covariances[7])
    mean, variance = estimate_pixels(
        mixture,
        patch.make_observations(),
        CENTRES,
        max_samples=20,
        assignments=np.array([7]),
        leave_one_out=True,
    )
    precision = np.linalg.inv(model.S)
    errors = (patch.values - mean)[patch.observed]
    error_variances = (variance + patch.noise_variance + NOISE_VARIANCE_FLOOR)[patch.observed]
    assert_allclose(errors, precision @ model.y / np.diag(precision), atol=0.02)
    assert_allclose(error_variances, 1 / np.diag(precision), rtol=1e-3)
