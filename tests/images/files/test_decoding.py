"""Distinguishing corrupt, unsupported, multi-page and nonconforming but readable files."""

import cv2
import pytest
import tifffile
from numpy.testing import assert_array_equal

from pursuitlib.images.files import read_photo
from tests.images.files.samples import PHOTOGRAPH, RGB, RGBA, encode_tiff, encode_with_pillow

MALFORMED_TAGS = [(297, "H", 3, (1, 1, 1), True)]  # A PageNumber with three values, not two.
JPEG = encode_with_pillow(PHOTOGRAPH, "jpeg")
SCAN_OFFSET = JPEG.index(b"\xff\xda")
NONCONFORMING_JPEGS = {
    "appended_video": JPEG + b"ftypmp42" * 500,
    "padding_after_scan": JPEG[:-2] + bytes(20) + JPEG[-2:],
    "padding_before_scan": JPEG[:SCAN_OFFSET] + bytes(2) + JPEG[SCAN_OFFSET:],
    "zero_scan_parameter": JPEG[: SCAN_OFFSET + 12] + bytes(1) + JPEG[SCAN_OFFSET + 13 :],
    "unknown_jfif_version": JPEG[:11] + b"\2" + JPEG[12:],
}


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(b"plain text", id="text"),
        pytest.param(b"", id="empty"),
        pytest.param(encode_with_pillow(RGB, "png")[:-300], id="truncated_png"),
        pytest.param(encode_with_pillow(RGB, "jpeg")[:-300], id="truncated_jpeg"),
    ],
)
def test_invalid_content_raises(content):
    with pytest.raises(ValueError, match=r"notes\.png is corrupt, or is not"):
        read_photo("notes.png", content)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"compression": "zlib"},
        {"tile": (32, 32)},
        {"tile": (32, 32), "extratags": MALFORMED_TAGS},
    ],
)
def test_truncated_tiff_raises(options):
    content = encode_tiff(PHOTOGRAPH, **options)
    assert_array_equal(read_photo("scan.tif", content).pixels, PHOTOGRAPH)
    for retained_fraction in (0.33, 0.99):
        with pytest.raises(ValueError, match=r"scan\.tif is corrupt, or is not"):
            read_photo("scan.tif", content[: int(retained_fraction * len(content))])


@pytest.mark.parametrize(
    ("file_format", "options"),
    [
        ("jpeg", {}),
        ("jpeg", {"progressive": True, "quality": 95}),
        ("jpeg", {"restart_marker_rows": 1, "quality": 95}),
        ("png", {}),
        ("tiff", {"compression": "tiff_lzw"}),
    ],
)
def test_zeroed_block_raises(file_format, options):
    content = bytearray(encode_with_pillow(PHOTOGRAPH, file_format, **options))
    block_start = len(content) // 2
    content[block_start : block_start + 4096] = bytes(4096)
    with pytest.raises(ValueError, match="is corrupt, or is not"):
        read_photo(f"cat.{file_format}", content)


@pytest.mark.parametrize("deviation", NONCONFORMING_JPEGS)
def test_nonconforming_jpeg_is_read_unless_truncated(deviation):
    content = NONCONFORMING_JPEGS[deviation]
    assert_array_equal(read_photo("a.jpg", content).pixels, read_photo("a.jpg", JPEG).pixels)
    with pytest.raises(ValueError, match="is corrupt"):
        read_photo("a.jpg", content[: len(JPEG) // 2])


def test_tiff_with_malformed_tag_is_read():
    assert_array_equal(read_photo("a.tif", encode_tiff(RGB, extratags=MALFORMED_TAGS)).pixels, RGB)


def test_tiff_thumbnail_is_ignored():
    assert_array_equal(read_photo("a.tif", encode_tiff(RGB, RGB[::4, ::4])).pixels, RGB)


def test_tiff_with_undeclared_alpha_is_read():
    _, buffer = cv2.imencode(".tif", cv2.cvtColor(RGBA, cv2.COLOR_RGBA2BGRA))
    assert_array_equal(read_photo("a.tif", buffer.tobytes()).pixels, RGBA)


def test_multi_page_file_requires_valid_page():
    content = encode_tiff(RGB, RGB[::-1])
    with pytest.raises(ValueError, match="has 2 pages"):
        read_photo("stack.tif", content)
    assert_array_equal(read_photo("stack.tif", content, page=0).pixels, RGB)
    assert_array_equal(read_photo("stack.tif", content, page=1).pixels, RGB[::-1])
    with pytest.raises(ValueError, match=r"page must be from 0 to 1 for stack\.tif, got 2"):
        read_photo("stack.tif", content, page=2)


def test_camera_raw_file_raises(tmp_path):
    with tifffile.TiffWriter(tmp_path / "shot.dng") as writer:
        writer.write(RGB, subifds=1, subfiletype=1)
        writer.write(PHOTOGRAPH)
    with pytest.raises(ValueError, match="is a raw file"):
        read_photo(tmp_path / "shot.dng")


@pytest.mark.parametrize(
    ("file_name", "content", "message"),
    [
        ("a.tif", encode_tiff(RGB[..., 0] / 255), "has 64-bit samples"),
        ("a.BMP", encode_with_pillow(RGB, "bmp"), r"is a \.bmp file"),
        ("a.pgm", encode_with_pillow(RGB[..., 0], "ppm"), r"is a \.pgm file"),
    ],
    ids=["float64", "bmp", "pgm"],
)
def test_unsupported_format_is_not_reported_as_corrupt(file_name, content, message):
    with pytest.raises(ValueError, match=message):
        read_photo(file_name, content)
