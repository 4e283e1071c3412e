"""Exemplar-based texture synthesis: fill a hole block by block, with copies of nearby regions."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage
lazy from scipy.signal import fftconvolve

from ...core.types import Array
from ..morphology import dilate
from .boxes import Box

SEAM_WIDTH = 3  # The pixels between a copy and the samples, which non-local Bayes estimates.
CONTEXT_WIDTH = 12  # The pixels around a block that its source must match.
SEARCH_RADIUS = 160
MAX_BLOCK_SIDE = 48
MIN_BLOCK_SIDE = 16  # A block of this size without a source is not split further.
DC_DISCOUNT = 0.8  # The fraction of a squared difference in mean that the matching ignores.
# A smooth source has a moderate distance from any texture, and would be selected without this.
GRADIENT_WEIGHT = 20
# Matching the smooth estimate of the hole excludes objects that its surroundings do not suggest.
LOW_PASS_WEIGHT = 0.5


class HoleMasks(NamedTuple):
    """The state of the large holes. Each mask has shape (rows, columns)."""

    hole: Array
    interior: Array  # The pixels to fill: the holes without their seams.
    filled: Array  # The pixels that are filled so far.


def synthesize_texture(estimate: Array, boxes: list[Box], masks: HoleMasks) -> None:
    """Fill the holes in `boxes`, last box first. Update `estimate` and `masks.filled` in place."""
    stack = list(boxes)
    while stack:
        block = stack.pop()
        if not masks.interior[block].any():
            continue
        longer_side = max(block.height, block.width)
        if longer_side <= MAX_BLOCK_SIDE and _try_fill_block(estimate, block, masks):
            continue
        if longer_side > MIN_BLOCK_SIDE:
            stack.extend(reversed(block.bisect()))


def _try_fill_block(estimate: Array, block: Box, masks: HoleMasks) -> bool:
    """Copy the best-matching source into `block`, and return whether there was a valid source."""
    context_box = block.expand(CONTEXT_WIDTH)
    destination = estimate[:, *context_box]
    _, height, width = destination.shape
    target_mask = np.zeros((height, width), bool)
    target_mask[block.make_relative_to(context_box)] = masks.interior[block] & ~masks.filled[block]
    context_mask = ~masks.hole[context_box] | masks.filled[context_box]
    context_mask &= dilate(target_mask, CONTEXT_WIDTH)
    if not context_mask.any() or not target_mask.any():
        return False

    search_box = block.expand(SEARCH_RADIUS)
    unfilled_mask = masks.hole[search_box] & ~masks.filled[search_box]
    footprint = dilate(target_mask, SEAM_WIDTH)
    overlaps_hole = _correlate(unfilled_mask.astype(float), footprint.astype(float)) > 0.5
    if overlaps_hole.all():
        return False

    search_region = estimate[:, *search_box].astype(float)
    template_box = context_box.make_relative_to(search_box)
    costs = _compute_source_costs(search_region, template_box, context_mask, target_mask)
    top, left = np.unravel_index(np.where(overlaps_hole, np.inf, costs).argmin(), costs.shape)
    source = search_region[:, top : top + height, left : left + width]
    correction = _interpolate_by_inverse_distance(destination - source, context_mask)
    destination[:, target_mask] = (source + correction)[:, target_mask]
    masks.filled[context_box] |= target_mask
    return True


def _compute_source_costs(
    region: Array, template_box: Box, context_mask: Array, target_mask: Array
) -> Array:
    """Return the cost of each window of `region` as a source, indexed by its top left corner."""
    gradient_magnitude = np.hypot(*np.gradient(region.mean(axis=0)))
    gradient_density = ndimage.gaussian_filter(gradient_magnitude, 3)[None]
    low_pass = ndimage.gaussian_filter(region, (0, 4, 4))
    context_costs = _match_template(region, template_box, context_mask, DC_DISCOUNT)
    gradient_costs = _match_template(gradient_density, template_box, context_mask, dc_discount=0)
    low_pass_costs = _match_template(low_pass, template_box, target_mask, DC_DISCOUNT)
    return context_costs + GRADIENT_WEIGHT * gradient_costs + LOW_PASS_WEIGHT * low_pass_costs


def _match_template(channels: Array, template_box: Box, mask: Array, dc_discount: float) -> Array:
    """Return each window's mean squared difference from the template on `mask`, up to a constant.

    `dc_discount` times the squared difference of the means is subtracted.
    """
    weights = np.where(mask, 1 / np.count_nonzero(mask), 0.0)[None]
    weighted_template = weights * channels[:, *template_box]
    template_means = weighted_template.sum(axis=(1, 2), keepdims=True)
    dc_differences = _correlate(channels, weights) - template_means
    distances = _correlate(channels**2, weights) - 2 * _correlate(channels, weighted_template)
    return (distances - dc_discount * dc_differences**2).mean(axis=0)


def _correlate(array: Array, weights: Array) -> Array:
    """Cross-correlate over the last two axes, at the shifts with complete overlap."""
    return fftconvolve(array, weights[..., ::-1, ::-1], "valid", axes=(-2, -1))


def _interpolate_by_inverse_distance(channels: Array, mask: Array) -> Array:
    """Average `channels[:, mask]` at each pixel, with the weights (1 + distance**2)**-2."""
    row_lags, column_lags = (np.arange(1 - side, side) for side in mask.shape)
    weights = (1 + row_lags[:, None] ** 2 + column_lags**2) ** -2.0
    stacked = np.concatenate([mask[None].astype(float), np.where(mask, channels, 0)])
    sums = fftconvolve(stacked, weights[None], "same", axes=(1, 2))
    return sums[1:] / sums[0]
