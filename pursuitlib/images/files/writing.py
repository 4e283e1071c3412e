"""Write a restored image losslessly, without overwriting any file."""

import itertools
from pathlib import Path

import numpy as np
import pyvips

from ...core.types import Array
from .fork_guard import claim_thread_pool
from .metadata import ICC_PROFILE_FIELD, MM_PER_INCH, insert_png_chunks
from .reading import Photo

_PNG_DTYPES = (np.uint8, np.uint16)
_PNG_MAX_CHANNEL_COUNT = 4


def save_photo(pixels: Array, original: Photo) -> Path:
    """Save `pixels` losslessly beside `original` under an unused name, and return the path."""
    if pixels.dtype != original.pixels.dtype:
        raise TypeError(
            f"pixels must have the original's dtype {original.pixels.dtype}, got {pixels.dtype}"
        )
    channel_count = np.atleast_3d(pixels).shape[2]
    fits_png = pixels.dtype in _PNG_DTYPES and channel_count <= _PNG_MAX_CHANNEL_COUNT
    suffix = ".png" if fits_png else ".tif"
    content = _encode_pixels(pixels, original, suffix)
    output_path = _create_output_file(original.path, suffix)
    try:
        output_path.write_bytes(content)
    except BaseException:
        output_path.unlink()
        raise
    return output_path


def _encode_pixels(pixels: Array, original: Photo, suffix: str) -> bytes:
    """Encode `pixels` in the format of `suffix`, with the metadata of `original`."""
    claim_thread_pool()
    image = pyvips.Image.new_from_array(pixels, interpretation=_select_interpretation(pixels))
    horizontal_dpi, vertical_dpi = original.dpi
    image = image.copy(xres=horizontal_dpi / MM_PER_INCH, yres=vertical_dpi / MM_PER_INCH)
    if original.profile:
        image.set_type(pyvips.GValue.blob_type, ICC_PROFILE_FIELD, original.profile)
    content = image.write_to_buffer(suffix, keep="icc")
    if suffix == ".png":
        return insert_png_chunks(content, original.png_colour)
    return content


def _select_interpretation(pixels: Array) -> str:
    """Return libvips' name for the colour space of `pixels`."""
    is_colour = np.atleast_3d(pixels).shape[2] > 2
    if pixels.dtype == np.uint16:
        return "rgb16" if is_colour else "grey16"
    return "srgb" if is_colour else "b-w"


def _create_output_file(original_path: Path, suffix: str) -> Path:
    """Create the first of NAME-restored, NAME-restored-2, ... that does not exist."""
    stem = f"{original_path.stem}-restored"
    output_path = original_path.with_name(f"{stem}{suffix}")
    copy_numbers = itertools.count(2)
    while True:
        try:
            # Exclusive creation reserves the name against other processes too.
            output_path.touch(exist_ok=False)
        except FileExistsError:
            output_path = original_path.with_name(f"{stem}-{next(copy_numbers)}{suffix}")
        else:
            return output_path
