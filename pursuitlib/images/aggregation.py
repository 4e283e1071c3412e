"""Average the posteriors of overlapping patches, weighted by their precision.

An array of `moments` has shape (channels, rows, columns, 3). Its last axis holds the weighted sums
of 1, of the posterior mean and of the posterior second moment.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..core.types import Array
from ..jit.decorators import subroutine
from ..jit.threads import run_slices_in_parallel
from .conditioning import ZERO, PatchPosterior, PatchSamples

WEIGHT = 0
FIRST_MOMENT = 1
SECOND_MOMENT = 2


class Band(NamedTuple):
    """The moments of consecutive rows of a tile, which one thread accumulates."""

    moments: Array
    first_row: int


def allocate_moments(image_shape: tuple[int, ...]) -> Array:
    """Allocate zeroed moments for an image of shape (channels, rows, columns)."""
    return np.zeros((*image_shape, 3))


def compute_mean_and_variance(moments: Array) -> tuple[Array, Array]:
    """Return the mean and variance of each pixel. Both are 0 where no patch contributed."""
    weight = np.maximum(moments[..., WEIGHT], 1e-30)
    mean = moments[..., FIRST_MOMENT] / weight
    variance = np.maximum(moments[..., SECOND_MOMENT] / weight - mean**2, 0)
    return mean, variance


def accumulate_in_parallel(
    moments: Array,
    accumulate_batch: Callable[[slice, Band], None],
    *,
    top_rows: Array,
    patch_size: int,
    batch_size: int,
) -> None:
    """Call `accumulate_batch` on each batch with a private Band, and add the bands to `moments`.

    `top_rows[i]` holds the top row of each patch that item i of the work can write.
    """
    if len(top_rows) == 0:
        return
    bands: dict[int, Band] = {}

    def process_batch(batch: slice) -> None:
        first_row = top_rows[batch].min()
        stop_row = top_rows[batch].max() + patch_size
        band = Band(moments=np.zeros_like(moments[:, first_row:stop_row]), first_row=first_row)
        accumulate_batch(batch, band)
        bands[batch.start] = band

    run_slices_in_parallel(process_batch, len(top_rows), batch_size)
    # A fixed order of summation makes the result independent of the thread schedule.
    for batch_start in sorted(bands):
        band = bands[batch_start]
        moments[:, band.first_row : band.first_row + band.moments.shape[1]] += band.moments


@subroutine
def accumulate_posterior(
    posterior: PatchPosterior,
    samples: PatchSamples,
    window: Array,
    variance_floor: float | np.float32,
    top: int,
    left: int,
    band: Band,
) -> None:
    """Add the posterior of the patch whose corner is (`top`, `left`) to `band`.

    A pixel's weight is window * sample count / (posterior variance + variance_floor).
    """
    patch_size = len(window)
    for channel in range(len(band.moments)):
        dc = samples.dc[channel]
        sample_count = np.float32(samples.counts[channel])
        for row in range(patch_size):
            band_row = np.uintp(top - band.first_row + row)
            for column in range(patch_size):
                pixel = np.uintp(row * patch_size + column)
                mean = np.float64(posterior.mean[channel, pixel] + dc)
                variance = max(posterior.variance[channel, pixel], ZERO)
                weight = np.float64(
                    window[row, column] * sample_count / (variance + variance_floor)
                )
                sums = band.moments[channel, band_row, np.uintp(left + column)]
                sums[WEIGHT] += weight
                sums[FIRST_MOMENT] += weight * mean
                sums[SECOND_MOMENT] += weight * (variance + mean * mean)
