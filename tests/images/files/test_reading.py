"""Reading valid files: orientation, shape, colour space, size limits and memory use."""

import io
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import ExifTags, Image, ImageOps

from pursuitlib.experiments import psnr
from pursuitlib.images.files import read_photo, reading
from tests.images.files.samples import PHOTOGRAPH, RGB, encode_with_pillow


@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_is_applied(orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    content = encode_with_pillow(RGB, "jpeg", exif=exif)
    expected = ImageOps.exif_transpose(Image.open(io.BytesIO(content)))
    assert_allclose(read_photo("phone.jpg", content).pixels.astype(float), expected, atol=3)


@pytest.mark.parametrize("shape", [(1, 1), (1, 5), (5, 1, 3), (1, 1, 3)])
def test_singleton_axes_are_preserved(shape):
    content = encode_with_pillow(np.zeros(shape, np.uint8))
    assert read_photo("thin.png", content).pixels.shape == shape


def test_cmyk_jpeg_is_converted_to_rgb():
    content = encode_with_pillow(Image.fromarray(RGB).convert("CMYK"), "jpeg")
    pixels = read_photo("print.jpg", content).pixels
    assert pixels.shape == RGB.shape
    # CMYK has no exact RGB equivalent, so the bound only excludes an inverted image.
    assert psnr(RGB, pixels) > 15


def test_pixel_limit_is_checked_from_the_header():
    header = encode_with_pillow(Image.new("1", (8000, 7000)))[:1000]
    with pytest.raises(ValueError, match="8000 x 7000 pixels; the limit is 50 megapixels"):
        read_photo("large.png", header)


@pytest.mark.parametrize("content", [None, bytes(101)], ids=["file", "upload"])
def test_content_above_byte_limit_raises(tmp_path, monkeypatch, content):
    monkeypatch.setattr(reading, "MAX_BYTES", 100)
    path = tmp_path / "large.png"
    if content is None:
        path.write_bytes(bytes(101))
    with pytest.raises(ValueError, match="has 101 bytes; the limit is 100"):
        read_photo(path, content)


def test_path_that_is_not_a_file_raises(tmp_path):
    with pytest.raises(FileNotFoundError, match="no file at"):
        read_photo(tmp_path)


@pytest.mark.parametrize("mode", ["RGB", "CMYK"])
def test_file_contents_are_not_retained(mode):
    content = encode_with_pillow(Image.fromarray(PHOTOGRAPH).convert(mode), "tiff")
    tracemalloc.start()
    try:
        for _ in range(5):
            read_photo("cat.tif", bytearray(content))
        retained_bytes, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert retained_bytes < 2 * len(content)
