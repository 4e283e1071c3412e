import numpy as np
import pytest
from numpy.testing import assert_array_equal

from pursuitlib import plots


@pytest.mark.parametrize("shape", [(2, 2), (2, 2, 3)])
def test_missing_pixels_are_blue_and_the_input_is_unchanged(shape):
    image = np.full(shape, 100.0)
    image[0, 0] = np.nan
    _, ax = plots.figure()
    rgb = plots.show_image(ax, image, observed=[[1, 0], [1, 1]]).get_array()
    assert_array_equal(rgb[1], 100)
    assert (rgb[0, :, 2] > rgb[0, :, 0]).all()
    assert_array_equal(image[0, 1], 100)


def test_tile_arranges_patches_in_row_major_order():
    mosaic = plots.tile(np.arange(12).reshape(3, 4), ncols=2)
    assert_array_equal(mosaic[:2, 3:], [[4, 5], [6, 7]])
    assert_array_equal(mosaic[3:, :2], [[8, 9], [10, 11]])
    assert np.isnan(mosaic[3:, 3:]).all()
