"""The interface of `inpaint`: methods, shapes, dtypes, masks, threads and imports."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import skimage
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import pursuitlib as pl
from pursuitlib.experiments import psnr
from pursuitlib.images import METHODS
from tests.images.support import (
    COLOUR_IMAGE,
    SMALL_COLOUR_IMAGE,
    SMALL_GREY_IMAGE,
    add_noise,
    make_hole_mask,
    make_random_mask,
)

OBSERVED = make_random_mask(SMALL_GREY_IMAGE.shape)
SMALL_IMAGES = {"grey": SMALL_GREY_IMAGE, "colour": SMALL_COLOUR_IMAGE}


# "htp" has no compiled kernel.
@pytest.mark.parametrize(
    "method",
    [pytest.param(name, marks=pytest.mark.slow) if name == "htp" else name for name in METHODS],
)
def test_every_method_estimates_missing_pixels_and_preserves_observed_ones(method):
    image = SMALL_COLOUR_IMAGE[:24, :24]
    observed = OBSERVED[:24, :24]
    damaged = np.where(observed[..., None], image, 0)
    restored = pl.inpaint(damaged, observed=observed, noise_std=0, method=method)
    assert_array_equal(restored[observed], image[observed])
    assert psnr(image, restored) > 28


@pytest.mark.parametrize(
    "image",
    [skimage.data.grass()[:48, :48], add_noise(SMALL_COLOUR_IMAGE, 10)],
    ids=["fine texture", "noisy colour"],
)
def test_observed_pixels_are_unchanged_by_default(image):
    observed = make_hole_mask(image.shape[:2], np.s_[:, 20])
    assert_array_equal(pl.inpaint(image, observed=observed)[observed], image[observed])


@pytest.mark.slow
@settings(max_examples=25)
@given(
    row_count=st.integers(1, 40),
    column_count=st.integers(1, 40),
    channel_shape=st.sampled_from([(), (1,), (2,), (3,), (4,)]),
    observed_fraction=st.sampled_from([0.0, 0.05, 0.5, 1.0]),
    has_channel_masks=st.booleans(),
    method=st.sampled_from(["nonlocal", "mixture", "omp", "map_omp"]),
    outliers=st.booleans(),
    noise_std=st.sampled_from([None, "auto"]),
)
def test_result_is_in_the_observed_range_for_any_shape(
    row_count,
    column_count,
    channel_shape,
    observed_fraction,
    has_channel_masks,
    method,
    outliers,
    noise_std,
):
    image = np.random.default_rng(0).uniform(100, 110, (row_count, column_count, *channel_shape))
    mask_shape = image.shape if has_channel_masks else image.shape[:2]
    observed = make_random_mask(mask_shape, observed_fraction)
    observed[-1, 0] = True
    image[~observed] = np.nan
    restored = pl.inpaint(image, noise_std=noise_std, method=method, outliers=outliers)
    if noise_std is None and not outliers:
        assert_array_equal(restored[observed], image[observed])
    assert restored.shape == image.shape
    assert ((restored >= 100) & (restored <= 110)).all()


@pytest.mark.parametrize("method", ["mixture", "omp"])
@pytest.mark.parametrize("shape", [(3, 5), (1, 50), (37, 43)])
def test_ramp_is_restored_up_to_the_border(shape, method):
    ramp = np.add.outer(np.arange(shape[0]), np.arange(shape[1])).astype(float)
    restored = pl.inpaint(ramp, observed=make_random_mask(shape, 0.7), noise_std=0, method=method)
    assert_allclose(restored, ramp, atol=3.5)


@pytest.fixture(scope="module")
def float64_results():
    return {
        name: pl.inpaint(image.astype(float), observed=OBSERVED, noise_std=2)
        for name, image in SMALL_IMAGES.items()
    }


@pytest.mark.parametrize(
    ("name", "dtype", "scale", "offset"),
    [
        ("colour", np.uint8, 1, 0),
        ("colour", float, 1e200, 0),
        ("grey", np.uint8, 1, 0),
        ("colour", np.uint16, 257, 0),
        ("grey", ">u2", 16, 0),
        ("grey", np.int16, 100, -20_000),
        ("grey", np.int64, 1, 0),
        ("grey", np.float16, 1, 0),
        ("colour", np.float32, 1 / 255, 0),
        ("grey", float, 1e-200, 0),
        ("grey", float, 1e200, 0),
        ("grey", float, 1, 1e9),
    ],
)
def test_dtype_and_scale_equivariance(float64_results, name, dtype, scale, offset):
    image = (SMALL_IMAGES[name].astype(float) * scale + offset).astype(dtype)
    restored = pl.inpaint(image, observed=OBSERVED, noise_std=2 * scale)
    assert restored.dtype == image.dtype
    assert psnr(float64_results[name], (restored.astype(float) - offset) / scale) > 50


def test_boolean_dtype_is_preserved():
    disc = np.hypot(*(np.indices((40, 40)) - 20)) < 12
    restored = pl.inpaint(disc, observed=make_random_mask(disc.shape))
    assert restored.dtype == bool
    assert np.mean(restored != disc) < 0.02


def test_grey_image_stored_as_rgb_gives_the_grey_result():
    noisy = add_noise(SMALL_GREY_IMAGE, 10)
    expected = pl.inpaint(noisy, observed=OBSERVED, noise_std="auto")
    restored = pl.inpaint(np.dstack([noisy] * 3), observed=OBSERVED, noise_std="auto")
    assert_array_equal(restored, np.dstack([expected] * 3))


def test_alpha_is_inpainted_independently_of_colour():
    colour = COLOUR_IMAGE[:24, :64]
    observed = make_random_mask(colour.shape[:2])
    alpha = np.full(observed.shape, 255, np.uint8)
    alpha[:, :40] = 0
    restored = pl.inpaint(np.dstack([colour, alpha]), observed=observed)
    assert_array_equal(restored[..., :3], pl.inpaint(colour, observed=observed))
    assert_array_equal(restored[observed, 3], alpha[observed])
    assert np.std(alpha - restored[..., 3].astype(float)) < 8


def test_mask_representations_are_equivalent_and_input_is_not_written():
    image = SMALL_GREY_IMAGE.astype(float)
    image.flags.writeable = False
    expected = pl.inpaint(image, observed=OBSERVED, noise_std=0)
    for equivalent_image, observed in (
        (np.where(OBSERVED, image, np.nan), None),
        (np.where(OBSERVED, image, np.inf), OBSERVED.astype(int)),
        (np.ma.array(image, mask=~OBSERVED), None),
        (np.asfortranarray(image), np.asfortranarray(OBSERVED)),
        (image.tolist(), OBSERVED.tolist()),
    ):
        assert_array_equal(pl.inpaint(equivalent_image, observed=observed, noise_std=0), expected)


@pytest.mark.slow
def test_result_is_independent_of_thread_count_and_concurrent_calls(monkeypatch):
    # The image is large enough for both estimators to split their work into several batches.
    noisy = add_noise(COLOUR_IMAGE[:66, :66], 5)
    observed = make_random_mask(noisy.shape[:2])
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    expected = pl.inpaint(noisy, observed=observed, noise_std=5)
    monkeypatch.delenv("OMP_NUM_THREADS")
    with ThreadPoolExecutor(2) as pool:
        futures = [pool.submit(pl.inpaint, noisy, observed=observed, noise_std=5) for _ in range(2)]
    for future in futures:
        assert_array_equal(future.result(), expected)


@pytest.mark.slow
def test_numba_is_imported_on_first_use_and_no_image_library_is_needed():
    script = """
import sys
sys.modules.update(dict.fromkeys(["skimage", "PIL", "pyvips", "cv2", "matplotlib", "sklearn"]))
import pursuitlib as pl
print("numba" in sys.modules)
print(pl.inpaint([[1, 0, 3]], observed=[[1, 0, 1]], noise_std=0))
print("numba" in sys.modules)
"""
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert output.splitlines() == ["False", "[[1 2 3]]", "True"]
