"""Matrix-free dictionaries: the adjoint test, and the estimation of atom norms."""

from collections.abc import Callable
from typing import Protocol

import numpy as np
from numpy.typing import DTypeLike

from .linalg import compute_column_norms, norm
from .types import Array
from .validation import get_double_dtype, make_nonfinite_error

MAX_EXACT_NORM_PRODUCTS = 256  # if exact norms need more products, they are estimated
NORM_PROBE_COUNT = 32  # products for that estimate
_ADJOINT_RTOL = 1e-3


class LinearOperatorLike(Protocol):
    """The interface of SciPy's and PyLops' linear operators."""

    shape: tuple[int, int]
    dtype: DTypeLike

    def matvec(self, x: Array, /) -> Array: ...

    def rmatvec(self, v: Array, /) -> Array: ...


class Operator:
    """A linear map and its adjoint, applied in double precision."""

    def __init__(
        self,
        shape: tuple[int, int],
        dtype: DTypeLike,
        forward: Callable[[Array], Array],
        adjoint: Callable[[Array], Array],
    ) -> None:
        self.shape = shape
        self.dtype = np.dtype(dtype)
        self._forward = forward
        self._adjoint = adjoint

    def __matmul__(self, x: Array) -> Array:
        return self._apply_product(self._forward, x)

    def apply_adjoint(self, v: Array) -> Array:
        return self._apply_product(self._adjoint, v)

    def _apply_product(self, product: Callable[[Array], Array], v: Array) -> Array:
        if v.ndim == 2:
            return np.stack([self._apply_product(product, column) for column in v.T], axis=1)
        if v.dtype.kind == "c" and self.dtype.kind != "c":
            # A real operator may discard the imaginary part of its input.
            return self._apply_product(product, v.real) + 1j * self._apply_product(product, v.imag)
        # Copy the input and the output: the operator may work in place or reuse its buffer.
        result = np.asarray(product(np.array(v, get_double_dtype(self.dtype))))
        return np.array(result, get_double_dtype(result.dtype)).ravel()


def validate_operator(D: LinearOperatorLike, name: str) -> Operator:
    """Wrap `D`. Raise unless its `rmatvec` is the adjoint of its `matvec`."""
    N, M = map(int, D.shape)
    dtype = np.dtype(getattr(D, "dtype", None))
    rng = np.random.default_rng(0)
    x = _draw_signs(rng, M, dtype)
    v = _draw_signs(rng, N, dtype)
    try:
        operator = Operator((N, M), dtype, forward=D.matvec, adjoint=D.rmatvec)
        forward_product = operator @ x
        adjoint_product = operator.apply_adjoint(v)
    except (NotImplementedError, AttributeError) as error:
        raise TypeError(f"{name} is an operator, so it needs its adjoint, rmatvec") from error
    if not (np.isfinite(forward_product).all() and np.isfinite(adjoint_product).all()):
        raise make_nonfinite_error(name, "in its product with a random vector")
    if dtype.kind != "c" and (forward_product.imag.any() or adjoint_product.imag.any()):
        raise TypeError(f"{name} gives complex products, so its dtype must be complex, got {dtype}")
    forward_inner = v.conj() @ forward_product
    adjoint_inner = adjoint_product.conj() @ x
    tolerance = _ADJOINT_RTOL * max(norm(forward_product), norm(adjoint_product))
    if abs(forward_inner - adjoint_inner) > tolerance:
        raise ValueError(
            f"{name}.rmatvec is not the adjoint of {name}.matvec: for random x and v, <v, D x> is "
            f"{forward_inner:.4g} but <D' v, x> is {adjoint_inner:.4g}. It must apply the "
            "conjugate transpose, which is not always the inverse: check its scale, and any "
            "conjugation"
        )
    return operator


def compute_atom_norms(D: Operator, reference_norms: Array | None) -> Array:
    """Return the column norms of `D`: exact for a small operator, and otherwise estimated."""
    N, M = D.shape
    if M <= min(N, MAX_EXACT_NORM_PRODUCTS):
        return np.array([norm(D @ unit_vector) for unit_vector in np.eye(M)])
    if N <= MAX_EXACT_NORM_PRODUCTS:
        norms = np.zeros(M)
        for unit_vector in np.eye(N):
            norms = np.hypot(norms, abs(D.apply_adjoint(unit_vector)))
        return norms
    return _estimate_atom_norms(D, np.ones(M) if reference_norms is None else reference_norms)


def _estimate_atom_norms(D: Operator, reference_norms: Array) -> Array:
    """Estimate the column norms from random probes, with shrinkage towards `reference_norms`.

    For random signs v, the mean of |<d, v>|^2 is |d|^2. Two independent halves of the probes give
    the variance of the estimate, and only the spread that exceeds it is kept. So norms that are
    all the same multiple of `reference_norms` are estimated as such.
    """
    N, M = D.shape
    rng = np.random.default_rng(1)

    def apply_probe() -> Array:
        return D.apply_adjoint(_draw_signs(rng, N, D.dtype))

    scale = abs(apply_probe()).max() or 1.0  # Keeps the squares in range.
    half_sums = np.zeros((2, M))
    for probe_index in range(NORM_PROBE_COUNT):
        half_sums[probe_index % 2] += abs(apply_probe() / scale) ** 2
    norms = scale * compute_column_norms(np.sqrt(half_sums / NORM_PROBE_COUNT))
    nonzero_mask = half_sums.all(axis=0) & (reference_norms > 0)
    if not nonzero_mask.any():
        return norms
    log_ratios = np.log(norms[nonzero_mask] / reference_norms[nonzero_mask])
    noise_variance = np.var(np.log(half_sums[0, nonzero_mask] / half_sums[1, nonzero_mask])) / 16
    inlier_mask = abs(log_ratios - np.median(log_ratios)) <= 5 * np.sqrt(noise_variance)
    if noise_variance > 0 and inlier_mask.any():
        inliers = log_ratios[inlier_mask]
        shrinkage = noise_variance / max(inliers.var(), noise_variance)
        log_ratios[inlier_mask] = inliers.mean() + (inliers - inliers.mean()) * (1 - shrinkage)
        norms[nonzero_mask] = reference_norms[nonzero_mask] * np.exp(log_ratios)
    return norms


def _draw_signs(rng: np.random.Generator, length: int, dtype: np.dtype) -> Array:
    """Return random entries of magnitude 1."""
    signs = [1, -1, 1j, -1j] if dtype.kind == "c" else [1.0, -1.0]
    return rng.choice(np.array(signs), length)
