"""Arrays that are aligned and padded for vector loads."""

import math
from ctypes import addressof, c_char

import numpy as np
from numpy.typing import DTypeLike

from ..core.types import Array
from .simd import CACHE_LINE_BYTES, get_lane_count

_ALIGNMENT_ITEMS = 16  # a whole number of cache lines, for float32 and float64


def get_padded_length(length: int, dtype: DTypeLike) -> int:
    """Return `length`, rounded up to a whole number of vectors."""
    return length + -length % get_lane_count(dtype)


def allocate_aligned(dtype: DTypeLike, *shapes: tuple[int, ...]) -> list[Array]:
    """Return uninitialised arrays that start on cache lines. A load across two lines is slower."""
    sizes = [math.prod(shape) for shape in shapes]
    buffer = np.empty(sum(sizes) + _ALIGNMENT_ITEMS * (len(sizes) + 1), dtype)
    address = addressof(c_char.from_buffer(buffer.data))
    offset = -address % CACHE_LINE_BYTES // buffer.itemsize
    arrays = []
    for shape, size in zip(shapes, sizes, strict=True):
        arrays.append(buffer[offset : offset + size].reshape(shape))
        offset += size + -size % _ALIGNMENT_ITEMS
    return arrays


def make_aligned_array(dtype: DTypeLike, *shape: int) -> Array:
    """Return one uninitialised array that starts on a cache line."""
    return allocate_aligned(dtype, shape)[0]
