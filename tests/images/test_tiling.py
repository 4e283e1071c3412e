"""Tiled restoration: seams and the progress bar."""

from unittest.mock import Mock

import numpy as np

import pursuitlib as pl
from pursuitlib.experiments import psnr
from pursuitlib.images import tiling
from tests.images.support import GREY_IMAGE, SMALL_GREY_IMAGE, make_random_mask


def test_tile_boundary_leaves_no_seam_even_inside_a_hole(monkeypatch):
    image = GREY_IMAGE[:, 32:96]
    observed = make_random_mask(image.shape)
    observed[50:80, 18:48] = False
    untiled = pl.inpaint(image, observed=observed, noise_std=0)
    monkeypatch.setattr(tiling, "MAX_TILE_SIDE", 64)
    tiled = pl.inpaint(image, observed=observed, noise_std=0)
    assert not np.array_equal(tiled, untiled)
    seam = np.s_[62:66]
    assert psnr(image[seam], tiled[seam]) > psnr(image[seam], untiled[seam]) - 1


def test_progress_bar_is_shown_only_above_the_threshold(monkeypatch):
    tqdm = Mock(side_effect=lambda tiles, **options: tiles)
    monkeypatch.setattr(tiling, "tqdm", tqdm)
    observed = make_random_mask(SMALL_GREY_IMAGE.shape)
    pl.inpaint(SMALL_GREY_IMAGE, observed=observed, noise_std=0)
    tqdm.assert_not_called()
    monkeypatch.setattr(tiling, "PROGRESS_BAR_THRESHOLD", SMALL_GREY_IMAGE.size - 1)
    pl.inpaint(SMALL_GREY_IMAGE, observed=observed, noise_std=0)
    tqdm.assert_called()
