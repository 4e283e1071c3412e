"""Level-1 BLAS operations for kernels, on arrays whose length is a whole number of vectors."""

from ..core.types import Array
from .decorators import subroutine
from .simd import Vector, count_lanes, fma, load_vector, make_zero_vector, reduce_sum, store_vector

TILE_ROW_COUNT = 4  # rows that a matrix product accumulates in registers at once
type Tile = tuple[Vector, Vector, Vector, Vector]


@subroutine
def dot(a: Array, b: Array) -> float:
    """Return the inner product over the length of `a`."""
    sums = make_zero_vector(a)
    for n in range(0, len(a), count_lanes(a)):
        sums = fma(load_vector(a, n), load_vector(b, n), sums)
    return reduce_sum(sums)


@subroutine
def fill_zeros(out: Array) -> None:
    for n in range(0, len(out), count_lanes(out)):
        store_vector(out, n, make_zero_vector(out))


@subroutine
def copy_array(out: Array, a: Array) -> None:
    """Set ``out[:] = a[: len(out)]``, rounded if `out` has the narrower dtype."""
    for n in range(0, len(out), count_lanes(a)):
        store_vector(out, n, load_vector(a, n))


@subroutine
def scale_in_place(a: Array, factor: float) -> None:
    """Set ``a *= factor``."""
    for n in range(0, len(a), count_lanes(a)):
        store_vector(a, n, factor * load_vector(a, n))


@subroutine
def add_scaled(out: Array, factor: float, a: Array) -> None:
    """Set ``out += factor * a``."""
    for n in range(0, len(out), count_lanes(out)):
        store_vector(out, n, fma(factor, load_vector(a, n), load_vector(out, n)))


@subroutine
def multiply_elementwise(out: Array, a: Array, b: Array) -> None:
    """Set ``out[: len(b)] = a * b``."""
    for n in range(0, len(b), count_lanes(b)):
        store_vector(out, n, load_vector(a, n) * load_vector(b, n))


@subroutine
def load_tile(A: Array, rows: tuple[int, int, int, int], column: int) -> Tile:
    """Return the vectors that start at `column` in these `rows` of A."""
    return (
        load_vector(A, (rows[0], column)),
        load_vector(A, (rows[1], column)),
        load_vector(A, (rows[2], column)),
        load_vector(A, (rows[3], column)),
    )


@subroutine
def store_tile(out: Array, first_row: int, column: int, tile: Tile) -> None:
    """Store a tile at `column` in consecutive rows of `out`."""
    for offset in range(TILE_ROW_COUNT):
        store_vector(out, (first_row + offset, column), tile[offset])
