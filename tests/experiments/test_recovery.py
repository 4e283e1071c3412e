import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from pursuitlib.experiments import sparse_signals
from pursuitlib.experiments.recovery import corrupt


@pytest.mark.parametrize(
    ("noise", "distribution"),
    [
        ("chi2", stats.chi2(1)),
        ("exponential", stats.expon()),
        ("student", stats.t(3)),
        ("gaussian", stats.norm()),
    ],
)
def test_additive_noise_follows_its_distribution(noise, distribution):
    unscaled_noise = (corrupt(np.ones((100, 200)), noise, 0.5) - 1) / 0.5
    assert stats.kstest(unscaled_noise.ravel(), distribution.cdf).statistic < 0.012


def test_white_noise_has_the_requested_snr_for_every_signal():
    Y = sparse_signals(5).Y
    noise = corrupt(Y, "white", 0.1) - Y
    assert_allclose(10 * np.log10((Y**2).sum(axis=1) / (noise**2).sum(axis=1)), 20)


def test_gross_outliers_have_the_requested_count_and_magnitude():
    magnitudes = np.abs(corrupt(np.zeros((9, 100)), "gross", 0.3)) * np.sqrt(100)
    assert_array_equal((magnitudes > 9.7).sum(axis=1), 30)
    assert_array_equal((magnitudes < 0.3).sum(axis=1), 70)
    assert magnitudes.max() < 50.3


def test_zeroing_changes_only_the_requested_count_of_samples():
    Y = sparse_signals(5).Y
    corrupted = corrupt(Y, "zeroed", 0.3)
    assert_array_equal(corrupted != Y, corrupted == 0)
    assert_array_equal((corrupted == 0).sum(axis=1), 60)


@pytest.mark.parametrize(
    ("noise", "amount", "message"),
    [
        ("pink", 1, "noise must be one of .*got 'pink'"),
        ("gross", 30, "amount for 'gross' must be from 0 to 1, got 30"),
    ],
)
def test_invalid_argument_raises(noise, amount, message):
    with pytest.raises(ValueError, match=message):
        corrupt(np.ones(4), noise, amount)
