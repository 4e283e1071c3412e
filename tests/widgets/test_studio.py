"""The restoration panel, operated through its widgets."""

import io
import re
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest
import skimage
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image

from pursuitlib.experiments import psnr
from pursuitlib.experiments.damage import survivors
from pursuitlib.widgets import studio

PHOTOGRAPH = Image.fromarray(skimage.data.chelsea()[100:164, 150:230])


@pytest.fixture
def panel(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    PHOTOGRAPH.save("cat.png")
    return studio.RestorationPanel()


@pytest.fixture
def loaded_panel(panel, monkeypatch):
    """Return a panel with an image and a 7-pixel mask, and a stub in place of `inpaint`."""
    monkeypatch.setattr(studio, "inpaint", lambda pixels, **options: pixels.copy())
    mask = Image.new("L", PHOTOGRAPH.size)
    mask.paste(255, (30, 30, 37, 31))
    mask.save("mask.png")
    set_path(panel.image_field, "cat.png")
    set_path(panel.mask_field, "mask.png")
    return panel


def set_path(field, path):
    field.path_input.value = path


def upload_file(field, file_name, content):
    field.upload_button.value = [
        {
            "name": file_name,
            "type": "",
            "size": len(content),
            "content": memoryview(content),
            "last_modified": datetime.now(UTC),
        }
    ]


def click_restore(panel):
    panel.restore_button.click()
    return panel.status.text


def click_save(panel):
    panel.save_button.click()
    return panel.status.text


def has_result(panel):
    assert panel.save_button.disabled == (not panel.preview.value)
    return not panel.save_button.disabled


@pytest.mark.parametrize(
    "mode", ["LA", *(pytest.param(mode, marks=pytest.mark.slow) for mode in ("L", "RGB", "RGBA"))]
)
def test_image_with_mask_is_restored_and_saved(panel, mode):
    clean = np.array(PHOTOGRAPH.convert(mode))
    observed = survivors(clean.shape, "scratches")
    damaged = clean.copy()
    damaged[~observed] = 0
    Image.fromarray(damaged).save("old.png")
    Image.fromarray(~observed).save("mask.png")
    set_path(panel.image_field, "old.png")
    set_path(panel.mask_field, "mask.png")
    click_restore(panel)
    assert click_save(panel) == f"Saved as {Path.cwd() / 'old-restored.png'}"
    assert bytes(panel.preview.value).startswith(b"\x89PNG")
    saved = np.array(Image.open("old-restored.png"))
    assert_array_equal(saved[observed], clean[observed])
    assert psnr(clean, saved) > 30


def test_upload_is_saved_in_the_working_directory(panel, tmp_path):
    upload_file(panel.image_field, "holiday/new.png", Path("cat.png").read_bytes())
    panel.damage_menu.value = "half"
    assert "simulated" in click_restore(panel)
    click_save(panel)
    assert 30 < psnr(PHOTOGRAPH, Image.open(tmp_path / "new-restored.png")) < 60


def test_empty_image_field_is_reported(panel):
    assert "picture first" in click_restore(panel)


def test_mask_size_mismatch_is_reported(loaded_panel):
    Image.new("RGB", (10, 20)).save("small.png")
    set_path(loaded_panel.mask_field, "small.png")
    status = click_restore(loaded_panel)
    assert status == "mask must have the image's size, 80 x 64 pixels, got 10 x 20"


def test_corrupt_upload_is_reported_with_its_name_escaped(panel):
    upload_file(panel.image_field, "<b>.png", b"not an image")
    assert click_restore(panel).startswith("<b>.png is corrupt")
    assert "&lt;b&gt;.png" in panel.status.value
    assert not has_result(panel)


def change_image_path(panel):
    set_path(panel.image_field, "dog.png")


def clear_mask_path(panel):
    set_path(panel.mask_field, "")


def upload_image_with_same_name(panel):
    upload_file(panel.image_field, "cat.png", b"other content")


def restore_with_deleted_mask(panel):
    Path("mask.png").unlink()
    click_restore(panel)


@pytest.mark.parametrize(
    "invalidate_result",
    [change_image_path, clear_mask_path, upload_image_with_same_name, restore_with_deleted_mask],
)
def test_stale_result_cannot_be_saved(loaded_panel, invalidate_result):
    click_restore(loaded_panel)
    assert has_result(loaded_panel)
    invalidate_result(loaded_panel)
    assert not has_result(loaded_panel)
    click_save(loaded_panel)
    assert not list(Path().glob("*restored*"))


def test_upload_is_used_until_its_name_is_cleared_or_becomes_a_path(loaded_panel):
    mask_field = loaded_panel.mask_field
    content = Path("mask.png").read_bytes()
    for _ in range(2):
        set_path(mask_field, "")
        assert click_restore(loaded_panel).startswith("Nothing to do: there is no mask")
        upload_file(mask_field, "painted.png", content)
        assert click_restore(loaded_panel) == "cat.png: restored 7 pixels."
    set_path(mask_field, "renamed.png")
    assert click_restore(loaded_panel) == "cat.png: restored 7 pixels."

    Image.new("L", PHOTOGRAPH.size).save("empty.png")
    set_path(mask_field, "empty.png")
    assert click_restore(loaded_panel).startswith("Nothing to do: the mask is empty")
    assert not has_result(loaded_panel)

    upload_file(mask_field, "painted.png", content)
    set_path(mask_field, "misspelt/mask.png")
    assert "no file at" in click_restore(loaded_panel)


def test_double_click_saves_one_file(loaded_panel, tmp_path):
    click_restore(loaded_panel)
    click_save(loaded_panel)
    assert click_save(loaded_panel) == f"Saved as {tmp_path / 'cat-restored.png'}"
    assert len(list(tmp_path.glob("*restored*"))) == 1


def test_failed_save_can_be_retried(loaded_panel):
    Path("album").mkdir()
    PHOTOGRAPH.save("album/cat.png")
    set_path(loaded_panel.image_field, "album/cat.png")
    click_restore(loaded_panel)
    Path("album").rename("moved")
    assert "No such file" in click_save(loaded_panel)
    Path("moved").rename("album")
    click_save(loaded_panel)
    assert Path("album/cat-restored.png").exists()


@pytest.mark.parametrize(
    ("denoise", "expected_noise_std", "expected_status"),
    [
        (False, None, "cat.png: found specks in 1 pixel."),
        (True, "auto", "cat.png: removed noise and specks."),
    ],
)
def test_checkboxes_set_the_inpaint_options(
    panel, monkeypatch, denoise, expected_noise_std, expected_status
):
    received_options = {}

    def invert_first_pixel(pixels, **options):
        received_options.update(options)
        restored = pixels.copy()
        restored[0, 0] = 255 - restored[0, 0]
        return restored

    monkeypatch.setattr(studio, "inpaint", invert_first_pixel)
    set_path(panel.image_field, "cat.png")
    panel.denoise_checkbox.value = denoise
    panel.outliers_checkbox.value = True
    assert click_restore(panel) == expected_status
    assert received_options["noise_std"] == expected_noise_std
    assert received_options["outliers"] is True


@pytest.mark.slow
def test_denoising_needs_no_mask_and_reports_the_noise_level(panel):
    clean = np.array(PHOTOGRAPH)
    noise = np.random.default_rng(0).normal(0, 10, clean.shape)
    noisy = np.clip(clean + noise, 0, 255).astype(np.uint8)
    Image.fromarray(noisy).save("noisy.png")
    set_path(panel.image_field, "noisy.png")
    panel.denoise_checkbox.value = True
    reported_noise_std = float(re.fullmatch(r".*noise of about (.*)\.", click_restore(panel))[1])
    assert 8 < reported_noise_std < 12
    click_save(panel)
    assert psnr(clean, Image.open("noisy-restored.png")) > psnr(clean, noisy) + 2


@pytest.mark.slow
def test_outlier_removal_needs_no_mask_and_reports_the_pixel_count(panel):
    corrupted = np.array(PHOTOGRAPH)
    corrupted[10::20, 10::20] = 255
    Image.fromarray(corrupted).save("impulses.png")
    set_path(panel.image_field, "impulses.png")
    panel.outliers_checkbox.value = True
    status = click_restore(panel)
    click_save(panel)
    changed = (np.array(Image.open("impulses-restored.png")) != corrupted).any(axis=2)
    assert changed[10::20, 10::20].all()
    assert status == f"impulses.png: found specks in {changed.sum()} pixels."


@pytest.mark.parametrize(
    ("mode", "photometric"),
    [("L", "minisblack"), pytest.param("RGB", "rgb", marks=pytest.mark.slow)],
)
def test_nan_marks_the_missing_pixels_of_a_float_tiff(panel, mode, photometric):
    clean = 1000 + 3 * np.array(PHOTOGRAPH.convert(mode), np.float32)
    damaged = clean.copy()
    damaged[20:22, 10:60] = np.nan
    observed = np.isfinite(damaged)
    tifffile.imwrite("heights.tif", damaged, photometric=photometric)
    set_path(panel.image_field, "heights.tif")
    assert click_restore(panel) == "heights.tif: restored 100 pixels."
    click_save(panel)
    saved = tifffile.imread("heights-restored.tif")
    assert_array_equal(saved[observed], clean[observed])
    assert np.abs(saved - clean)[~observed].mean() < clean.std() / 4
    preview = np.array(Image.open(io.BytesIO(panel.preview.value)).convert("L"))
    assert 60 < np.median(preview) < 200  # The preview is not saturated.
