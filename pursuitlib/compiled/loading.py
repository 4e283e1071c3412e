"""Load a signal into the `SignalState`: mask, scale and whiten it, and correlate it with D."""

import math

from ..core.types import Array
from ..jit.decorators import subroutine
from ..jit.simd import count_lanes, load_vector, prefetch, select_where_greater, store_vector
from ..jit.vector_ops import copy_array, dot, fill_zeros, scale_in_place
from .packing import compute_power_of_two_scale
from .products import correlate_atoms, multiply_panels
from .records import BatchSlice, SignalBlock, SignalState, Tables
from .whitening import compute_data_energy, whiten_in_place


@subroutine
def normalize_signal(y: Array, prior_mean_norm: float, eps: float) -> float:
    """Rescale a very small or large y. Return the factor, or 0 if y is not finite."""
    if 1e-10 < dot(y, y) < 1e10 and prior_mean_norm < 1e5:
        return 1.0
    peak = prior_mean_norm
    for sample in y:
        if not math.isfinite(sample):
            fill_zeros(y)
            return 0.0
        peak = max(peak, abs(sample))
    signal_scale = compute_power_of_two_scale(peak, eps)
    scale_in_place(y, signal_scale)
    return signal_scale


@subroutine
def load_block(first_index: int, tables: Tables, signals: BatchSlice, block: SignalBlock) -> None:
    """Load the next signals, and compute their correlations and atom energies together."""
    signal_count = min(len(block.y), len(signals.Y) - first_index)
    N = signals.Y.shape[1]
    is_mask_shared = len(signals.observed) == 1
    for i in range(signal_count):
        samples = signals.Y[first_index + i]
        observed = signals.observed[0 if is_mask_shared else first_index + i]
        y = block.y[i]
        mask = block.mask[i]
        for n in range(N):
            y[n] = samples[n]
            mask[n] = observed[n]
        # This is a separate loop because masked loads are slow.
        for n in range(0, len(y), count_lanes(y)):
            store_vector(y, n, select_where_greater(load_vector(mask, n), 0, load_vector(y, n)))
        block.signal_scales[i] = normalize_signal(y, tables.prior_mean_norm, tables.eps)
        whiten_in_place(y, tables.noise_root)
        copy_array(block.multiplier[i], y)
    if signal_count == 1:
        correlate_atoms(block.correlations[0], block.multiplier[0], range(N), tables.panels, False)
    else:
        multiply_panels(block.correlations, block.multiplier, signal_count, tables.panels, 0, False)

    if is_mask_shared and first_index > 0:
        return
    if is_mask_shared and dot(block.mask[0], block.mask[0]) == N:
        copy_array(block.atom_energies[0], tables.atom_energies)
        return
    for i in range(signal_count):
        copy_array(block.multiplier[i], block.mask[i])
    mask_count = 1 if is_mask_shared else signal_count
    multiply_panels(block.atom_energies, block.multiplier, mask_count, tables.panels, 0, True)


@subroutine
def load_mask(slot: int, N: int, tables: Tables, state: SignalState) -> None:
    """Set the fields that depend only on the mask of the block's signal `slot`."""
    state.mask = state.block.mask[slot]
    state.atom_energies = state.block.atom_energies[slot]
    observed_count = 0
    for n in range(N):
        state.index_buffer[observed_count] = n  # An unconditional store avoids a branch.
        if state.mask[n] > 0:
            observed_count += 1
    state.observed_indices = state.index_buffer[:observed_count]
    for j in range(0, len(state.correlations), count_lanes(state.correlations)):
        energies = load_vector(state.atom_energies, j)
        if len(tables.precision) > 0:
            energies = energies + load_vector(tables.precision_diagonal, j)
            store_vector(state.atom_energies, j, energies)
        # An atom that is only rounding error on the observed rows would get a huge coefficient.
        min_energies = tables.rounding_rtol**2 * load_vector(tables.atom_energies, j)
        inverse_energies = select_where_greater(energies, min_energies, 1 / energies)
        store_vector(state.inverse_energies, j, inverse_energies)


@subroutine
def add_information(tables: Tables, state: SignalState) -> None:
    """Add the prior's information vector h to the correlations."""
    for j in range(len(tables.information)):
        state.correlations[j] += state.signal_scale * tables.information[j]


@subroutine
def get_option_index(values: Array, index: int) -> int:
    return 0 if len(values) == 1 else index


@subroutine
def load_signal(index: int, tables: Tables, signals: BatchSlice, state: SignalState) -> None:
    """Start the pursuit of signal `index`. The signals must be loaded in order."""
    block = state.block
    slot = index % len(block.y)
    N = signals.Y.shape[1]
    if slot == 0:
        load_block(index, tables, signals, block)
    for n in range(0, N, count_lanes(state.y)):  # Prefetch the signal one block ahead.
        prefetch(signals.Y, (index, n), len(block.y) * signals.Y.strides[0])
    state.y = block.y[slot]
    state.correlations = block.correlations[slot]
    state.signal_scale = block.signal_scales[slot]
    if len(tables.atom_rows) > 0:
        state.atoms = tables.atom_rows
        state.atom_row_indices = state.support
    if index == 0 or len(signals.observed) > 1:
        load_mask(slot, N, tables, state)
    add_information(tables, state)
    copy_array(state.score_factors, state.inverse_energies)
    tol = signals.tol[get_option_index(signals.tol, index)]
    noise_std = signals.noise_std[get_option_index(signals.noise_std, index)]
    state.squared_tol = (state.signal_scale * tol) ** 2
    state.noise_std = state.signal_scale * noise_std
    state.max_atoms = signals.max_atoms[get_option_index(signals.max_atoms, index)]
    state.data_energy = compute_data_energy(state.y, tables.noise_root)
    state.total_energy = dot(state.y, state.y) + (state.signal_scale * tables.prior_mean_norm) ** 2
