"""The synthetic problems that the suites share."""

from dataclasses import dataclass

import numpy as np

from pursuitlib.core.types import Array
from pursuitlib.experiments import sparse_signals


@dataclass(frozen=True, kw_only=True)
class ProblemSize:
    """A batch of `signal_count` signals, each of K atoms from an N x M dictionary."""

    N: int
    M: int
    K: int
    signal_count: int

    @property
    def label(self) -> str:
        return f"{self.N}×{self.M}, {self.K} atoms"


def make_noiseless_problem(size: ProblemSize, seed: int = 0) -> tuple[Array, Array, Array]:
    """Return a Gaussian dictionary D with unit-norm atoms, K-sparse codes X, and Y = X @ D.T."""
    return sparse_signals(size.signal_count, size.N, size.M, size.K, seed=seed)


def sample_white_noise(shape: tuple[int, ...], seed: int = 1) -> Array:
    return np.random.default_rng(seed).normal(size=shape)


def add_noise(Y: Array, seed: int = 1) -> Array:
    """Return `Y` with white noise at an SNR of 20 dB."""
    return Y + 0.1 * Y.std() * sample_white_noise(Y.shape, seed)


def make_noisy_problem(size: ProblemSize) -> tuple[Array, Array]:
    """Return a dictionary D, and K-sparse signals Y at an SNR of 20 dB."""
    D, _, Y = make_noiseless_problem(size)
    return D, add_noise(Y)


def sample_observed_mask(shape: tuple[int, ...], missing_fraction: float) -> Array:
    return np.random.default_rng(2).random(shape) >= missing_fraction
