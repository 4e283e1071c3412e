"""The public functions on images. The kernels, and so numba, are imported on first use."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from ..core.types import Array
from ..solvers.registry import SOLVERS
from .validation import validate_image, validate_noise_std, validate_observed
lazy from .gmm.model import load_pretrained_mixture
lazy from .pipeline import estimate_channel_noise, restore_in_place

METHODS = ("nonlocal", "mixture", *SOLVERS)


def inpaint(
    image: ArrayLike,
    *,
    observed: ArrayLike | None = None,
    noise_std: float | Literal["auto"] | None = None,
    method: str = "nonlocal",
    outliers: bool = False,
) -> Array:
    """Estimate the missing pixels of an image and, optionally, remove its noise.

    The image is restored in overlapping patches, a tile at a time, on all cores. Above a
    megapixel a progress bar appears; set the environment variable TQDM_DISABLE=1 to hide it.

    Parameters
    ----------
    image : array of shape (rows, columns) or (rows, columns, channels)
        Grey, grey and alpha, RGB or RGBA; of any real dtype, on any scale, and of at most 120
        megapixels. Alpha is inpainted separately and assumed to be noiseless.
    observed : boolean array of shape (rows, columns), or the shape of `image`, optional
        True where a pixel, or one channel of it, was observed. Values elsewhere are ignored. By
        default NaN marks the missing values. The masked entries of a masked array are missing too.
    noise_std : float or "auto", optional
        Also remove noise of this standard deviation, in the units of `image`; "auto" takes it from
        `estimate_noise`. No pixel changes by more than five times `noise_std`, and rare values far
        outside the range of the rest, such as stars, keep their noise. By default observed pixels
        are returned unchanged, unless they are outliers; the noise is still estimated, but only to
        improve the missing pixels. With 0, the image is assumed to be noiseless.
    method : str, default "nonlocal"
        "mixture" estimates each patch under one component of a Gaussian mixture that adapts to the
        image. "nonlocal" refines that estimate by non-local Bayes, and takes two or three times as
        long: it fits a Gaussian for each patch to the similar patches near it. Where a hole is over
        20 pixels across and lies in texture, it copies that texture in, which is plausible but
        synthetic. A regular lattice of samples gets the mixture's estimate alone. The name of a
        solver ("mp", "omp", "ols", "gomp", "cosamp", "htp", "camp", "map_omp", "cmp", "kns_omp" or
        "robust_omp") codes 8 x 8 patches in the overcomplete DCT with that solver. "htp" has no
        compiled kernel, so it is far slower than the others.
    outliers : bool, default False
        Also detect and restore impulse noise: scattered corrupted pixels that `observed` does not
        mark. The mixture detects them, whatever the method, in about six times the time of its own
        estimate. A star or a highlight of only a pixel or two is removed too; a larger one is kept.

    Returns
    -------
    array
        A new array with the shape, dtype and scale of `image`, within the range of its observed
        values.

    Examples
    --------
    >>> import numpy as np
    >>> import pursuitlib as pl
    >>> stripes = np.tile(np.repeat([0.2, 0.8], 8), (32, 2))
    >>> damaged = stripes.copy()
    >>> damaged[14:17] = np.nan
    >>> bool(np.abs(pl.inpaint(damaged) - stripes).max() < 0.05)
    True
    """
    if not isinstance(method, str) or method not in METHODS:
        raise ValueError(f"method must be one of {', '.join(METHODS)}, got {method!r}")
    if not isinstance(outliers, bool | np.bool_):
        raise TypeError(
            f"outliers must be True or False, got {type(outliers).__name__}; "
            "mark known damage with observed"
        )
    noise_std = validate_noise_std(noise_std)
    pixels = validate_image(image)
    observed_mask = validate_observed(observed, pixels, np.ma.getmask(image))

    restored = pixels.copy()
    colour, alpha = _split_alpha(restored)
    colour_observed, alpha_observed = _split_alpha(observed_mask)
    restore_in_place(colour, colour_observed, noise_std=noise_std, method=method, outliers=outliers)
    if len(alpha):
        restore_in_place(alpha, alpha_observed, noise_std=0.0, method=method, outliers=False)
    return restored


def estimate_noise(image: ArrayLike, observed: ArrayLike | None = None) -> float:
    """Estimate the standard deviation of an image's noise, from its observed pixels alone.

    This is the value that `inpaint` uses with `noise_std="auto"`. Constant regions, such as bars,
    frames, captions and clipped highlights, are excluded. If the noise is not white, the result is
    the standard deviation of equivalent white noise: for shot noise, about that in the brighter
    half of the image; for a demosaiced colour photograph, that of its luminance subsampled by two.

    Noise and texture cannot always be distinguished in one image. Texture as fine as a pixel, such
    as distant grass, counts as noise if no smooth region is as bright. In a grey image, noise that
    is correlated over several pixels counts as detail. A frame with weak noise of its own is not
    excluded, and determines the result if it has both dark and bright parts.

    Parameters
    ----------
    image, observed
        As for `inpaint`. Alpha is ignored.

    Returns
    -------
    float
        In the units of `image`; 0 if the noise is below about 0.2% of the image's contrast.

    Examples
    --------
    >>> import numpy as np
    >>> import pursuitlib as pl
    >>> stripes = np.tile(np.repeat([50, 200], 16), (96, 3))
    >>> noisy = stripes + np.random.default_rng(0).normal(0, 10, stripes.shape)
    >>> 9 < pl.estimate_noise(noisy) < 11
    True
    """
    pixels = validate_image(image)
    observed_mask = validate_observed(observed, pixels, np.ma.getmask(image))
    colour, _ = _split_alpha(pixels)
    colour_observed, _ = _split_alpha(observed_mask)
    return estimate_channel_noise(colour, colour_observed)


def patch_prior() -> tuple[Array, Array]:
    """Return a copy of the mixture of zero-mean Gaussians that `inpaint` starts from.

    It describes flattened 13 x 13 patches of grey photographs whose pixels run from 0 to 255, with
    each patch's mean subtracted.

    Returns
    -------
    weights : array of shape (128,)
    covs : array of shape (128, 169, 169)
    """
    mixture = load_pretrained_mixture()
    return mixture.weights.astype(float), mixture.covariances.astype(float)


def _split_alpha(array: Array) -> tuple[Array, Array]:
    """Return channels-first views of the colour channels and of alpha, which may be empty."""
    channels = np.moveaxis(np.atleast_3d(array), 2, 0)
    colour_channel_count = 3 if len(channels) >= 3 else 1
    return channels[:colour_channel_count], channels[colour_channel_count:]
