"""Convert and check arguments. Each error names the argument and its offending value."""

import math
import numbers

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .constants import UNLIMITED
from .types import Array

_INTEGER_TYPES = (int, np.integer)
_SYMMETRY_RTOL = 1e-6
_MIN_CHOLESKY_PIVOT_RATIO = 1e-7  # a smaller pivot is the rounding error of a singular matrix


def as_numeric_array(name: str, value: object) -> Array:
    """Return `value` as a real or complex array, without a copy."""
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise ValueError(f"{name} must be a rectangular array: {error}") from None
    if array.dtype.kind not in "fciub":
        raise TypeError(
            f"{name} must be a dense array of numbers, got {type(value).__name__} of "
            f"{array.dtype}; convert it with .astype(float), or .toarray() if it is sparse"
        )
    return array


def as_real_array(name: str, value: object) -> Array:
    """Return `value` as a real array, without a copy."""
    array = as_numeric_array(name, value)
    if array.dtype.kind == "c":
        raise TypeError(f"{name} must be real, got complex dtype {array.dtype}")
    return array


def as_unmasked_array(name: str, value: object, *, real: bool = True) -> Array:
    """Return `value` as an array. Raise if it is a ``numpy.ma`` array with masked entries."""
    if type(value) is not np.ndarray and np.ma.is_masked(value):
        masked_count = np.ma.count_masked(np.ma.asarray(value))
        raise ValueError(
            f"{name} has masked entries ({masked_count} of them); replace them with .filled()"
        )
    return as_real_array(name, value) if real else as_numeric_array(name, value)


def get_double_dtype(dtype: DTypeLike) -> type:
    """Return the double-precision type of the same kind, real or complex."""
    return np.complex128 if np.dtype(dtype).kind == "c" else np.float64


def as_finite_array(name: str, value: ArrayLike) -> Array:
    """Return a double-precision copy of `value`. Raise if an entry is NaN or infinite."""
    array = as_unmasked_array(name, value, real=False)
    array = array.astype(get_double_dtype(array.dtype))
    if not np.isfinite(array).all():
        index = np.argwhere(~np.isfinite(array))[0].tolist()
        raise make_nonfinite_error(name, f"{array[tuple(index)]} at index {index}")
    return array


def make_nonfinite_error(name: str, location: str) -> ValueError:
    return ValueError(f"{name} contains NaN or infinity ({location}); replace those entries")


def check_integer(name: str, value: object, minimum: int = 0) -> int:
    """Return `value` as an int of at least `minimum`, capped at UNLIMITED."""
    if isinstance(value, bool) or not isinstance(value, _INTEGER_TYPES):
        raise TypeError(f"{name} must be an integer, got {value!r}")
    if value < minimum:
        raise ValueError(f"{name} must be {minimum} or more, got {value}")
    return int(value) if value < UNLIMITED else UNLIMITED


def check_nonnegative_float(name: str, value: object, *, positive: bool = False) -> float:
    """Return `value` as a finite, non-negative float, which is also non-zero if `positive`."""
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a single real number, got {value!r}")
    number = float(value)
    if not math.isfinite(number) or number < 0 or (positive and number == 0):
        requirement = "positive" if positive else "non-negative"
        raise ValueError(f"{name} must be finite and {requirement}, got {value}")
    return number


def check_covariance(name: str, cov: Array, hint: str) -> Array:
    """Return a positive definite `cov`, made exactly symmetric (Hermitian, if complex).

    With fewer than two axes, `cov` holds variances. `hint` is appended to any error.
    """
    variances = np.diag(cov).real if cov.ndim == 2 else as_real_array(name, cov)
    if (variances <= 0).any():
        raise ValueError(
            f"{name} is not positive definite: it has the variance {variances.min():.4g}; {hint}"
        )
    if cov.ndim < 2:
        return cov
    std = np.sqrt(variances)
    adjoint = cov.conj().T
    asymmetric_mask = np.abs(cov / 2 - adjoint / 2) > _SYMMETRY_RTOL * np.outer(std, std)
    if asymmetric_mask.any():
        i, j = np.argwhere(asymmetric_mask)[0]
        symmetry = "Hermitian" if np.iscomplexobj(cov) else "symmetric"
        raise ValueError(
            f"{name} is not {symmetry}: {name}[{i}, {j}] is {cov[i, j]:.4g} and "
            f"{name}[{j}, {i}] is {cov[j, i]:.4g}; {hint}"
        )
    cov = np.where(cov == adjoint, cov, cov / 2 + adjoint / 2)
    indefinite_error = ValueError(
        f"{name} is not positive definite: it has a negative or negligible eigenvalue; {hint}"
    )
    try:
        pivots = np.diag(np.linalg.cholesky(cov)).real
    except np.linalg.LinAlgError:
        raise indefinite_error from None
    if (pivots < _MIN_CHOLESKY_PIVOT_RATIO * std).any():
        raise indefinite_error
    return cov


def as_boolean_mask(observed: ArrayLike) -> Array:
    """Return `observed` as booleans. The numbers 0 and 1 are accepted."""
    mask = as_unmasked_array("observed", observed)
    if mask.dtype != bool:
        invalid_values = mask[(mask != 0) & (mask != 1)]
        if invalid_values.size:
            raise ValueError(
                "observed must be True (or 1) for an observed sample and False (or 0) otherwise, "
                f"not indices or weights; got {invalid_values[0]}"
            )
    return mask.astype(bool, copy=False)
