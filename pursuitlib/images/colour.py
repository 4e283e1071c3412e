"""Decorrelate red, green and blue into one luminance and two chrominance channels."""

from typing import NamedTuple

import numpy as np

from ..core.types import Array
from .masked_image import MaskedImage


class ChannelSet(NamedTuple):
    """Channels that are restored jointly, and independently of the tile's other channels."""

    image: MaskedImage
    noise_std: float


def can_decorrelate(tile: MaskedImage) -> bool:
    """Return whether `tile` is in colour, with the same mask in all its channels."""
    return tile.channel_count > 1 and bool((tile.observed == tile.observed[0]).all())


def decorrelate_channels(tile: MaskedImage, noise_std: float) -> tuple[list[ChannelSet], Array]:
    """Return one set for each principal axis, luminance first, and the matrix for `mix_channels`.

    The axes are those of the differences between consecutive samples. Each channel is scaled to
    the contrast of a grey photograph, so that one prior serves all three. Unless
    `can_decorrelate(tile)`, the only set is the whole tile.
    """
    if not can_decorrelate(tile):
        return [ChannelSet(image=tile, noise_std=noise_std)], np.eye(tile.channel_count)
    differences = np.diff(tile.values[:, tile.observed[0]].astype(float), axis=1)
    covariance = np.einsum("an,bn->ab", differences, differences) / max(differences.shape[1], 1)
    eigenvalues, eigenvectors = np.linalg.eigh(covariance)
    principal_axes = eigenvectors[:, ::-1]
    signal_variances = np.maximum(eigenvalues[::-1] - 2 * noise_std**2, 0.1 * noise_std**2 + 0.01)
    relative_variances = np.maximum(signal_variances / signal_variances[0], 1e-3)
    scales = np.sqrt(tile.channel_count * relative_variances)

    planes = np.einsum("ca,chw->ahw", principal_axes / scales, tile.values)
    outlier_variance = tile.outlier_variance.mean(axis=0, keepdims=True)
    channel_sets = []
    for plane, scale in zip(planes, scales, strict=True):
        image = MaskedImage(
            values=plane[None],
            observed=tile.observed[:1],
            outlier_variance=outlier_variance / scale**2,
        )
        channel_sets.append(ChannelSet(image=image, noise_std=noise_std / scale))
    return channel_sets, principal_axes * scales


def mix_channels(channels: Array, mixing_matrix: Array) -> Array:
    """Multiply the vector of channels at each pixel by `mixing_matrix`."""
    return np.einsum("ca,ahw->chw", mixing_matrix, channels)
