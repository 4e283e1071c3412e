"""Greedy sparse reconstruction: the library behind the book."""

from .dictionaries import Dictionary, overcomplete_dct
from .images import estimate_noise, inpaint
from .learning import learn_dictionary
from .priors import GaussianPrior, NonzeroPrior
from .solution import Solution
from .solvers.bayesian import augment, camp, map_omp
from .solvers.greedy import gomp, mp, ols, omp
from .solvers.loop import pursue
from .solvers.robust import cmp, kns_omp, robust_omp
from .solvers.simultaneous import somp
from .solvers.step import Step
from .solvers.thresholding import cosamp, htp

__all__ = [
    "Dictionary",
    "GaussianPrior",
    "NonzeroPrior",
    "Solution",
    "Step",
    "augment",
    "camp",
    "cmp",
    "cosamp",
    "estimate_noise",
    "gomp",
    "htp",
    "inpaint",
    "kns_omp",
    "learn_dictionary",
    "map_omp",
    "mp",
    "ols",
    "omp",
    "overcomplete_dct",
    "pursue",
    "robust_omp",
    "somp",
]
