"""The baselines for `inpaint`. Each takes an image, from 0 to 255, and its `observed` mask."""

from itertools import product

import cv2
import numpy as np
import skimage
from numpy.lib.stride_tricks import sliding_window_view

import pursuitlib as pl
from pursuitlib.core.types import Array

# The parameters of the basic non-local Bayes method.
PATCH_SIZE = 10
PATCH_SHAPE = (PATCH_SIZE, PATCH_SIZE)
REFERENCE_STRIDE = 6
SEARCH_RADIUS = 20
GROUP_SIZE = 60  # the patches from which a group's mean and covariance are estimated
RESTORED_PATCH_COUNT = 12  # the nearest of these, which are restored


def _convert_to_masked_uint8(image: Array, observed: Array) -> Array:
    pixels = np.clip(np.rint(image), 0, 255).astype(np.uint8)
    pixels[~observed] = 0
    return pixels


def _swap_red_and_blue(image: Array) -> Array:
    return image[..., ::-1] if image.ndim == 3 else image


def inpaint_fsr(image: Array, observed: Array) -> Array:
    """Run OpenCV's frequency-selective reconstruction, in its fast profile, on 8-bit BGR."""
    restored = np.zeros(image.shape, np.uint8)
    pixels = _convert_to_masked_uint8(_swap_red_and_blue(image), observed)
    cv2.xphoto.inpaint(pixels, observed.astype(np.uint8), restored, cv2.xphoto.INPAINT_FSR_FAST)
    return _swap_red_and_blue(restored)


def inpaint_telea(image: Array, observed: Array) -> Array:
    pixels = _convert_to_masked_uint8(image, observed)
    return cv2.inpaint(pixels, (~observed).astype(np.uint8), 3, cv2.INPAINT_TELEA)


def inpaint_biharmonic(image: Array, observed: Array) -> Array:
    channel_axis = -1 if image.ndim == 3 else None
    return skimage.restoration.inpaint_biharmonic(image, ~observed, channel_axis=channel_axis)


def _select_reference_positions(position_count: int, iteration: int) -> Array:
    """Return the first and last positions, and a grid whose offset depends on `iteration`."""
    grid = np.arange(iteration % REFERENCE_STRIDE, position_count, REFERENCE_STRIDE)
    return np.union1d(grid, [0, position_count - 1])


def _find_similar_patches(patches: Array, row: int, column: int) -> tuple[Array, Array]:
    """Return the rows and columns of the GROUP_SIZE patches nearest to the reference patch."""
    top = max(row - SEARCH_RADIUS, 0)
    left = max(column - SEARCH_RADIUS, 0)
    window = patches[top : row + SEARCH_RADIUS + 1, left : column + SEARCH_RADIUS + 1]
    differences = window - patches[row, column]
    squared_distances = np.einsum("abk,abk->ab", differences, differences)
    squared_distances[row - top, column - left] = -1  # the reference patch comes first in a tie
    nearest_indices = np.argsort(squared_distances, axis=None)[:GROUP_SIZE]
    window_rows, window_columns = np.unravel_index(nearest_indices, squared_distances.shape)
    return top + window_rows, left + window_columns


def _compute_wiener_estimate(
    patch: Array, observed: Array, mean: Array, cov: Array, noise_std: float
) -> Array:
    """Compute the linear MMSE estimate of a patch from its observed pixels."""
    indices = np.flatnonzero(observed)
    innovation = patch.ravel()[indices] - mean[indices]
    innovation_cov = cov[np.ix_(indices, indices)] + noise_std**2 * np.eye(len(indices))
    estimate = mean + np.linalg.solve(innovation_cov, innovation) @ cov[indices]
    return estimate.reshape(PATCH_SHAPE)


def _run_nonlocal_iteration(
    image: Array, observed: Array, estimate: Array, noise_std: float, iteration: int
) -> Array:
    """Restore groups of patches that are similar in `estimate`, and average their overlaps."""
    windows = sliding_window_view(estimate, PATCH_SHAPE)
    row_count, column_count = windows.shape[:2]
    patches = windows.reshape(row_count, column_count, -1)
    pixel_sums = np.zeros(estimate.shape)
    pixel_counts = np.zeros(estimate.shape)
    for reference_row, reference_column in product(
        _select_reference_positions(row_count, iteration),
        _select_reference_positions(column_count, iteration),
    ):
        rows, columns = _find_similar_patches(patches, reference_row, reference_column)
        group = patches[rows, columns]
        mean = group.mean(axis=0)
        cov = np.cov(group.T, bias=True)
        for row, column in zip(
            rows[:RESTORED_PATCH_COUNT], columns[:RESTORED_PATCH_COUNT], strict=True
        ):
            region = np.s_[row : row + PATCH_SIZE, column : column + PATCH_SIZE]
            pixel_sums[region] += _compute_wiener_estimate(
                image[region], observed[region], mean, cov, noise_std
            )
            pixel_counts[region] += 1
    return pixel_sums / pixel_counts


def inpaint_basic_nonlocal(image: Array, observed: Array, noise_std: float) -> Array:
    """Run non-local Bayes without the library's refinements, from the mixture's estimate."""
    estimate = pl.inpaint(image, observed=observed, noise_std=noise_std, method="mixture")
    estimate = estimate.astype(np.float32)
    # Without noise, a decreasing assumed noise level regularises the iterations.
    noise_schedule = [noise_std] * 6 if noise_std else np.geomspace(10, 3, 12)
    for iteration, assumed_std in enumerate(noise_schedule):
        estimate = _run_nonlocal_iteration(image, observed, estimate, assumed_std, iteration)
        if noise_std == 0:
            estimate = np.where(observed, image, estimate)
        estimate = estimate.astype(np.float32)
    return estimate
