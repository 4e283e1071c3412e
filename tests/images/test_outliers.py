"""`inpaint(outliers=True)`: the detection and removal of unmarked impulse noise."""

import numpy as np
import pytest

import pursuitlib as pl
from pursuitlib.experiments import psnr
from tests.images.support import COLOUR_IMAGE, add_noise, make_random_mask
from tests.images.support import MEDIUM_GREY_IMAGE as IMAGE


@pytest.mark.slow
@pytest.mark.parametrize("image", [IMAGE, COLOUR_IMAGE[:40, :40]], ids=["grey", "colour"])
def test_unmarked_impulses_are_restored_almost_as_well_as_marked_ones(image):
    observed = make_random_mask(image.shape[:2])
    outlier_mask = make_random_mask(observed.shape, 0.1, seed=2)
    noisy = add_noise(image, 10)
    noisy[outlier_mask] = np.random.default_rng(3).uniform(0, 255, noisy[outlier_mask].shape)
    oracle_psnr = psnr(image, pl.inpaint(noisy, observed=observed & ~outlier_mask, noise_std=10))
    assert psnr(image, pl.inpaint(noisy, observed=observed, noise_std=10)) < oracle_psnr - 5
    for noise_std in (10, "auto"):
        restored = pl.inpaint(noisy, observed=observed, noise_std=noise_std, outliers=True)
        assert psnr(image, restored) > oracle_psnr - 1.5


@pytest.mark.parametrize("noise_std", [0, pytest.param(None, marks=pytest.mark.slow)])
def test_clean_image_has_few_false_positives(noise_std):
    restored = pl.inpaint(IMAGE, noise_std=noise_std, outliers=True)
    assert np.mean(restored != IMAGE) < 0.001


def test_only_outliers_change_by_default():
    noisy = add_noise(IMAGE, 10)
    outlier_mask = make_random_mask(IMAGE.shape, 0.02)
    noisy[outlier_mask] = np.where(IMAGE[outlier_mask] < 128, 255, 0)
    is_changed = pl.inpaint(noisy, outliers=True) != noisy
    assert is_changed[outlier_mask].mean() > 0.9
    assert is_changed[~outlier_mask].mean() < 0.005


@pytest.mark.slow
@pytest.mark.parametrize("outlier_rate", [0.001, 0.05])
def test_huge_outliers_do_not_determine_the_intensity_scale(outlier_rate):
    corrupted = np.where(make_random_mask(IMAGE.shape, outlier_rate), 1e9, IMAGE)
    assert psnr(IMAGE, pl.inpaint(corrupted, noise_std=0, outliers=True)) > 38
