import numpy as np
import pytest

from pursuitlib.images.gmm.model import load_pretrained_mixture


@pytest.fixture(scope="package")
def mixture():
    """21 components of the pretrained mixture, which leave the last SIMD vector incomplete."""
    return load_pretrained_mixture().select_components(np.arange(3, 128, 6))
