"""Round trips through `read_photo` and `save_photo`, verified with Pillow and OpenCV."""

import io

import cv2
import numpy as np
import pytest
import pyvips
from numpy.testing import assert_allclose, assert_array_equal
from PIL import ExifTags, Image, ImageCms, PngImagePlugin

from pursuitlib.images.files import read_photo, save_photo
from tests.images.files.samples import RGB, RGBA, encode_tiff, encode_with_pillow


@pytest.mark.parametrize(
    ("mode", "decoded_mode"),
    [("1", "L"), ("L", "L"), ("LA", "LA"), ("RGBA", "RGBA"), ("P", "RGBA")],
)
def test_png_round_trip(tmp_path, mode, decoded_mode):
    image = Image.fromarray(RGBA).convert(mode)
    image.save(tmp_path / "ä [1].png")
    photo = read_photo(tmp_path / "ä [1].png")
    assert_array_equal(photo.pixels, image.convert(decoded_mode))
    assert_array_equal(Image.open(save_photo(photo.pixels, photo)), photo.pixels)


@pytest.mark.parametrize(
    ("channels", "opencv_channels"),
    [(0, 0), ([0, 1, 2], [2, 1, 0]), ([0, 1, 2, 3], [2, 1, 0, 3])],
    ids=["grey", "rgb", "rgba"],
)
def test_16_bit_round_trip(tmp_path, channels, opencv_channels):
    pixels = np.random.default_rng(0).integers(0, 65536, (9, 7, 4), np.uint16)
    cv2.imwrite(tmp_path / "a.png", pixels[..., opencv_channels])
    photo = read_photo(tmp_path / "a.png")
    assert_array_equal(photo.pixels, pixels[..., channels])
    saved = cv2.imread(save_photo(photo.pixels, photo), cv2.IMREAD_UNCHANGED)
    assert_array_equal(saved, pixels[..., opencv_channels])


def test_icc_profile_is_preserved(tmp_path):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    photo = read_photo(tmp_path / "a.jpg", encode_with_pillow(RGB, "jpeg", icc_profile=profile))
    with Image.open(save_photo(photo.pixels, photo)) as saved:
        assert saved.info["icc_profile"] == profile


@pytest.mark.parametrize("file_format", ["jpeg", "png", "tiff"])
@pytest.mark.parametrize(("orientation", "expected_dpi"), [(1, (600, 300)), (6, (300, 600))])
def test_resolution_is_preserved(tmp_path, file_format, orientation, expected_dpi):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    exif[ExifTags.Base.XResolution] = 600
    exif[ExifTags.Base.YResolution] = 300
    exif[ExifTags.Base.ResolutionUnit] = 2  # Inches.
    content = encode_with_pillow(RGB, file_format, dpi=(600, 300), exif=exif)
    photo = read_photo(tmp_path / "scan", content)
    with Image.open(save_photo(photo.pixels, photo)) as saved:
        assert_allclose(saved.info["dpi"], expected_dpi, atol=0.02)
        assert saved.getexif().get(ExifTags.Base.Orientation, 1) == 1


def test_png_gamma_and_primaries_are_preserved(tmp_path):
    chromaticities = (31_000, 33_000, 64_000, 33_000, 21_000, 71_000, 15_000, 6_000)
    chunks = PngImagePlugin.PngInfo()
    chunks.add(b"gAMA", (55556).to_bytes(4))
    chunks.add(b"cHRM", b"".join(value.to_bytes(4) for value in chromaticities))
    Image.fromarray(RGB).save(tmp_path / "a.png", pnginfo=chunks)
    photo = read_photo(tmp_path / "a.png")
    with Image.open(save_photo(photo.pixels, photo)) as saved, Image.open(photo.path) as original:
        assert saved.info["gamma"] == 0.55556
        assert saved.info["chromaticity"] == original.info["chromaticity"]
        assert_array_equal(saved, RGB)


def test_16_bit_cmyk_is_saved_as_16_bit_rgb_with_rgb_profile(tmp_path):
    cmyk = np.zeros((4, 2000, 4), np.uint16)
    cmyk[..., 3] = np.linspace(0, 65535, 2000)
    cmyk_profile = pyvips.Image.profile_load("cmyk")
    content = encode_tiff(cmyk, photometric="separated", iccprofile=cmyk_profile)
    photo = read_photo(tmp_path / "print.tif", content)
    assert photo.pixels.dtype == np.uint16
    assert photo.pixels.shape == (4, 2000, 3)
    assert len(np.unique(photo.pixels[..., 1])) > 1000
    with Image.open(save_photo(photo.pixels, photo)) as saved:
        assert saved.info["icc_profile"] == photo.profile
    assert ImageCms.ImageCmsProfile(io.BytesIO(photo.profile)).profile.xcolor_space == "RGB "


def test_existing_files_are_not_overwritten(tmp_path):
    Image.fromarray(RGB).save(tmp_path / "cat.png")
    photo = read_photo(tmp_path / "cat.png")
    first_path = save_photo(RGB // 2, photo)
    second_path = save_photo(RGB // 3, photo)
    assert first_path.name == "cat-restored.png"
    assert second_path.name == "cat-restored-2.png"
    for path, divisor in ((photo.path, 1), (first_path, 2), (second_path, 3)):
        assert_array_equal(read_photo(path).pixels, RGB // divisor)


def test_mismatched_dtype_raises(tmp_path):
    photo = read_photo(tmp_path / "cat.png", encode_with_pillow(RGB))
    with pytest.raises(TypeError, match="dtype uint8, got float64"):
        save_photo(RGB.astype(float), photo)


@pytest.mark.parametrize("path", ["cat.png", "~/cat.png"])
def test_output_directory_is_resolved_at_read_time(tmp_path, monkeypatch, path):
    Image.fromarray(RGB).save(tmp_path / "cat.png")
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    monkeypatch.chdir(tmp_path)
    photo = read_photo(path)
    monkeypatch.chdir(tmp_path.parent)
    assert save_photo(RGB, photo).parent == tmp_path
