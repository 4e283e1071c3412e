"""In-place sorting and selection. numba's own routines allocate, which a subroutine cannot."""

from ..core.types import Array
from ..jit.decorators import subroutine


@subroutine
def sort_in_place(values: Array) -> None:
    """Sort `values` in ascending order, by Shellsort."""
    gap = len(values)
    while gap > 1:
        gap = (gap + 2) // 3
        for i in range(gap, len(values)):
            value = values[i]
            position = i
            while position >= gap and values[position - gap] > value:
                values[position] = values[position - gap]
                position -= gap
            values[position] = value


@subroutine
def find_order_statistic(values: Array, rank: int) -> float:
    """Return ``sorted(values)[rank]``, by quickselect. `values` is reordered."""
    start = 0
    stop = len(values)
    while True:
        pivot = values[(start + stop) // 2]
        smaller_end = start
        for i in range(start, stop):
            value = values[i]
            # An unconditional swap is faster than a branch.
            values[i] = values[smaller_end]
            values[smaller_end] = value
            if value < pivot:
                smaller_end += 1
        if rank < smaller_end:
            stop = smaller_end
            continue
        start = smaller_end
        for i in range(smaller_end, stop):  # Skip the values that equal the pivot.
            if not values[i] > pivot:
                values[i], values[start] = values[start], values[i]
                start += 1
        if rank < start:
            return pivot
