"""The public functions around the solvers, against the equivalent NumPy or scikit-learn code."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from sklearn.decomposition import SparseCoder

import pursuitlib as pl
from pursuitlib.core.types import Array
from pursuitlib.sklearn import PursuitCoder

from .measurement import time_against_peer
from .problems import ProblemSize, make_noisy_problem
from .storage import Row

SIZE = ProblemSize(N=64, M=256, K=8, signal_count=100_000)
CODER_SIGNAL_COUNT = 5000


def compute_pairwise_covariance_eigenvalues(X: Array) -> Array:
    """Do the work of `NonzeroPrior.fit` on the dense codes `X`."""
    indicators = (X != 0).astype(float)
    centred = (X - X.sum(axis=0) / indicators.sum(axis=0)) * indicators
    return np.linalg.eigh(centred.T @ centred / (indicators.T @ indicators)).eigenvalues


def augment_with_numpy(D: Array, Y: Array, prior: pl.GaussianPrior) -> tuple[Array, Array]:
    """Do the work of `augment`, for noise of unit variance."""
    inverse_root = np.linalg.inv(np.linalg.cholesky(prior.cov))
    D_augmented = np.vstack([D, inverse_root])
    Y_augmented = np.hstack([Y, np.tile(inverse_root @ prior.mean, (len(Y), 1))])
    return D_augmented, Y_augmented


def compare_helper(
    *, function: str, peer: str, run_library: Callable[[], object], run_peer: Callable[[], object]
) -> Row:
    return {"function": function, "peer": peer, **time_against_peer(run_library, run_peer)}


def measure_helpers() -> Iterator[Row]:
    D, Y = make_noisy_problem(SIZE)
    solution = pl.omp(D, Y, max_atoms=SIZE.K)
    X = solution.coef
    prior = pl.GaussianPrior.fit(solution)
    sparse_coder = SparseCoder(D.T, transform_n_nonzero_coefs=SIZE.K)

    yield compare_helper(
        function="GaussianPrior.fit",
        peer="np.cov",
        run_library=lambda: pl.GaussianPrior.fit(solution),
        run_peer=lambda: np.cov(X.T),
    )
    yield compare_helper(
        function="GaussianPrior.fit, dense codes",
        peer="np.cov",
        run_library=lambda: pl.GaussianPrior.fit(X),
        run_peer=lambda: np.cov(X.T),
    )
    yield compare_helper(
        function="NonzeroPrior.fit",
        peer="dense pairwise sums",
        run_library=lambda: pl.NonzeroPrior.fit(solution),
        run_peer=lambda: compute_pairwise_covariance_eigenvalues(X),
    )
    yield compare_helper(
        function="Solution.reconstruction",
        peer="coef @ D.T",
        run_library=lambda: replace(solution).reconstruction,  # a copy has no cached value
        run_peer=lambda: X @ D.T,
    )
    yield compare_helper(
        function="augment",
        peer="np.hstack",
        run_library=lambda: pl.augment(D, Y, prior, noise_std=1),
        run_peer=lambda: augment_with_numpy(D, Y, prior),
    )
    yield compare_helper(
        function=f"PursuitCoder, {CODER_SIGNAL_COUNT} signals",
        peer="SparseCoder",
        run_library=lambda: PursuitCoder(D, max_atoms=SIZE.K).transform(Y[:CODER_SIGNAL_COUNT]),
        run_peer=lambda: sparse_coder.transform(Y[:CODER_SIGNAL_COUNT]),
    )
