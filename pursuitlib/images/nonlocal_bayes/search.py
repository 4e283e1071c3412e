"""Block matching: group each reference patch with the most similar patches near it."""

import numpy as np
from scipy import fft, ndimage

from ...core.types import Array
from ...jit.threads import run_slices_in_parallel
from .estimation_kernels import PatchGroups
from .search_kernels import SEARCH_RADIUS, SearchImage, allocate_search_workspace, match_patches

GROUP_SIZE = 48
WEIGHT_DECAY = 1.5  # The last patch of a group has exp(-WEIGHT_DECAY) of an exact match's weight.
ALIGNED_HOLE_PENALTY = 4.0
GROUPS_PER_BATCH = 128


def compute_window_means(plane: Array, size: int) -> Array:
    """Return the mean of each `size` x `size` window, indexed by its top left corner."""
    means = ndimage.uniform_filter(plane.astype(float), size, origin=-(size // 2))
    return means[: 1 - size, : 1 - size]


def compute_shift_penalties(observed: Array) -> Array:
    """Return a factor on the distance for each shift, which is high if it maps holes onto holes.

    Along a dead column, for example, all patches lack the same pixels. Their estimates are similar
    because their errors are, so grouping them would reinforce those errors.
    """
    fft_shape = [
        fft.next_fast_len(side + SEARCH_RADIUS + 1, real=True) for side in observed.shape[1:]
    ]
    missing_spectrum = fft.rfft2((~observed).astype(np.float32), fft_shape)
    observed_spectrum = fft.rfft2(observed.astype(np.float32), fft_shape)
    shifts = np.arange(-SEARCH_RADIUS, SEARCH_RADIUS + 2)

    def correlate_with_missing(spectrum: Array) -> Array:
        cross_spectrum = np.sum(missing_spectrum.conj() * spectrum, axis=0)
        return fft.irfft2(cross_spectrum, fft_shape)[np.ix_(shifts, shifts)]

    onto_missing = correlate_with_missing(missing_spectrum)
    onto_observed = correlate_with_missing(observed_spectrum)
    aligns_holes = onto_observed + 0.5 < 0.1 * observed.mean() * (onto_missing + onto_observed)
    return np.where(aligns_holes, ALIGNED_HOLE_PENALTY, 1).astype(np.float32)


def find_similar_patches(
    plane: Array, corners: Array, *, patch_size: int, context_width: int, shift_penalties: Array
) -> PatchGroups:
    """Return a group for each patch at `corners`. A margin of `context_width` is compared too."""
    window_size = patch_size + 2 * context_width
    plane = np.pad(plane, context_width, mode="reflect")
    means = compute_window_means(plane, window_size)
    mean_squares = compute_window_means(plane.astype(float) ** 2, window_size)
    image = SearchImage(
        plane=_add_search_border(plane, 0),
        window_means=_add_search_border(means, 0),
        window_energies=_add_search_border(window_size**2 * (mean_squares - means**2), np.inf),
        shift_penalties=shift_penalties,
    )
    match_corners = np.empty((len(corners), GROUP_SIZE, 2), np.intp)
    distances = np.empty((len(corners), GROUP_SIZE), np.float32)

    def process_batch(batch: slice) -> None:
        match_patches(
            image=image,
            corners=corners[batch],
            window_size=window_size,
            workspace=allocate_search_workspace(window_size, GROUP_SIZE),
            match_corners=match_corners[batch],
            match_distances=distances[batch],
        )

    run_slices_in_parallel(process_batch, len(corners), GROUPS_PER_BATCH)
    distances[:, 0] = distances[:, 1]  # The reference patch gets the weight of its best match.
    weights = np.exp(-WEIGHT_DECAY * distances.clip(0) / distances[:, -1:].clip(1e-9))
    return PatchGroups(corners=match_corners, weights=weights / weights.sum(axis=1, keepdims=True))


def _add_search_border(array: Array, fill_value: float) -> Array:
    border = (SEARCH_RADIUS, SEARCH_RADIUS + 1)
    return np.pad(np.ascontiguousarray(array, np.float32), border, constant_values=fill_value)
