"""Scale the atoms by powers of two, and pack them into panels."""

import math

from ..core.types import Array
from ..jit.decorators import nonallocating_kernel, subroutine
from ..jit.simd import count_lanes, load_vector, make_zero_vector, maximum, store_vector
from .records import Tables


@subroutine
def compute_power_of_two_scale(magnitude: float, eps: float) -> float:
    """Return a power of two that brings `magnitude` near 1, within the dtype with this `eps`."""
    is_float32 = eps > 1e-10
    max_exponent = 126 if is_float32 else 1022
    exponent = -math.frexp(magnitude)[1]
    return math.ldexp(1.0, max(-max_exponent, min(exponent, max_exponent)))


@subroutine
def load_strip(strip: Array, first_atom: int, tables: Tables) -> None:
    """Copy the atoms from `first_atom` on into the columns of `strip`, zero-padded."""
    D = tables.matrix
    atom_count = min(count_lanes(strip), tables.atom_count - first_atom)
    is_contiguous = atom_count == count_lanes(strip) and not tables.is_transposed
    for n in range(len(strip)):
        if is_contiguous:
            store_vector(strip, (n,), load_vector(D, (n, first_atom)))
            continue
        store_vector(strip, (n,), make_zero_vector(strip))
        for i in range(atom_count):
            strip[n, i] = D[first_atom + i, n] if tables.is_transposed else D[n, first_atom + i]


@subroutine
def set_atom_scales(strip: Array, first_atom: int, tables: Tables) -> None:
    """Choose the scales of the atoms in `strip` from their peak magnitudes."""
    peaks = make_zero_vector(strip)
    for n in range(len(strip)):
        entries = load_vector(strip, (n,))
        peaks = maximum(peaks, maximum(entries, -1 * entries))
    scales = tables.atom_scales
    store_vector(scales, first_atom, peaks)
    for j in range(first_atom, first_atom + count_lanes(strip)):
        peak = scales[j]
        scales[j] = 1 if 0.01 < peak < 10 else compute_power_of_two_scale(peak, tables.eps)


@nonallocating_kernel
def pack_panels(tables: Tables, strip: Array, start: int, stop: int, choose_scales: bool) -> float:
    """Fill panels `start` to `stop` and their atom energies. Return the sum of those energies.

    `strip` is a buffer of shape (N, lanes), in the dtype of the data.
    """
    panel_width = count_lanes(tables.panels)
    for first_atom in range(start * panel_width, stop * panel_width, count_lanes(strip)):
        load_strip(strip, first_atom, tables)
        if choose_scales:
            set_atom_scales(strip, first_atom, tables)
        panel_index = first_atom // panel_width
        first_lane = first_atom % panel_width
        energies = make_zero_vector(strip)
        for n in range(len(strip)):
            entries = load_vector(strip, (n,)) * load_vector(tables.atom_scales, first_atom)
            store_vector(tables.panels, (panel_index, n, first_lane), entries)
            energies = energies + entries * entries
        store_vector(tables.atom_energies, first_atom, energies)
    return sum(tables.atom_energies[start * panel_width : stop * panel_width])
