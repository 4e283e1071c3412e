"""Split an image into overlapping tiles, so that the working memory does not grow with it."""

import math
from collections.abc import Iterable
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
lazy from tqdm import tqdm

MAX_TILE_SIDE = 512
TILE_MARGIN = 12  # The overlap with each neighbouring tile, which hides the seams.
PROGRESS_BAR_THRESHOLD = 1_000_000  # In pixels.

type Region = tuple[slice, slice, slice]  # Channels, rows and columns.


class Tile(NamedTuple):
    """The indices of one tile."""

    padded: Region  # The tile and its margin, in the image.
    interior: Region  # The tile without its margin, in the image.
    local_interior: Region  # The tile without its margin, in `image[padded]`.


class _Interval(NamedTuple):
    """One axis of a Tile."""

    padded: slice
    interior: slice
    local_interior: slice


def iterate_tiles(shape: tuple[int, ...], description: str) -> Iterable[Tile]:
    """Cover an image with tiles of about equal size, and show a progress bar if it is large."""
    _, row_count, column_count = shape
    channels = slice(None)
    tiles = [
        Tile(
            padded=(channels, rows.padded, columns.padded),
            interior=(channels, rows.interior, columns.interior),
            local_interior=(channels, rows.local_interior, columns.local_interior),
        )
        for rows, columns in product(_split_axis(row_count), _split_axis(column_count))
    ]
    if row_count * column_count <= PROGRESS_BAR_THRESHOLD:
        return tiles
    return tqdm(tiles, desc=description, unit="tile", leave=False)


def _split_axis(length: int) -> list[_Interval]:
    tile_count = math.ceil(length / MAX_TILE_SIDE)
    edges = np.linspace(0, length, tile_count + 1).astype(int).tolist()
    intervals = []
    for start, stop in pairwise(edges):
        padded_start = max(start - TILE_MARGIN, 0)
        intervals.append(
            _Interval(
                padded=slice(padded_start, stop + TILE_MARGIN),
                interior=slice(start, stop),
                local_interior=slice(start - padded_start, stop - padded_start),
            )
        )
    return intervals
