"""Fill the interior of each large hole by the method that suits its surroundings.

Far from the samples a conditional mean is over-smoothed, because it averages every possible
continuation of the texture. Texture synthesis selects one continuation instead. Smooth data has no
texture, but is correlated over more than a patch, so it is kriged.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ...core.types import Array
from ..morphology import dilate
from .boxes import Box
from .kriging import interpolate_by_kriging
from .texture_synthesis import CONTEXT_WIDTH, SEAM_WIDTH, HoleMasks, synthesize_texture

LARGE_HOLE_RADIUS = 10  # A hole is large if it has a pixel farther than this from every sample.
MAX_KRIGING_AREA = 128**2  # A few hundred samples cannot describe the boundary of a larger hole.


class _SurroundingVariances(NamedTuple):
    """The variances of the pixels around a hole, in three frequency bands."""

    fine: float  # After a high-pass filter at a scale of 3 pixels.
    coarse: float  # After a high-pass filter at a scale of 10 pixels.
    total: float

    @property
    def is_textured(self) -> bool:
        # A step edge inflates the total variance. The second condition is insensitive to it.
        return self.fine > 0.15 * self.total or self.fine > 0.5 * self.coarse

    @property
    def is_smooth(self) -> bool:
        return self.fine < 0.25 * self.coarse


def fill_large_holes(estimate: Array, observed: Array) -> Array:
    """Overwrite the large holes of the smooth `estimate`, and return the mask of those pixels.

    A hole whose surroundings are neither textured nor smooth is left unchanged.
    """
    core_mask = ~dilate(np.any(observed, axis=0), LARGE_HOLE_RADIUS)
    if not core_mask.any():
        return core_mask
    masks = HoleMasks(
        hole=dilate(core_mask, LARGE_HOLE_RADIUS),
        interior=dilate(core_mask, LARGE_HOLE_RADIUS - SEAM_WIDTH),
        filled=np.zeros_like(core_mask),
    )
    labels, _ = ndimage.label(masks.interior)
    textured_boxes = []
    for rows, columns in reversed(ndimage.find_objects(labels)):
        box = Box(rows=rows, columns=columns)
        variances = _measure_surroundings(estimate, masks.hole, box.expand(2 * CONTEXT_WIDTH))
        if variances.is_textured:
            textured_boxes.append(box)
        elif variances.is_smooth and box.height * box.width < MAX_KRIGING_AREA:
            _fill_by_kriging(estimate, observed, box, masks)
    synthesize_texture(estimate, textured_boxes, masks)
    return masks.filled


def _measure_surroundings(estimate: Array, hole_mask: Array, box: Box) -> _SurroundingVariances:
    plane = estimate[:, *box].mean(axis=0)
    outside_mask = ~hole_mask[box]
    return _SurroundingVariances(
        fine=(plane - ndimage.gaussian_filter(plane, 3))[outside_mask].var(),
        coarse=(plane - ndimage.gaussian_filter(plane, 10))[outside_mask].var(),
        total=plane[outside_mask].var(),
    )


def _fill_by_kriging(estimate: Array, observed: Array, box: Box, masks: HoleMasks) -> None:
    context_box = box.expand(CONTEXT_WIDTH + SEAM_WIDTH)
    sample_mask = np.all(observed[:, *context_box], axis=0)
    if not sample_mask.any():
        return
    target_mask = np.zeros_like(sample_mask)
    target_mask[box.make_relative_to(context_box)] = masks.interior[box]
    context = estimate[:, *context_box]
    context[:, target_mask] = interpolate_by_kriging(context, sample_mask)[:, target_mask]
    masks.filled[context_box] |= target_mask
