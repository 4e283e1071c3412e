"""The occlusion experiment in the poster of Zhang et al.: faces with a square block replaced."""

from typing import NamedTuple

import numpy as np
from skimage.transform import rescale

from ..core.types import Array
from .arguments import check_choice, check_range
from .data import TRAINING_PHOTOGRAPH, Seed, load_faces, photograph

OCCLUDERS = {"noise": "Random noise", "photograph": "Photograph"}
# The mean errors that the poster reports, in the order of OCCLUDERS.
POSTER = {
    "OMP": (3.0023, 3.3787),
    "gOMP": (3.3389, 3.3872),
    "CoSaMP": (10.7602, 20.7146),
    "CMP": (2.2025, 2.5580),
    "KNS-OMP, p = 1.7": (0.0043, 0.0158),
    "KNS-OMP, p = 1.5": (1.2078e-05, 0.0227),
}


class Occluded(NamedTuple):
    """Flattened faces, one per row: `clean`, occluded (`y`), and the occlusion mask `covered`."""

    clean: Array
    y: Array
    covered: Array


def occlude(occluder: str, side: int = 11, *, seed: Seed = 0) -> Occluded:
    """Occlude each of the 100 faces with a square of `side` pixels, at a random position.

    The square holds uniform ``"noise"``, or a random crop of a ``"photograph"``: the training
    photograph at one eighth of its size.

    >>> occlude("noise", side=5).covered.sum(axis=1)[:3]
    array([25, 25, 25])
    """
    check_choice("occluder", occluder, OCCLUDERS)
    faces = load_faces()
    check_range("side", side, maximum=faces.shape[1])
    rng = np.random.default_rng(seed)
    face_count = len(faces)
    squares = [_sample_square(face.shape, side, rng) for face in faces]
    if occluder == "noise":
        blocks = list(rng.random((face_count, side, side)))
    else:
        thumbnail = rescale(photograph(TRAINING_PHOTOGRAPH) / 255, 1 / 8, anti_aliasing=True)
        blocks = [thumbnail[_sample_square(thumbnail.shape, side, rng)] for _ in faces]

    occluded_faces = faces.copy()
    covered = np.zeros(faces.shape, bool)
    for face_index, (square, block) in enumerate(zip(squares, blocks, strict=True)):
        occluded_faces[face_index][square] = block
        covered[face_index][square] = True
    return Occluded(
        clean=faces.reshape(face_count, -1),
        y=occluded_faces.reshape(face_count, -1),
        covered=covered.reshape(face_count, -1),
    )


def _sample_square(
    shape: tuple[int, ...], side: int, rng: np.random.Generator
) -> tuple[slice, slice]:
    """Return the slices of a random square of `side` pixels within an image of `shape`."""
    top, left = rng.integers(np.array(shape) - side + 1)
    return slice(top, top + side), slice(left, left + side)
