"""The accuracy of the whole `inpaint` pipeline on photographs."""

import numpy as np
import pytest
import skimage

import pursuitlib as pl
from pursuitlib.experiments import psnr
from tests.images.support import (
    COLOUR_IMAGE,
    GREY_IMAGE,
    add_noise,
    inpaint_biharmonic,
    make_random_mask,
)
from tests.images.support import MEDIUM_GREY_IMAGE as IMAGE

OBSERVED = make_random_mask(IMAGE.shape)


@pytest.mark.parametrize(
    ("observed_fraction", "noise_std"), [(0.2, 0), (0.2, 10), (0.5, 25), (0.9, 0)]
)
def test_psnr_exceeds_biharmonic_on_random_masks(observed_fraction, noise_std):
    observed = make_random_mask(IMAGE.shape, observed_fraction)
    noisy = add_noise(IMAGE, noise_std)
    restored = pl.inpaint(noisy, observed=observed, noise_std=noise_std)
    assert psnr(IMAGE, restored) > psnr(IMAGE, inpaint_biharmonic(noisy, observed)) + 0.5


@pytest.mark.slow
def test_psnr_exceeds_biharmonic_on_scratches_and_text():
    observed = skimage.data.page()[40:168, 200:328] > 130
    observed[skimage.draw.line(0, 10, 127, 90)] = False
    observed[60:63] = False
    # One missing highlight can dominate the error of a mask, so pool four rotations.
    masks = [np.rot90(observed, quarter_turns) for quarter_turns in range(4)]
    restored = [
        pl.inpaint(np.where(mask, GREY_IMAGE, 0), observed=mask, noise_std=0) for mask in masks
    ]
    baseline = [inpaint_biharmonic(GREY_IMAGE, mask) for mask in masks]
    expected = np.hstack([GREY_IMAGE] * len(masks))
    assert psnr(expected, np.hstack(restored)) > psnr(expected, np.hstack(baseline))


@pytest.mark.slow
@pytest.mark.parametrize("noise_std", [0, 5, 20])
def test_auto_noise_std_is_almost_as_accurate_as_the_true_value(noise_std):
    noisy = add_noise(IMAGE, noise_std)
    oracle = pl.inpaint(noisy, observed=OBSERVED, noise_std=noise_std)
    restored = pl.inpaint(noisy, observed=OBSERVED, noise_std="auto")
    assert psnr(IMAGE, restored) > psnr(IMAGE, oracle) - 0.3


def test_default_noise_estimate_improves_the_missing_pixels():
    noisy = add_noise(IMAGE, 20)
    expected = IMAGE[~OBSERVED]
    restored = pl.inpaint(noisy, observed=OBSERVED)[~OBSERVED]
    baseline = pl.inpaint(noisy, observed=OBSERVED, noise_std=0)[~OBSERVED]
    assert psnr(expected, restored) > psnr(expected, baseline) + 1


@pytest.mark.parametrize(("mask_channel_count", "min_gain_db"), [(1, 0.3), (3, 1.5)])
def test_joint_colour_restoration_exceeds_separate_channels(mask_channel_count, min_gain_db):
    image = COLOUR_IMAGE[:48, :48]
    noisy = add_noise(image, 10)
    observed = np.broadcast_to(make_random_mask((48, 48, mask_channel_count), 0.3), image.shape)
    joint = pl.inpaint(noisy, observed=observed, noise_std=10)
    separate = [
        pl.inpaint(noisy[..., channel], observed=observed[..., channel], noise_std=10)
        for channel in range(3)
    ]
    assert psnr(image, joint) > psnr(image, np.dstack(separate)) + min_gain_db
