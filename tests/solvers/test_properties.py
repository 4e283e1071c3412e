"""Invariants of every solver, on problems that Hypothesis generates."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.linalg import norm
from numpy.testing import assert_allclose, assert_array_equal

import pursuitlib as pl
from tests.support.problems import (
    draw_degenerate_problem,
    make_prior_options,
    make_random_problem,
    seeds,
)
from tests.support.solvers import (
    ORTHOGONAL_SOLVERS,
    ROBUST_SOLVERS,
    get_support,
    parametrize_compiled_solvers,
    parametrize_engines_with_slow_numpy,
    parametrize_precisions,
    run_solver,
)

# N and M lie on both sides of a multiple of the SIMD lane count.
random_problems = st.builds(
    make_random_problem,
    seeds,
    N=st.integers(30, 70),
    M=st.integers(12, 70),
    signal_count=st.just(5),
    missing_fraction=st.sampled_from([0, 0.3]),
)


def truncate_batch(problem, engine):
    """Keep two signals for the NumPy engine, which solves each signal independently."""
    D, Y, observed = problem
    rows = slice(2 if engine == "numpy" else None)
    return D, Y[rows], observed[rows]


def assert_supports_have_no_duplicates(solution):
    for index, atom_count in enumerate(solution.n_atoms):
        assert len(set(get_support(solution, index))) == atom_count


def compute_residual_norms(solution, D, Y, observed):
    """Return the residual norms in float64, and the magnitudes that bound their rounding error."""
    X = solution.coef.astype(float)
    return norm(observed * (Y - X @ D.T), axis=1), norm(abs(Y) + abs(X) @ abs(D.T), axis=1)


@parametrize_engines_with_slow_numpy
@parametrize_compiled_solvers
@parametrize_precisions
@given(
    problem=draw_degenerate_problem() | random_problems, max_atoms=st.none() | st.integers(0, 12)
)
def test_solution_is_finite_and_consistent(solver, dtype, engine, problem, max_atoms):
    D, Y, observed = truncate_batch(problem, engine)
    if engine == "numpy" and max_atoms is None:
        # The iteration count grows with the size, which selects no code path in this engine.
        D = D[:12, :24]
        Y = Y[:, :12]
        observed = observed[:, :12]
    D = D.astype(dtype)
    Y = Y.astype(dtype)
    M = D.shape[1]
    options = make_prior_options(solver, M)
    solution = run_solver(solver, D, Y, observed=observed, max_atoms=max_atoms, **options)
    assert np.isfinite(solution.values).all()
    width = solution.support.shape[1]
    assert width == solution.n_atoms.max()
    assert width <= (M if max_atoms is None else max_atoms)
    assert_array_equal(solution.support >= 0, np.arange(width) < solution.n_atoms[:, None])
    assert_supports_have_no_duplicates(solution)
    expected, magnitudes = compute_residual_norms(solution, D, Y, observed)
    assert (abs(solution.residual_norm - expected) <= 8 * np.finfo(dtype).eps * magnitudes).all()
    if solver in ROBUST_SOLVERS:
        assert (solution.weights >= 0).all()
        assert (solution.weights <= observed).all()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("solver", ["htp", "somp"])
@given(
    problem=draw_degenerate_problem(),
    max_atoms=st.none() | st.integers(0, 9),
    dtype=st.sampled_from([np.float64, np.float32]),
)
def test_htp_and_somp_are_consistent_on_degenerate_problems(solver, problem, max_atoms, dtype):
    D, Y, observed = problem
    D = D.astype(dtype)
    Y = Y.astype(dtype)
    solution = run_solver(solver, D, Y, observed=observed, max_atoms=max_atoms)
    assert_supports_have_no_duplicates(solution)
    expected, magnitudes = compute_residual_norms(solution, D, Y, observed)
    assert (abs(solution.residual_norm - expected) <= 1e-5 * magnitudes).all()
    assert (expected <= norm(observed * Y, axis=1) + 1e-5 * magnitudes).all()


@parametrize_engines_with_slow_numpy
@pytest.mark.parametrize("solver", ORTHOGONAL_SOLVERS + ROBUST_SOLVERS)
@given(problem=random_problems, max_atoms=st.integers(1, 9))
def test_weighted_residual_is_orthogonal_to_support(solver, engine, problem, max_atoms):
    D, Y, observed = truncate_batch(problem, engine)
    solution = run_solver(solver, D, Y, observed=observed, max_atoms=max_atoms)
    weights = observed if solution.weights is None else solution.weights
    correlations = weights * (Y - solution.reconstruction) @ D
    assert_allclose(correlations[solution.coef != 0], 0, atol=1e-10)


@parametrize_engines_with_slow_numpy
@parametrize_compiled_solvers
@given(problem=random_problems, seed=seeds, exponent=st.floats(-30, 30))
def test_permutation_and_scale_equivariance(solver, engine, problem, seed, exponent):
    D, Y, observed = truncate_batch(problem, engine)
    M = D.shape[1]
    rng = np.random.default_rng(seed)
    permutation = rng.permutation(M)
    atom_scales = 10 ** rng.uniform(-6, 6, M)
    y_scale = 10**exponent
    x_scales = y_scale / atom_scales
    options = make_prior_options(solver, M)
    expected = run_solver(solver, D, Y, observed=observed, max_atoms=3, **options)
    if options:
        prior = options["prior"]
        mean = prior.mean[permutation] * x_scales
        cov = prior.cov[np.ix_(permutation, permutation)] * np.outer(x_scales, x_scales)
        options = {"prior": type(prior)(mean, cov), "noise_std": options["noise_std"] * y_scale}
    D = D[:, permutation] * atom_scales
    solution = run_solver(solver, D, Y * y_scale, observed=observed, max_atoms=3, **options)
    assert_allclose(solution.coef / x_scales, expected.coef[:, permutation], atol=1e-6)


@parametrize_engines_with_slow_numpy
@parametrize_compiled_solvers
@given(problem=random_problems)
def test_masking_equals_deleting_rows(solver, engine, problem):
    D, Y, observed = truncate_batch(problem, engine)
    options = {"max_atoms": 3, **make_prior_options(solver, D.shape[1])}
    solution = run_solver(solver, D, Y, observed=observed, **options)
    for y, mask, code in zip(Y, observed, solution.coef, strict=True):
        assert_allclose(code, run_solver(solver, D[mask], y[mask], **options).coef, atol=1e-6)


@parametrize_engines_with_slow_numpy
@parametrize_compiled_solvers
@parametrize_precisions
@given(
    seed=seeds,
    split_index=st.integers(0, 69),
    masking=st.sampled_from(["none", "shared", "per_signal"]),
)
def test_result_is_bitwise_independent_of_batch_split(
    solver, dtype, engine, seed, split_index, masking
):
    # The kernels process blocks of 32 signals, and the NumPy engine one signal at a time.
    signal_count = 70 if engine == "compiled" else 2
    max_atoms = 6 if engine == "compiled" else 3
    split_index %= signal_count
    D, Y, observed = make_random_problem(seed, signal_count=signal_count, missing_fraction=0.3)
    D = D.astype(dtype)
    Y = Y.astype(dtype)
    options = make_prior_options(solver, 40) | {"noise_std": 0.6, "max_atoms": max_atoms}

    def compute_codes(rows):
        masks = {"none": None, "shared": observed[0], "per_signal": observed[rows]}
        return run_solver(solver, D, Y[rows], observed=masks[masking], **options).coef

    expected = compute_codes(slice(None))
    assert_array_equal(compute_codes(slice(split_index)), expected[:split_index])
    assert_array_equal(compute_codes(slice(split_index, None)), expected[split_index:])
    assert_array_equal(compute_codes(split_index), expected[split_index])


@pytest.mark.parametrize("missing_fraction", [0, 0.3])
def test_omp_is_bitwise_independent_of_batch_on_large_dictionary(missing_fraction, engine):
    signal_count = 64 if engine == "compiled" else 2
    D, Y, observed = make_random_problem(
        0, N=150, M=900, signal_count=signal_count, missing_fraction=missing_fraction
    )
    batch_solution = pl.omp(D, Y, observed=observed, max_atoms=30)
    single_solution = pl.omp(D, Y[0], observed=observed[0], max_atoms=30)
    assert_array_equal(single_solution.values, batch_solution.values[0])


@parametrize_engines_with_slow_numpy
@pytest.mark.parametrize("solver", ["omp", "ols", "gomp", "camp", "map_omp", "kns_omp"])
@given(problem=random_problems, max_atoms=st.integers(0, 7))
def test_supports_are_nested_in_max_atoms(solver, engine, problem, max_atoms):
    D, Y, observed = truncate_batch(problem, engine)
    options = {"observed": observed, "tol": 0, **make_prior_options(solver, D.shape[1])}
    expected = run_solver(solver, D, Y, max_atoms=8, **options).support[:, :max_atoms]
    assert_array_equal(run_solver(solver, D, Y, max_atoms=max_atoms, **options).support, expected)
