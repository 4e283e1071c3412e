"""Extreme values, far outside the range of the rest of an image: stars, sparse ink, highlights."""

import numpy as np
import pytest
import skimage
from numpy.testing import assert_allclose, assert_array_equal

import pursuitlib as pl
from pursuitlib.experiments import psnr
from tests.images.support import GREY_IMAGE, make_hole_mask, make_random_mask

STAR_INDEX = np.s_[20:24, 20:24]
COLOUR_STAR = (3e4, 9e3, 100)


def make_star_image(star_value=30_000, side=64):
    """Return a background of 100 with one square star, without noise and with unit noise."""
    clean = np.full((side, side, *np.shape(star_value)), 100.0)
    clean[STAR_INDEX] = star_value
    return clean, clean + np.random.default_rng(0).standard_normal(clean.shape)


@pytest.mark.parametrize(
    ("star_value", "side", "noise_std"),
    [
        (30_000, 64, 1),
        (30_000, 32, 1),
        (30_000, 32, "auto"),
        (1e12, 64, "auto"),
        (-120, 64, 1),
        pytest.param(COLOUR_STAR, 64, "auto", marks=pytest.mark.slow),
    ],
)
def test_denoising_preserves_a_star(star_value, side, noise_std):
    clean, noisy = make_star_image(star_value, side)
    errors = pl.inpaint(noisy, noise_std=noise_std) - clean
    assert np.abs(errors).max() < 5
    assert errors.std() < 0.35


@pytest.mark.parametrize(
    ("star_value", "pixel"),
    [
        pytest.param(30_000, (21, 21), id="grey, interior"),
        pytest.param(30_000, (20, 22), id="grey, edge"),
        pytest.param(30_000, (20, 20), id="grey, corner"),
        pytest.param(30_000, (19, 21), id="grey, outside an edge"),
        pytest.param(COLOUR_STAR, (21, 21), id="colour, interior"),
        pytest.param(COLOUR_STAR, (23, 20), id="colour, corner"),
        pytest.param(COLOUR_STAR, (24, 24), id="colour, outside a corner"),
    ],
)
def test_missing_pixel_in_or_beside_a_star_is_restored(star_value, pixel):
    clean, noisy = make_star_image(star_value)
    noisy[pixel] = np.nan
    assert_allclose(pl.inpaint(noisy)[pixel], clean[pixel], atol=5)


@pytest.mark.parametrize("method", ["mixture", "omp"])
def test_missing_pixel_gets_the_brightness_of_its_own_star(method):
    _, noisy = make_star_image()
    image = noisy.round().astype(np.uint16)
    image[40:44, 40:44] = 5000
    observed = make_hole_mask(image.shape, ([21, 41], [21, 42]))
    restored = pl.inpaint(image, observed=observed, method=method)
    assert_allclose(restored[~observed], [30_000, 5000], atol=2)


@pytest.mark.slow
def test_gaussian_stars_keep_their_flux_and_do_not_affect_the_background():
    rng = np.random.default_rng(1)
    rows, columns = np.indices((128, 128))
    clean = np.full(rows.shape, 100.0)
    for peak in (30_000, 10_000, 3000, 1000, 300):
        row, column = rng.uniform(8, 120, 2)
        clean += peak * np.exp(-((rows - row) ** 2 + (columns - column) ** 2) / 3)
    observed = rng.random(clean.shape) < 0.8
    restored = pl.inpaint(clean + rng.standard_normal(clean.shape), observed=observed)
    missing_star = ~observed & (clean > 150)
    missing_background = ~observed & (clean < 101)
    assert_allclose(restored[missing_star].sum(), clean[missing_star].sum(), rtol=0.15)
    assert np.abs(restored - clean)[missing_background].max() < 5


@pytest.mark.slow
def test_denoising_and_outlier_detection_preserve_sparse_ink():
    ink = skimage.draw.line(20, 20, 28, 35)
    clean = np.full((72, 72), 240.0)
    clean[ink] = 20
    noisy = clean + np.random.default_rng(0).normal(0, 2, clean.shape)
    assert np.abs(pl.inpaint(noisy, noise_std=2) - clean).max() < 12
    assert_array_equal(pl.inpaint(noisy, outliers=True)[ink], noisy[ink])


@pytest.mark.slow
def test_specular_highlight_does_not_degrade_the_other_pixels():
    image = GREY_IMAGE[:88, :88].astype(float)
    observed = make_random_mask(image.shape)
    baseline = pl.inpaint(image, observed=observed)
    image[STAR_INDEX] = 1e5
    observed[18:26, 18:26] = True
    restored = pl.inpaint(image, observed=observed)
    expected = image[~observed]
    assert psnr(expected, restored[~observed]) > psnr(expected, baseline[~observed]) - 0.3


def test_denoising_preserves_low_contrast_detail_beside_a_large_bright_region():
    _, noisy = make_star_image(star_value=130)
    noisy[40:] = 30_000
    assert np.abs(pl.inpaint(noisy, noise_std=1) - noisy).max() < 5.1


@pytest.mark.slow
def test_outlier_detection_removes_hot_pixels_and_preserves_a_star():
    _, noisy = make_star_image()
    hot_pixels = ([5, 40, 50], [50, 8, 33])
    noisy[hot_pixels] = 30_000
    restored = pl.inpaint(noisy, outliers=True)
    assert_array_equal(restored[STAR_INDEX], noisy[STAR_INDEX])
    assert_allclose(restored[hot_pixels], 100, atol=3)
