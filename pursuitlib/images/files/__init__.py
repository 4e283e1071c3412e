"""Read and write image files with libvips, which preserves 16 bits, alpha and ICC profiles."""

from .decoding import MAX_PIXELS
from .masks import find_observed, read_observed
from .reading import MAX_BYTES, Photo, read_photo
from .writing import save_photo

__all__ = [
    "MAX_BYTES",
    "MAX_PIXELS",
    "Photo",
    "find_observed",
    "read_observed",
    "read_photo",
    "save_photo",
]
