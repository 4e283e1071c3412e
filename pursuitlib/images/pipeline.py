"""The stages of `inpaint`, in order.

1. Normalise the intensities to grey levels (intensity.py).
2. Detect outliers, if requested (outliers.py).
3. Estimate the noise, unless it is given (noise.py).
4. Restore each tile (gmm/ or sparse_coding.py), coarse to fine (large_holes/multiscale.py).
5. For the default method, fill the large holes (large_holes/) and refine (nonlocal_bayes/).
6. Convert back to the image's dtype and units.

`channels` and `observed` have shape (1 or 3, rows, columns).
"""

from functools import partial

import numpy as np

from ..core.types import Array
from ..solvers.registry import SOLVERS
from .gmm.restoration import restore_with_gmm
from .intensity import (
    EXTREME_RADIUS,
    LINEAR_LIMIT,
    IntensityScale,
    clip_to_neighbour_range,
    is_extreme,
)
from .large_holes.filling import fill_large_holes
from .large_holes.multiscale import TileRestorer, restore_multiscale
from .masked_image import MaskedImage
from .morphology import dilate
from .noise import estimate_equivalent_noise, estimate_noise_floor
from .nonlocal_bayes.refinement import refine_estimate
from .outliers import detect_outliers
from .sparse_coding import restore_with_solver
from .validation import NoiseStd

MAX_NOISE_STD = 1e4  # In grey levels. Beside more noise, float32 cannot represent fine detail.
MIN_NONLOCAL_SIDE = 24  # An image with fewer rows or columns has too few patches to learn from.


def estimate_channel_noise(channels: Array, observed: Array) -> float:
    """Estimate the standard deviation of the noise, in the units of `channels`."""
    if _has_identical_channels(channels, observed):
        channels = channels[:1]
        observed = observed[:1]
    scale = IntensityScale.fit(channels[observed])
    return scale.unit * estimate_equivalent_noise(scale.normalise(channels, observed), observed)


def restore_in_place(
    channels: Array, observed: Array, *, noise_std: NoiseStd, method: str, outliers: bool
) -> None:
    """Overwrite `channels` with their restoration. The options are those of `inpaint`."""
    should_denoise = bool(noise_std)
    if not should_denoise and not outliers and observed.all():
        return
    recurse = partial(restore_in_place, noise_std=noise_std, method=method, outliers=outliers)
    if _has_identical_channels(channels, observed):  # Their noise is not independent.
        recurse(channels[:1], observed[:1])
        channels[1:] = channels[0]
        return

    scale = IntensityScale.fit(channels[observed])
    if scale.is_constant:
        channels[~observed] = scale.minimum
        return
    image = MaskedImage.from_values(scale.normalise(channels, observed), observed)
    grey_noise_std = None
    if isinstance(noise_std, float):
        grey_noise_std = min(noise_std / scale.unit, MAX_NOISE_STD)

    inliers = observed
    if outliers:
        image, inliers = detect_outliers(image, grey_noise_std)
        inlier_scale = IntensityScale.fit(channels[inliers])
        if inlier_scale.is_constant or inlier_scale.unit < scale.unit / 3:
            # The outliers determined the scale, which hides any smaller outliers.
            del image
            recurse(channels, inliers)
            return

    if grey_noise_std is None:
        # If the noise is to be kept, its correlated part predicts missing pixels as detail does.
        estimate_noise_std = estimate_equivalent_noise if should_denoise else estimate_noise_floor
        grey_noise_std = estimate_noise_std(image.values, inliers)

    extreme_mask = inliers & is_extreme(image.values)
    target_mask = ~inliers
    if should_denoise and grey_noise_std > 0:
        target_mask |= ~extreme_mask
    estimate = _estimate_targets(image, grey_noise_std, target_mask, method)
    estimate.clip(-LINEAR_LIMIT, LINEAR_LIMIT, out=estimate)
    if extreme_mask.any():
        _restore_extreme_values(estimate, image, extreme_mask, inliers, method)
    scale.denormalise(estimate, out=channels, where=target_mask)


def _estimate_targets(
    image: MaskedImage, noise_std: float, target_mask: Array, method: str
) -> Array:
    """Return the values of `image`, with those in `target_mask` estimated by `method`."""
    if method == "nonlocal" and noise_std > 0:
        # Noisy samples beside a hole are poor training data, so estimate them too.
        target_mask = dilate(target_mask, 2)
    estimate = restore_multiscale(image, noise_std, target_mask, _get_tile_restorer(method))
    if method == "nonlocal" and min(estimate.shape[1:]) >= MIN_NONLOCAL_SIDE:
        filled_mask = fill_large_holes(estimate, image.observed)
        refine_estimate(estimate, image, noise_std, target_mask, filled_mask)
    return estimate


def _restore_extreme_values(
    estimate: Array, image: MaskedImage, extreme_mask: Array, inliers: Array, method: str
) -> None:
    """Let the missing values beside the samples in `extreme_mask` be extreme in `estimate` too."""
    adjacent_mask = dilate(extreme_mask, EXTREME_RADIUS) & ~inliers
    if not adjacent_mask.any():
        return
    # The logarithm reduces the noise of extreme values to almost zero.
    noiseless_estimate = restore_multiscale(image, 0.0, adjacent_mask, _get_tile_restorer(method))
    adjacent_mask &= is_extreme(noiseless_estimate)
    estimate[adjacent_mask] = clip_to_neighbour_range(
        noiseless_estimate, adjacent_mask, extreme_mask
    )


def _get_tile_restorer(method: str) -> TileRestorer:
    if method in SOLVERS:
        return partial(restore_with_solver, solver_name=method)
    return restore_with_gmm


def _has_identical_channels(channels: Array, observed: Array) -> bool:
    """Return whether this is a grey image that is stored in three channels."""
    if len(channels) == 1 or not (observed == observed[0]).all():
        return False
    return bool(np.all(channels == channels[0], where=observed))
