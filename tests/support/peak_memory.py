"""Measurement of the memory that a call allocates."""

import tracemalloc


def trace_peak_memory(function, *arguments, **options):
    """Call `function`, and return its result and the peak of its allocations in bytes."""
    tracemalloc.start()
    try:
        result = function(*arguments, **options)
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    return result, peak_bytes
