"""Learn a dictionary from signals, by the method of optimal directions (MOD) on mini-batches."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy.linalg import cho_factor, cho_solve
lazy from scipy.sparse import csr_array
lazy from tqdm import trange

from .core.blas import limit_blas_threads
from .core.linalg import compute_column_norms
from .core.types import Array
from .core.validation import as_numeric_array, check_integer
from .problem.batch import select_signals
from .problem.validation import validate_problem
from .solvers.greedy import omp

MAX_ATOM_COUNT = 16384  # X'X then takes 2 GB
MAX_SINGLE_THREAD_ATOM_COUNT = 1024  # up to this size, BLAS threads cost more than they save
# Batch sizes, in signals for each atom. The large final batches average out the noise.
INITIAL_BATCH_RATIO = 4
FINAL_BATCH_RATIO = 32
SEARCH_FRACTION = 0.8  # of the steps, in which codes grow and atoms are replaced
AVERAGE_DECAY = 0.8  # of the moving averages of each atom's activations and energy
REPLACEMENT_PERIOD = 4  # steps
MIN_RELATIVE_ACTIVATION = 0.2  # an atom used less than this fraction of the mean is replaced
MAX_COHERENCE = 0.95  # an atom whose cosine with an earlier one exceeds this is replaced
_VALIDATION_CHUNK_ENTRIES = 2**18


def learn_dictionary(
    Y: ArrayLike,
    *,
    n_atoms: int = 256,
    max_atoms: int = 8,
    observed: ArrayLike | None = None,
    seed: int | np.random.Generator | None = 0,
    n_steps: int = 100,
) -> Array:
    """Learn atoms in which the signals have sparse codes, even if samples are missing.

    Each step codes a random batch by `omp`, and moves the atoms towards their least-squares fit
    to it (the method of optimal directions). The codes start with one atom and grow to
    `max_atoms`. An atom that is rarely used, or that duplicates another, is replaced by the
    residual of a badly fitted signal. Memory does not grow with the number of signals, so `Y` may
    be a memory map. After two seconds a progress bar appears; TQDM_DISABLE=1 hides it.

    Parameters
    ----------
    Y : array, shape (..., N)
        One signal in each row. Signals are weighted by their magnitude. Complex signals are coded
        in NumPy, which is far slower.
    n_atoms : int, default 256
        At most 16,384.
    max_atoms : int, default 8
        The number of atoms in each code. It must be below the mean number of observed samples,
        or any atoms would fit.
    observed : bool array, optional
        As for `omp`. Each of the N samples must be observed in some signal.
    seed : int or Generator, default 0
        On one machine, the same seed gives the same atoms.
    n_steps : int, default 100
        The number of batches. They grow from 4 to 32 signals for each atom, counting at least
        256 atoms.

    Returns
    -------
    array, shape (N, n_atoms)
        Atoms of unit norm, in the precision of `Y`.

    Examples
    --------
    Four hidden atoms, two to a signal, with a fifth of the samples missing:

    >>> import numpy as np, pursuitlib as pl
    >>> rng = np.random.default_rng(0)
    >>> hidden = np.linalg.qr(rng.normal(size=(16, 4)))[0]
    >>> Y = (rng.permuted([[1, 1, 0, 0]] * 500, axis=1) * rng.normal(size=(500, 4))) @ hidden.T
    >>> D = pl.learn_dictionary(Y, n_atoms=4, max_atoms=2, observed=rng.random(Y.shape) < 0.8)
    >>> abs(hidden.T @ D).max(axis=1).round(3).tolist()
    [1.0, 1.0, 1.0, 1.0]
    """
    n_atoms = check_integer("n_atoms", n_atoms, minimum=1)
    max_atoms = check_integer("max_atoms", max_atoms, minimum=1)
    n_steps = check_integer("n_steps", n_steps, minimum=1)
    if n_atoms > MAX_ATOM_COUNT:
        raise ValueError(f"n_atoms can be at most {MAX_ATOM_COUNT}, got {n_atoms}")
    with limit_blas_threads(n_atoms <= MAX_SINGLE_THREAD_ATOM_COUNT):
        training_set = TrainingSet(Y, observed, max_atoms)
        rng = np.random.default_rng(seed)
        return run_minibatch_mod(training_set, n_atoms, max_atoms, n_steps, rng)


def run_minibatch_mod(
    training_set: TrainingSet, M: int, K: int, step_count: int, rng: np.random.Generator
) -> Array:
    """Return M atoms, learned from codes of up to K atoms."""
    D = rng.normal(size=(training_set.sample_count, M)).astype(training_set.dtype)
    D /= compute_column_norms(D)
    initial_atoms, _ = training_set.draw_batch(rng, M)
    replace_atoms(D, np.arange(M), initial_atoms)
    activations = np.zeros(M)
    energies = np.zeros(M)
    for step in trange(step_count, desc="Learning", unit="batch", leave=False, delay=2):
        progress = (step + 1) / step_count
        batch_growth = (FINAL_BATCH_RATIO / INITIAL_BATCH_RATIO) ** progress
        batch_size = int(max(M, 256) * INITIAL_BATCH_RATIO * batch_growth)
        batch, observed = training_set.draw_batch(rng, batch_size)
        sparsity = min(K, 1 + int(K * progress / SEARCH_FRACTION))
        X = omp(D, batch, observed=observed, max_atoms=sparsity).tocsr()
        residuals = (batch - X @ D.T) * observed
        activations = AVERAGE_DECAY * activations + np.bincount(X.indices, minlength=M)
        batch_energies = np.bincount(X.indices, abs(X.data) ** 2, M)
        energies = AVERAGE_DECAY * energies + (1 - AVERAGE_DECAY) * batch_energies
        learning_rate = min(1, (step_count - step) / step_count / (1 - SEARCH_FRACTION))
        D += learning_rate * compute_mod_update(X, residuals, observed, energies).T
        D /= compute_column_norms(D)
        if progress < SEARCH_FRACTION and (step + 1) % REPLACEMENT_PERIOD == 0:
            duplicate_mask = np.triu(abs(D.conj().T @ D), 1).max(axis=0) > MAX_COHERENCE
            rare_mask = activations < MIN_RELATIVE_ACTIVATION * activations.mean()
            replaced_indices = np.flatnonzero(duplicate_mask | rare_mask)
            replace_atoms(D, replaced_indices, residuals)
            activations[replaced_indices] = activations.mean()
    return D


def compute_mod_update(X: csr_array, residuals: Array, observed: Array, energies: Array) -> Array:
    """Return MOD's change to the atoms, ``inv(X'X) X' residuals``, with one atom in each row.

    X'X is averaged with each atom's moving average `energies`, which damps the change of an atom
    that this batch rarely uses. Where samples are missing, X'X overstates the curvature for an
    entry of an atom, and that entry's step is scaled up to compensate.
    """
    X_adjoint = X.conj().T.tocsr()
    gram = (X_adjoint @ X).toarray()
    correlations = X_adjoint @ residuals
    damping = energies + 1e-6 * energies.max() + 1e-30
    curvature = (np.diag(gram).real + damping)[:, None]
    gram[np.diag_indices_from(gram)] += damping
    mask_correction: Array | int = 1
    if not observed.all():
        missing = np.broadcast_to(~observed, residuals.shape).astype(correlations.real.dtype)
        missing_curvature = abs(X_adjoint).power(2) @ missing
        mask_correction = np.sqrt(curvature / (curvature - missing_curvature))
    return 2 * mask_correction * cho_solve(cho_factor(gram), mask_correction * correlations)


def replace_atoms(D: Array, indices: Array, candidates: Array) -> None:
    """Replace the atoms at `indices` by the largest non-zero rows of `candidates`, normalised."""
    norms = compute_column_norms(candidates.T)
    replaced_count = min(len(indices), int(np.count_nonzero(norms > 1e-15)))
    largest_rows = np.argsort(-norms)[:replaced_count]
    D[:, indices[:replaced_count]] = candidates[largest_rows].T / norms[largest_rows]


class TrainingSet:
    """The training signals, validated one chunk at a time and then drawn in random batches."""

    def __init__(self, Y: ArrayLike, observed: ArrayLike | None, max_atoms: int) -> None:
        shape = as_numeric_array("Y", Y).shape
        if len(shape) < 2 or 0 in shape:
            raise ValueError(f"Y must have shape (n, N), one signal in each row, got {shape}")
        self.sample_count = shape[-1]
        # A float32 placeholder for D lets Y alone determine the precision.
        placeholder = np.ones((self.sample_count, 1), np.float32)
        self._problem = validate_problem(placeholder, Y, observed)
        self.dtype = self._problem.dtype
        self._peak = 0.0
        signal_count = len(self._problem.Y)
        observed_counts = np.zeros(self.sample_count)
        chunk_size = 1 + _VALIDATION_CHUNK_ENTRIES // self.sample_count
        for start in range(0, signal_count, chunk_size):
            signals, masks = self._read_signals(slice(start, start + chunk_size))
            finite_mask = np.isfinite(signals).all(axis=1)
            if not finite_mask.all():
                index = start + int(np.argmin(finite_mask))
                raise self._problem.make_nonfinite_signal_error(index, name="Y")
            observed_counts += np.broadcast_to(masks, signals.shape).sum(axis=0)
            self._peak = max(self._peak, float(abs(signals).max()))
        if not observed_counts.all():
            raise ValueError(
                f"sample {np.argmin(observed_counts)} is observed in no signal, so the atoms "
                "cannot be learned there; remove it from Y"
            )
        mean_observed_count = observed_counts.sum() / signal_count
        if max_atoms > 1 and max_atoms >= mean_observed_count:
            raise ValueError(
                f"max_atoms is {max_atoms}, but a signal has {mean_observed_count:.3g} observed "
                "samples, so any atoms would fit; lower it, and check that signals are rows"
            )

    def _read_signals(self, indices: slice | Array) -> tuple[Array, Array]:
        masks = select_signals(self._problem.observed, indices)
        signals = np.where(masks, self._problem.Y[indices], 0)
        return signals.astype(self.dtype, copy=False), masks

    def draw_batch(self, rng: np.random.Generator, size: int) -> tuple[Array, Array]:
        """Return random signals, scaled into [-1, 1] and 0 where missing, and their masks."""
        signal_count = len(self._problem.Y)
        indices = np.sort(rng.choice(signal_count, min(size, signal_count), replace=False))
        signals, masks = self._read_signals(indices)
        return signals / (self._peak or 1), masks
