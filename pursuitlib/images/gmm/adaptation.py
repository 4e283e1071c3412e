"""Adapt the mixture to one tile: the M-step of hard-assignment EM, shrunk towards a prior."""

import numpy as np

from ...core.types import Array
from ...jit.threads import run_slices_in_parallel
from ..buffers import allocate_buffer
from .kernels import accumulate_scatter_matrix
from .model import PADDED_PATCH_LENGTH, PATCH_LENGTH, PATCH_RADIUS, PATCH_SIZE, GaussianMixture

PRIOR_PIXEL_COUNT = 100.0  # The weight of a prior covariance, as an equivalent number of pixels.
# The fraction of a prior covariance that is added for the detail that estimated patches lack.
PRIOR_COVARIANCE_FRACTION = 0.3
_COMPONENTS_PER_BATCH = 16
_PATCHES_PER_BLOCK = 32


def adapt_mixture(
    prior: GaussianMixture, plane: Array, centres: Array, assignments: Array, pixels_per_patch: int
) -> GaussianMixture:
    """Move each component of `prior` towards the patches of `plane` that are assigned to it."""
    padded_plane = np.pad(np.ascontiguousarray(plane, np.float32), PATCH_RADIUS, mode="reflect")
    covariances = np.empty_like(prior.covariances)

    def process_batch(batch: slice) -> None:
        patch_block = allocate_buffer(_PATCHES_PER_BLOCK, PADDED_PATCH_LENGTH)
        patch_block[:] = 0
        scatter = allocate_buffer(PATCH_LENGTH, PADDED_PATCH_LENGTH)
        for component in range(batch.start, batch.stop):
            corners = centres[assignments == component]
            scatter[:] = 0
            accumulate_scatter_matrix(padded_plane, corners, PATCH_SIZE, patch_block, scatter)
            pixel_count = pixels_per_patch * len(corners)
            prior_weight = PRIOR_PIXEL_COUNT + PRIOR_COVARIANCE_FRACTION * pixel_count
            data_term = pixels_per_patch * scatter[:, :PATCH_LENGTH]
            prior_term = prior_weight * prior.covariances[component]
            covariances[component] = (data_term + prior_term) / (pixel_count + PRIOR_PIXEL_COUNT)

    run_slices_in_parallel(process_batch, prior.component_count, _COMPONENTS_PER_BATCH)
    patch_counts = np.bincount(assignments, minlength=prior.component_count)
    weights = 0.9 * patch_counts / len(assignments) + 0.1 * prior.weights
    return GaussianMixture(weights=weights, covariances=covariances)


def find_dominant_components(mixture: GaussianMixture, count: int) -> Array:
    """Return the indices of the `count` components with the largest weight times contrast."""
    importance = mixture.weights * np.sqrt(np.einsum("kii->k", mixture.covariances))
    return np.argsort(-importance, kind="stable")[:count]
