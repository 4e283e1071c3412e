"""Validate the arguments of `inpaint` and `estimate_noise`."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from ..core.types import Array
from ..core.validation import as_boolean_mask, as_real_array, check_nonnegative_float

MAX_MEGAPIXELS = 120
MAX_CHANNEL_COUNT = 4

type NoiseStd = float | Literal["auto"] | None


def validate_noise_std(noise_std: NoiseStd) -> NoiseStd:
    """Return `noise_std` as None, "auto" or a non-negative Python float."""
    if noise_std is None:
        return None
    if not isinstance(noise_std, str):
        return check_nonnegative_float("noise_std", noise_std)
    if noise_std != "auto":
        raise ValueError(f'noise_std must be a number or "auto", got {noise_std!r}')
    return noise_std


def validate_image(image: ArrayLike) -> Array:
    """Return `image` as a real array of shape (rows, columns) or (rows, columns, channels)."""
    pixels = as_real_array("image", image)
    has_too_many_channels = pixels.ndim == 3 and pixels.shape[2] > MAX_CHANNEL_COUNT
    if pixels.ndim not in (2, 3) or pixels.size == 0 or has_too_many_channels:
        hint = ""
        if has_too_many_channels and 0 < len(pixels) <= MAX_CHANNEL_COUNT:
            hint = "; put the channels last with np.moveaxis(image, 0, -1)"
        raise ValueError(
            "image must be non-empty and have shape (rows, columns), or (rows, columns, channels) "
            f"with 1 to {MAX_CHANNEL_COUNT} channels, got shape {pixels.shape}{hint}"
        )
    row_count, column_count = pixels.shape[:2]
    if row_count * column_count > MAX_MEGAPIXELS * 10**6:
        raise ValueError(
            f"image must have at most {MAX_MEGAPIXELS} megapixels, got {row_count} x "
            f"{column_count} pixels; split it or downscale it"
        )
    return pixels


def validate_observed(observed: ArrayLike | None, pixels: Array, masked: Array | np.bool_) -> Array:
    """Return the mask of observed values, in the shape of `pixels`.

    `masked` is the result of `np.ma.getmask` on the image. Its entries are never observed.
    """
    mask = ~np.isnan(pixels) if observed is None else _broadcast_observed(observed, pixels)
    if masked.any():
        mask = mask & ~masked
    if not mask.any():
        raise ValueError(
            "no pixel of image is observed; at least one must be True in observed, "
            "and neither NaN nor masked"
        )
    empty_channels = np.flatnonzero(~np.atleast_3d(mask).any(axis=(0, 1)))
    if len(empty_channels):
        raise ValueError(
            f"channel {empty_channels[0]} of image has no observed pixel, "
            "so its mean cannot be estimated"
        )
    is_invalid = mask & ~np.isfinite(pixels)
    if is_invalid.any():
        index = tuple(map(int, np.unravel_index(is_invalid.argmax(), pixels.shape)))
        raise ValueError(
            f"image must be finite where it is observed, got {pixels[index]} at index {index}; "
            "exclude NaN and infinity from observed with np.isfinite(image)"
        )
    return mask


def _broadcast_observed(observed: ArrayLike, pixels: Array) -> Array:
    """Convert `observed` to a boolean array with the shape of `pixels`."""
    max_value = as_real_array("observed", observed).max(initial=0)
    if max_value > 1:
        raise ValueError(
            f"observed must be True (or 1) at the observed pixels, got values up to {max_value}; "
            "for an OpenCV mask, which is 255 on the damage, pass observed=(mask == 0)"
        )
    mask = as_boolean_mask(observed)
    spatial_shape = pixels.shape[:2]
    if mask.shape not in (pixels.shape, spatial_shape, (*spatial_shape, 1), ()):
        hint = "; pass its transpose, observed.T" if mask.shape == spatial_shape[::-1] else ""
        raise ValueError(
            f"observed has shape {mask.shape}, but image has shape {pixels.shape}; "
            f"pass one value for each pixel, or for each channel of each pixel{hint}"
        )
    return np.broadcast_to(np.atleast_3d(mask), np.atleast_3d(pixels).shape).reshape(pixels.shape)
