"""Binary dilation."""

import numpy as np
from numpy.testing import assert_array_equal

from pursuitlib.images.morphology import dilate


def test_dilation_is_square_and_does_not_cross_channels_or_borders():
    mask = np.zeros((2, 10, 12), bool)
    mask[0, 1, 6] = True
    expected = np.zeros_like(mask)
    expected[0, :4, 4:9] = True
    assert_array_equal(dilate(mask, radius=2), expected)
