import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal

from pursuitlib import experiments
from pursuitlib.experiments.data import PHOTOGRAPHS, draw_subset_masks


@pytest.mark.parametrize("name", PHOTOGRAPHS)
def test_photograph_is_greyscale_from_0_to_255(name):
    image = experiments.photograph(name)
    assert image.ndim == 2
    assert image.min() >= 0
    assert 150 < image.max() <= 255.001


def test_modifying_a_photograph_does_not_affect_later_calls():
    experiments.photograph("coins")[:] = -1
    assert experiments.photograph("coins").min() >= 0


def test_training_photograph_is_not_in_the_test_set():
    assert experiments.TRAINING_PHOTOGRAPH not in experiments.TEST_PHOTOGRAPHS


def test_patches_are_windows_of_their_photograph():
    patches = experiments.photograph_patches(["coins", "brick"], 2, seed=3)
    for name, patch in zip(["coins", "coins", "brick", "brick"], patches, strict=True):
        windows = sliding_window_view(experiments.photograph(name), (8, 8))
        candidates = windows[windows[..., 0, 0] == patch[0]]
        assert (candidates == patch.reshape(8, 8)).all(axis=(1, 2)).any()


def test_seed_determines_the_patches():
    patches = experiments.photograph_patches("coins", 9, seed=1)
    assert_array_equal(experiments.photograph_patches("coins", 9, seed=1), patches)
    assert not np.array_equal(experiments.photograph_patches("coins", 9, seed=2), patches)


@given(N=st.integers(1, 9), M=st.integers(3, 9), K=st.integers(0, 3))
def test_sparse_signals_combine_k_unit_norm_atoms(N, M, K):
    D, X, Y = experiments.sparse_signals(4, N, M, K)
    assert_allclose(np.linalg.norm(D, axis=0), 1)
    assert_allclose(Y.T, D @ X.T, atol=1e-12)
    assert_array_equal(np.count_nonzero(X, axis=1), K)


def test_subsets_are_uniform_over_indices():
    assert_allclose(draw_subset_masks((20_000, 5), 2, seed=0).mean(axis=0), 0.4, atol=0.015)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: experiments.photograph("kodim"), "name must be one of camera.*got 'kodim'"),
        (lambda: experiments.sound("piano"), "name must be one of strings.*got 'piano'"),
        (lambda: experiments.photograph_patches("coins", 10**6), "n_each .*got 1000000"),
        (lambda: experiments.sparse_signals(1, M=4, K=5), "K must be from 0 to 4, got 5"),
    ],
)
def test_invalid_argument_raises(call, message):
    with pytest.raises(ValueError, match=message):
        call()
