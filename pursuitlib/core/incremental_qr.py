"""A QR factorisation that grows by one column at a time, by Gram-Schmidt orthogonalisation."""

import math
from collections.abc import Callable

import numpy as np

from .linalg import norm, unnormalize_coefficients
from .types import Array

_ONE = np.ones(1)
_MIN_CAPACITY = 16
_MAX_UNREFINED_CONDITION = 30  # the RMS row norm of inv(R) above which a solve is refined


class IncrementalQR:
    """The selected atoms and the QR factorisation of their normalised copies.

    Appending never modifies an array that `atoms` returned earlier, so a caller may keep it.
    """

    def __init__(self, row_count: int, dtype: np.dtype, rounding_rtol: float) -> None:
        self.atom_count = 0
        self._rounding_rtol = rounding_rtol
        self._atoms = np.empty((0, row_count), dtype)  # one atom in each row
        self._atom_norms = np.empty(0)
        self._basis = np.empty((0, row_count), dtype)  # orthonormal rows
        self._inverse_factor = np.empty((0, 0), dtype)  # row i combines unit atoms into _basis[i]
        self._projected_count = 0  # basis vectors that _projected_energies includes
        self._projected_energies: Array | float = 0.0

    @property
    def atoms(self) -> Array:
        """The atoms, as columns."""
        return self._atoms[: self.atom_count].T

    def append_atom(self, atom: Array, require_independent: bool) -> bool:
        """Append `atom`. Return False if it must be linearly independent, and numerically is not.

        The factorisation is updated only if `require_independent`.
        """
        k = self.atom_count
        atom_norm = norm(atom)
        if require_independent and (k == len(atom) or atom_norm == 0):
            return False
        if k == len(self._atoms):
            self._grow_capacity(max(2 * k, _MIN_CAPACITY))
        if require_independent and not self._extend_basis(atom / atom_norm):
            return False
        self._atoms[k] = atom
        self._atom_norms[k] = atom_norm
        self.atom_count += 1
        return True

    def solve_least_squares(self, y: Array) -> Array:
        """Return the coefficients that fit `y` best. All atoms must be independent."""
        k = self.atom_count
        inverse_factor = self._inverse_factor[:k, :k].T

        def solve_factored(b: Array) -> Array:
            coordinates = (self._basis[:k] @ b.conj()).conj()
            return unnormalize_coefficients(inverse_factor @ coordinates, self._atom_norms[:k])

        x = solve_factored(y)
        if norm(inverse_factor) > _MAX_UNREFINED_CONDITION * math.sqrt(k):
            x = x + solve_factored(y - self.atoms @ x)  # one step of iterative refinement
        return x

    def compute_projected_energies(self, correlate: Callable[[Array], Array]) -> Array | float:
        """Return the squared norm of each normalised dictionary atom's projection on the span.

        `correlate` must be the same dictionary's at every call, since the sums are incremental.
        """
        for u in self._basis[self._projected_count : self.atom_count]:
            self._projected_energies = self._projected_energies + abs(correlate(u)) ** 2
        self._projected_count = self.atom_count
        return self._projected_energies

    def _extend_basis(self, unit_atom: Array) -> bool:
        k = self.atom_count
        basis = self._basis[:k]
        remainder = unit_atom
        coordinates = np.zeros(k, basis.dtype)
        for _ in range(2):  # The second pass removes the rounding error of the first.
            projection = (basis @ remainder.conj()).conj()
            remainder = remainder - projection @ basis
            coordinates = coordinates + projection
            pivot = norm(remainder)
            if pivot > 0.5:
                break
        # The pivot alone does not show dependence: many moderate pivots can make R singular.
        combination = np.concatenate([-coordinates @ self._inverse_factor[:k, :k], _ONE])
        if not pivot > self._rounding_rtol * norm(combination):
            return False
        self._basis[k] = remainder / pivot
        self._inverse_factor[k, : k + 1] = combination / pivot
        return True

    def _grow_capacity(self, capacity: int) -> None:
        row_shape = capacity, self._atoms.shape[1]
        self._atoms = _pad_with_zeros(self._atoms, row_shape)
        self._basis = _pad_with_zeros(self._basis, row_shape)
        self._inverse_factor = _pad_with_zeros(self._inverse_factor, (capacity, capacity))
        self._atom_norms = np.resize(self._atom_norms, capacity)


def _pad_with_zeros(matrix: Array, shape: tuple[int, int]) -> Array:
    padded = np.zeros(shape, matrix.dtype)
    padded[: matrix.shape[0], : matrix.shape[1]] = matrix
    return padded
