"""Painted masks: valid ones give `observed`, and invalid ones raise with instructions."""

import numpy as np
import pytest
import skimage
from numpy.testing import assert_array_equal
from PIL import Image, ImageFilter

from pursuitlib.experiments.damage import DAMAGE, survivors
from pursuitlib.images.files import read_observed
from tests.images.files.samples import encode_with_pillow

OBSERVED = survivors((300, 400), "scratches")
WHITE = (255, 255, 255, 255)
BLACK = (0, 0, 0, 255)
RED = (200, 0, 0, 255)
TRANSPARENT = (255, 255, 255, 0)


def decode_mask(mask, file_format="png"):
    return read_observed("mask", encode_with_pillow(mask, file_format, compress_level=0))


def paint_mask(background, colour, observed=OBSERVED):
    return np.where(observed[..., None], background, colour).astype(np.uint8)


@pytest.mark.parametrize(
    ("mode", "background", "colour", "file_format"),
    [
        ("1", 0, 1, "png"),
        ("L", 0, 1, "png"),
        ("RGB", "black", "white", "jpeg"),
        ("RGBA", "black", "white", "png"),
        ("RGBA", TRANSPARENT, "black", "png"),
    ],
)
def test_painted_pixels_are_not_observed(mode, background, colour, file_format):
    mask = Image.new(mode, (30, 20), background)
    mask.paste(colour, (5, 3, 12, 9))
    expected = np.ones((20, 30), bool)
    expected[3:9, 5:12] = False
    assert_array_equal(decode_mask(mask, file_format), expected)


@pytest.mark.parametrize("kind", DAMAGE)
@pytest.mark.parametrize(
    ("background", "colour"), [(BLACK, WHITE), (TRANSPARENT, BLACK), (TRANSPARENT, RED)]
)
def test_every_damage_kind_is_accepted(kind, background, colour):
    observed = survivors(OBSERVED.shape, kind)
    assert_array_equal(decode_mask(paint_mask(background, colour, observed)), observed)


@pytest.mark.parametrize("margin_width", [1, 300])
def test_black_background_with_transparent_margin_is_not_paint(margin_width):
    mask = paint_mask(BLACK, WHITE)
    mask[:, :margin_width] = TRANSPARENT
    expected = OBSERVED.copy()
    expected[:, :margin_width] = True
    assert_array_equal(decode_mask(mask), expected)


def test_transparent_layer_accepts_several_colours():
    mask = np.vstack([paint_mask(TRANSPARENT, BLACK)[:150], paint_mask(TRANSPARENT, RED)[150:]])
    assert_array_equal(decode_mask(mask), OBSERVED)


@pytest.mark.parametrize("blur_radius", [1, 3])
def test_soft_edges_widen_the_mask_slightly(blur_radius):
    mask = Image.fromarray(paint_mask(BLACK, WHITE)).filter(ImageFilter.GaussianBlur(blur_radius))
    observed = decode_mask(mask)
    assert observed[~OBSERVED].mean() < 0.01
    assert observed[OBSERVED].mean() > 0.9


@pytest.mark.parametrize("background", [BLACK, TRANSPARENT])
def test_empty_mask_leaves_every_pixel_observed(background):
    assert decode_mask(paint_mask(background, background)).all()


@pytest.mark.parametrize("kind", ["scratches", "text", "hole"])
@pytest.mark.parametrize(
    ("background", "colour"), [(WHITE, BLACK), (WHITE, WHITE), (BLACK, TRANSPARENT)]
)
def test_inverted_mask_raises(kind, background, colour):
    with pytest.raises(ValueError, match=r"marks \d+% of the image.*white on black"):
        decode_mask(paint_mask(background, colour, survivors(OBSERVED.shape, kind)))


@pytest.mark.parametrize("name", ["chelsea", "camera", "rocket", "coins"])
@pytest.mark.parametrize("exposure", [1, 0.3])
def test_painted_or_erased_photograph_raises(name, exposure):
    exposed = (exposure * getattr(skimage.data, name)()).astype(np.uint8)
    background = np.array(Image.fromarray(exposed).convert("RGBA"))
    observed = survivors(background.shape, "scratches")
    for colour in (WHITE, RED, TRANSPARENT):
        with pytest.raises(ValueError, match="Paint only the damage"):
            decode_mask(paint_mask(background, colour, observed))
