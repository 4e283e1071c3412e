"""Stopping rules, missing samples, degenerate atoms and extreme magnitudes, for every solver."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import hadamard

import pursuitlib as pl
from tests.support.problems import make_random_problem
from tests.support.solvers import (
    BAYESIAN_SOLVERS,
    COMPILED_SOLVERS,
    PRIOR_CLASSES,
    get_support,
    parametrize_compiled_solvers,
    parametrize_precisions,
    run_solver,
)

pytestmark = pytest.mark.filterwarnings("error")
I2 = np.eye(2)
I3 = np.eye(3)


@parametrize_compiled_solvers
def test_selection_normalises_atoms(solver, engine):
    assert_allclose(run_solver(solver, np.diag([1, 10]), [1, 0.2], max_atoms=1).coef, [1, 0])


@parametrize_compiled_solvers
def test_max_atoms_may_exceed_atom_count(solver, engine):
    for max_atoms in 5, 10**30:
        solution = run_solver(solver, I2, [1, 2], max_atoms=max_atoms)
        assert_allclose(solution.coef, [1, 2])
        assert solution.stop_reason in ("exact_fit", "tol")


@parametrize_compiled_solvers
def test_tol_bounds_unsquared_residual_norm(solver, engine):
    options = {"atoms_per_step": 1} if solver == "gomp" else {}
    solution = run_solver(solver, I2, [5, 2], tol=3, **options)
    assert_allclose(solution.coef, [5, 0])
    assert solution.stop_reason == "tol"
    assert solution.residual_norm == pytest.approx(2)


# CMP and KNS-OMP classify the 2, which is the largest residual, as an outlier.
@pytest.mark.parametrize(
    "solver", [solver for solver in COMPILED_SOLVERS if solver not in ("cmp", "kns_omp")]
)
def test_max_atoms_applies_together_with_tol(solver, engine):
    solution = run_solver(solver, I3, [3, 2, 1], max_atoms=2, tol=1e-9)
    assert_allclose(solution.coef, [3, 2, 0])
    assert solution.stop_reason == "max_atoms"


@parametrize_compiled_solvers
def test_solver_may_stop_before_first_atom(solver, engine):
    cases = [
        ([0, 0, 0], {}, "exact_fit"),
        ([3, 0, 4], {"tol": 5}, "tol"),
        ([3, 0, 4], {"tol": np.inf}, "tol"),
        ([3, 0, 4], {"max_atoms": 0}, "max_atoms"),
    ]
    for y, options, stop_reason in cases:
        solution = run_solver(solver, I3, y, **options)
        assert solution.stop_reason == stop_reason, options
        assert solution.n_atoms == 0
        assert solution.residual_norm == np.linalg.norm(y)
        assert solution.coef.tolist() == [0, 0, 0]
        assert solution.reconstruction.tolist() == [0, 0, 0]


@parametrize_compiled_solvers
def test_missing_samples_are_ignored_and_reconstructed(solver, engine):
    D = hadamard(4) / 2
    observed = np.array([True, True, True, False])
    for fill_value in np.nan, np.inf, 1e308:
        y = np.array([1, 1, 1, fill_value])
        y_masked = np.ma.array(y, mask=~observed)
        for solution in (
            run_solver(solver, D, y, observed=observed, max_atoms=1),
            run_solver(solver, D, y_masked, max_atoms=1),
            run_solver(solver, D, [y_masked], observed=[1, 1, 0, 1], max_atoms=1),
        ):
            assert_allclose(solution.coef.ravel(), [2, 0, 0, 0], err_msg=f"{fill_value=}")
            assert_allclose(solution.reconstruction, 1)


@parametrize_compiled_solvers
def test_unobserved_signal_returns_zero_or_prior_mean(solver, engine):
    options = {}
    if solver in PRIOR_CLASSES:
        options["prior"] = PRIOR_CLASSES[solver]([3, 0, -1], I3)
    solution = run_solver(solver, I3, [np.nan] * 3, observed=False, **options)
    assert_allclose(solution.coef, [3, 0, -1] if solver == "map_omp" else 0)
    assert solution.residual_norm == 0


@parametrize_compiled_solvers
@parametrize_precisions
def test_zero_duplicate_and_unobserved_atoms_are_skipped(solver, dtype, engine):
    a = np.array([1, 2, 0.5, 1, 0])
    b = np.array([0, 1, -1, 2, 3])
    D = np.array([0 * a, a, a, -3 * a, [0, 0, 0, 0, 1], [1e-17, 0, 0, 0, 1], b], dtype).T
    y = np.array([1, 3, 1, 2, 9], dtype)
    solution = run_solver(solver, D, y, observed=[1, 1, 1, 1, 0], max_atoms=7)
    assert np.isfinite(solution.values).all()
    assert len(set(get_support(solution))) == solution.n_atoms
    if solver not in BAYESIAN_SOLVERS:  # Under a prior, a duplicate atom lowers the cost.
        assert set(get_support(solution)) == {1, 6}


MODERATE_SCALES = [(y_scale, D_scale) for y_scale in (1e-12, 1e12) for D_scale in (1e-12, 1, 1e12)]
EXTREME_SCALES = {
    np.float64: [(1e-300, 1e-300), (1e300, 1e300), (1e-310, 1e-300), (1e200, 1e100)],
    np.float32: [(1e-36, 1e-36), (1e36, 1e36), (1e30, 1)],
}


@parametrize_compiled_solvers
@parametrize_precisions
def test_scale_equivariance(solver, dtype, engine):
    D, Y, observed = make_random_problem(0, signal_count=3, missing_fraction=0.2)
    options = {"observed": observed, "max_atoms": 3}
    expected = run_solver(solver, D, Y, **options)
    rtol = 1e-2 if dtype == np.float32 else 1e-6
    for y_scale, D_scale in MODERATE_SCALES + EXTREME_SCALES[dtype]:
        x_scale = y_scale / D_scale
        D_scaled = (D * D_scale).astype(dtype)
        Y_scaled = (Y * y_scale).astype(dtype)
        solution = run_solver(
            solver, D_scaled, Y_scaled, y_scale=y_scale, x_scale=x_scale, **options
        )
        assert_array_equal(solution.support, expected.support, err_msg=f"{y_scale=}, {D_scale=}")
        assert_allclose(solution.values / x_scale, expected.values, rtol=rtol)
        assert_allclose(solution.residual_norm / y_scale, expected.residual_norm, rtol=1e-3)
        assert_allclose(solution.reconstruction / y_scale, expected.reconstruction, atol=1e-2)


def test_per_atom_and_per_signal_scale_equivariance(engine):
    D, Y, _ = make_random_problem(1)
    atom_scales = np.logspace(-150, 150, 40)
    signal_scales = np.logspace(-150, 150, 6)[:, None]
    solution = pl.omp(D * atom_scales, Y * signal_scales, max_atoms=9)
    assert_allclose(solution.coef * atom_scales / signal_scales, pl.omp(D, Y, max_atoms=9).coef)


@pytest.mark.parametrize("solver", ["htp", "somp"])
@pytest.mark.parametrize(
    ("D", "y", "options", "expected"),
    [
        (np.diag([1, 10]), [1, 0.2], {"max_atoms": 1}, [1, 0]),
        (I2, [1, 2], {"max_atoms": 5}, [1, 2]),
        (I2, [5, 2], {"tol": 3}, [5, 0]),
        (I3, [3, 2, 1], {"max_atoms": 2, "tol": 1e-9}, [3, 2, 0]),
        (I2, [0, 0], {}, [0, 0]),
        (I2, [1, 2], {"max_atoms": 0}, [0, 0]),
        (I2, [np.nan, 1], {"observed": False}, [0, 0]),
        (hadamard(4) / 2, [1, 1, 1, np.nan], {"observed": [1, 1, 1, 0]}, [2, 0, 0, 0]),
        (1e-12 * I2, [1e12, 0], {}, [1e24, 0]),
        (1e200 * I2, [0, 1e100], {}, [0, 1e-100]),
        (1e-300 * I2, [3e-300, 1e-300], {}, [3, 1]),
        (1e300 * I2, [3e300, 1e300], {}, [3, 1]),
    ],
)
def test_htp_and_somp_edge_cases(solver, D, y, options, expected):
    assert_allclose(run_solver(solver, D, [y], **options).coef, [expected])
    empty_batch = np.zeros((0, 2, len(y)))
    assert run_solver(solver, D, empty_batch, **options).coef.shape == empty_batch.shape
