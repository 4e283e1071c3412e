"""Invalid solver arguments raise an error that gives the argument and its value."""

import numpy as np
import pytest
from scipy.sparse import csr_array

import pursuitlib as pl
from tests.support.problems import make_random_prior, make_random_problem
from tests.support.solvers import (
    BAYESIAN_SOLVERS,
    PRIOR_CLASSES,
    SINGLE_CHANNEL_SOLVERS,
    parametrize_compiled_solvers,
    run_solver,
)

pytestmark = pytest.mark.filterwarnings("error")
I2 = np.eye(2)


def assert_solver_raises(solver, overrides, error, message):
    with pytest.raises(error, match=message):
        run_solver(solver, **{"D": I2, "y": [1, 2]} | overrides)


# These checks precede the choice of an engine, and every solver shares them.
@pytest.mark.parametrize(
    ("overrides", "error", "message"),
    [
        ({"D": np.ma.array(I2, mask=I2)}, ValueError, r"D has masked entries \(2 "),
        ({"D": [1, 2]}, ValueError, r"D must have shape.*got shape \(2,\)"),
        ({"D": np.ones((0, 2))}, ValueError, r"D must .* not be empty.*got shape \(0, 2\)"),
        ({"y": ["1", "2"]}, TypeError, "y must be a dense array.*got list of .U1"),
        ({"y": csr_array(I2)}, TypeError, "y must be a dense array.*got csr_array"),
        ({"y": [[1, 2], [3]]}, ValueError, "y must be a rectangular"),
        ({"y": 1}, ValueError, r"y has shape \(\)"),
        ({"y": [1, 2, 3]}, ValueError, r"y has shape \(3,\), but D has shape \(2, 2\)"),
        ({"y": np.ones((2, 5))}, ValueError, r"y has shape \(2, 5\).*transpose, y.T"),
        ({"observed": [1, 1, 1]}, ValueError, r"observed has shape \(3,\).*\(2,\)"),
        ({"observed": [[1], [1]]}, ValueError, r"observed has shape \(2, 1\)"),
        ({"observed": [0.5, 1]}, ValueError, r"observed must be True.*got 0\.5"),
        ({"max_atoms": -1}, ValueError, "max_atoms must be 0 or more, got -1"),
        ({"max_atoms": 1.5}, TypeError, r"max_atoms must be an integer, got 1\.5"),
        ({"max_atoms": [1, -1], "y": I2}, ValueError, "max_atoms must be 0 or more, got -1"),
        ({"max_atoms": [1, 0.5], "y": I2}, TypeError, "max_atoms must be an integer.*float64"),
        ({"max_atoms": [1, 1, 1], "y": I2}, ValueError, r"max_atoms has shape \(3,\)"),
        ({"max_atoms": "all"}, ValueError, "max_atoms must be .* \"auto\", got 'all'"),
        ({"tol": -1}, ValueError, "tol must be non-negative.*got -1"),
        ({"tol": np.nan}, ValueError, "tol must be .*not NaN, got nan"),
        ({"tol": [1, 2]}, ValueError, r"tol has shape \(2,\)"),
        ({"noise_std": -1}, ValueError, "noise_std must be finite.*got -1"),
        ({"noise_std": np.inf}, ValueError, "noise_std must be finite.*got inf"),
        ({"noise_std": [1, 1]}, ValueError, r"noise_std has shape \(2,\)"),
        ({"noise_std": "1"}, TypeError, "noise_std must be a single.*got '1'"),
        ({"noise_std": [1, -1], "y": I2}, ValueError, "noise_std must be finite.*got -1"),
        ({"engine": "gpu"}, ValueError, "engine must be one of.*got 'gpu'"),
        ({"nonnegative": "yes"}, TypeError, "nonnegative must be True or False, got 'yes'"),
        ({"nonnegative": True, "y": [1j, 1]}, ValueError, "nonnegative=True needs real.*complex"),
    ],
)
def test_validation_of_shared_argument(overrides, error, message):
    assert_solver_raises("omp", overrides, error, message)


@pytest.mark.parametrize("solver", SINGLE_CHANNEL_SOLVERS)
def test_every_solver_passes_each_shared_argument_to_validation(solver):
    invalid_arguments = {
        "D": [1, 2],
        "y": [1, 2, 3],
        "observed": [0.5, 1],
        "max_atoms": -1,
        "tol": -1,
        "noise_std": -1,
        "nonnegative": "yes",
        "engine": "gpu",
    }
    for name, value in invalid_arguments.items():
        assert_solver_raises(solver, {name: value}, (ValueError, TypeError), f"^{name} ")


