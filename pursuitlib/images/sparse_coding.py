"""Restore one tile by sparse coding of its patches in the overcomplete DCT, with any solver."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..core.types import Array
from ..dictionaries import overcomplete_dct
from ..priors import GaussianPrior, NonzeroPrior
from ..solvers.greedy import omp
from ..solvers.registry import SOLVERS
from .colour import ChannelSet, can_decorrelate, decorrelate_channels, mix_channels
from .gmm.model import PATCH_SIZE as GMM_PATCH_SIZE
from .gmm.model import load_pretrained_mixture
from .grids import make_masked_grid
from .masked_image import MaskedImage
from .morphology import dilate

PATCH_SIZE = 8
PATCH_LENGTH = PATCH_SIZE**2
STRIDE = 2
MAX_ATOMS = 24
MIN_NOISE_STD = 3.0  # In grey levels. A few atoms cannot approximate a patch more closely.
MAX_OVERSHOOT = 1.25  # The range of a reconstruction, relative to that of the patch's samples.
_PATCHES_PER_BATCH = 8192
_TRAINING_PATCH_COUNT = 20_000


def restore_with_solver(
    tile: MaskedImage, noise_std: float, target_mask: Array, *, solver_name: str
) -> Array:
    """Return the solver's estimate of `tile`, which is valid in `target_mask`."""
    if can_decorrelate(tile):
        channel_sets, mixing_matrix = decorrelate_channels(tile, noise_std)
    else:
        channel_sets = [
            ChannelSet(image=tile.crop(slice(channel, channel + 1)), noise_std=noise_std)
            for channel in range(tile.channel_count)
        ]
        mixing_matrix = np.eye(tile.channel_count)
    target_pixels = np.any(target_mask, axis=0)
    planes = [
        _restore_plane(image.values[0], image.observed[0], std, target_pixels, solver_name)
        for image, std in channel_sets
    ]
    return mix_channels(np.stack(planes), mixing_matrix)


def _restore_plane(
    plane: Array, observed: Array, noise_std: float, target_pixels: Array, solver_name: str
) -> Array:
    """Average the estimates of overlapping patches, weighted by their squared sample count."""
    border = PATCH_SIZE - 1
    padded_plane = np.pad(plane, border)
    patches = sliding_window_view(padded_plane, (PATCH_SIZE, PATCH_SIZE))
    patch_masks = sliding_window_view(np.pad(observed, border), (PATCH_SIZE, PATCH_SIZE))
    radius = PATCH_SIZE // 2
    centre_mask = dilate(np.pad(target_pixels, border), radius)
    corner_mask = centre_mask[radius:, radius:][: patches.shape[0], : patches.shape[1]]
    corners = make_masked_grid(corner_mask, STRIDE)

    row_length = padded_plane.shape[1]
    pixel_offsets = (np.arange(PATCH_SIZE)[:, None] * row_length + np.arange(PATCH_SIZE)).ravel()
    weighted_sum = np.zeros(padded_plane.size)
    total_weight = np.zeros(padded_plane.size)
    for start in range(0, len(corners), _PATCHES_PER_BATCH):
        rows, columns = corners[start : start + _PATCHES_PER_BATCH].T
        Y = patches[rows, columns].reshape(-1, PATCH_LENGTH)
        masks = patch_masks[rows, columns].reshape(-1, PATCH_LENGTH)
        estimates = _estimate_patches(Y, masks, max(noise_std, MIN_NOISE_STD), solver_name)
        pixel_indices = ((rows * row_length + columns)[:, None] + pixel_offsets).ravel()
        weights = np.repeat(np.count_nonzero(masks, axis=1) ** 2, PATCH_LENGTH)
        weighted_sum += np.bincount(pixel_indices, weights * estimates.ravel(), padded_plane.size)
        total_weight += np.bincount(pixel_indices, weights, padded_plane.size)
    average = (weighted_sum / np.maximum(total_weight, 1)).reshape(padded_plane.shape)
    return average[border:-border, border:-border]


def _estimate_patches(Y: Array, observed: Array, noise_std: float, solver_name: str) -> Array:
    """Subtract the mean of each patch's samples, code the patch, and add the mean back."""
    sample_counts = np.count_nonzero(observed, axis=1, keepdims=True)
    dc = np.where(observed, Y, 0).sum(axis=1, keepdims=True) / np.maximum(sample_counts, 1)
    centred = np.where(observed, Y - dc, 0).astype(np.float32)
    max_atoms = MAX_ATOMS
    if solver_name == "cosamp":
        # CoSaMP fits three times as many atoms as it keeps, and that fit must be overdetermined.
        max_atoms = max(1, int(sample_counts.mean()) // 6)
    arguments: list[object] = [overcomplete_dct().astype(np.float32), centred]
    if solver_name in ("camp", "map_omp"):
        arguments.append(_fit_coefficient_priors()[solver_name])
    solution = SOLVERS[solver_name](
        *arguments, observed=observed, noise_std=noise_std, max_atoms=max_atoms
    )
    # Atoms that nearly cancel on the samples can be very large between them, and one such patch
    # would dominate the average of the patches that overlap it.
    lower_bound = MAX_OVERSHOOT * centred.min(axis=1, keepdims=True)
    upper_bound = MAX_OVERSHOOT * centred.max(axis=1, keepdims=True)
    return dc + np.clip(solution.reconstruction, lower_bound, upper_bound)


@cache
def _fit_coefficient_priors() -> dict[str, NonzeroPrior | GaussianPrior]:
    """Fit each Bayesian solver's prior to the codes of patches drawn from the pretrained GMM."""
    rng = np.random.default_rng(0)
    mixture = load_pretrained_mixture()
    by_position = mixture.covariances.reshape(-1, *[GMM_PATCH_SIZE] * 4)
    cropped = by_position[:, :PATCH_SIZE, :PATCH_SIZE, :PATCH_SIZE, :PATCH_SIZE]
    covariances = cropped.reshape(-1, PATCH_LENGTH, PATCH_LENGTH) + np.eye(PATCH_LENGTH)
    patch_counts = rng.multinomial(_TRAINING_PATCH_COUNT, mixture.weights)
    patches = np.concatenate(
        [
            rng.standard_normal((count, PATCH_LENGTH)) @ factor.T
            for count, factor in zip(patch_counts, np.linalg.cholesky(covariances), strict=True)
        ]
    )
    # The mean of a patch's samples differs from its true mean, and the constant atom must
    # represent that difference.
    sampled_pixels = rng.choice(PATCH_LENGTH, 16, replace=False)
    patches -= patches[:, sampled_pixels].mean(axis=1, keepdims=True)
    codes = omp(overcomplete_dct(), patches, noise_std=MIN_NOISE_STD, max_atoms=MAX_ATOMS)
    return {"camp": NonzeroPrior.fit(codes), "map_omp": GaussianPrior.fit(codes)}
