"""The compiled loop over the signals of a slice: load each one, solve it, and store the result."""

import math
from collections.abc import Callable

from ..core.constants import StopReason
from ..jit.decorators import nonallocating_kernel, subroutine
from ..jit.references import make_reference
from ..solution import Results
from .loading import load_signal
from .records import BatchSlice, PursuitResult, SignalState, Tables

# It returns the largest atom count and the largest StopReason value in the slice.
type BatchKernel[Workspace, Options] = Callable[
    [Tables, BatchSlice, SignalState, Results, Workspace, Options], tuple[int, int]
]


@subroutine
def store_result(
    index: int, result: PursuitResult, tables: Tables, state: SignalState, results: Results
) -> StopReason:
    """Store the result of signal `index` in the caller's units. Return its final stop reason."""
    stop_reason = result.stop_reason
    for position in range(result.atom_count):
        j = state.support[position]
        x = state.x[position]
        unit_factor = tables.atom_scales[j] / state.signal_scale
        results.support[index, position] = j
        results.values[index, position] = x * unit_factor
        # A value that overflowed or underflowed does not convert back.
        error = results.values[index, position] / unit_factor - x
        if not error * error <= tables.eps * (x * x + state.total_energy):
            stop_reason = StopReason.OUT_OF_RANGE
    for position in range(result.atom_count, results.support.shape[1]):
        results.support[index, position] = -1
        results.values[index, position] = 0
    results.n_atoms[index] = result.atom_count
    results.residual_norm[index] = math.sqrt(result.residual_energy) / state.signal_scale
    if math.isinf(results.residual_norm[index]):
        stop_reason = StopReason.OUT_OF_RANGE
    if state.signal_scale == 0:
        stop_reason = StopReason.NONFINITE_SIGNAL
    results.stop_codes[index] = stop_reason.value
    state.max_atom_count = max(state.max_atom_count, result.atom_count)
    state.max_stop_code = max(state.max_stop_code, stop_reason.value)
    return stop_reason


@subroutine
def store_weights(index: int, state: SignalState, results: Results) -> None:
    """Store the weights of signal `index`, scaled to a maximum of 1."""
    max_weight = 0.0
    for n in state.observed_indices:
        max_weight = max(max_weight, state.w[n])
    for n in state.observed_indices:
        results.weights[index, n] = state.w[n] / max_weight


def make_batch_kernel[Workspace, Options](
    solve_signal: Callable[[Tables, SignalState, Workspace, Options], PursuitResult],
) -> BatchKernel[Workspace, Options]:
    """Return the kernel that applies `solve_signal` to each signal of a slice."""
    compiled_solver = subroutine(solve_signal)

    def solve_slice(
        tables: Tables,
        signals: BatchSlice,
        state: SignalState,
        results: Results,
        workspace: Workspace,
        options: Options,
    ) -> tuple[int, int]:
        tables = make_reference(tables)
        signals = make_reference(signals)
        state = make_reference(state)
        results = make_reference(results)
        workspace = make_reference(workspace)
        for index in range(len(signals.Y)):
            load_signal(index, tables, signals, state)
            result = compiled_solver(tables, state, workspace, options)
            store_result(index, result, tables, state, results)
            if results.weights.shape[1] > 0:
                store_weights(index, state, results)
        return state.max_atom_count, state.max_stop_code

    solve_slice.__name__ = solve_signal.__name__
    return nonallocating_kernel(solve_slice, source=solve_signal)
