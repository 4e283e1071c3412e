"""Convert between an image's dtype and units and the grey levels that the prior was trained on.

The bulk of the values is mapped linearly. Rare values far outside it, such as stars, sparse ink
and specular highlights, are *extreme*, and are compressed logarithmically. That keeps them within
the contrast of the prior, and keeps their errors out of the neighbouring pixels.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..core.types import Array

CONTRAST = 230.0  # Grey levels between the 0.5% and 99.5% quantiles of a typical photograph.
FENCE_FACTOR = 30.0  # A quantile this many 5%-to-95% ranges outside that range is ignored.
LINEAR_LIMIT = 200.0  # Grey levels of a larger magnitude are extreme.
LOG_SCALE = 40.0  # Grey levels for each factor of e beyond LINEAR_LIMIT.
EXTREME_RADIUS = 2  # A missing value can be extreme only this close to an extreme sample.
_ROWS_PER_BAND = 128


def is_extreme(grey: Array) -> Array:
    """Return where the grey levels lie outside the linear range."""
    return (grey > LINEAR_LIMIT) | (grey < -LINEAR_LIMIT)


class IntensityScale(NamedTuple):
    """The map `value = unit * (grey + offset)`, which holds for values that are not extreme."""

    unit: float
    offset: float
    minimum: np.number  # The range of the observed values, in the image's dtype.
    maximum: np.number

    @classmethod
    def fit(cls, values: Array) -> IntensityScale:
        """Return the scale that gives the flat array `values` the contrast of a photograph."""
        minimum = values.min()
        maximum = values.max()
        # Dividing first keeps the differences below from overflowing.
        subsample = values[:: 1 + len(values) // 10**6].astype(float) / CONTRAST
        quantiles = np.quantile(subsample, [0.005, 0.05, 0.95, 0.995], method="nearest")
        low, inner_low, inner_high, high = quantiles.tolist()
        fence_distance = FENCE_FACTOR * (inner_high - inner_low)
        if fence_distance > 0:
            if low < inner_low - fence_distance:
                low = inner_low
            if high > inner_high + fence_distance:
                high = inner_high
        if low == high:
            low = float(minimum) / CONTRAST
            high = float(maximum) / CONTRAST
        unit = high - low if high > low else 1.0
        offset = (low / unit + 0.5) * CONTRAST
        return cls(unit=unit, offset=offset, minimum=minimum, maximum=maximum)

    @property
    def is_constant(self) -> bool:
        return bool(self.minimum == self.maximum)

    def normalise(self, channels: Array, observed: Array) -> Array:
        """Convert `channels` to float32 grey levels, with zero where they are not `observed`."""
        grey = np.zeros(channels.shape, np.float32)
        for band in _iterate_bands(channels):
            with np.errstate(over="ignore"):
                levels = channels[band][observed[band]].astype(float) / self.unit - self.offset
            extreme_mask = is_extreme(levels)
            excess = np.abs(np.nan_to_num(levels[extreme_mask])) - LINEAR_LIMIT
            magnitudes = LINEAR_LIMIT + LOG_SCALE * np.log1p(excess / LOG_SCALE)
            levels[extreme_mask] = np.copysign(magnitudes, levels[extreme_mask])
            grey[band][observed[band]] = levels
        return grey

    def denormalise(self, grey: Array, *, out: Array, where: Array) -> None:
        """Convert `grey[where]` to the image's units, and store it in `out[where]`."""
        for band in _iterate_bands(out):
            levels = grey[band][where[band]].astype(float)
            extreme_mask = is_extreme(levels)
            excess = np.abs(levels[extreme_mask]) - LINEAR_LIMIT
            with np.errstate(over="ignore"):
                magnitudes = LINEAR_LIMIT + LOG_SCALE * np.expm1(excess / LOG_SCALE)
                levels[extreme_mask] = np.copysign(magnitudes, levels[extreme_mask])
                values = self.unit * (levels + self.offset)
            if out.dtype.kind != "f":
                values = np.rint(values)
            # Clipping in floating point would overflow 64-bit integers.
            is_in_range = (values > self.minimum) & (values < self.maximum)
            clipped = np.where(values >= self.maximum, self.maximum, self.minimum)
            clipped[is_in_range] = values[is_in_range]
            out[band][where[band]] = clipped


def clip_to_neighbour_range(grey: Array, target_mask: Array, neighbour_mask: Array) -> Array:
    """Clip each of `grey[target_mask]` to the range of `grey[neighbour_mask]` near it.

    Inverting the logarithm would turn a small overshoot into a large factor.
    """
    _, row_count, column_count = grey.shape
    channels, rows, columns = (indices[:, None] for indices in np.nonzero(target_mask))
    side = 2 * EXTREME_RADIUS + 1
    row_offsets, column_offsets = np.indices((side, side)).reshape(2, -1) - EXTREME_RADIUS
    index = (
        channels,
        (rows + row_offsets).clip(0, row_count - 1),
        (columns + column_offsets).clip(0, column_count - 1),
    )
    neighbours = np.where(neighbour_mask[index], grey[index], np.nan)
    return grey[target_mask].clip(np.nanmin(neighbours, axis=1), np.nanmax(neighbours, axis=1))


def _iterate_bands(channels: Array) -> Iterator[tuple[slice, slice]]:
    """Yield the indices of bands of rows, which keep the float64 temporaries small."""
    for top in range(0, channels.shape[1], _ROWS_PER_BAND):
        yield np.s_[:, top : top + _ROWS_PER_BAND]
