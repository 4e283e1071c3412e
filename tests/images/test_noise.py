"""`estimate_noise` and `inpaint(noise_std="auto")`, on white, shot and demosaiced noise."""

import numpy as np
import pytest
import skimage
from numpy.testing import assert_allclose
from scipy.ndimage import convolve

import pursuitlib as pl
from pursuitlib.experiments import psnr
from tests.images.support import GREY_IMAGE, SMALL_GREY_IMAGE, add_noise, make_random_mask

IMAGES = {
    "grey": GREY_IMAGE.astype(float),
    "colour": skimage.data.stereo_motorcycle()[0][100:196, 400:496].astype(float),
}


def convert_to_uint8(image):
    return image.clip(0, 255).round().astype(np.uint8)


def append_caption(image):
    text = 255 * np.clip((skimage.data.page()[:60, : image.shape[1]] - 40.0) / 60, 0, 1)
    return np.vstack([image, text])


def add_shot_noise(image, gain):
    return gain * np.random.default_rng(1).poisson(image / gain).astype(float)


def simulate_bayer_camera(image, noise_std, green_filter, row_filter, diagonal_filter):
    """Sample an RGGB mosaic, add noise, and demosaic it with three interpolation filters."""
    row_parity, column_parity = np.indices(image.shape[:2]) % 2
    raw = add_noise(np.choose(row_parity + column_parity, np.moveaxis(image, 2, 0)), noise_std)
    green, horizontal, vertical, diagonal = (
        convolve(raw, np.divide(weights, np.sum(weights)), mode="mirror")
        for weights in (green_filter, row_filter, np.transpose(row_filter), diagonal_filter)
    )
    site = 2 * row_parity + column_parity  # 0 is red and 3 is blue.
    return np.dstack(
        [
            np.choose(site, [raw, horizontal, vertical, diagonal]),
            np.choose(site, [green, raw, raw, green]),
            np.choose(site, [diagonal, vertical, horizontal, raw]),
        ]
    )


def add_bilinear_demosaiced_noise(image, noise_std):
    return simulate_bayer_camera(
        image,
        noise_std,
        green_filter=[[0, 1, 0], [1, 0, 1], [0, 1, 0]],
        row_filter=[[1, 0, 1]],
        diagonal_filter=[[1, 0, 1], [0, 0, 0], [1, 0, 1]],
    )


def add_malvar_demosaiced_noise(image, noise_std):
    def mirror_quadrant(top_left_quadrant):
        return np.pad(top_left_quadrant, (0, 2), "reflect")

    return simulate_bayer_camera(
        image,
        noise_std,
        green_filter=mirror_quadrant([[0, 0, -1], [0, 0, 2], [-1, 2, 4]]),
        row_filter=mirror_quadrant([[0, 0, 0.5], [0, -1, 0], [-1, 4, 5]]),
        diagonal_filter=mirror_quadrant([[0, 0, -1.5], [0, 2, 0], [-1.5, 0, 6]]),
    )


@pytest.mark.parametrize(
    ("name", "observed_fraction", "noise_std"),
    [
        ("grey", 1, 5),
        ("grey", 1, 40),
        ("grey", 0.3, 5),
        ("grey", 0.3, 15),
        ("colour", 1, 15),
        pytest.param("colour", 0.3, 5, marks=pytest.mark.slow),
        pytest.param("colour", 0.3, 40, marks=pytest.mark.slow),
    ],
)
def test_white_noise_is_estimated(name, observed_fraction, noise_std):
    observed = make_random_mask(IMAGES[name].shape[:2], observed_fraction)
    estimate = pl.estimate_noise(add_noise(IMAGES[name], noise_std), observed)
    assert_allclose(estimate, noise_std, rtol=0.2, atol=0.5)


EDITS = {
    "bars": lambda image: np.pad(image, ((16, 16), (0, 0))),
    "thin frame": lambda image: np.pad(convert_to_uint8(image), 4, constant_values=128),
    "wide frames": lambda image: np.pad(
        np.pad(convert_to_uint8(image), 10), 200, constant_values=255
    ),
    "caption": lambda image: append_caption(np.pad(image, ((20, 0), (0, 0)))),
    "clipped highlights": lambda image: convert_to_uint8(image + 90),
    "clipped shadows": lambda image: convert_to_uint8(image - 60),
    "saturated regions": lambda image: np.where(GREY_IMAGE > 150, 255, image),
}


@pytest.mark.parametrize("edit_name", EDITS)
def test_constant_regions_are_excluded(edit_name):
    edited = EDITS[edit_name](add_noise(GREY_IMAGE, 15))
    assert_allclose(pl.estimate_noise(edited), 15, rtol=0.15)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["camera", "coins", "chelsea", "horse", "shepp_logan_phantom"])
def test_estimate_is_near_zero_for_a_clean_image(name):
    image = getattr(skimage.data, name)()
    assert pl.estimate_noise(image) < 0.01 * image.max()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "degrade", "strength"),
    [
        ("grey", add_shot_noise, 1),
        ("grey", add_shot_noise, 6),
        ("colour", add_shot_noise, 3),
        ("colour", add_bilinear_demosaiced_noise, 18),
        ("colour", add_malvar_demosaiced_noise, 6),
        ("colour", add_malvar_demosaiced_noise, 18),
    ],
)
def test_estimate_is_within_1_db_of_the_best_noise_std(name, degrade, strength):
    image = IMAGES[name]
    noisy = degrade(image, strength)

    def measure_psnr(noise_std):
        return psnr(image, pl.inpaint(noisy, noise_std=noise_std, method="mixture"))

    # The PSNR is unimodal in noise_std, so a local search finds its maximum.
    estimated_std = pl.estimate_noise(noisy)
    auto_psnr = measure_psnr(estimated_std)
    best_psnr = auto_psnr
    for factor in (1.25, 0.8):
        noise_std = factor * estimated_std
        while (candidate_psnr := measure_psnr(noise_std)) > best_psnr:
            best_psnr = candidate_psnr
            noise_std *= factor
        if best_psnr > auto_psnr:
            break
    assert auto_psnr > best_psnr - 1 > psnr(image, noisy)


@pytest.mark.slow
def test_auto_uses_the_result_of_estimate_noise():
    noisy = add_malvar_demosaiced_noise(IMAGES["colour"][:24, :24], 12)
    expected = pl.inpaint(noisy, noise_std=pl.estimate_noise(noisy))
    assert_allclose(pl.inpaint(noisy, noise_std="auto"), expected, atol=0.01)


def test_estimate_is_scale_equivariant_and_independent_of_representation():
    noisy = add_noise(SMALL_GREY_IMAGE, 10)
    expected = pl.estimate_noise(noisy)
    assert_allclose(pl.estimate_noise(noisy / 255 + 7), expected / 255, rtol=0.01)
    assert pl.estimate_noise(np.dstack([noisy, noisy, noisy, SMALL_GREY_IMAGE])) == expected
    observed = SMALL_GREY_IMAGE > 99
    with_nan = np.where(observed, noisy, np.nan)
    assert pl.estimate_noise(with_nan) == pl.estimate_noise(noisy, observed)


def test_estimate_is_zero_for_a_constant_image():
    assert pl.estimate_noise(np.full((9, 9), 3)) == 0
