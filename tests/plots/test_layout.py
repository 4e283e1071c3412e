"""Explorer figures keep every point within the axis limits, and their labels off the data."""

import numpy as np
import pytest

import pursuitlib as pl
from pursuitlib.plots import greedy, posterior, signals


def assert_within_limits(ax, points):
    left, right = ax.get_xlim()
    bottom, top = ax.get_ylim()
    for x, y in points:
        assert left < x < right
        assert bottom < y < top


@pytest.mark.parametrize("outlier", [-40, 40])
def test_recovery_limits_include_a_failed_estimate(outlier):
    x = np.array([1.0, 0, 0])
    y = np.array([1.0, outlier, 2 * outlier])
    solution = pl.omp(np.eye(3), y)
    signal_ax, code_ax = signals.recovery(x, x, y, np.ones(3, bool), solution).axes
    assert_within_limits(signal_ax, enumerate(y))
    assert_within_limits(code_ax, enumerate(solution.coef))


def test_bayes_limits_include_a_distant_least_squares_estimate():
    prior_mean = np.array([2.0, 2])
    least_squares_estimate = np.array([15.0, -9])
    prior = (prior_mean, np.eye(2))
    likelihood = (least_squares_estimate, np.eye(2))
    (ax,) = posterior.bayes(prior, likelihood, posterior=prior, x=prior_mean).axes
    assert_within_limits(ax, [prior_mean, least_squares_estimate])


def test_best_scores_labels_are_outside_the_axes():
    scores = np.random.default_rng(0).random((5, 8))
    fig = greedy.best_scores(scores, [0, 1, 2, 3], "camp")
    fig.draw_without_rendering()
    (ax,) = fig.axes
    (legend,) = fig.legends
    for label in [legend, *ax.texts]:
        assert not label.get_window_extent().overlaps(ax.bbox)
