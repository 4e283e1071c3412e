"""Validate the arguments of a solver call, and flatten them into a `BatchProblem`."""

import numpy as np
from numpy.typing import ArrayLike

from ..core.constants import UNLIMITED
from ..core.types import Array, MaxAtoms
from ..core.validation import (
    as_boolean_mask,
    as_numeric_array,
    as_unmasked_array,
    check_integer,
    check_nonnegative_float,
)
from ..dictionaries import DictionaryLike, as_dictionary
from ..priors import Prior
from .batch import NO_NOISE, BatchProblem

ENGINES = ("auto", "numpy", "compiled")

_BOOLEAN_TYPES = (bool, np.bool_)
_SINGLE_PRECISION_CODES = "efF"  # float16, float32 and complex64
_BOOL = np.dtype(bool)
_INT64 = np.dtype(np.int64)
_FLOAT32 = np.dtype(np.float32)
_FLOAT64 = np.dtype(np.float64)
_NO_LIMIT = np.array([UNLIMITED])


def validate_problem(
    D: DictionaryLike,
    y: ArrayLike,
    observed: ArrayLike | None = None,
    max_atoms: MaxAtoms = None,
    tol: ArrayLike | None = None,
    noise_std: ArrayLike | None = None,
    nonnegative: bool = False,
    engine: str = "auto",
) -> BatchProblem:
    """Validate the arguments that `omp` documents."""
    D = as_dictionary(D)
    N = D.shape[0]
    Y = as_numeric_array("y", y)
    if Y.shape == (0,):  # An empty list of signals.
        Y = Y.reshape(0, N)
    if Y.ndim == 0 or Y.shape[-1] != N:
        raise _make_signal_shape_error(Y, D.shape)
    if observed is None and type(y) is np.ndarray:
        mask = np.empty((1, N), _BOOL)  # np.ones is measurably slower, for one signal.
        mask.fill(True)
    else:
        Y, mask = _broadcast_mask(Y, y, observed)
    batch_shape = Y.shape[:-1]
    if not isinstance(engine, str) or engine not in ENGINES:
        raise ValueError(f"engine must be one of {', '.join(ENGINES)}, got {engine!r}")
    auto_size = isinstance(max_atoms, str)
    if auto_size and max_atoms != "auto":
        raise ValueError(f'max_atoms must be a number of atoms or "auto", got {max_atoms!r}')
    if not isinstance(nonnegative, _BOOLEAN_TYPES):
        raise TypeError(f"nonnegative must be True or False, got {nonnegative!r}")
    is_single = D.dtype.char in _SINGLE_PRECISION_CODES and Y.dtype.char in _SINGLE_PRECISION_CODES
    problem = BatchProblem(
        D=D,
        Y=Y[None] if Y.ndim == 1 else Y.reshape(-1, N),
        observed=mask,
        max_atoms=_NO_LIMIT if auto_size else _validate_max_atoms(max_atoms, batch_shape),
        tol=None if tol is None else _validate_tol(tol, batch_shape),
        noise_std=NO_NOISE if noise_std is None else _validate_noise_std(noise_std, batch_shape),
        auto_size=auto_size,
        nonnegative=bool(nonnegative),
        engine=engine,
        batch_shape=batch_shape,
        dtype=_FLOAT32 if is_single else _FLOAT64,
    )
    if D.dtype.kind == "c" or Y.dtype.kind == "c":
        return problem.promote_to_complex()
    return problem


def validate_prior(problem: BatchProblem, prior: object, prior_type: type[Prior]) -> BatchProblem:
    """Check that `prior` suits the problem. Return the problem, complex if the prior is."""
    if not isinstance(prior, prior_type):
        raise TypeError(
            f"prior must be a {prior_type.__name__} for this solver, got {type(prior).__name__}; "
            f"create one with {prior_type.__name__}.fit(codes)"
        )
    N, M = problem.D.shape
    if len(prior.mean) != M:
        hint = "; you may mean the transpose, D.T" if len(prior.mean) == N else ""
        raise ValueError(
            f"prior has a mean of shape {prior.mean.shape}, but D has shape {problem.D.shape}; "
            f"it needs one entry for each atom{hint}"
        )
    if problem.auto_size:
        raise ValueError(
            'max_atoms="auto" is for an unknown noise level, but a prior comes with a known one, '
            "which stops the pursuit; omit max_atoms"
        )
    if prior.mean.dtype.kind == "c" or prior.cov.dtype.kind == "c":
        return problem.promote_to_complex()
    return problem


