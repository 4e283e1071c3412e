"""The noise models in the poster of Zhang et al., and the errors that it reports for them."""

import numpy as np

from ..core.types import Array
from .arguments import check_choice, check_range
from .data import Seed, draw_subset_masks

NOISES = {
    "chi2": "χ²(1)",
    "exponential": "Exponential",
    "student": "Student t",
    "zeroed": "Missing",
    "gaussian": "Gaussian",
    "white": "White",
    "gross": "Gross outliers",
}
# The poster gives no noise levels. These reproduce its OMP errors approximately, and give
# white noise an SNR of 0 dB.
HEAVY = {"chi2": 1, "exponential": 1, "student": 1, "zeroed": 0.1, "gaussian": 0.5, "white": 1}
MILD = {noise: amount if noise == "zeroed" else amount / 10 for noise, amount in HEAVY.items()}
# The mean errors that the poster reports, in the order of HEAVY.
POSTER = {
    "omp": (11.91, 12.60, 14.80, 0.45, 5.04, 4.51),
    "gomp": (12.55, 11.90, 14.68, 0.58, 5.09, 4.38),
    "cosamp": (15.88, 12.78, 17.56, 0.61, 4.92, 6.23),
    "cmp": (6.12, 9.00, 11.25, 0.0133, 5.22, 6.21),
    "kns_omp": (5.89, 7.97, 10.85, 0.0015, 4.73, 3.96),
}


def corrupt(Y: Array, noise: str, amount: float, *, seed: Seed = 0) -> Array:
    """Return a noisy copy of the signals `Y`, one per row.

    The meaning of `amount` depends on `noise`:

    ``"chi2"``, ``"exponential"``, ``"student"``, ``"gaussian"``
        The scale of samples from chi-square(1), exponential(1), t(3) or N(0, 1). None is centred.
    ``"white"``
        The norm of Gaussian noise over the norm of its signal: the SNR is -20 log10(amount) dB.
    ``"zeroed"``
        The fraction of the samples that are set to zero.
    ``"gross"``
        The fraction of the samples with an outlier of either sign, 10 to 50 times 1 / sqrt(N),
        the RMS entry of a unit-norm atom. All samples get Gaussian noise of 0.05 times that entry.

    >>> corrupt(np.ones((2, 10)), "zeroed", 0.3).sum(axis=1)
    array([7., 7.])
    """
    check_choice("noise", noise, NOISES)
    max_amount = 1 if noise in ("zeroed", "gross") else np.inf
    check_range(f"amount for {noise!r}", amount, maximum=max_amount)
    rng = np.random.default_rng(seed)
    match noise:
        case "chi2":
            return Y + amount * rng.chisquare(1, Y.shape)
        case "exponential":
            return Y + amount * rng.exponential(1, Y.shape)
        case "student":
            return Y + amount * rng.standard_t(3, Y.shape)
        case "gaussian":
            return Y + amount * rng.standard_normal(Y.shape)
        case "white":
            unit_noise = rng.standard_normal(Y.shape)
            norm_ratio = np.linalg.norm(Y, axis=-1) / np.linalg.norm(unit_noise, axis=-1)
            return Y + amount * norm_ratio[..., None] * unit_noise
    N = Y.shape[-1]
    outlier_mask = draw_subset_masks(Y.shape, round(amount * N), rng)
    if noise == "zeroed":
        return np.where(outlier_mask, 0, Y)
    magnitudes = rng.uniform(10, 50, Y.shape)
    signs = rng.choice([-1, 1], Y.shape)
    outliers = np.where(outlier_mask, signs * magnitudes, 0)
    return Y + (outliers + 0.05 * rng.standard_normal(Y.shape)) / np.sqrt(N)
