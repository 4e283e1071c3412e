"""Texture synthesis and kriging, and the selection between them."""

import numpy as np
import pytest
import skimage
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

import pursuitlib as pl
from tests.images.support import TERRAIN, inpaint_biharmonic, make_hole_mask


def compute_high_pass_std(image):
    return np.std(image - ndimage.gaussian_filter(image, 3, axes=(0, 1)))


@pytest.mark.parametrize(
    ("name", "is_colour", "top", "left"),
    [
        ("brick", False, 100, 80),
        pytest.param("grass", False, 0, 0, marks=pytest.mark.slow),
        pytest.param("brick", True, 0, 0, marks=pytest.mark.slow),
        pytest.param("grass", True, 100, 80, marks=pytest.mark.slow),
    ],
)
def test_texture_is_synthesized_in_a_textured_region(top, left, name, is_colour):
    image = getattr(skimage.data, name)()[:200, :200].astype(float)
    if is_colour:
        image = image[..., None] * [1, 0.8, 0.5]
    hole = np.s_[top : top + 60, left : left + 90]
    observed = make_hole_mask(image.shape[:2], hole)
    restored = pl.inpaint(image, observed=observed)
    assert_array_equal(restored[observed], image[observed])
    interior = restored[hole][10:-10, 10:-10]
    assert 0.7 < compute_high_pass_std(interior) / compute_high_pass_std(image) < 1.4
    assert_allclose(restored[hole].mean(axis=(0, 1)), image[hole].mean(axis=(0, 1)), atol=12)


def test_kriging_error_is_below_biharmonic_on_smooth_data():
    rows, columns = np.indices((128, 128))
    heights = np.sin(rows / 17 + 1) * np.cos(columns / 23)
    observed = make_hole_mask(heights.shape, np.s_[30:70, 50:90])
    kriging_error = np.linalg.norm(pl.inpaint(heights, observed=observed) - heights)
    assert kriging_error < np.linalg.norm(inpaint_biharmonic(heights, observed) - heights)


@pytest.mark.slow
def test_no_texture_is_synthesized_in_terrain():
    observed = make_hole_mask(TERRAIN.shape, np.s_[50:110, 40:130])
    interior = np.s_[65:95, 55:115]
    restored = pl.inpaint(TERRAIN, observed=observed)
    assert compute_high_pass_std(restored[interior]) < 0.4 * compute_high_pass_std(
        TERRAIN[interior]
    )


def test_hole_without_a_valid_source_is_still_filled():
    image = skimage.data.grass()[:70, :70].astype(float)
    observed = make_hole_mask(image.shape, np.s_[4:-4, 4:-4])
    assert abs(pl.inpaint(image, observed=observed)[~observed].mean() - image.mean()) < 20
