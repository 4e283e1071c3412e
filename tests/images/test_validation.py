"""`inpaint` reports each invalid argument with its name and value."""

import numpy as np
import pytest

import pursuitlib as pl
from tests.images.support import COLOUR_IMAGE, make_random_mask
from tests.images.support import GREY_IMAGE as IMAGE

OBSERVED = make_random_mask(IMAGE.shape)


@pytest.mark.parametrize(
    ("image", "error_type", "message"),
    [
        (np.full((4, 4), np.nan), ValueError, "no pixel of image is observed"),
        (COLOUR_IMAGE * [1, np.nan, 1], ValueError, "channel 1 of image has no observed pixel"),
        (np.broadcast_to(0.0, (10**6, 10**6)), ValueError, "at most 120 megapixels, got 1000000 x"),
        ([[0, 1], [np.inf, 2]], ValueError, r"must be finite.*got inf at index \(1, 0\)"),
        (COLOUR_IMAGE.T, ValueError, r"got shape \(3, 96, 96\); put the channels last"),
        (np.ones(5), ValueError, r"got shape \(5,\)"),
        (np.ones((0, 5)), ValueError, r"non-empty.*got shape \(0, 5\)"),
        (IMAGE * 1j, TypeError, "complex"),
    ],
)
def test_invalid_image_raises(image, error_type, message):
    with pytest.raises(error_type, match=message):
        pl.inpaint(image)


@pytest.mark.parametrize(
    ("image", "observed", "message"),
    [
        (IMAGE, np.zeros_like(OBSERVED), "no pixel of image is observed"),
        (IMAGE[:50], OBSERVED[:, :50], r"\(128, 50\).*\(50, 128\).*transpose"),
        (IMAGE, np.uint8(255) * ~OBSERVED, r"up to 255.*observed=\(mask == 0\)"),
        (IMAGE, 0.5 * OBSERVED, "observed must"),
        (np.where(OBSERVED, IMAGE, np.nan), ~OBSERVED, "must be finite.*got nan"),
    ],
)
def test_invalid_observed_raises(image, observed, message):
    with pytest.raises(ValueError, match=message):
        pl.inpaint(image, observed=observed)


@pytest.mark.parametrize(
    ("options", "error_type", "message"),
    [
        ({"noise_std": "automatic"}, ValueError, "number or \"auto\", got 'automatic'"),
        ({"noise_std": -1}, ValueError, "noise_std.*-1"),
        ({"method": "best"}, ValueError, "mixture, mp, omp.*got 'best'"),
        ({"outliers": OBSERVED}, TypeError, "outliers must be True or False, got ndarray"),
    ],
)
def test_invalid_option_raises(options, error_type, message):
    with pytest.raises(error_type, match=message):
        pl.inpaint(IMAGE, **options)
