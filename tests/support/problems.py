"""Test problems and Hypothesis strategies for the solvers."""

import numpy as np
import pytest
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.fft import idct

import pursuitlib as pl
from pursuitlib.experiments import SOUNDS, photograph, sound
from tests.support.solvers import PRIOR_CLASSES

COMPRESSIBLE_SOURCES = ["camera", *(pytest.param(name, marks=pytest.mark.slow) for name in SOUNDS)]

seeds = st.integers(0, 2**32)


def make_random_problem(seed, N=24, M=40, signal_count=6, missing_fraction=0.0):
    """Return Gaussian atoms of unequal norms, Gaussian signals and their masks."""
    rng = np.random.default_rng(seed)
    D = rng.normal(size=(N, M)) * rng.uniform(0.2, 5, M)
    Y = rng.normal(size=(signal_count, N))
    observed = rng.random(Y.shape) >= missing_fraction
    return D, Y, observed


def make_outlier_problem(seed, missing_fraction=0.0):
    """Return 60 atoms, four noisy 2-sparse signals and their masks. Two signals have outliers."""
    D, Y, observed = make_random_problem(
        seed, N=45, M=60, signal_count=4, missing_fraction=missing_fraction
    )
    Y += 2 * D.T[:4] - D.T[4:8]
    Y[:2, ::11] += 40
    return D, Y, observed


@st.composite
def draw_degenerate_problem(draw):
    """Draw a small problem with zeros, duplicate atoms, exact ties and a wide dynamic range."""
    N = draw(st.integers(1, 7))
    M = draw(st.integers(1, 9))
    entries = st.sampled_from([0, 0, 1, 1, -1, 2, 0.1, 1 + 1e-7, 1e-4, 1e4])
    D = draw(arrays(float, (N, M), elements=entries))
    Y = draw(arrays(float, (5, N), elements=entries))
    observed = draw(arrays(bool, (5, N), elements=st.sampled_from([True, True, False])))
    return D, Y, observed


def make_random_covariance(seed, size):
    factor = np.random.default_rng(seed).normal(size=(size, size + 3))
    return factor @ factor.T / size


# One `noise_cov` of each accepted shape, for the default N of `make_random_problem`.
NOISE_COVARIANCES = {
    "scalar": 0.3,
    "diagonal": np.linspace(0.05, 2, 24),
    "full": make_random_covariance(5, 24),
}


def make_ar1_covariance(correlation, size):
    """Return the covariance of a first-order autoregressive process of unit variance."""
    indices = np.arange(size)
    return correlation ** abs(np.subtract.outer(indices, indices))


def make_random_prior(prior_class, seed, M):
    mean = 0.3 * np.random.default_rng(seed).normal(size=M)
    return prior_class(mean, make_random_covariance(seed, M))


def make_prior_options(solver, M, noise_std=0.1):
    """Return a random `prior` and `noise_std` if `solver` requires them, and otherwise nothing."""
    if solver not in PRIOR_CLASSES:
        return {}
    return {"prior": make_random_prior(PRIOR_CLASSES[solver], 0, M), "noise_std": noise_std}


def split_into_patches(image):
    """Return the non-overlapping 8 x 8 patches of `image`, one flattened patch a row."""
    return image.reshape(len(image) // 8, 8, -1, 8).swapaxes(1, 2).reshape(-1, 64)


def make_impulse_noise_problem(source, impulse_rate):
    """Return D, clean signals, corrupted signals and `max_atoms` for a photograph or a sound."""
    if source in SOUNDS:
        D = idct(np.eye(256), axis=0, norm="ortho")
        Y_clean = sound(source)[:65536].reshape(-1, 256)[::3]
        max_atoms = 32
    else:
        D = pl.overcomplete_dct()
        Y_clean = split_into_patches(photograph(source)[100:300, 150:350])
        max_atoms = 10
    rng = np.random.default_rng(0)
    shape = Y_clean.shape
    impulses = Y_clean.std() * rng.uniform(3, 8, shape) * rng.choice([-1, 1], shape)
    Y = Y_clean + impulses * (rng.random(shape) < impulse_rate)
    return D, Y_clean, Y, max_atoms
