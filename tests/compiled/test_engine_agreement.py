"""Each kernel returns the result of its NumPy definition."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pursuitlib as pl
from pursuitlib.experiments import photograph_patches
from tests.support.applications import make_joint_sparse_problem, make_unmixing_problem
from tests.support.engines import assert_engines_agree
from tests.support.problems import (
    COMPRESSIBLE_SOURCES,
    make_ar1_covariance,
    make_impulse_noise_problem,
    make_outlier_problem,
    make_prior_options,
    make_random_prior,
    seeds,
)
from tests.support.solvers import ROBUST_SOLVERS, parametrize_compiled_solvers

SCALAR_LIMITS = [{"max_atoms": 5}, {"noise_std": 0.1}, {"tol": 1.0}]
BATCH_LIMITS = [
    {"max_atoms": 5},
    {"max_atoms": [0, 3, 7, 1], "noise_std": [0.1, 0.9, 2, 0.5]},
    {"max_atoms": 9, "noise_std": 0.5, "tol": [0, 8, 12, 20]},
]


@parametrize_compiled_solvers
@given(seed=seeds, missing_fraction=st.sampled_from([0, 0.2]), limits=st.sampled_from(BATCH_LIMITS))
def test_engines_agree(solver, seed, missing_fraction, limits):
    D, Y, observed = make_outlier_problem(seed, missing_fraction)
    options = make_prior_options(solver, 60, noise_std=1) | limits
    assert_engines_agree(solver, D, Y, observed=observed, **options)


@pytest.mark.slow
@pytest.mark.parametrize("solver", ROBUST_SOLVERS)
@pytest.mark.parametrize(
    "options",
    [{}, {"prior": make_random_prior(pl.GaussianPrior, 0, 60), "noise_std": 1}],
    ids=["no_prior", "prior"],
)
def test_engines_agree_on_robust_solver_without_max_atoms(solver, options):
    D, Y, observed = make_outlier_problem(0, missing_fraction=0.2)
    assert_engines_agree(solver, D, Y, observed=observed, **options)


@pytest.mark.parametrize("impulse_rate", [0, 0.015])
@pytest.mark.parametrize("source", COMPRESSIBLE_SOURCES)
def test_engines_agree_on_robust_omp_for_compressible_signals(source, impulse_rate):
    D, _, Y, max_atoms = make_impulse_noise_problem(source, impulse_rate)
    assert_engines_agree("robust_omp", D, Y[len(Y) // 8 :: len(Y) // 4], max_atoms=max_atoms)


@given(
    solver=st.sampled_from(["omp", "gomp"]),
    seed=seeds,
    limits=st.sampled_from([*SCALAR_LIMITS, {}]),
    missing_fraction=st.sampled_from([0, 0.4]),
)
def test_engines_agree_on_nonnegative_omp(solver, seed, limits, missing_fraction):
    D, _, Y = make_unmixing_problem(3, seed)
    observed = np.random.default_rng(seed).random(Y.shape) >= missing_fraction
    assert_engines_agree(solver, D, Y, observed=observed, nonnegative=True, **limits)


@given(
    seed=seeds,
    channel_count=st.sampled_from([1, 3, 8, 37]),
    limits=st.sampled_from(SCALAR_LIMITS),
    exponent=st.floats(-12, 12),
)
def test_engines_agree_on_somp(seed, channel_count, limits, exponent):
    D, _, Y = make_joint_sparse_problem(5, channel_count, seed=seed)
    observed = np.random.default_rng(seed).random(Y.shape) > 0.1
    observed[1:] = observed[1:, :1]  # Only the first signal has a different mask in each channel.
    Y[:, -1] *= 0.01
    scale = 10**exponent
    options = {"max_atoms": 12} | limits
    for name in options.keys() & {"noise_std", "tol"}:
        options[name] *= scale
    assert_engines_agree("somp", D, scale * Y, observed=observed, **options)


@pytest.mark.parametrize("channel_scales", [(0, 1e-200), (1e-150, 1e150), (1e150, 1e-150), (0, 0)])
def test_engines_agree_on_somp_for_any_ratio_of_channel_scales(channel_scales):
    D, _, Y = make_joint_sparse_problem(3, 2)
    assert_engines_agree("somp", D, Y * np.array(channel_scales)[:, None], max_atoms=4)


def test_engines_agree_on_map_omp_with_correlated_noise_and_per_signal_masks():
    rng = np.random.default_rng(0)
    D = rng.normal(size=(20, 40)) * 10 ** rng.uniform(-3, 3, 40)
    Y = rng.normal(size=(9, 20))
    options = {
        "observed": rng.random(Y.shape) < np.linspace(0, 1, 9)[:, None],
        "prior": pl.GaussianPrior(rng.normal(size=40), np.cov(rng.normal(size=(40, 80)))),
        "noise_std": None,
        "noise_cov": make_ar1_covariance(0.9, 20),
    }
    assert_engines_agree("map_omp", D, Y, max_atoms=6, **options)


@given(
    solver=st.sampled_from(["omp", "ols", "gomp"]),
    seed=seeds,
    noise_std=st.sampled_from([0, 0.01, 0.3, 10]),
    tol=st.sampled_from([None, 0.5]),
)
def test_engines_agree_on_model_selection(solver, seed, noise_std, tol):
    rng = np.random.default_rng(seed)
    D = rng.normal(size=(31, 50))
    Y = rng.normal(size=(5, 3)) @ D[:, :3].T + noise_std * rng.normal(size=(5, 31))
    observed = rng.random(Y.shape) < np.array([[1], [1], [0.7], [0.1], [0]])
    observed[3, :4] = True  # With one observed sample, all atoms would tie.
    assert_engines_agree(solver, D, Y, observed=observed, max_atoms="auto", tol=tol)


@pytest.mark.parametrize("solver", ["omp", "gomp"])
def test_engines_agree_on_model_selection_for_image_patches(solver):
    Y = photograph_patches(["camera"], 60)
    assert_engines_agree(solver, pl.overcomplete_dct(), Y, max_atoms="auto")
