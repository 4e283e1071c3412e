"""Build the `Tables` that the signals of a call share: the dictionary, Gram matrix and prior."""

import math
from dataclasses import dataclass

import numpy as np

from ..core.linalg import get_diagonal, get_thresholds
from ..core.types import Array
from ..core.validation import make_nonfinite_error
from ..dictionaries import Dictionary
from ..jit.memory import allocate_aligned, get_padded_length, make_aligned_array
from ..jit.simd import get_lane_count
from ..jit.threads import run_slices_in_parallel
from ..priors import GaussianPrior
from .packing import pack_panels
from .products import multiply_panels
from .records import Tables

MAX_GRAM_BYTES = 2**28  # above this, a Gram column is computed only when its atom is selected
GRAM_ROWS_PER_SLICE = 64  # a multiple of the panel width and of the tile height on any processor
MIN_PARALLEL_GRAM_OPERATIONS = 2**24
COPY_ENTRIES_PER_SLICE = 2**18
MIXED_PRECISION_MIN_PIVOT_RATIO = 1e-4
FLOAT32_EPS = 2**-23

_EMPTY_MATRIX = np.empty((0, 0))
_EMPTY_VECTOR = np.empty(0)


@dataclass
class CachedTables:
    """The tables that a `Dictionary` keeps for one dtype and precision mode."""

    tables: Tables
    selection_count: int = 0  # the estimated atom selections so far, which amortise the tables


def as_kernel_array(array: Array, dtype: np.dtype) -> Array:
    """Return `array` as kernels are compiled for it: C-contiguous, aligned and writable."""
    if array.dtype == dtype and array.flags.carray:
        return array
    return np.array(array, dtype, order="C")


def get_cached_tables(
    D: Dictionary, dtype: np.dtype, mixed_precision: bool = False
) -> CachedTables:
    """Return the result of `build_tables`, which `D` stores."""
    key = dtype, mixed_precision
    cached = D.compiled_tables.get(key)
    if not isinstance(cached, CachedTables):
        cached = CachedTables(build_tables(D.array, dtype, mixed_precision))
        D.compiled_tables[key] = cached
    return cached


