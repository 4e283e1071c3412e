"""Estimate the patches of each group under the Gaussian that is fitted to the group."""

import numpy as np

from ...core.types import Array
from ..aggregation import Band, accumulate_in_parallel
from ..conditioning import Observations, allocate_posterior, allocate_samples
from .estimation_kernels import (
    PatchGroups,
    TrainingPlanes,
    accumulate_group_posteriors,
    allocate_group_model,
)
from .search import GROUP_SIZE, GROUPS_PER_BATCH


def estimate_groups(
    moments: Array,
    observations: Observations,
    training: TrainingPlanes,
    groups: PatchGroups,
    *,
    ridges: Array,
    eligible_corners: Array,
    patch_size: int,
    max_estimates: int,
) -> None:
    """Add to `moments` the posteriors of each group's nearest patches in `eligible_corners`.

    `ridges` has one entry for each group, relative to its mean variance. `max_estimates` limits the
    number of patches for each group, where a patch counts once for each of its channels.
    """
    channel_count = len(observations.values)
    max_patch_count = max(max_estimates // channel_count, 1)
    window = _make_aggregation_window(patch_size)
    ridges = ridges.astype(np.float32)

    def accumulate_batch(batch: slice, band: Band) -> None:
        samples = allocate_samples(patch_size, channel_count, patch_size**2 // channel_count)
        accumulate_group_posteriors(
            observations=observations,
            training=training,
            groups=PatchGroups(corners=groups.corners[batch], weights=groups.weights[batch]),
            ridges=ridges[batch],
            eligible_corners=eligible_corners,
            max_patch_count=max_patch_count,
            window=window,
            model=allocate_group_model(patch_size, GROUP_SIZE, len(training.values), channel_count),
            samples=samples,
            posterior=allocate_posterior(patch_size, samples),
            band=band,
        )

    accumulate_in_parallel(
        moments,
        accumulate_batch,
        top_rows=groups.corners[..., 0],
        patch_size=patch_size,
        batch_size=GROUPS_PER_BATCH,
    )


def _make_aggregation_window(patch_size: int) -> Array:
    """Return a separable Gaussian window, which falls to 1/e at the middle of each edge."""
    positions = np.arange(patch_size) / patch_size - 0.5 + 0.5 / patch_size
    profile = np.exp(-4 * positions**2)
    return np.outer(profile, profile).astype(np.float32)
