"""Decode an image with libvips, rejecting corrupt data and avoiding its thread pool."""

import threading
from pathlib import Path

import numpy as np
import pyvips

from ...core.types import Array
from .fork_guard import claim_thread_pool

MAX_PIXELS = 50_000_000

_SUPPORTED_SUFFIXES = (
    "",
    ".avif",
    ".gif",
    ".jfif",
    ".jpeg",
    ".jpg",
    ".png",
    ".tif",
    ".tiff",
    ".webp",
)
# libvips' messages for valid files that it does not support, and the explanation of each.
_UNSUPPORTED_ENCODINGS = {
    "samples out of range": "has 64-bit samples, which cannot be read; save it with 32 or fewer",
    "bad labq format": "is in 8-bit Lab colour, which cannot be read; save it as RGB",
}
# Some phone cameras write valid JPEGs that cause this warning.
_BENIGN_WARNING = "VipsJpeg: Invalid SOS parameters for sequential JPEG"
_SINGLE_THREADED_LOADERS = ("jpeg", "png", "tiff", "gif", "heif")
_STRIP_ROW_COUNT = 128

# The operation cache would keep the files of the last hundred operations in memory.
pyvips.cache_set_max(0)
# libvips has one error log for all threads.
_error_log_lock = threading.Lock()


def decode_image(content: bytes, path: Path, page: int | None) -> tuple[Array, pyvips.Image]:
    """Return the pixels in their stored orientation, and the image that holds their metadata."""
    with _error_log_lock:
        try:
            return _decode_strictly(content, path.name, page)
        except pyvips.Error as error:
            raise ValueError(f"{path.name} {_explain_error(error, path.suffix.lower())}") from error


def get_field[T](image: pyvips.Image, field_name: str, default: T) -> T:
    """Return the metadata field `field_name` of `image`, or `default` if it is absent."""
    return image.get(field_name) if image.get_typeof(field_name) else default


def _explain_error(error: pyvips.Error, suffix: str) -> str:
    """Return the part of the error message that follows the file name."""
    for libvips_message, explanation in _UNSUPPORTED_ENCODINGS.items():
        if libvips_message in error.detail:
            return explanation
    if suffix not in _SUPPORTED_SUFFIXES:
        return f"is a {suffix} file, which cannot be read; export it as PNG, TIFF or JPEG"
    return "is corrupt, or is not a JPEG, PNG, TIFF, WebP or GIF image"


def _decode_strictly(
    content: bytes, file_name: str, page: int | None
) -> tuple[Array, pyvips.Image]:
    """Decode `content`, treating warnings as errors unless its header alone causes them.

    libvips reports both corrupt pixel data and a malformed tag in a valid file as warnings.
    """
    _drain_error_log()  # Discard the messages about earlier files.
    page_options = _select_page(content, file_name, page)
    benign_warnings = _drain_error_log() | {_BENIGN_WARNING}
    try:
        return _read_pixels(_open_image(content, fail_on="warning", **page_options), file_name)
    except pyvips.Error as error:
        if set(error.detail.splitlines()) - benign_warnings:
            raise
    return _read_pixels(_open_image(content, fail_on="error", **page_options), file_name)


def _drain_error_log() -> set[str]:
    """Clear libvips' error log, which constructing an `Error` does, and return its lines."""
    return set(pyvips.Error("").detail.splitlines())


def _open_image(content: bytes, **loader_options: str | int) -> pyvips.Image:
    """Parse the header. The pixels are decoded on demand."""
    return pyvips.Image.new_from_buffer(content, "", access="sequential", **loader_options)


def _select_page(content: bytes, file_name: str, page: int | None) -> dict[str, int]:
    """Return the loader options for `page`. If it is None, later pages must be thumbnails."""
    first_page = _open_image(content)
    page_count = first_page.get_n_pages()
    if page is not None:
        if page not in range(page_count):
            raise ValueError(
                f"page must be from 0 to {page_count - 1} for {file_name}, got {page!r}"
            )
        # The loaders of single-page formats have no page option.
        return {"page": page} if page else {}

    # A camera raw file is a TIFF whose first page is a thumbnail of the image in a SubIFD.
    for subifd_index in range(get_field(first_page, "n-subifds", default=0)):
        if _open_image(content, subifd=subifd_index).width > first_page.width:
            raise ValueError(f"{file_name} is a raw file; export it as PNG, TIFF or JPEG")
    max_thumbnail_width = (first_page.width + 1) // 2
    for page_index in range(1, page_count):
        if _open_image(content, page=page_index).width > max_thumbnail_width:
            raise ValueError(
                f"{file_name} has {page_count} pages or frames; save one as a separate file, "
                "or select it with read_photo(..., page=0)"
            )
    return {}


def _read_pixels(image: pyvips.Image, file_name: str) -> tuple[Array, pyvips.Image]:
    """Return the pixels of `image`, and the image after any conversion to sRGB."""
    if image.width * image.height > MAX_PIXELS:
        raise ValueError(
            f"{file_name} has {image.width} x {image.height} pixels; the limit is "
            f"{MAX_PIXELS // 10**6} megapixels, so crop it or scale it down"
        )
    if not image.get("vips-loader").startswith(_SINGLE_THREADED_LOADERS):
        claim_thread_pool()
    image = _convert_cmyk_or_lab_to_srgb(image)
    dtype = pyvips.vimage.FORMAT_TO_TYPESTR[image.format]
    pixels = np.empty((image.height, image.width, image.bands), dtype)
    # A region is computed in the calling thread, whereas image.numpy() starts the thread pool.
    region = pyvips.Region.new(image)
    for first_row in range(0, image.height, _STRIP_ROW_COUNT):
        strip = pixels[first_row : first_row + _STRIP_ROW_COUNT]
        strip_buffer = region.fetch(0, first_row, image.width, len(strip))
        strip[:] = np.frombuffer(strip_buffer, dtype).reshape(strip.shape)
    if image.bands == 1:
        return pixels[..., 0], image
    return pixels, image


def _convert_cmyk_or_lab_to_srgb(image: pyvips.Image) -> pyvips.Image:
    """Convert CMYK or Lab to sRGB of the same bit depth, with an sRGB profile."""
    bit_depth = 8 if image.format == "uchar" else 16
    if image.interpretation == "cmyk":
        return image.icc_transform("srgb", embedded=True, input_profile="cmyk", depth=bit_depth)
    if image.interpretation in ("labq", "labs", "lab"):
        return image.colourspace("lab").icc_export(output_profile="srgb", depth=bit_depth)
    return image
