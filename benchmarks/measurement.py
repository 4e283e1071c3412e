"""Timing, memory measurement, and the correctness check that precedes them."""

import time
import tracemalloc
from collections.abc import Callable, Mapping

import numpy as np

from pursuitlib.core.types import Array

# The worker threads of the previous call's library busy-wait for less than this before they sleep.
COOLDOWN_SECONDS = 0.12


def time_alternately(
    functions: Mapping[str, Callable[[], object]], repeat_count: int = 5
) -> dict[str, float]:
    """Return each function's minimum time in seconds, after one warm-up call.

    The calls are interleaved, so that a change in the machine's load affects every function.
    """
    for function in functions.values():
        function()
    min_seconds = dict.fromkeys(functions, np.inf)
    for _ in range(repeat_count):
        for name, function in functions.items():
            time.sleep(COOLDOWN_SECONDS)
            start_time = time.perf_counter()
            function()
            min_seconds[name] = min(min_seconds[name], time.perf_counter() - start_time)
    return min_seconds


def time_against_peer(
    run_library: Callable[[], object], run_peer: Callable[[], object]
) -> dict[str, float]:
    """Return the library's time as "seconds", and the peer's as "peer_seconds"."""
    return time_alternately({"seconds": run_library, "peer_seconds": run_peer}, repeat_count=3)


def trace_peak_allocation[Result](function: Callable[[], Result]) -> tuple[Result, int]:
    """Call `function`, and return its result and its peak allocation in bytes.

    tracemalloc accounts for all of the library's memory, since the kernels allocate none.
    """
    tracemalloc.start()
    result = function()
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return result, peak_bytes


def assert_rows_close(
    actual: Array, expected: Array, *, rtol: float = 1e-6, min_fraction: float = 1
) -> None:
    """Raise unless at least `min_fraction` of the rows have a relative error of at most `rtol`."""
    errors = np.linalg.norm(actual - expected, axis=-1) / np.linalg.norm(expected, axis=-1)
    fraction = np.mean(errors <= rtol)
    if not fraction >= min_fraction:
        raise AssertionError(
            f"a fraction {fraction:.3g} of the rows is within rtol={rtol}, expected at least "
            f"{min_fraction}; the largest relative error is {errors.max():.3g}"
        )
