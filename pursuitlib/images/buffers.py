"""Aligned float32 buffers for the image kernels."""

import numpy as np

from ..core.types import Array
from ..jit.memory import get_padded_length, make_aligned_array


def allocate_buffer(*shape: int) -> Array:
    """Allocate an uninitialised float32 array that starts on a cache line."""
    return make_aligned_array(np.float32, *shape)


def get_padded_patch_length(patch_size: int) -> int:
    """Return the length of a flattened square patch, rounded up to whole SIMD vectors."""
    return get_padded_length(patch_size**2, np.float32)
