"""Run a kernel over a batch, one slice at a time, and pass unsolved signals to its fallback."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..core.constants import StopReason
from ..core.types import Array
from ..jit.decorators import compile_for_arguments
from ..jit.threads import get_thread_count, run_slices_in_parallel
from ..jit.vector_ops import TILE_ROW_COUNT
from ..problem.batch import BatchProblem, select_signals
from ..problem.solution_builder import SolutionBuilder
from ..solution import Results
from .caches import CACHES, MAX_CACHED_WORKSPACE_ENTRIES, EntryPoint, WorkspaceCache
from .records import BatchSlice, SignalState, Tables, allocate_signal_state
from .tables import add_amortized_tables, as_kernel_array, get_cached_tables

BLOCK_SIZE = 32  # signals whose initial correlations come from one matrix product
MIN_SLICE_OPERATIONS = 3e7  # multiply-adds that amortise starting a slice in a thread
MAX_SLICE_ENTRIES = 2**18  # bounds the copies of a slice and of its results
MAX_UNINTERRUPTIBLE_OPERATIONS = 1e9  # a cancelled kernel still loads the rest of its slice
SLICES_PER_THREAD = 8  # so that the threads finish together
STEP_OVERHEAD_OPERATIONS = 2000  # the fixed cost of one selection, in multiply-adds
MAX_EXPECTED_SELECTIONS = 32  # for each signal, when deciding which tables to build

NO_INDICES = np.empty(0, np.intp)
_BOOL_DTYPE = np.dtype(bool)
_FALLBACK_CODE = StopReason.NEEDS_FALLBACK.value  # higher codes are errors


class KernelPlan(NamedTuple):
    """A kernel, and how to call it."""

    kernel: EntryPoint
    allocate_workspace: Callable[[Tables, SignalState], object]
    capacity: int  # the maximum number of atoms that it holds at once
    options: tuple[object, ...] = ()  # the kernel's own named record
    relative_cost: float = 1  # approximately, its time over that of OMP with as many atoms
    uses_gram: bool = False
    mixed_precision: bool = False  # it scores float64 data in float32
    channel_count: int = 1  # consecutive rows of the batch that must stay in one slice
    fallback: KernelPlan | None = None  # for the signals that it cannot solve


def run_plan(
    plan: KernelPlan,
    problem: BatchProblem,
    builder: SolutionBuilder,
    indices: Array | None = None,
    base_tables: Tables | None = None,
) -> Array:
    """Solve the signals at `indices` (by default, all), and add their results to `builder`.

    `base_tables` replace the dictionary's own, for a prior or whitened atoms.
    Return the indices of the signals that no fallback kernel solved.
    """
    unsolved_indices = _run_kernel(plan, problem, builder, indices, base_tables)
    if plan.fallback is None or len(unsolved_indices) == 0:
        return unsolved_indices
    return run_plan(plan.fallback, problem, builder, unsolved_indices, base_tables)


def _run_kernel(
    plan: KernelPlan,
    problem: BatchProblem,
    builder: SolutionBuilder,
    indices: Array | None,
    base_tables: Tables | None,
) -> Array:
    signal_count = len(problem.Y if indices is None else indices)
    if signal_count == 0:
        return NO_INDICES
    N, M = problem.D.shape
    K = plan.capacity
    tables = _prepare_tables(plan, problem, signal_count, base_tables)
    rows_per_step = K if len(tables.gram) > 0 else N + K
    step_operations = rows_per_step * M + STEP_OVERHEAD_OPERATIONS
    signal_operations = N * M + plan.relative_cost * K * step_operations
    is_short = signal_count * signal_operations <= MIN_SLICE_OPERATIONS
    if is_short and signal_count * (N + K) <= MAX_SLICE_ENTRIES:
        rows = slice(0, signal_count) if indices is None else indices
        return _solve_slice(plan, tables, problem, builder, rows)

    tables = tables._replace(cancel_flag=np.zeros(1, bool))  # Other calls may share the tables.
    workspaces = WorkspaceCache()
    unsolved_parts: list[Array] = []

    def process_slice(part: slice) -> None:
        rows = part if indices is None else indices[part]
        unsolved_parts.append(_solve_slice(plan, tables, problem, builder, rows, workspaces))

    slice_size = _choose_slice_size(signal_count, signal_operations, N + K, N * M)
    slice_size += -slice_size % plan.channel_count
    run_slices_in_parallel(process_slice, signal_count, slice_size, tables.cancel_flag)
    return np.sort(np.concatenate(unsolved_parts))


def _prepare_tables(
    plan: KernelPlan, problem: BatchProblem, signal_count: int, base_tables: Tables | None
) -> Tables:
    """Return the tables for this call. The dictionary keeps a Gram matrix that has no mask."""
    observed = problem.observed
    tables = base_tables
    if tables is None:
        cached = get_cached_tables(problem.D, problem.dtype, plan.mixed_precision)
        # Searching the bytes is faster than observed.all(), for a call with one signal.
        if plan.uses_gram and len(observed) == 1 and 0 not in observed.tobytes():
            if len(cached.tables.gram) == 0:
                cached.selection_count += _estimate_selection_count(plan, signal_count)
                cached.tables = add_amortized_tables(
                    cached.tables, observed, cached.selection_count, uses_gram=True
                )
            return cached.tables
        tables = cached.tables
    if len(tables.gram) > 0:
        tables = tables._replace(gram=tables.gram[:0])
    selection_count = _estimate_selection_count(plan, signal_count)
    return add_amortized_tables(tables, observed, selection_count, plan.uses_gram)


def _estimate_selection_count(plan: KernelPlan, signal_count: int) -> int:
    return signal_count * min(plan.capacity, MAX_EXPECTED_SELECTIONS)


def _choose_slice_size(
    signal_count: int, signal_operations: float, signal_entries: int, dictionary_entries: int
) -> int:
    """Return a size that gives each thread several slices, in whole blocks if possible."""
    thread_count = get_thread_count()
    preferred_size = max(
        signal_count / (SLICES_PER_THREAD * thread_count),
        MIN_SLICE_OPERATIONS / signal_operations,
        min(BLOCK_SIZE, math.ceil(signal_count / thread_count)),
    )
    memory_limit = max(MAX_SLICE_ENTRIES / signal_entries, BLOCK_SIZE)
    latency_limit = max(MAX_UNINTERRUPTIBLE_OPERATIONS / dictionary_entries, TILE_ROW_COUNT)
    size = int(min(preferred_size, memory_limit, latency_limit))
    return size if size < BLOCK_SIZE else size - size % BLOCK_SIZE


def _solve_slice(
    plan: KernelPlan,
    tables: Tables,
    problem: BatchProblem,
    builder: SolutionBuilder,
    rows: slice | Array,
    workspaces: WorkspaceCache | None = None,
) -> Array:
    """Run the kernel on these `rows` of the batch. Return the indices that it did not solve."""
    signals = BatchSlice(
        Y=as_kernel_array(select_signals(problem.Y, rows), problem.dtype),
        observed=as_kernel_array(select_signals(problem.observed, rows), _BOOL_DTYPE),
        tol=problem.get_tolerances(rows),
        max_atoms=select_signals(problem.max_atoms, rows),
        noise_std=select_signals(problem.noise_std, rows),
    )
    results = builder.allocate_results(len(signals.Y), plan.capacity)
    cache = _prepare_workspace(plan, tables, signals, results, workspaces)
    max_atom_count, max_stop_code = cache.entry_point(
        tables, signals, cache.state, results, cache.workspace, plan.options
    )
    unsolved_indices = NO_INDICES
    if max_stop_code >= _FALLBACK_CODE:
        indices = np.arange(rows.start, rows.stop) if isinstance(rows, slice) else rows
        _check_stop_codes(results.stop_codes, indices, problem)
        unsolved_indices = indices[results.stop_codes == _FALLBACK_CODE]
    builder.add_results(rows, results, max_atom_count)
    return unsolved_indices


def _prepare_workspace(
    plan: KernelPlan,
    tables: Tables,
    signals: BatchSlice,
    results: Results,
    workspaces: WorkspaceCache | None,
) -> WorkspaceCache:
    """Return a cache that holds a suitable workspace: the global one if that workspace is small."""
    K = plan.capacity
    block_size = min(len(signals.Y), BLOCK_SIZE)
    block_size += -block_size % math.lcm(TILE_ROW_COUNT, plan.channel_count)
    panels_shape = tables.panels.shape
    if (block_size + K) * (tables.atom_count + panels_shape[1]) <= MAX_CACHED_WORKSPACE_ENTRIES:
        cache = CACHES.small_workspaces
    else:
        cache = workspaces or WorkspaceCache()
    variant = plan.kernel, tables.eps, plan.mixed_precision
    key = variant, panels_shape, len(tables.precision), block_size, K
    if cache.key != key:
        state = allocate_signal_state(tables, block_size, K)
        workspace = plan.allocate_workspace(tables, state)
        entry_point = CACHES.entry_points.get(variant)
        if entry_point is None:
            entry_point = compile_for_arguments(
                plan.kernel, tables, signals, state, results, workspace, plan.options
            )
            CACHES.entry_points[variant] = entry_point
        # One update, so that an interrupt cannot leave a key beside another key's arrays.
        vars(cache).update(key=key, entry_point=entry_point, state=state, workspace=workspace)
    return cache


def _check_stop_codes(stop_codes: Array, indices: Array, problem: BatchProblem) -> None:
    """Raise the error of the first signal whose stop code is one."""
    error_positions = np.flatnonzero(stop_codes > _FALLBACK_CODE)
    if len(error_positions) == 0:
        return
    position = error_positions[0]
    if stop_codes[position] == StopReason.NONFINITE_SIGNAL:
        raise problem.make_nonfinite_signal_error(indices[position])
    raise problem.make_overflow_error(indices[position])
