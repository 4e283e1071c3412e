"""The record that the stages of `inpaint` pass to each other."""

from typing import NamedTuple

import numpy as np

from ..core.types import Array

MAX_CHANGE_IN_STDS = 5  # A larger change of an observed value would remove detail, not noise.


class MaskedImage(NamedTuple):
    """A degraded image in grey levels. Each array has shape (channels, rows, columns)."""

    values: Array  # Zero where not observed.
    observed: Array
    outlier_variance: Array  # Added to the noise variance of a suspected outlier.

    @classmethod
    def from_values(cls, values: Array, observed: Array) -> MaskedImage:
        """Create an image with no suspected outliers."""
        zeros = np.broadcast_to(np.float32(0), values.shape)
        return cls(values=values, observed=observed, outlier_variance=zeros)

    @property
    def channel_count(self) -> int:
        return len(self.values)

    def crop(self, index: slice | tuple[slice, ...]) -> MaskedImage:
        """Return a view of the values at `index`."""
        return MaskedImage(
            values=self.values[index],
            observed=self.observed[index],
            outlier_variance=self.outlier_variance[index],
        )


def clip_to_noise_range(estimate: Array, image: MaskedImage, noise_std: float) -> Array:
    """Clip `estimate` to within MAX_CHANGE_IN_STDS standard deviations of each observed value."""
    total_std = np.sqrt(noise_std**2 + image.outlier_variance)
    max_change = np.where(image.observed, MAX_CHANGE_IN_STDS * total_std, np.inf)
    return np.clip(estimate, image.values - max_change, image.values + max_change)