def build_tables(
    D: Array, dtype: np.dtype, mixed_precision: bool = False, atom_scales: Array | None = None
) -> Tables:
    """Return the tables for no prior and white noise, without `atom_rows` or `gram`."""
    N, M = D.shape
    thresholds = get_thresholds(dtype)
    if mixed_precision:
        scoring_dtype = np.dtype(np.float32)
        min_pivot_ratio = MIXED_PRECISION_MIN_PIVOT_RATIO
        float32_error_bound = FLOAT32_EPS * (1 + N**0.5 / 4)
    else:
        scoring_dtype = dtype
        min_pivot_ratio = thresholds.eps ** (1 / 3)
        float32_error_bound = 0.0
    panel_width = get_lane_count(scoring_dtype)
    panel_count = math.ceil(M / panel_width)
    padded_atom_count = panel_count * panel_width
    panels, atom_energies = allocate_aligned(
        scoring_dtype, (panel_count, N, panel_width), (padded_atom_count,)
    )
    is_transposed = abs(D.strides[0]) < abs(D.strides[1])
    matrix = as_kernel_array(D.T if is_transposed else D, dtype)
    empty_scoring_matrix = np.empty((0, 0), scoring_dtype)
    tables = Tables(
        atom_count=M,
        matrix=matrix,
        is_transposed=is_transposed,
        atom_scales=np.empty(padded_atom_count, dtype) if atom_scales is None else atom_scales,
        atom_energies=atom_energies,
        panels=panels,
        atom_rows=matrix[:0],
        gram=empty_scoring_matrix,
        noise_root=_EMPTY_MATRIX,
        precision=empty_scoring_matrix,
        precision_diagonal=atom_energies[:0],
        information=_EMPTY_VECTOR,
        prior_mean_norm=0.0,
        stops_on_cost=False,
        eps=thresholds.eps,
        rounding_rtol=thresholds.rounding_rtol,
        squared_tie_factor=thresholds.squared_tie_factor,
        min_pivot_ratio=min_pivot_ratio,
        float32_error_bound=float32_error_bound,
        cancel_flag=np.zeros(1, bool),
    )

    def pack_slice(panel_range: slice) -> None:
        strip = np.empty((N, get_lane_count(dtype)), dtype)
        energy = pack_panels(
            tables, strip, panel_range.start, panel_range.stop, atom_scales is None
        )
        if not math.isfinite(energy):
            atom_index = np.argmin(np.isfinite(D).all(axis=0))
            raise make_nonfinite_error("D", f"in atom {atom_index}")

    panels_per_slice = max(8, COPY_ENTRIES_PER_SLICE // (N * panel_width))
    run_slices_in_parallel(pack_slice, panel_count, panels_per_slice)
    return tables


def replace_dictionary(tables: Tables, D: Array) -> Tables:
    """Return the tables with the atoms of `D`, at the same scales so that the prior applies."""
    new_tables = build_tables(D, tables.atom_scales.dtype, atom_scales=tables.atom_scales)
    return tables._replace(
        matrix=new_tables.matrix,
        is_transposed=new_tables.is_transposed,
        atom_energies=new_tables.atom_energies,
        panels=new_tables.panels,
        atom_rows=new_tables.atom_rows,
        gram=new_tables.gram,
    )


def add_amortized_tables(
    tables: Tables, observed: Array, selection_count: int, uses_gram: bool
) -> Tables:
    """Add `atom_rows`, and `gram` if it applies, if `selection_count` selections amortise them."""
    M = len(tables.atom_scales)
    if selection_count < M // 2:
        return tables
    if len(tables.atom_rows) == 0:
        tables = tables._replace(atom_rows=_build_atom_rows(tables))
    is_mask_shared = len(observed) == 1
    if uses_gram and is_mask_shared and M * M * tables.panels.itemsize <= MAX_GRAM_BYTES:
        tables = tables._replace(gram=_build_gram(tables, observed))
    return tables


def _build_atom_rows(tables: Tables) -> Array:
    scales = tables.atom_scales
    N = tables.panels.shape[1]
    source_rows = tables.matrix if tables.is_transposed else tables.matrix.T
    atom_rows = make_aligned_array(scales.dtype, len(scales), get_padded_length(N, scales.dtype))
    atom_rows[:, N:] = 0
    atom_rows[tables.atom_count :] = 0

    def copy_slice(atoms: slice) -> None:
        np.multiply(source_rows[atoms], scales[atoms, None], out=atom_rows[atoms, :N])

    run_slices_in_parallel(copy_slice, tables.atom_count, max(64, COPY_ENTRIES_PER_SLICE // N))
    return atom_rows


def _build_gram(tables: Tables, observed: Array) -> Array:
    panels = tables.panels
    _, N, panel_width = panels.shape
    M = len(tables.atom_scales)
    gram = make_aligned_array(panels.dtype, M, M)

    def compute_slice(atoms: slice) -> None:
        rows = np.multiply(tables.atom_rows[atoms, :N], observed, dtype=panels.dtype)
        multiply_panels(gram[atoms], rows, len(rows), panels, atoms.start // panel_width, False)
        gram[atoms.stop :, atoms] = gram[atoms, atoms.stop :].T  # Symmetry halves the work.

    is_large = M * M * N > MIN_PARALLEL_GRAM_OPERATIONS
    run_slices_in_parallel(compute_slice, M, GRAM_ROWS_PER_SLICE if is_large else M)
    if len(tables.precision) == 1:
        gram[np.diag_indices(M)] += tables.precision_diagonal
    elif len(tables.precision) > 1:
        gram[: tables.atom_count] += tables.precision
    return gram


def scale_prior(
    tables: Tables, mean: Array, matrix: Array, noise_std: float, is_precision: bool
) -> tuple[Array, Array]:
    """Convert a prior's `mean`, and its precision or covariance `matrix`, to the kernels' units.

    In those the atoms are rescaled, and noise of level `noise_std` has unit variance.
    """
    dtype = tables.atom_scales.dtype
    atom_scales = tables.atom_scales[: len(mean)].astype(np.float64)
    exponent = 1 if is_precision else -1
    with np.errstate(all="ignore"):
        factors = (atom_scales * noise_std) ** exponent
        mean = mean / atom_scales
        matrix = np.multiply(matrix.T, factors, order="F").T
        matrix *= factors
        diagonal = get_diagonal(matrix)
        max_precision = (diagonal**exponent).max()
    # Above this limit, the prior term overflows beside the data term.
    precision_limit = np.sqrt(np.finfo(dtype).max)
    if not (max_precision < precision_limit and np.isfinite([mean, diagonal]).all()):
        raise ValueError(
            f"the magnitudes of prior, D and the noise (standard deviation {noise_std:.4g}) are "
            f"too far apart for {dtype}; check their units, or use float64"
        )
    return mean, matrix


def add_prior(
    tables: Tables, prior: GaussianPrior, noise_std: float, stops_on_cost: bool
) -> Tables:
    """Return the tables with a Gaussian prior on all the coefficients."""
    mean, precision = scale_prior(tables, prior.mean, prior.precision, noise_std, is_precision=True)
    M = len(mean)
    padded_atom_count = len(tables.atom_scales)
    is_full = precision.ndim == 2
    padded_precision, precision_diagonal = allocate_aligned(
        tables.atom_scales.dtype, (M if is_full else 1, padded_atom_count), (padded_atom_count,)
    )
    padded_precision[:, :M] = precision
    padded_precision[:, M:] = 0
    precision_diagonal[:M] = get_diagonal(precision)
    precision_diagonal[M:] = 0
    peak = float(np.abs(mean).max()) or 1.0
    unit_mean = mean / peak
    # Unlike @, einsum starts no BLAS threads that would compete with the solver's.
    unit_information = np.einsum("ij,j->i" if is_full else "i,i->i", precision, unit_mean)
    unit_norm = math.sqrt(max(np.einsum("i,i", unit_information, unit_mean), 0))
    return tables._replace(
        precision=padded_precision,
        precision_diagonal=precision_diagonal,
        information=peak * unit_information,
        prior_mean_norm=peak * unit_norm,
        stops_on_cost=stops_on_cost,
    )
