"""The book's experiments, as seeded functions. They need scikit-image for their images.

This package exports the shared data sets and metrics. Each experiment has its own module.
"""

from .data import (
    SAMPLE_RATE,
    SOUNDS,
    TEST_PHOTOGRAPHS,
    TRAINING_PHOTOGRAPH,
    SparseSignals,
    load_faces,
    photograph,
    photograph_patches,
    sound,
    sparse_signals,
)
from .measures import psnr

__all__ = [
    "SAMPLE_RATE",
    "SOUNDS",
    "TEST_PHOTOGRAPHS",
    "TRAINING_PHOTOGRAPH",
    "SparseSignals",
    "load_faces",
    "photograph",
    "photograph_patches",
    "psnr",
    "sound",
    "sparse_signals",
]