def _make_signal_shape_error(Y: Array, dictionary_shape: tuple[int, int]) -> ValueError:
    N, M = dictionary_shape
    hint = ""
    if Y.ndim == 2 and len(Y) == N:
        hint = "; signals are rows, so pass the transpose, y.T"
    elif Y.ndim > 0 and Y.shape[-1] == M:
        hint = "; atoms are columns, so you may mean the transpose, D.T"
    return ValueError(
        f"y has shape {Y.shape}, but D has shape {dictionary_shape}, so the last axis of y must "
        f"have length {N}{hint}"
    )


def _broadcast_mask(Y: Array, y: ArrayLike, observed: ArrayLike | None) -> tuple[Array, Array]:
    """Broadcast `Y`, the array of `y`, against `observed` and any ``numpy.ma`` mask of `y`.

    Return `Y`, and a mask with one row for each signal or a single row that all share.
    """
    N = Y.shape[-1]
    mask = np.ones(N, bool) if observed is None else as_boolean_mask(observed)
    if mask.shape != (N,):
        Y = _broadcast_signals(Y, mask)
    if type(y) is not np.ndarray:
        masked_entries = np.ma.getmask(np.ma.asarray(y))
        if masked_entries.any():
            mask = mask & ~masked_entries
    if mask.shape == (N,):
        return Y, mask[None]
    mask = np.broadcast_to(mask, (N,) if mask.ndim < 2 else Y.shape).reshape(-1, N)
    # Signals that share a mask can share its Gram matrix. A sample of rows is compared first.
    sampled_rows = mask[:: 1 + len(mask) // 8]
    if len(mask) > 1 and (sampled_rows == mask[0]).all() and (mask == mask[0]).all():
        mask = mask[:1]
    return Y, mask


def _broadcast_signals(Y: Array, mask: Array) -> Array:
    """Broadcast `Y` against `mask`, which may add batch axes only if it spans the sample axis."""
    try:
        spans_samples = mask.shape[-1:] == Y.shape[-1:]
        shape = np.broadcast_shapes(Y.shape, mask.shape) if spans_samples else Y.shape
        np.broadcast_to(mask, shape)  # Raises if the shapes are incompatible.
    except ValueError:
        hint = "; pass its transpose, observed.T" if mask.shape[::-1] == Y.shape else ""
        raise ValueError(
            f"observed has shape {mask.shape}, which does not broadcast against y of shape "
            f"{Y.shape}{hint}"
        ) from None
    return np.broadcast_to(Y, shape)


def _broadcast_option(name: str, values: Array, batch_shape: tuple[int, ...]) -> Array:
    """Return a 1-D array with one entry that all signals share, or one for each signal."""
    if values.ndim == 0:
        return values.reshape(1)
    try:
        return np.broadcast_to(values, batch_shape).flatten()
    except ValueError:
        raise ValueError(
            f"{name} has shape {values.shape}; give one number, or one for each signal, "
            f"shape {batch_shape}"
        ) from None


def _validate_max_atoms(max_atoms: MaxAtoms, batch_shape: tuple[int, ...]) -> Array:
    if max_atoms is None:
        return _NO_LIMIT
    if not hasattr(max_atoms, "__len__"):
        return np.array([check_integer("max_atoms", max_atoms)], _INT64)
    limits = as_unmasked_array("max_atoms", max_atoms)
    if limits.dtype.kind not in "iu" and limits.size:
        raise TypeError(f"max_atoms must be an integer for each signal, got dtype {limits.dtype}")
    check_integer("max_atoms", int(limits.min(initial=0)))
    limits = np.minimum(limits.astype(np.uint64), UNLIMITED).astype(np.int64)
    return _broadcast_option("max_atoms", np.asarray(limits), batch_shape)


def _validate_tol(tol: ArrayLike, batch_shape: tuple[int, ...]) -> Array:
    tolerances = as_unmasked_array("tol", tol).astype(np.float64)
    if not (tolerances >= 0).all():
        raise ValueError(f"tol must be non-negative and not NaN, got {tolerances.min()}")
    return _broadcast_option("tol", tolerances, batch_shape)


def _validate_noise_std(noise_std: ArrayLike, batch_shape: tuple[int, ...]) -> Array:
    is_scalar = not isinstance(noise_std, list | tuple) and getattr(noise_std, "ndim", 0) == 0
    if is_scalar:
        return np.array([check_nonnegative_float("noise_std", noise_std)])
    values = as_unmasked_array("noise_std", noise_std).astype(np.float64)
    check_nonnegative_float("noise_std", values.min(initial=0))
    check_nonnegative_float("noise_std", values.max(initial=0))
    return _broadcast_option("noise_std", values, batch_shape)
