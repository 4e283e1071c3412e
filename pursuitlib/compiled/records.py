"""The records that kernels pass around.

Rows of N samples, M atoms or K selected atoms are zero-padded to whole vectors. An array that does
not apply has no rows. Under mixed precision, those marked * are float32 although the data are
float64: they only rank the atoms. Atoms and signals are scaled by powers of two, which is exact,
so that no square overflows or underflows.
"""

from typing import NamedTuple

import numpy as np

from ..core.constants import StopReason
from ..core.types import Array
from ..jit.memory import allocate_aligned, get_padded_length
from ..jit.references import mutable_record


class Tables(NamedTuple):
    """What the signals of a call share."""

    # The dictionary
    atom_count: int  # M, without padding
    matrix: Array  # the caller's dictionary or its transpose, whichever is C-contiguous
    is_transposed: bool
    atom_scales: Array  # (M,): the power of two by which each atom is multiplied
    atom_energies: Array  # * (M,): over all rows
    panels: Array  # * (M / lanes, N, lanes): the scaled dictionary, in strips one vector wide
    atom_rows: Array  # (M, N): its transpose, if enough selections amortise it
    gram: Array  # * (M, M): D'D + P on the observed rows, if the signals share them
    # The noise and the prior
    noise_root: Array  # (N, N) or the diagonal (1, N): maps whitened samples back to data
    precision: Array  # (M, M) or the diagonal (1, M): P, in units of the noise
    precision_diagonal: Array  # (M,)
    information: Array  # (M,): h = P @ prior mean
    prior_mean_norm: float  # the norm of the whitened prior mean
    stops_on_cost: bool  # `tol` bounds MAP-OMP's cost instead of the data residual
    # The thresholds
    eps: float  # the machine epsilon of the data
    rounding_rtol: float  # a relative norm below this is rounding error
    squared_tie_factor: float  # squared scores within this factor of the best are tied
    min_pivot_ratio: float  # Gram form is unsafe if less of an atom's energy is outside the span
    float32_error_bound: float  # relative error of a product under mixed precision, otherwise 0
    # Control
    cancel_flag: Array  # (1,): set by another thread to end every pursuit


class BatchSlice(NamedTuple):
    """Consecutive signals and their options. An array with one row applies to every signal."""

    Y: Array
    observed: Array
    tol: Array
    max_atoms: Array
    noise_std: Array


class SignalBlock(NamedTuple):
    """The next few signals, whose initial correlations come from one matrix product."""

    y: Array
    mask: Array
    signal_scales: Array
    multiplier: Array  # * the left factor of a product with the panels
    correlations: Array  # *
    atom_energies: Array  # *


@mutable_record
class SignalState:
    """One signal and the state of its pursuit: the compiled counterpart of `Step`."""

    # The signal
    block: SignalBlock
    y: Array  # (N,): 0 where not observed
    mask: Array  # (N,): 1 where observed, otherwise 0
    observed_indices: Array  # a view of index_buffer
    index_buffer: Array
    signal_scale: float  # the power of two by which y is multiplied; 0 if y is not finite
    data_energy: float  # of the observed data
    total_energy: float  # of the whitened data and the prior mean together
    squared_tol: float
    noise_std: float
    max_atoms: int
    # The scores
    correlations: Array  # * (M,): with the residual; D'y + h at the start
    atom_energies: Array  # * (M,): the diagonal of the Gram matrix, prior included
    inverse_energies: Array  # * (M,): 0 for an atom that is not usable
    score_factors: Array  # * (M,): the same, but also 0 for a selected atom
    projected_energies: Array  # * (M,): of each atom's projection on the span of the support
    scores: Array  # * (M,): squared
    # The fit
    support: Array  # (K,), without padding
    atoms: Array  # the shared atom_rows, or else (K, N): copies of the selected atoms
    atom_row_indices: Array  # (K,): the row of `atoms` that holds each selected atom
    x: Array  # (K,)
    r: Array  # (N,): y - D x, and 0 where not observed
    w: Array  # (N,): the weights of a robust solver's last fit
    # The summary of the slice
    max_atom_count: int
    max_stop_code: int


class PursuitResult(NamedTuple):
    """How a pursuit ended. Its support and coefficients are in the `SignalState`."""

    atom_count: int
    residual_energy: float
    stop_reason: StopReason


def allocate_signal_state(tables: Tables, block_size: int, K: int) -> SignalState:
    """Allocate the state for pursuits of up to K atoms, in blocks of `block_size` signals."""
    dtype = tables.atom_scales.dtype
    scoring_dtype = tables.panels.dtype
    M = len(tables.atom_scales)
    N = get_padded_length(tables.panels.shape[1], dtype)
    # One allocation for each dtype: a call with one signal can spend longer here than solving.
    y, mask, r, w, atoms, x = allocate_aligned(
        dtype, (block_size, N), (block_size, N), (N,), (N,), (K, N), (get_padded_length(K, dtype),)
    )
    multiplier, correlations, atom_energies, atom_vectors = allocate_aligned(
        scoring_dtype, (block_size, N), (block_size, M), (block_size, M), (4, M)
    )
    inverse_energies, score_factors, projected_energies, scores = atom_vectors
    for array in y, mask, multiplier:
        array.fill(0)
    index_buffer = np.empty(N + 1, np.intp)
    block = SignalBlock(
        y=y,
        mask=mask,
        signal_scales=np.empty(block_size),
        multiplier=multiplier,
        correlations=correlations,
        atom_energies=atom_energies,
    )
    return SignalState(
        block=block,
        y=y[0],
        mask=mask[0],
        observed_indices=index_buffer,
        index_buffer=index_buffer,
        signal_scale=0.0,
        data_energy=0.0,
        total_energy=0.0,
        squared_tol=0.0,
        noise_std=0.0,
        max_atoms=0,
        correlations=correlations[0],
        atom_energies=atom_energies[0],
        inverse_energies=inverse_energies,
        score_factors=score_factors,
        projected_energies=projected_energies,
        scores=scores,
        support=np.arange(K),
        atoms=atoms,
        atom_row_indices=np.arange(K),
        x=x,
        r=r,
        w=w,
        max_atom_count=0,
        max_stop_code=0,
    )
