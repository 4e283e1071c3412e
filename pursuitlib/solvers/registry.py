"""The single-channel solvers by name, for the interfaces that take a `method`."""

from collections.abc import Callable

from ..solution import Solution
from .bayesian import camp, map_omp
from .greedy import gomp, mp, ols, omp
from .robust import cmp, kns_omp, robust_omp
from .thresholding import cosamp, htp

SOLVERS: dict[str, Callable[..., Solution]] = {
    solver.__name__: solver
    for solver in (mp, omp, ols, gomp, cosamp, htp, camp, map_omp, cmp, kns_omp, robust_omp)
}
