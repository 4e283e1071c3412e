"""Read a painted mask image, and reject one that is inverted or painted on a photograph."""

import numpy as np
from scipy import ndimage

from ...core.serialization import FilePath
from ...core.types import Array
from .reading import Photo, read_photo

_PAINTING_INSTRUCTIONS = (
    "Paint only the damage: solid white on black, or any colour on an empty, transparent layer."
)
_NEIGHBOURHOOD = np.ones((3, 3), bool)
_NEIGHBOUR_COUNT = 8

# Fractions of the maximum intensity. The threshold includes soft edges and excludes JPEG ringing.
_PAINT_THRESHOLD = 1 / 4
_MIN_MIDTONE = 1 / 16
_MAX_MIDTONE = 7 / 8

_MAX_LOCAL_MINIMA_PER_PAINTED_PIXEL = 0.002
_MIN_UNPAINTED_FRACTION = 0.02
# By how much the unpainted fraction among the neighbours of unpainted pixels may exceed the
# overall fraction. The two are equal for independent random samples.
_MAX_CLUSTERING_EXCESS = 0.1


def read_observed(path: FilePath, content: bytes | None = None) -> Array:
    """Read `observed` from a mask image, in which the damage is painted white.

    The background may be black or transparent. On a transparent layer the paint may have any
    colour. A mask that is inverted, or painted on a copy of the photograph, raises ValueError.
    """
    mask_image = read_photo(path, content)
    return ~_detect_paint(mask_image.pixels, mask_image.path.name)


def find_observed(photo: Photo, mask: FilePath | None, content: bytes | None = None) -> Array:
    """Return `observed` in the shape of `photo.pixels`: finite, and not painted in `mask`."""
    observed = np.isfinite(photo.pixels)
    if mask:
        unpainted = read_observed(mask, content)
        if unpainted.shape != observed.shape[:2]:
            raise ValueError(
                f"mask must have the image's size, {_format_size(observed)} pixels, "
                f"got {_format_size(unpainted)}"
            )
        observed[~unpainted] = False
    return observed


def _format_size(pixels: Array) -> str:
    height, width = pixels.shape[:2]
    return f"{width} x {height}"


def _detect_paint(pixels: Array, file_name: str) -> Array:
    """Return a boolean array that is True where the mask image `pixels` is painted."""
    channels = np.atleast_3d(np.nan_to_num(pixels))
    channel_count = channels.shape[2]
    colour_channel_count = 3 if channel_count > 2 else 1
    intensity = channels[..., :colour_channel_count].max(axis=2)
    opaque = np.ones(intensity.shape, bool)
    if channel_count in (2, 4):
        opaque = _apply_paint_threshold(channels[..., -1])
        intensity *= opaque
    painted = _apply_paint_threshold(intensity)
    if _has_texture(intensity, painted):
        raise ValueError(
            f"{file_name} looks like a photograph, not a mask. {_PAINTING_INSTRUCTIONS}"
        )
    if not opaque.all() and not _has_opaque_background(painted, opaque):
        # On a transparent layer, dark pixels are paint too.
        painted = opaque
    if _is_inverted(painted):
        raise ValueError(
            f"{file_name} marks {painted.mean():.0%} of the image as damage. If you painted black "
            "on white, invert the mask; if you erased the damage, paint it instead. "
            f"{_PAINTING_INSTRUCTIONS}"
        )
    return painted


def _apply_paint_threshold(values: Array) -> Array:
    return values > values.max() * _PAINT_THRESHOLD


def _has_opaque_background(painted: Array, opaque: Array) -> bool:
    """Return whether most of the pixels that border the `painted` ones are `opaque`."""
    border = ndimage.binary_dilation(painted, _NEIGHBOURHOOD) & ~painted
    return bool((border & opaque).sum() > (border & ~opaque).sum())


def _has_texture(intensity: Array, painted: Array) -> bool:
    """Return whether the midtones have many local minima, which a brush's soft edges do not."""
    max_intensity = intensity.max()
    midtone = intensity > max_intensity * _MIN_MIDTONE
    midtone &= intensity < max_intensity * _MAX_MIDTONE
    local_minima = ndimage.minimum_filter(midtone, size=5)
    for axis in (0, 1):
        for shift in (2, -2):
            local_minima &= intensity < np.roll(intensity, shift, axis)
    return bool(local_minima.sum() > _MAX_LOCAL_MINIMA_PER_PAINTED_PIXEL * painted.sum())


def _is_inverted(painted: Array) -> bool:
    """Return whether the unpainted pixels are almost absent, or a minority that forms strokes."""
    unpainted = ~painted
    unpainted_fraction = unpainted.mean()
    if unpainted_fraction <= _MIN_UNPAINTED_FRACTION:
        return True
    if unpainted_fraction >= 0.5:
        return False
    neighbour_counts = ndimage.convolve(unpainted.astype(np.uint8), _NEIGHBOURHOOD)[unpainted] - 1
    neighbour_fraction = neighbour_counts.mean() / _NEIGHBOUR_COUNT
    return bool(neighbour_fraction > unpainted_fraction + _MAX_CLUSTERING_EXCESS)
