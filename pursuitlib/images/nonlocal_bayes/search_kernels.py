"""The block-matching kernel: an exhaustive nearest-neighbour search around each reference patch.

The distance of two windows is |a - b|^2 after their means are subtracted, plus DC_WEIGHT times the
part that the difference of their means contributes.
"""

from typing import NamedTuple

import numpy as np

from ...core.types import Array
from ...jit.decorators import nonallocating_kernel, subroutine
from ...jit.simd import count_lanes, fma, load_vector, make_zero_vector, store_vector
from ...jit.vector_ops import TILE_ROW_COUNT, store_tile
from ..buffers import allocate_buffer

SEARCH_RADIUS = 31  # With one more shift, a row of the search fills whole SIMD vectors.
SEARCH_SIDE = 2 * SEARCH_RADIUS + 1
DC_WEIGHT = np.float32(0.1)
_TEMPLATE_PADDING = TILE_ROW_COUNT - 1


class SearchImage(NamedTuple):
    """The plane to search and its window statistics, with a border of at least SEARCH_RADIUS."""

    plane: Array
    window_means: Array  # Indexed by the top left corner.
    window_energies: Array  # The squared norms about the means. Infinite outside the image.
    shift_penalties: Array  # A factor on the distance, for each shift.


class SearchWorkspace(NamedTuple):
    """The buffers for one reference window."""

    template: Array  # -2 (window - mean), between _TEMPLATE_PADDING rows of zeros on each side.
    distances: Array  # For each shift.
    nearest_shifts: Array  # Indices into the flattened SEARCH_SIDE x SEARCH_SIDE shifts.


def allocate_search_workspace(window_size: int, match_count: int) -> SearchWorkspace:
    """Allocate the buffers of `match_patches`."""
    return SearchWorkspace(
        template=np.zeros((window_size + 2 * _TEMPLATE_PADDING, window_size), np.float32),
        distances=allocate_buffer(SEARCH_SIDE + 1, SEARCH_SIDE + 1),
        nearest_shifts=np.empty(match_count, np.intp),
    )


@nonallocating_kernel
def match_patches(
    image: SearchImage,
    corners: Array,
    window_size: int,
    workspace: SearchWorkspace,
    match_corners: Array,
    match_distances: Array,
) -> None:
    """Find the windows nearest to each one at `corners`, in order, starting with that window."""
    for reference in range(len(corners)):
        # Because of the border, this is also the corner of the first candidate in `image`.
        top = corners[reference, 0]
        left = corners[reference, 1]
        _load_template(image, top + SEARCH_RADIUS, left + SEARCH_RADIUS, window_size, workspace)
        _compute_cross_terms(image.plane, top, left, window_size, workspace)
        _complete_distances(image, top, left, window_size, workspace.distances)
        workspace.distances[SEARCH_RADIUS, SEARCH_RADIUS] = -np.inf
        _select_nearest(workspace.distances, match_distances[reference], workspace.nearest_shifts)
        for rank in range(len(workspace.nearest_shifts)):
            shift = workspace.nearest_shifts[rank]
            match_corners[reference, rank, 0] = top + shift // SEARCH_SIDE - SEARCH_RADIUS
            match_corners[reference, rank, 1] = left + shift % SEARCH_SIDE - SEARCH_RADIUS


@subroutine
def _load_template(
    image: SearchImage, top: int, left: int, window_size: int, workspace: SearchWorkspace
) -> None:
    mean = image.window_means[top, left]
    for i in range(window_size):
        for j in range(window_size):
            deviation = image.plane[top + i, left + j] - mean
            workspace.template[_TEMPLATE_PADDING + i, j] = -2 * deviation


@subroutine
def _compute_cross_terms(
    plane: Array, top: int, left: int, window_size: int, workspace: SearchWorkspace
) -> None:
    """Set the distances to the term -2 a'b of |a - b|^2, for four rows of shifts at a time.

    Each vector of `plane` is loaded once, and meets a different row of the template in each sum.
    """
    template0 = workspace.template[3:]
    template1 = workspace.template[2:]
    template2 = workspace.template[1:]
    template3 = workspace.template
    for row_shift in range(0, SEARCH_SIDE, TILE_ROW_COUNT):
        for column_shift in range(0, SEARCH_SIDE, count_lanes(plane)):
            sum0 = sum1 = sum2 = sum3 = make_zero_vector(plane)
            for i in range(np.uintp(window_size + _TEMPLATE_PADDING)):
                row = top + row_shift + np.intp(i)
                for j in range(np.uintp(window_size)):
                    values = load_vector(plane, (row, left + column_shift + np.intp(j)))
                    sum0 = fma(template0[i, j], values, sum0)
                    sum1 = fma(template1[i, j], values, sum1)
                    sum2 = fma(template2[i, j], values, sum2)
                    sum3 = fma(template3[i, j], values, sum3)
            store_tile(workspace.distances, row_shift, column_shift, (sum0, sum1, sum2, sum3))


@subroutine
def _complete_distances(
    image: SearchImage, top: int, left: int, window_size: int, distances: Array
) -> None:
    """Add |a|^2 + |b|^2 and the DC term to the cross terms, and apply the shift penalties."""
    reference_mean = image.window_means[top + SEARCH_RADIUS, left + SEARCH_RADIUS]
    reference_energy = image.window_energies[top + SEARCH_RADIUS, left + SEARCH_RADIUS]
    dc_weight = DC_WEIGHT * np.float32(window_size**2)
    for row_shift in range(SEARCH_SIDE):
        for column_shift in range(0, SEARCH_SIDE, count_lanes(distances)):
            shift = (row_shift, column_shift)
            corner = (top + row_shift, left + column_shift)
            dc_difference = load_vector(image.window_means, corner) - reference_mean
            energy = load_vector(image.window_energies, corner) + reference_energy
            distance = fma(dc_weight * dc_difference, dc_difference, energy)
            distance = distance + load_vector(distances, shift)
            store_vector(distances, shift, distance * load_vector(image.shift_penalties, shift))


@subroutine
def _select_nearest(distances: Array, nearest_distances: Array, nearest_shifts: Array) -> None:
    """Select the smallest distances by insertion sort. Unfilled entries get the zero shift."""
    for rank in range(len(nearest_distances)):
        nearest_distances[rank] = np.inf
        nearest_shifts[rank] = SEARCH_RADIUS * SEARCH_SIDE + SEARCH_RADIUS
    threshold = np.float32(np.inf)
    # The best matches tend to have small shifts, so a scan from the middle row inserts less often.
    for step in range(SEARCH_SIDE):
        row_distance = (step + 1) // 2
        row = SEARCH_RADIUS + row_distance if step % 2 == 0 else SEARCH_RADIUS - row_distance
        for column in range(np.uintp(SEARCH_SIDE)):
            distance = distances[np.uintp(row), column]
            if distance < threshold:
                rank = len(nearest_distances) - 1
                while rank > 0 and nearest_distances[np.uintp(rank - 1)] > distance:
                    nearest_distances[np.uintp(rank)] = nearest_distances[np.uintp(rank - 1)]
                    nearest_shifts[np.uintp(rank)] = nearest_shifts[np.uintp(rank - 1)]
                    rank -= 1
                nearest_distances[rank] = distance
                nearest_shifts[rank] = row * SEARCH_SIDE + np.intp(column)
                threshold = nearest_distances[-1]
