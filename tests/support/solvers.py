"""The solvers' names by family, and one signature for calling any of them."""

import numpy as np
import pytest

import pursuitlib as pl

ORTHOGONAL_SOLVERS = ["omp", "ols", "gomp", "cosamp"]
BAYESIAN_SOLVERS = ["camp", "map_omp"]
ROBUST_SOLVERS = ["cmp", "kns_omp", "robust_omp"]
# The single-channel solvers that have a kernel. `htp` has none, and `somp` takes several channels.
COMPILED_SOLVERS = ["mp", *ORTHOGONAL_SOLVERS, *BAYESIAN_SOLVERS, *ROBUST_SOLVERS]
SINGLE_CHANNEL_SOLVERS = [*COMPILED_SOLVERS, "htp"]
ALL_SOLVERS = [*SINGLE_CHANNEL_SOLVERS, "somp"]
PRIOR_CLASSES = {"camp": pl.NonzeroPrior, "map_omp": pl.GaussianPrior}

parametrize_compiled_solvers = pytest.mark.parametrize("solver", COMPILED_SOLVERS)
parametrize_precisions = pytest.mark.parametrize("dtype", [np.float64, np.float32])
# Selects the `engine` fixture, for a test that is slow only in the NumPy engine.
parametrize_engines_with_slow_numpy = pytest.mark.parametrize(
    "engine", ["compiled", pytest.param("numpy", marks=pytest.mark.slow)], indirect=True
)


def run_solver(solver, D, y, *, y_scale=1.0, x_scale=1.0, **options):
    """Call the solver of this name.

    A Bayesian solver defaults to a flat prior and negligible noise, relative to the magnitudes
    `x_scale` of the coefficients and `y_scale` of the samples.
    """
    if solver in PRIOR_CLASSES:
        M = np.shape(D)[-1]
        flat_prior = PRIOR_CLASSES[solver](np.zeros(M), 1e6 * x_scale**2 * np.eye(M))
        options = {"prior": flat_prior, "noise_std": 1e-4 * y_scale} | options
    return getattr(pl, solver)(D, y, **options)


def get_support(solution, index=()):
    """Return the atoms of the signal at `index` in order of selection, without padding."""
    return solution.support[index][: solution.n_atoms[index]].tolist()
