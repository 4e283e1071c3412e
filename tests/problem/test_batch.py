"""Batch shapes, per-signal options, array types and dtypes."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import pursuitlib as pl
from tests.support.problems import make_outlier_problem, make_random_problem
from tests.support.solvers import parametrize_compiled_solvers, run_solver

pytestmark = [pytest.mark.filterwarnings("error"), pytest.mark.usefixtures("engine")]


def copy_read_only(array):
    array = array.copy()
    array.setflags(write=False)
    return array


def copy_unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


ARRAY_CONVERTERS = {
    "list": np.ndarray.tolist,
    "int": lambda array: array.astype(int),
    "uint8": lambda array: array.astype(np.uint8),
    "big_endian": lambda array: array.astype(">f8"),
    "long_double": lambda array: array.astype(np.longdouble),
    "fortran_order": np.asfortranarray,
    "strided": lambda array: np.repeat(array[::-1], 2, axis=1)[::-1, ::2],
    "read_only": copy_read_only,
    "unaligned": copy_unaligned,
    "masked_array": np.ma.array,
}


@parametrize_compiled_solvers
def test_array_type_does_not_change_result_and_inputs_are_not_modified(solver):
    rng = np.random.default_rng(2)
    arrays = {
        "D": rng.integers(0, 256, (20, 20)).astype(float),
        "y": rng.integers(0, 256, (5, 20)).astype(float),
        "observed": rng.random((5, 20)) > 0.2,
    }
    expected = run_solver(solver, max_atoms=3, **arrays)
    for array_type, convert in ARRAY_CONVERTERS.items():
        arguments = {name: convert(array.copy()) for name, array in arrays.items()}
        solution = run_solver(solver, max_atoms=3, **arguments)
        assert_array_equal(solution.coef, expected.coef, err_msg=array_type)
        for name, array in arrays.items():
            assert_array_equal(arguments[name], array, err_msg=f"{array_type} {name}")


@parametrize_compiled_solvers
def test_result_is_float32_only_if_no_input_is_float64(solver):
    D, Y, _ = make_random_problem(3)
    cases = [
        (np.float32, np.float32, np.float32),
        (np.float16, np.float32, np.float32),
        (np.float32, np.float64, np.float64),
        (np.float64, np.float32, np.float64),
    ]
    for D_dtype, y_dtype, expected_dtype in cases:
        solution = run_solver(solver, D.astype(D_dtype), Y.astype(y_dtype), max_atoms=3)
        for field in "values", "coef", "reconstruction", "residual_norm", "weights":
            array = getattr(solution, field)
            assert array is None or array.dtype == expected_dtype, (field, D_dtype, y_dtype)


@parametrize_compiled_solvers
def test_empty_batch_returns_empty_solution(solver):
    for batch_shape in (0,), (2, 0):
        Y = np.ones((*batch_shape, 3))
        solution = run_solver(solver, np.ones((3, 5)), Y, observed=np.ones(Y.shape))
        assert solution.coef.shape == (*batch_shape, 5)
        assert solution.reconstruction.shape == Y.shape
        assert solution.n_atoms.shape == batch_shape
        assert solution.stop_reason.shape == batch_shape
        assert repr(solution) == f"Solution(batch={batch_shape})"


def test_batch_shape_is_preserved_and_masks_broadcast():
    D, Y, observed = make_random_problem(4, missing_fraction=0.3)
    solution = pl.omp(D, Y.reshape(2, 3, 24), observed=observed[:2, None], max_atoms=4)
    expected = pl.omp(D, Y, observed=observed[[0, 0, 0, 1, 1, 1]], max_atoms=4)
    assert solution.support.shape == (2, 3, 4)
    assert solution.stop_reason.shape == (2, 3)
    assert_array_equal(solution.coef.reshape(6, 40), expected.coef)
    assert_array_equal(solution.tocsr().toarray(), expected.coef)
    assert pl.omp(D, Y[0], observed=observed, max_atoms=4).coef.shape == (6, 40)


def test_noise_tolerance_depends_on_observed_count_of_each_signal():
    observed = [[True, True, True, True], [True, True, False, False]]
    solution = pl.omp(np.eye(4), [[9, 2.1, 0, 0]] * 2, observed=observed, noise_std=1)
    assert solution.n_atoms.tolist() == [1, 2]


def test_per_signal_tol():
    assert pl.omp(np.eye(3), [[3, 2, 1]] * 3, tol=[4, 3, 0]).n_atoms.tolist() == [0, 1, 3]


@parametrize_compiled_solvers
def test_per_signal_max_atoms_and_noise_std(solver):
    D, Y, _ = make_outlier_problem(1)
    max_atoms = [0, 9, 3, 9]
    noise_std = [1, 8, 0.1, 2]
    solution = run_solver(solver, D, Y, max_atoms=max_atoms, noise_std=noise_std)
    for index, y in enumerate(Y):
        expected = run_solver(solver, D, y, max_atoms=max_atoms[index], noise_std=noise_std[index])
        assert_array_equal(solution.coef[index], expected.coef)
