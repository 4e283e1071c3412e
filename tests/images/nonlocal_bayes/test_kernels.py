"""Block matching and group estimation against their definitions in NumPy."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose

from pursuitlib.images.aggregation import allocate_moments, compute_mean_and_variance
from pursuitlib.images.conditioning import make_observations
from pursuitlib.images.nonlocal_bayes.estimation import estimate_groups
from pursuitlib.images.nonlocal_bayes.estimation_kernels import (
    CHANNEL_RIDGE,
    RELATIVE_DC_VARIANCE,
    RELATIVE_NOISE_FLOOR,
    TrainingPlanes,
)
from pursuitlib.images.nonlocal_bayes.search import compute_shift_penalties, find_similar_patches
from pursuitlib.images.nonlocal_bayes.search_kernels import DC_WEIGHT, SEARCH_RADIUS
from tests.images.support import CAMERA, make_random_mask

PLANE = CAMERA[100:170, 200:290].astype(np.float32) - 128


def find_group(top, left, patch_size, context_width=0):
    return find_similar_patches(
        PLANE,
        np.array([[top, left]]),
        patch_size=patch_size,
        context_width=context_width,
        shift_penalties=compute_shift_penalties(np.ones((1, *PLANE.shape), bool)),
    )


def fit_reference_gaussian(planes, corners, weights, patch_size, ridge):
    """Return a group's mean for each channel, its joint covariance and its mean pixel variance."""
    channel_count = len(planes)
    patch_length = patch_size**2
    patches = sliding_window_view(planes, (patch_size, patch_size), (1, 2))[:, *corners.T]
    X = patches.reshape(channel_count, -1, patch_length).astype(float)
    X -= X.mean(axis=2, keepdims=True)
    means = weights @ X
    pixel_covariance = np.mean([np.cov(x.T, aweights=weights, bias=True) for x in X], axis=0)
    mean_variance = np.trace(pixel_covariance) / patch_length
    deviations = (np.sqrt(weights)[:, None] * (X - means[:, None])).reshape(channel_count, -1)
    channel_covariance = deviations @ deviations.T / np.trace(pixel_covariance)
    if channel_count > 1:
        channel_covariance += CHANNEL_RIDGE * np.eye(channel_count)
    pixel_covariance += ridge * mean_variance * np.eye(patch_length)
    dc_covariance = np.full(pixel_covariance.shape, RELATIVE_DC_VARIANCE * mean_variance)
    C = np.kron(channel_covariance, pixel_covariance)
    C += np.kron(np.eye(channel_count), dc_covariance)
    return means, C, mean_variance


@settings(max_examples=20)
@given(
    top=st.integers(0, 59),
    left=st.integers(0, 79),
    patch_size=st.sampled_from([8, 11]),
    context_width=st.sampled_from([0, 3]),
)
def test_search_returns_the_nearest_patches_in_order(top, left, patch_size, context_width):
    (corners,) = find_group(top, left, patch_size, context_width).corners
    window_size = patch_size + 2 * context_width
    padded_plane = np.pad(PLANE.astype(float), context_width, "reflect")
    windows = sliding_window_view(padded_plane, (window_size, window_size))
    differences = windows - windows[top, left]
    distances = differences.var(axis=(2, 3)) + DC_WEIGHT * differences.mean(axis=(2, 3)) ** 2
    rows, columns = np.indices(distances.shape)
    distances[np.maximum(abs(rows - top), abs(columns - left)) > SEARCH_RADIUS] = np.inf
    expected = np.sort(distances, axis=None)[: len(corners)]
    assert corners[0].tolist() == [top, left]
    assert_allclose(distances[*corners.T], expected, rtol=1e-3, atol=1e-2)


@pytest.mark.parametrize("channel_count", [1, 3])
@pytest.mark.parametrize("patch_size", [8, 11])
def test_estimate_equals_the_conditional_mean_under_the_group(patch_size, channel_count):
    ridge = 0.05
    noise_variance = 9.0
    planes = np.stack([np.roll(PLANE, shift) for shift in range(channel_count)])
    observed = make_random_mask(planes.shape, 0.2)
    groups = find_group(30, 40, patch_size)
    patch_index = np.s_[:, 30 : 30 + patch_size, 40 : 40 + patch_size]
    moments = allocate_moments(planes.shape)
    covariance_weights = np.full(channel_count, 1 / channel_count, np.float32)
    estimate_groups(
        moments,
        make_observations(planes, observed, noise_variance),
        TrainingPlanes(values=planes, covariance_weights=covariance_weights),
        groups,
        ridges=np.array([ridge]),
        eligible_corners=np.ones(PLANE.shape, bool),
        patch_size=patch_size,
        max_estimates=1,
    )
    estimate, _ = compute_mean_and_variance(moments[patch_index])

    means, C, mean_variance = fit_reference_gaussian(
        planes, groups.corners[0], groups.weights[0], patch_size, ridge
    )
    y = planes[patch_index].reshape(means.shape)
    mask = observed[patch_index].reshape(means.shape)
    prior_mean = means + np.mean(y - means, axis=1, where=mask, keepdims=True)
    indices = np.flatnonzero(mask)
    total_noise_variance = noise_variance + RELATIVE_NOISE_FLOOR * mean_variance
    S = C[np.ix_(indices, indices)] + total_noise_variance * np.eye(len(indices))
    expected = prior_mean.ravel() + C[:, indices] @ np.linalg.solve(S, (y - prior_mean)[mask])
    assert_allclose(estimate.ravel(), expected, atol=0.02)
