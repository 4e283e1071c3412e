"""The accuracy of the default method, relative to the mixture alone and to other methods."""

from unittest.mock import Mock

import cv2
import numpy as np
import pytest
import skimage
from scipy import ndimage

import pursuitlib as pl
from pursuitlib.experiments import psnr
from pursuitlib.images.nonlocal_bayes import refinement
from tests.images.support import (
    CAMERA,
    COLOUR_IMAGE,
    TERRAIN,
    add_noise,
    inpaint_biharmonic,
    make_hole_mask,
    make_random_mask,
)


def make_block_loss_mask(shape, block_side, period):
    """Return a mask with one missing square in each `period` x `period` cell."""
    rows, columns = (np.arange(side) % period >= period - block_side for side in shape)
    return ~np.roll(np.outer(rows, columns), -period // 4, axis=(0, 1))


def make_stripe_image():
    rows, columns = np.indices((72, 72))
    return 128 + 60 * np.sin((rows / 2 + columns + 6 * np.sin(rows / 25)) * 1.3)


def measure_gain_db(image, observed, noise_std=0):
    """Return the PSNR of the default method minus that of the mixture alone."""
    noisy = add_noise(image, noise_std)
    unrefined = pl.inpaint(noisy, observed=observed, noise_std=noise_std, method="mixture")
    refined = pl.inpaint(noisy, observed=observed, noise_std=noise_std)
    return psnr(image, refined) - psnr(image, unrefined)


@pytest.mark.parametrize(
    ("observed_fraction", "noise_std", "min_gain_db"), [(0.2, 0, 3), (0.2, 10, 2), (0.5, 0, 2)]
)
def test_gain_on_fine_stripes(observed_fraction, noise_std, min_gain_db):
    image = make_stripe_image()
    observed = make_random_mask(image.shape, observed_fraction)
    assert measure_gain_db(image, observed, noise_std) > min_gain_db


@pytest.mark.parametrize("observed_fraction", [0.2, 0.5])
def test_missing_pixels_are_recovered_from_repeated_patches(observed_fraction):
    image = np.tile(CAMERA[130:154, 230:254], (3, 3))
    # An oracle copies each missing pixel from any of its 8 repeats that is observed. That
    # multiplies the mean squared error by the probability that all 8 are missing too.
    oracle_gain_db = -10 * np.log10((1 - observed_fraction) ** 8)
    observed = make_random_mask(image.shape, observed_fraction)
    assert measure_gain_db(image, observed) > oracle_gain_db / 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("observed_fraction", "noise_std"), [(0.2, 0), (0.5, 0), (0.5, 20), (1, 10), (1, 40)]
)
def test_loss_is_small_on_photographs_with_little_repetition(observed_fraction, noise_std):
    observed = make_random_mask((160, 160), observed_fraction)
    gains = [
        measure_gain_db(photograph[100:260, 180:340], observed, noise_std)
        for photograph in (CAMERA, skimage.data.coins())
    ]
    assert np.mean(gains) > -0.05
    assert min(gains) > -0.15


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "observed_fraction", "noise_std"), [("camera", 0.5, 20), ("coins", 1, 10)]
)
def test_refinement_reduces_the_error_on_noisy_photographs(name, observed_fraction, noise_std):
    image = getattr(skimage.data, name)()[100:260, 180:340]
    assert measure_gain_db(image, make_random_mask(image.shape, observed_fraction), noise_std) > 0


@pytest.mark.slow
@pytest.mark.parametrize("noise_std", [0, 20])
def test_gain_on_printed_text(noise_std):
    page = skimage.data.page()[:100, 150:270]
    assert measure_gain_db(page, make_random_mask(page.shape), noise_std) > 0.3


@pytest.mark.slow
def test_loss_is_small_on_irregular_texture():
    grass = CAMERA[380:500, 330:450]
    assert measure_gain_db(grass, make_random_mask(grass.shape, 0.2)) > -0.2


def test_no_loss_on_a_bayer_mosaic():
    image = COLOUR_IMAGE[:48, :48]
    observed = np.zeros(image.shape, bool)
    observed[::2, ::2, 0] = True
    observed[::2, 1::2, 1] = True
    observed[1::2, ::2, 1] = True
    observed[1::2, 1::2, 2] = True
    assert measure_gain_db(image, observed) > -0.01


@pytest.mark.slow
def test_psnr_exceeds_frequency_selective_reconstruction_on_block_loss():
    image = CAMERA[100:260, 180:340]
    observed = make_block_loss_mask(image.shape, block_side=16, period=40)
    baseline = np.zeros_like(image)
    damaged = np.where(observed, image, 0)
    cv2.xphoto.inpaint(damaged, observed.astype(np.uint8), baseline, cv2.xphoto.INPAINT_FSR_FAST)
    assert psnr(image, pl.inpaint(image, observed=observed)) > psnr(image, baseline) + 0.5


@pytest.mark.slow
@pytest.mark.parametrize(
    ("image_side", "block_side", "blur_std"),
    [(160, 1, 0), (60, 4, 0), (60, 8, 0), (60, 4, 2), (60, 8, 2)],
)
def test_error_is_below_biharmonic_on_smooth_data(image_side, block_side, blur_std):
    heights = ndimage.gaussian_filter(TERRAIN, blur_std)[:image_side, :image_side]
    observed = make_block_loss_mask(heights.shape, block_side, period=20)
    restored = pl.inpaint(heights, observed=observed)
    baseline = inpaint_biharmonic(heights, observed)
    assert np.linalg.norm(restored - heights) < np.linalg.norm(baseline - heights)


def test_search_is_limited_to_the_damaged_region(monkeypatch):
    search = Mock(wraps=refinement.find_similar_patches)
    monkeypatch.setattr(refinement, "find_similar_patches", search)
    image = add_noise(CAMERA[100:260, :256], 5)
    pl.inpaint(image, observed=make_hole_mask(image.shape, np.s_[100:103, 100:130]))
    reference_patch_count = sum(len(call.args[1]) for call in search.call_args_list)
    assert 0 < reference_patch_count < 1000
