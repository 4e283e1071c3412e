"""The selected atoms of a pursuit, and the residual that they leave."""

from ..core.types import Array
from ..jit.decorators import subroutine, view_subroutine
from ..jit.vector_ops import fill_zeros, multiply_elementwise
from .products import subtract_rows
from .records import SignalState, Tables
from .whitening import compute_data_energy


@subroutine
def copy_observed_atom(out: Array, j: int, tables: Tables, state: SignalState) -> None:
    """Set `out` to atom j, with zeros where the signal is not observed."""
    if len(tables.atom_rows) > 0:
        multiply_elementwise(out, tables.atom_rows[j], state.mask)
        return
    fill_zeros(out)
    for n in state.observed_indices:
        entry = tables.matrix[j, n] if tables.is_transposed else tables.matrix[n, j]
        out[n] = entry * tables.atom_scales[j]


@subroutine
def set_support_atom(position: int, j: int, tables: Tables, state: SignalState) -> None:
    """Put atom j at this `position` of the support."""
    state.support[position] = j
    if len(tables.atom_rows) == 0:
        copy_observed_atom(state.atoms[position], j, tables, state)


@view_subroutine
def get_support_atom(position: int, state: SignalState) -> Array:
    """Return the atom at this `position` of the support. It may need multiplying by the mask."""
    return state.atoms[state.atom_row_indices[position]]


@subroutine
def update_residual(k: int, tables: Tables, state: SignalState) -> float:
    """Set ``r = y - D x`` for the first k atoms. Return its energy, in the units of the data."""
    subtract_rows(state.r, state.y, state.x, state.atoms, state.atom_row_indices[:k])
    multiply_elementwise(state.r, state.mask, state.r)
    return compute_data_energy(state.r, tables.noise_root)


@subroutine
def compute_term_energy(x: Array, k: int, state: SignalState) -> float:
    """Return the summed energies of the k terms ``x[i] * atom``, which is large if they cancel."""
    energy = 0.0
    for i in range(k):
        energy += x[i] * x[i] * state.atom_energies[state.support[i]]
    return energy
