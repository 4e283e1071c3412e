"""The patch inpainting experiment of Rencker, Wang and Plumbley (2017)."""

from typing import Any, NamedTuple

import numpy as np

from ..core.types import Array
from ..dictionaries import overcomplete_dct
from ..priors import GaussianPrior, NonzeroPrior
from ..solution import Solution
from ..solvers.bayesian import camp, map_omp
from ..solvers.greedy import omp
from .arguments import check_choice, check_range
from .data import PATCH_SIZE, Seed

DCT = overcomplete_dct(PATCH_SIZE, 256)
DCT.setflags(write=False)
METHODS = ("omp", "camp", "map_omp")
NOISE_STD = 30
MAX_ATOMS = 32


class Priors(NamedTuple):
    """The priors fitted to one set of codes: `full` for MAP-OMP and `nonzero` for CAMP."""

    full: GaussianPrior
    nonzero: NonzeroPrior


def learn_priors(patches: Array) -> Priors:
    """Fit both priors to the OMP codes of clean `patches`, with `MAX_ATOMS` atoms of the `DCT`."""
    codes = omp(DCT, patches, max_atoms=MAX_ATOMS)
    return Priors(GaussianPrior.fit(codes), NonzeroPrior.fit(codes))


class Damaged(NamedTuple):
    """Noisy pixels `y`, which are NaN where not `observed`, and the noise's standard deviation."""

    y: Array
    observed: Array
    noise_std: float


def damage(
    clean: Array, missing: float, noise_std: float = NOISE_STD, *, seed: Seed = 0
) -> Damaged:
    """Add white Gaussian noise, and delete each pixel independently with probability `missing`.

    With the same `seed`, a larger `missing` deletes a superset of the pixels.
    """
    check_range("missing", missing, maximum=1)
    rng = np.random.default_rng(seed)
    observed = rng.random(clean.shape) >= missing
    noisy = rng.normal(clean, noise_std)
    return Damaged(y=np.where(observed, noisy, np.nan), observed=observed, noise_std=noise_std)


def solve(method: str, damaged: Damaged, priors: Priors, **options: Any) -> Solution:
    """Run one of the `METHODS` on patches. `options` override the experiment's stopping rules."""
    check_choice("method", method, METHODS)
    options = {"noise_std": damaged.noise_std, "max_atoms": MAX_ATOMS} | options
    if method == "omp":
        return omp(DCT, damaged.y, observed=damaged.observed, **options)
    if method == "camp":
        return camp(DCT, damaged.y, priors.nonzero, observed=damaged.observed, **options)
    return map_omp(DCT, damaged.y, priors.full, observed=damaged.observed, **options)
