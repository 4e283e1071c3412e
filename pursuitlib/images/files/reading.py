"""Read an image file into an upright array, with the metadata that saving preserves."""

import os
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...core.serialization import FilePath
from ...core.types import Array
from .decoding import decode_image, get_field
from .metadata import ICC_PROFILE_FIELD, MM_PER_INCH, extract_png_colour_chunks

MAX_BYTES = 400_000_000

# The Exif orientations that need each operation, in the order of application.
_TRANSPOSED_ORIENTATIONS = (5, 6, 7, 8)
_VERTICALLY_FLIPPED_ORIENTATIONS = (3, 4, 7, 8)
_HORIZONTALLY_FLIPPED_ORIENTATIONS = (2, 3, 6, 7)


class Photo(NamedTuple):
    """A decoded image, and the metadata that `save_photo` copies to the output file."""

    pixels: Array  # Upright, (rows, columns) or (rows, columns, channels), in the file's dtype.
    path: Path  # Absolute.
    profile: bytes | None  # The ICC profile.
    dpi: tuple[float, float] = (72.0, 72.0)  # Horizontal and vertical.
    png_colour: bytes = b""  # The PNG chunks that state the gamma and primaries.


def read_photo(path: FilePath, content: bytes | None = None, *, page: int | None = None) -> Photo:
    """Decode the file at `path`, or the `content` of an upload with that name.

    A file above `MAX_BYTES` or `MAX_PIXELS` raises ValueError before it is decoded. A file with
    several pages or frames needs `page`, counted from 0. CMYK and Lab are converted to sRGB.
    """
    path = _make_absolute(path)
    content = _read_content(path, content)
    pixels, image = decode_image(content, path, page)

    orientation = get_field(image, "orientation", default=1)
    dpi = (image.xres * MM_PER_INCH, image.yres * MM_PER_INCH)
    if orientation in _TRANSPOSED_ORIENTATIONS:
        dpi = dpi[::-1]
    png_colour = b""
    if image.get("vips-loader").startswith("png"):
        png_colour = extract_png_colour_chunks(content)
    return Photo(
        pixels=_apply_orientation(pixels, orientation),
        path=path,
        profile=get_field(image, ICC_PROFILE_FIELD, default=None),
        dpi=dpi,
        png_colour=png_colour,
    )


def _make_absolute(path: FilePath) -> Path:
    """Resolve the directory of `path`, so that a symlink keeps its own name and directory."""
    # Path.expanduser would raise for a file name such as ~old.png.
    expanded_path = Path(os.path.expanduser(path))
    return expanded_path.parent.resolve() / expanded_path.name


def _read_content(path: Path, content: bytes | None) -> bytes:
    """Return `content`, or else the bytes at `path`, after checking the size limit."""
    if content is not None:
        _check_file_size(path, len(content))
        return bytes(content)
    if not path.is_file():
        raise FileNotFoundError(f"there is no file at {path}")
    _check_file_size(path, path.stat().st_size)
    return path.read_bytes()


def _check_file_size(path: Path, byte_count: int) -> None:
    if byte_count > MAX_BYTES:
        raise ValueError(f"{path.name} has {byte_count:,} bytes; the limit is {MAX_BYTES:,}")


def _apply_orientation(pixels: Array, orientation: int) -> Array:
    """Return `pixels` upright and contiguous. libvips' autorot needs random access."""
    if orientation in _TRANSPOSED_ORIENTATIONS:
        pixels = pixels.swapaxes(0, 1)
    if orientation in _VERTICALLY_FLIPPED_ORIENTATIONS:
        pixels = pixels[::-1]
    if orientation in _HORIZONTALLY_FLIPPED_ORIENTATIONS:
        pixels = pixels[:, ::-1]
    return np.ascontiguousarray(pixels)
