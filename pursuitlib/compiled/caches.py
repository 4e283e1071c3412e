"""All global state of the compiled engine. It affects only speed, and `clear_caches` resets it."""

import threading
from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import NamedTuple, cast

import numpy as np

from ..core.types import Array
from ..dictionaries import Dictionary
from .records import SignalState

MAX_CACHED_DICTIONARY_ENTRIES = 2**18  # in the dictionary, and in its Gram matrix
MAX_CACHED_WORKSPACE_ENTRIES = 2**16  # approximately

type EntryPoint = Callable[..., tuple[int, int]]


class CachedDictionary(NamedTuple):
    """A private copy of a caller's array, and the tables that were built from it."""

    layout: tuple[object, ...]  # shape, strides and dtype
    content: bytearray
    matrix: Array  # a view of `content`
    compiled_tables: dict[Hashable, object]


class WorkspaceCache(threading.local):
    """Each thread's most recent workspace. Allocating one takes longer than solving one signal."""

    key: Hashable = None  # the kernel and sizes that the other attributes suit
    entry_point: EntryPoint
    state: SignalState
    workspace: object


class GlobalCaches:
    """The caches that outlive a call."""

    def __init__(self) -> None:
        self.last_dictionary: CachedDictionary | None = None
        self.small_workspaces = WorkspaceCache()
        # The machine code of each kernel and precision. Calling it skips numba's type dispatch.
        self.entry_points: dict[Hashable, EntryPoint] = {}


CACHES = GlobalCaches()
_memo_clearers: list[Callable[[], None]] = []


def clear_caches() -> None:
    """Empty every in-memory cache. A `Dictionary` keeps its own tables; the disk cache remains."""
    vars(CACHES).update(vars(GlobalCaches()))
    for clear_memo in _memo_clearers:
        clear_memo()


def memoize[F: Callable[..., object]](function: F) -> F:
    """Apply `functools.lru_cache`, with a cache that `clear_caches` empties."""
    memoized = lru_cache(function)
    _memo_clearers.append(memoized.cache_clear)
    return cast(F, memoized)


def load_cached_tables(D: Dictionary) -> None:
    """Give a small borrowed array the tables of the previous one, if their bytes are equal.

    Calls with one signal come in loops, and comparing an array is far faster than packing it.
    """
    matrix = D.array
    if max(matrix.shape) * matrix.shape[1] > MAX_CACHED_DICTIONARY_ENTRIES or not matrix.flags.forc:
        return
    layout = matrix.shape, matrix.strides, matrix.dtype
    entries = matrix.ravel("K").data
    cached = CACHES.last_dictionary
    # bytearray.startswith compares by memcmp, without a copy.
    if cached is None or cached.layout != layout or not cached.content.startswith(entries):
        content = bytearray(entries)
        copy: Array = np.ndarray(matrix.shape, matrix.dtype, content, strides=matrix.strides)
        cached = CachedDictionary(layout=layout, content=content, matrix=copy, compiled_tables={})
        CACHES.last_dictionary = cached
    D.matrix = cached.matrix
    D.compiled_tables = cached.compiled_tables