# Each engine finds non-finite entries itself, while it reads the data.
@parametrize_compiled_solvers
def test_validation_of_finite_entries(solver, engine):
    cases = [
        ({"D": [[1, np.nan], [0, 1]]}, r"D contains NaN.*in atom 1"),
        ({"D": [[1, 0], [-np.inf, 1]], "observed": [1, 0]}, "D contains NaN or inf"),
        ({"y": [np.nan, 1]}, "y has NaN.*observed="),
        ({"y": [[1, 1], [1, np.inf]], "max_atoms": 0}, r"y\[1\] has NaN or inf"),
    ]
    for overrides, message in cases:
        assert_solver_raises(solver, overrides, ValueError, message)


def test_validation_gives_index_of_nan_in_last_slice_of_batch(engine):
    signal_count = 30_000 if engine == "compiled" else 30
    D, Y, _ = make_random_problem(5, signal_count=signal_count)
    Y[-2, 3] = np.nan
    with pytest.raises(ValueError, match=rf"y\[{signal_count - 2}\]"):
        pl.omp(D, Y, max_atoms=8)


@pytest.mark.parametrize(
    ("dtype", "scale"),
    [(np.float64, 1e200), (np.float64, 1e-200), (np.float32, 1e30), (np.float32, 1e-30)],
)
def test_coefficient_overflow_or_underflow_raises(dtype, scale, engine):
    with pytest.raises(ValueError, match=rf"outside the range of {np.dtype(dtype)}.*rescale"):
        pl.omp((I2 / scale).astype(dtype), np.array([scale, scale], dtype))


@pytest.mark.parametrize(
    ("solver", "overrides", "message"),
    [
        ("kns_omp", {"p": 0}, "^p .* 0$"),
        ("kns_omp", {"p": np.nan}, "^p .* nan$"),
        ("gomp", {"atoms_per_step": 0}, "atoms_per_step.* 0$"),
        ("cmp", {"max_reweights": -1}, "max_reweights.* -1$"),
        ("map_omp", {"noise_std": 0}, "noise_std.* 0"),
        ("camp", {"noise_std": None}, "noise_std or noise_cov.*got neither"),
        ("camp", {"noise_std": 1, "noise_cov": 1}, "noise_std or noise_cov.*got both"),
        ("robust_omp", {"prior": pl.GaussianPrior([0, 0], I2)}, "prior.*noise_std"),
    ],
)
def test_validation_of_solver_specific_argument(solver, overrides, message):
    assert_solver_raises(solver, overrides, ValueError, message)


@pytest.mark.parametrize("solver", BAYESIAN_SOLVERS)
@pytest.mark.parametrize(
    ("noise_cov", "message"),
    [
        ([1, 1, 1], r"shape \(3,\)"),
        ([1, 0], "not positive definite.*variance 0"),
        ([[1, 2], [2, 1]], "not positive definite"),
        ([[1, 0.5], [0, 1]], r"not symmetric.*\[0, 1\] is 0\.5"),
        (np.nan, "NaN"),
    ],
)
def test_validation_of_noise_covariance(solver, noise_cov, message):
    overrides = {"noise_std": None, "noise_cov": noise_cov}
    assert_solver_raises(solver, overrides, ValueError, f"noise_cov.*{message}")


@pytest.mark.parametrize("solver", [*BAYESIAN_SOLVERS, "cmp", "robust_omp", "augment"])
def test_validation_of_prior_class_and_size(solver):
    expected_class = PRIOR_CLASSES.get(solver, pl.GaussianPrior)
    (other_class,) = set(PRIOR_CLASSES.values()) - {expected_class}
    overrides = {"prior": make_random_prior(other_class, 0, 2), "noise_std": 1}
    message = f"{expected_class.__name__}.*{other_class.__name__}"
    assert_solver_raises(solver, overrides, TypeError, message)
    overrides["prior"] = make_random_prior(expected_class, 0, 3)
    assert_solver_raises(solver, overrides, ValueError, r"prior.*\(3,\).*\(2, 2\)")


def test_augment_with_per_signal_masks_raises():
    with pytest.raises(ValueError, match="observed differs"):
        pl.augment(I2, I2, pl.GaussianPrior([0, 0], I2), observed=I2, noise_std=1)
