"""Preview images of any dtype, size and number of channels."""

import math
from collections.abc import Mapping

import numpy as np
import skimage
from scipy import ndimage

from ..core.types import Array
from .canvas import BookFigure
from .primitives import image_row

_MAX_PREVIEW_SIDE = 800
_MAX_FIGURE_HEIGHT_INCHES = 12
_MAX_DILATED_MISSING_FRACTION = 0.05


def compare(pictures: Mapping[str, Array], observed: Array, ncols: int | None = None) -> BookFigure:
    """Draw images side by side on white, marking the pixels of the first that are not `observed`.

    A dtype other than uint8 has no standard white level, and is scaled to the range of the last
    image.
    """
    stride = math.ceil(max(observed.shape[:2]) / _MAX_PREVIEW_SIDE)
    images = [np.atleast_3d(pixels[::stride, ::stride]) for pixels in pictures.values()]
    colour_channel_count = 3 if images[-1].shape[2] > 2 else 1
    display_range = _compute_display_range(images[-1][..., :colour_channel_count])
    previews = [_convert_to_rgb(image, colour_channel_count, display_range) for image in images]
    missing = _subsample_missing_mask(observed, stride)
    previews[0] = np.where(missing[..., None], np.nan, previews[0])
    fig = image_row(dict(zip(pictures, previews, strict=True)), ncols=ncols, vmax=1)
    fig.set_figheight(min(fig.get_figheight(), _MAX_FIGURE_HEIGHT_INCHES))
    return fig


def _subsample_missing_mask(observed: Array, stride: int) -> Array:
    missing = np.asarray(~np.atleast_3d(observed).all(axis=2))
    if missing.mean() < _MAX_DILATED_MISSING_FRACTION:
        # Dilate a sparse mask, so that subsampling cannot skip a thin scratch.
        missing = ndimage.maximum_filter(missing, 2 * stride - 1)
    return missing[::stride, ::stride]


def _compute_display_range(values: Array) -> tuple[float, float]:
    """Return the values to display as black and as white."""
    if values.dtype == np.uint8:
        return 0, 255
    black_level, white_level = np.nanquantile(values.astype(float), [0.001, 0.999])
    if white_level > black_level:
        return black_level, white_level
    return black_level, black_level + 1


def _convert_to_rgb(
    image: Array, colour_channel_count: int, display_range: tuple[float, float]
) -> Array:
    """Scale `image` to RGB values from 0 to 1, compositing any alpha channel over white."""
    black_level, white_level = display_range
    colour_channels = image[..., :colour_channel_count].astype(float)
    intensities = np.clip((colour_channels - black_level) / (white_level - black_level), 0, 1)
    if image.shape[2] > colour_channel_count:
        alpha = np.clip(skimage.util.img_as_float(image[..., colour_channel_count:]), 0, 1)
        intensities = 1 - alpha * (1 - intensities)
    return np.broadcast_to(intensities, (*intensities.shape[:2], 3))
