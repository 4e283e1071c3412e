"""Binary morphology on masks."""

from scipy import ndimage

from ..core.types import Array


def dilate(mask: Array, radius: int) -> Array:
    """Dilate `mask` over its last two axes, by a square of side 2 * radius + 1."""
    return ndimage.maximum_filter(mask, 2 * radius + 1, mode="constant", axes=(-2, -1))
