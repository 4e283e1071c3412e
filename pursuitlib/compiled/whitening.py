"""Whiten a vector, and measure a whitened one. `noise_root` is as in `Tables`."""

from ..core.types import Array
from ..jit.decorators import reassociating_subroutine
from ..jit.vector_ops import dot
from .products import get_entry


@reassociating_subroutine
def whiten_in_place(v: Array, noise_root: Array) -> None:
    """Set ``v = inv(noise_root) @ v``, by forward substitution."""
    is_triangular = len(noise_root) > 1
    for n in range(noise_root.shape[1]):
        partial_sum = 0.0
        if is_triangular:
            for m in range(n):
                partial_sum += noise_root[n, m] * v[m]
        v[n] = (v[n] - partial_sum) / get_entry(noise_root, n, n)


@reassociating_subroutine
def compute_data_energy(v: Array, noise_root: Array) -> float:
    """Return the energy of ``noise_root @ v``: that of a whitened v, in the units of the data."""
    if len(noise_root) == 0:
        return dot(v, v)
    is_triangular = len(noise_root) > 1
    energy = 0.0
    for n in range(noise_root.shape[1]):
        sample = get_entry(noise_root, n, n) * v[n]
        if is_triangular:
            for m in range(n):
                sample += noise_root[n, m] * v[m]
        energy += sample * sample
    return energy
