"""Problems from applications outside the book, and their metrics. The benchmarks use them too."""

import numpy as np
import pylops
import skimage

from pursuitlib.experiments import sparse_signals
from pursuitlib.experiments.data import draw_subset_masks

ATOM_MATCH_CORRELATION = 0.99


def sample_complex_normal(rng, *shape):
    """Sample circular complex Gaussian entries of unit variance."""
    return (rng.normal(size=shape) + 1j * rng.normal(size=shape)) / np.sqrt(2)


def make_ofdm_problem(signal_count, pilot_count, seed=0):
    """Return D, X, Y and the pilot mask for OFDM channel estimation at an SNR of 20 dB.

    Each channel has 6 taps among 128 delays, and is measured on `pilot_count` of 512 subcarriers.
    """
    rng = np.random.default_rng(seed)
    D = np.exp(-2j * np.pi * np.outer(np.arange(512), np.arange(128)) / 512)
    tap_mask = draw_subset_masks((signal_count, 128), 6, rng)
    X = tap_mask * sample_complex_normal(rng, signal_count, 128) / np.sqrt(6)
    Y = X @ D.T + 0.1 * sample_complex_normal(rng, signal_count, 512)
    observed = draw_subset_masks((signal_count, 512), pilot_count, rng)
    return D, X, Y, observed


def make_mri_problem(side_length, seed=0):
    """Return a flattened phantom, its wavelet synthesis operator W, the sensing operator A and y.

    A maps wavelet coefficients to a quarter of k-space, sampled densely at low frequencies.
    """
    rng = np.random.default_rng(seed)
    shape = (side_length, side_length)
    pixel_count = side_length**2
    image = skimage.transform.resize(skimage.data.shepp_logan_phantom(), shape).ravel()
    frequencies = np.fft.fftfreq(side_length)
    radius = np.hypot(*np.meshgrid(frequencies, frequencies)).ravel()
    density = 1 / (0.02 + radius) ** 2
    indices = rng.choice(pixel_count, pixel_count // 4, replace=False, p=density / density.sum())
    W = pylops.signalprocessing.DWT2D(shape, wavelet="haar", level=4, dtype=complex).H
    F = pylops.signalprocessing.FFT2D(shape, engine="scipy")
    sampling = pylops.Restriction(pixel_count, np.sort(indices), dtype=complex) @ F
    y = sampling @ image + 0.002 * sample_complex_normal(rng, len(indices))
    return image, W, sampling @ W, y


def make_unmixing_problem(signal_count, seed=0):
    """Return D, X and Y for mixtures of 4 among 60 coherent spectra of 6 peaks in 200 bands."""
    rng = np.random.default_rng(seed)
    bands = np.linspace(0, 1, 200)[:, None, None]
    centres = rng.random((60, 6))
    widths = rng.uniform(0.03, 0.15, (60, 6))
    D = np.exp(-(((bands - centres) / widths) ** 2) / 2).sum(axis=2)
    X = draw_subset_masks((signal_count, 60), 4, rng) * rng.uniform(0.5, 1.5, (signal_count, 60))
    Y = X @ D.T + 0.02 * rng.normal(size=(signal_count, 200))
    return D, X, Y


def make_joint_sparse_problem(signal_count, channel_count, N=32, M=128, K=8, noise_std=0.1, seed=0):
    """Return D, X and Y for signals whose channels share a support of K atoms."""
    D, X, _ = sparse_signals(signal_count, N, M, K, seed=seed)
    rng = np.random.default_rng(seed + 1)
    X = (X != 0)[:, None] * rng.normal(size=(signal_count, channel_count, M))
    Y = X @ D.T + noise_std * rng.normal(size=(signal_count, channel_count, N))
    return D, X, Y


def make_dictionary_recovery_problem(signal_count, N=32, M=64, K=4, missing_fraction=0.3, seed=0):
    """Return a dictionary, K-sparse signals from it with 3% noise, and their masks."""
    D, _, Y = sparse_signals(signal_count, N, M, K, seed=seed)
    rng = np.random.default_rng(seed + 1)
    Y = Y + 0.03 * Y.std() * rng.normal(size=Y.shape)
    observed = rng.random(Y.shape) >= missing_fraction
    return D, Y, observed


def compute_atom_recovery_rate(D_true, D_learned):
    """Return the fraction of the atoms of `D_true` that an atom of `D_learned` matches."""
    max_correlations = abs(D_true.conj().T @ D_learned).max(axis=1)
    return (max_correlations > ATOM_MATCH_CORRELATION).mean()


def compute_support_recovery_rate(X_estimated, X_true):
    """Return the fraction of the codes whose largest entries are on the support of `X_true`."""
    M = X_true.shape[-1]
    magnitudes = abs(X_estimated).reshape(-1, M)
    support_mask = (X_true != 0).reshape(-1, M)
    min_on_support = np.where(support_mask, magnitudes, np.inf).min(axis=1)
    max_off_support = np.where(support_mask, 0, magnitudes).max(axis=1)
    return (min_on_support > max_off_support).mean()
