"""The OMP kernel scores float64 problems in float32, and must still return float64 results.

Its fallback kernels return the same results, so each test also checks which kernel solved the
signals.
"""

from contextlib import contextmanager

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pursuitlib as pl
from pursuitlib.compiled import batch
from pursuitlib.experiments import photograph_patches
from tests.support import oracle
from tests.support.engines import assert_engines_agree
from tests.support.problems import seeds
from tests.support.solvers import get_support

# Large enough for mixed precision.
N = 48
M = 160
SIGNAL_COUNT = 4


@contextmanager
def expect_mixed_precision(min_solved_fraction=1.0):
    """Assert that the block runs the float32 kernel once, and that it solves this fraction."""
    run_kernel = batch._run_kernel
    solved_fractions = []

    def run_and_record(plan, problem, *arguments):
        unsolved_indices = run_kernel(plan, problem, *arguments)
        if plan.mixed_precision:
            solved_fractions.append(1 - len(unsolved_indices) / len(problem.Y))
        return unsolved_indices

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(batch, "_run_kernel", run_and_record)
        yield
    assert len(solved_fractions) == 1, "the mixed-precision kernel must run once"
    assert solved_fractions[0] >= min_solved_fraction


def make_gaussian_problem(seed):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(N, M)), rng.normal(size=(SIGNAL_COUNT, N))


def make_patch_problem(missing_fraction):
    Y = photograph_patches(n_each=150)
    observed = np.random.default_rng(0).random(Y.shape) >= missing_fraction
    return pl.overcomplete_dct(), Y, observed


def test_mixed_precision_tables_are_float32_and_results_float64():
    D, Y = make_gaussian_problem(0)
    dictionary = pl.Dictionary(D)
    solution = pl.omp(dictionary, Y, max_atoms=8)
    (cached,) = dictionary.compiled_tables.values()
    assert cached.tables.panels.dtype == np.float32
    assert solution.values.dtype == np.float64


@given(seed=seeds, exponent=st.floats(-9, -6), missing_fraction=st.sampled_from([0, 0.3]))
def test_mixed_precision_breaks_ties_in_float64(seed, exponent, missing_fraction):
    # Every atom has a near-duplicate, so every selection is a tie in float32.
    rng = np.random.default_rng(seed)
    atoms = rng.normal(size=(N, M // 2))
    D = np.hstack([atoms, atoms + 10**exponent * rng.normal(size=atoms.shape)])
    Y = rng.normal(size=(SIGNAL_COUNT, N))
    observed = rng.random(Y.shape) >= missing_fraction
    with expect_mixed_precision():
        assert_engines_agree("omp", D, Y, observed=observed, max_atoms=6)


@pytest.mark.parametrize("solver", ["omp", "ols", "gomp"])
def test_mixed_precision_solves_well_conditioned_problem_without_fallback(solver):
    with expect_mixed_precision():
        assert_engines_agree(solver, *make_gaussian_problem(0), max_atoms=8)


@given(solver=st.sampled_from(["omp", "ols", "gomp"]), seed=seeds, exponent=st.floats(0, 9))
def test_mixed_precision_falls_back_when_dominant_atom_hides_small_terms(solver, seed, exponent):
    D, Y = make_gaussian_problem(seed)
    with expect_mixed_precision(min_solved_fraction=0):
        assert_engines_agree(solver, D, Y + 10**exponent * D[:, 0], max_atoms=8)


@pytest.mark.parametrize(("tol_factor", "expected_atom_count"), [(1 + 1e-9, 5), (1 - 1e-9, 6)])
@given(seed=seeds)
def test_mixed_precision_compares_tol_in_float64(seed, tol_factor, expected_atom_count):
    D, Y = make_gaussian_problem(seed)
    tol = tol_factor * pl.omp(D, Y, max_atoms=5, engine="numpy").residual_norm
    with expect_mixed_precision():
        assert (pl.omp(D, Y, tol=tol).n_atoms == expected_atom_count).all()


# A patch that fewer than `max_atoms` atoms fit to float32 precision needs the fallback.
@pytest.mark.slow
@pytest.mark.parametrize("missing_fraction", [0, 0.5])
def test_mixed_precision_matches_numpy_on_image_patches(missing_fraction):
    D, Y, observed = make_patch_problem(missing_fraction)
    with expect_mixed_precision(min_solved_fraction=0.9):
        assert_engines_agree("omp", D, Y, observed=observed, max_atoms=10)


@pytest.mark.parametrize("missing_fraction", [0, 0.5])
def test_mixed_precision_refinement_converges_to_float64_rounding(missing_fraction):
    D, Y, observed = make_patch_problem(missing_fraction)
    with expect_mixed_precision(min_solved_fraction=0.9):
        solution = pl.omp(D, Y, observed=observed, max_atoms=10)
    for index, mask in enumerate(observed):
        S = get_support(solution, index)
        A = D[mask][:, S]
        x = solution.coef[index, S]
        correction = oracle.solve_least_squares(A, Y[index, mask] - A @ x)
        assert abs(correction).max(initial=0) <= 1e-14 * abs(x).max(initial=0)
