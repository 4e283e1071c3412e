import numpy as np
import pytest
from skimage.metrics import peak_signal_noise_ratio

from pursuitlib.experiments.measures import mean_interval, psnr, rate_interval


def compute_coverage(interval, true_value):
    return np.mean((interval.low < true_value) & (true_value < interval.high))


def test_mean_interval_has_95_percent_coverage():
    interval = mean_interval(np.random.default_rng(0).normal(3, 2, (4000, 5)))
    assert compute_coverage(interval, 3) == pytest.approx(0.95, abs=0.012)


def test_rate_interval_has_95_percent_coverage():
    interval = rate_interval(np.random.default_rng(0).random((400, 200)) < 0.3)
    assert compute_coverage(interval, 0.3) == pytest.approx(0.95, abs=0.03)


def test_mean_interval_of_one_trial_raises():
    with pytest.raises(ValueError, match=r"trials must have at least 2 values.*got 1"):
        mean_interval([1])


def test_psnr_matches_scikit_image_on_the_clipped_estimate():
    rng = np.random.default_rng(0)
    clean = rng.integers(0, 256, (9, 7, 3), np.uint8)
    estimate = rng.normal(clean, 50)
    expected = peak_signal_noise_ratio(clean.astype(float), estimate.clip(0, 255), data_range=255)
    assert psnr(clean, estimate) == pytest.approx(expected, rel=1e-12)


def test_psnr_does_not_broadcast():
    with pytest.raises(ValueError, match=r"estimate must have the shape \(2, 3\), got \(3,\)"):
        psnr(np.zeros((2, 3)), np.ones(3))
