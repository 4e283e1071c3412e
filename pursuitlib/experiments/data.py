"""Data sets: photographs and faces from scikit-image's wheel, music, and sparse signals."""

import functools
from collections.abc import Sequence
from importlib.resources import files
from typing import NamedTuple

import numpy as np
import skimage
from numpy.lib.stride_tricks import sliding_window_view
lazy from scipy.io import wavfile

from ..core.types import Array
from .arguments import check_choice, check_range

type Seed = int | np.random.Generator

TEST_PHOTOGRAPHS = ("camera", "astronaut", "coffee", "coins", "brick", "rocket")
TRAINING_PHOTOGRAPH = "chelsea"
PHOTOGRAPHS = (*TEST_PHOTOGRAPHS, TRAINING_PHOTOGRAPH, "grass", "gravel")
PATCH_SIZE = 8
SOUNDS = ("strings", "trumpet")
SAMPLE_RATE = 22_050

_FACE_COUNT = 100  # The rest of scikit-image's LFW subset is background.
_INT16_FULL_SCALE = 2**15


def photograph(name: str) -> Array:
    """Load one of scikit-image's `PHOTOGRAPHS`, in grey levels from 0 to 255.

    >>> photograph("coffee").shape
    (400, 600)
    """
    check_choice("name", name, PHOTOGRAPHS)
    return _decode_photograph(name).copy()


@functools.cache
def _decode_photograph(name: str) -> Array:
    image = getattr(skimage.data, name)()
    if image.ndim == 3:
        return 255 * skimage.color.rgb2gray(image)
    return image.astype(float)


def photograph_patches(
    names: str | Sequence[str] = TEST_PHOTOGRAPHS, n_each: int = 25_000, *, seed: Seed = 0
) -> Array:
    """Sample `n_each` 8 x 8 patches from each photograph in turn, one flattened patch per row.

    The positions are random and distinct, and the patches may overlap.

    >>> photograph_patches(["camera", "brick"], 100).shape
    (200, 64)
    """
    rng = np.random.default_rng(seed)
    if isinstance(names, str):
        names = [names]
    patches = []
    for name in names:
        windows = sliding_window_view(photograph(name), (PATCH_SIZE, PATCH_SIZE))
        row_count, column_count = windows.shape[:2]
        position_count = row_count * column_count
        check_range(f"n_each for {name!r}", n_each, maximum=position_count)
        positions = rng.choice(position_count, n_each, replace=False)
        rows, columns = np.divmod(positions, column_count)
        patches.append(windows[rows, columns].reshape(n_each, PATCH_SIZE**2))
    return np.concatenate(patches)


def load_faces() -> Array:
    """Load 100 faces from Labeled Faces in the Wild: shape (100, 25, 25), values from 0 to 1."""
    return skimage.data.lfw_subset()[:_FACE_COUNT]


def sound(name: str) -> Array:
    """Load three seconds of mono music at `SAMPLE_RATE`, with values from -1 to 1.

    "strings" is from Brahms's Hungarian Dance No. 5, played by the US Army Strings (public
    domain, from Musopen). "trumpet" is cut from "Jazz Trumpet Loops Pack in F 90 bpm" by Mihai
    Sorohan, https://freesound.org/s/77711/ (CC BY 3.0).

    >>> sound("trumpet").shape
    (66150,)
    """
    check_choice("name", name, SOUNDS)
    with (files(__package__) / f"{name}.wav").open("rb") as file:
        _, samples = wavfile.read(file)
    return samples / _INT16_FULL_SCALE


class SparseSignals(NamedTuple):
    """A dictionary `D`, codes `X` and noiseless signals ``Y = X @ D.T``, one per row."""

    D: Array
    X: Array
    Y: Array


def sparse_signals(
    n_signals: int, N: int = 200, M: int = 400, K: int = 10, *, seed: Seed = 0
) -> SparseSignals:
    """Generate `K`-sparse signals from one N x M Gaussian dictionary with unit-norm atoms.

    Each support is uniformly random, and its coefficients are standard normal.

    >>> D, X, Y = sparse_signals(5, N=20, M=40, K=3)
    >>> D.shape, Y.shape, np.count_nonzero(X, axis=1).tolist()
    ((20, 40), (5, 20), [3, 3, 3, 3, 3])
    """
    check_range("K", K, maximum=M)
    rng = np.random.default_rng(seed)
    D = rng.standard_normal((N, M))
    D /= np.linalg.norm(D, axis=0)
    # The seeded results in the book depend on drawing the coefficients before the supports.
    coefficients = rng.standard_normal(n_signals * K)
    X = np.zeros((n_signals, M))
    X[draw_subset_masks(X.shape, K, rng)] = coefficients
    return SparseSignals(D=D, X=X, Y=X @ D.T)


def draw_subset_masks(shape: tuple[int, ...], subset_size: int, seed: Seed) -> Array:
    """Return a boolean array with `subset_size` True entries per row, at random indices."""
    leading_entries = np.broadcast_to(np.arange(shape[-1]) < subset_size, shape)
    return np.random.default_rng(seed).permuted(leading_entries, axis=-1)
