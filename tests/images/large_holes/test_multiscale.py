"""Coarse-to-fine inpainting of holes that are wider than a patch."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import pursuitlib as pl
from tests.images.support import make_hole_mask


@pytest.mark.parametrize(("method", "max_step"), [("nonlocal", 3), ("mixture", 3), ("omp", 8)])
@pytest.mark.parametrize("hole_side", [40, pytest.param(110, marks=pytest.mark.slow)])
def test_large_hole_in_a_ramp_is_filled_smoothly(hole_side, method, max_step):
    rows, columns = np.indices((128, 128))
    ramp = 100 + 0.5 * rows + 0.3 * columns
    observed = make_hole_mask(ramp.shape, np.s_[9 : 9 + hole_side, 9 : 9 + hole_side])
    restored = pl.inpaint(ramp, observed=observed, noise_std=0, method=method)
    assert_allclose(restored, ramp, atol=hole_side / 5)
    for axis in (0, 1):
        assert np.abs(np.diff(restored, axis=axis)).max() < max_step
