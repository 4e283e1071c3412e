"""Dictionary learning."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.linalg import norm
from numpy.testing import assert_allclose, assert_array_equal

import pursuitlib as pl
from pursuitlib.experiments import photograph_patches
from tests.support.applications import (
    compute_atom_recovery_rate,
    make_dictionary_recovery_problem,
    sample_complex_normal,
)
from tests.support.peak_memory import trace_peak_memory

pytestmark = pytest.mark.filterwarnings("error")

SMALL_OPTIONS = {"n_atoms": 12, "max_atoms": 2, "n_steps": 12}


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in (1, 2))]
)
def test_dictionary_is_recovered_with_30_percent_missing(seed):
    D, Y, observed = make_dictionary_recovery_problem(5000, seed=seed)
    Y[~observed] = np.nan
    D_learned = pl.learn_dictionary(Y, n_atoms=64, max_atoms=4, observed=observed)
    assert compute_atom_recovery_rate(D, D_learned) >= 0.9


def test_single_atom_is_first_singular_vector():
    Y = np.random.default_rng(0).normal(size=(300, 6)) * [4, 2, 1, 1, 1, 1] + 1
    D_learned = pl.learn_dictionary(Y, n_atoms=1, max_atoms=1)
    assert abs(np.linalg.svd(Y).Vh[0] @ D_learned[:, 0]) == pytest.approx(1, abs=1e-9)


def test_complex_dictionary_is_recovered():
    rng = np.random.default_rng(0)
    D, _ = np.linalg.qr(sample_complex_normal(rng, 8, 4))
    Y = D.T[rng.integers(4, size=60)] * sample_complex_normal(rng, 60, 1)
    D_learned = pl.learn_dictionary(Y.astype(np.complex64), n_atoms=4, max_atoms=1, n_steps=30)
    assert D_learned.dtype == np.complex64
    assert compute_atom_recovery_rate(D, D_learned) == 1


def test_learned_dictionary_outperforms_dct_on_held_out_image_and_uses_every_atom():
    Y_train = photograph_patches(n_each=3000)
    Y_test = photograph_patches("chelsea", 3000)
    D_learned = pl.learn_dictionary(Y_train, n_steps=40)
    error = norm(pl.omp(D_learned, Y_test, max_atoms=8).residual_norm)
    dct_error = norm(pl.omp(pl.overcomplete_dct(), Y_test, max_atoms=8).residual_norm)
    assert error < 0.95 * dct_error
    assert set(pl.omp(D_learned, Y_train, max_atoms=8).support.ravel()) >= set(range(256))


def test_result_depends_on_seed_but_not_on_scale_or_array_type():
    _, Y, observed = make_dictionary_recovery_problem(200, N=10, M=12, K=2)
    expected = pl.learn_dictionary(Y, observed=observed, **SMALL_OPTIONS)
    D_reseeded = pl.learn_dictionary(Y, observed=observed, seed=1, **SMALL_OPTIONS)
    assert not np.allclose(D_reseeded, expected)
    Y_masked = np.ma.array(np.where(observed, Y, np.inf), mask=~observed)
    equivalents = [Y_masked, Y_masked.reshape(20, 10, 10), Y_masked * 2.0**900, Y_masked / 2.0**900]
    for Y_equivalent in equivalents:
        assert_array_equal(pl.learn_dictionary(Y_equivalent, **SMALL_OPTIONS), expected)
    D_from_list = pl.learn_dictionary(Y.tolist(), observed=observed.astype(int), **SMALL_OPTIONS)
    assert_array_equal(D_from_list, expected)


@given(
    Y=arrays(
        st.sampled_from([np.float32, np.float64]),
        st.tuples(st.integers(1, 9), st.integers(3, 6)),
        elements=st.sampled_from([0, 0, 1, -1, 3, 2.0**-30, 2.0**30]),
    )
)
def test_atoms_have_unit_norm_for_degenerate_signals(Y):
    D_learned = pl.learn_dictionary(Y, **SMALL_OPTIONS)
    assert D_learned.shape == (Y.shape[1], 12)
    assert D_learned.dtype == Y.dtype
    assert_allclose(norm(D_learned, axis=0), 1, rtol=1e-5)


def test_peak_memory_is_independent_of_signal_count():
    def measure_peak_bytes(signal_count):
        Y = np.random.default_rng(0).integers(256, size=(signal_count, 16), dtype=np.uint8)
        _, peak_bytes = trace_peak_memory(pl.learn_dictionary, Y, observed=Y > 50, **SMALL_OPTIONS)
        return peak_bytes

    measure_peak_bytes(10)  # Keep compilation out of the comparison.
    assert measure_peak_bytes(2_000_000) < 1.5 * measure_peak_bytes(50_000)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"Y": np.ones(5)}, r"Y must have shape.*\(5,\)"),
        ({"Y": np.ones((0, 5))}, r"Y must have shape.*\(0, 5\)"),
        ({"Y": [[1] * 5, [1, 1, 1, np.nan, 1]]}, r"Y\[1\] has NaN.*observed="),
        ({"observed": [1, 1, 0, 1, 1]}, "sample 2 is observed in no signal"),
        ({"observed": np.ones(4)}, r"observed has shape \(4,\)"),
        ({"max_atoms": 5}, "max_atoms is 5.*any atoms would fit"),
        ({"max_atoms": 0}, "max_atoms must be 1 or more, got 0"),
        ({"n_atoms": 0}, "n_atoms must be 1 or more, got 0"),
        ({"n_atoms": 10**6}, "n_atoms can be at most.*got 1000000"),
    ],
)
def test_invalid_argument_raises(overrides, message):
    arguments = {"Y": np.ones((9, 5))} | SMALL_OPTIONS | overrides
    with pytest.raises(ValueError, match=message):
        pl.learn_dictionary(**arguments)
