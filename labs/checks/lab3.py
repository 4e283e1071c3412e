"""Checks for the lab on a robust pursuit."""

import numpy as np

import pursuitlib as pl
from pursuitlib.experiments import sparse_signals

from . import StudentFunction, is_close, make_check, require, validate_array


def compute_pseudo_huber_weights(e: np.ndarray) -> np.ndarray:
    """Compute the weights of a convex loss, for which IRLS has one limit from any start."""
    return 1 / np.hypot(1, e)


def make_regression_problem() -> tuple[np.ndarray, np.ndarray]:
    """Return four atoms and a heavy-tailed signal."""
    rng = np.random.default_rng(0)
    A = rng.normal(size=(30, 4))
    y = 3 * rng.standard_t(2, 30)
    return A, y


def solves_normal_equations(A: np.ndarray, y: np.ndarray, u: np.ndarray, w: np.ndarray) -> bool:
    """Return whether the errors of `u`, weighted by `w`, are orthogonal to the atoms."""
    return is_close((w * (y - A @ u)) @ A, 0)


@make_check
def robust_scale(student_function: StudentFunction) -> None:
    def estimate_scale(e: np.ndarray) -> float:
        return float(validate_array(student_function(e), ()))

    gaussian_errors = np.random.default_rng(0).normal(0, 3, 100_001)
    contaminated_errors = gaussian_errors.copy()
    contaminated_errors[::5] = 1e6
    require(
        estimate_scale(contaminated_errors) < 100,
        "Outliers in a fifth of the errors make it arbitrarily large. A standard deviation, like "
        "any mean, is not a robust scale.",
    )
    scale = estimate_scale(gaussian_errors)
    require(scale > 0.5, "Errors of opposite signs cancel. Did you forget the absolute value?")
    require(
        abs(scale / 3 - 1) < 0.02,
        f"For Gaussian errors with sigma = 3 it returns {scale:.2f}. Check the constant factor.",
    )
    require(
        is_close(estimate_scale(np.array([-7.0, 6, 7, 8, 900])), 10.378, 0.02),
        "Measure the errors from zero, and not from their median.",
    )


@make_check
def biweight(student_function: StudentFunction) -> None:
    e = np.array([0, 1, 1.2, 1.6, 2, 2.5, 40])
    w = validate_array(student_function(e, 2.0), e.shape)
    require(is_close(w[4:], 0), "The weight must be exactly 0 at the cutoff and beyond it.")
    require(
        is_close(student_function(-e, 2.0), w),
        "The weight must not depend on the sign of the error. Is `abs` missing?",
    )
    require(is_close(student_function(5 * e, 10.0), w), "The weight must depend on e / c alone.")
    require(
        is_close(w[:4], [1, 0.5625, 0.4096, 0.1296]),
        "At e = 0 the weight is 1, and at e = c / 2 it is 9 / 16. The formula has two squares.",
    )


@make_check
def weighted_fit(student_function: StudentFunction) -> None:
    A, y = make_regression_problem()
    w = np.random.default_rng(1).uniform(0, 1, len(y))
    w[::4] = 0
    u = validate_array(student_function(A, y, w), (4,), "Some weights are zero.")
    require(not solves_normal_equations(A, y, u, np.ones_like(w)), "The weights are ignored.")
    require(
        not solves_normal_equations(A, y, u, w**2),
        "Least squares squares each row, so this minimises the sum of w² e². "
        "Scale the rows by the square roots of the weights.",
    )
    require(
        not solves_normal_equations(A, y, u, w**0.5),
        "The normal equations contain w itself, and not its square root.",
    )
    require(
        solves_normal_equations(A, y, u, w),
        "Are the rows of A and the entries of y both weighted, by the same factors?",
    )


@make_check
def reweight(student_function: StudentFunction) -> None:
    A, y = make_regression_problem()
    initial_u = np.array([1.0, -2, 0, 3])
    previous_u = initial_u
    for rounds in 1, 2, 3:
        result = student_function(A, y, initial_u, compute_pseudo_huber_weights, rounds)
        u = validate_array(result, (4,))
        require(
            rounds == 1 or not is_close(u, previous_u),
            "Further iterations change nothing. Recompute the errors and the weights in each.",
        )
        require(
            solves_normal_equations(A, y, u, compute_pseudo_huber_weights(y - A @ previous_u)),
            f"Iteration {rounds} is incorrect. An iteration is one weighted fit to y, with the "
            "weights that `weigh` returns for the previous fit's errors. The first starts from u.",
        )
        previous_u = u


@make_check
def robust_pursuit(student_function: StudentFunction) -> None:
    for seed in range(6):
        rng = np.random.default_rng(seed)
        unit_atoms, _, (clean,) = sparse_signals(1, 40, 60, 4, seed=rng)
        D = unit_atoms * rng.uniform(0.3, 3, 60)
        outliers = 50 * rng.normal(size=40)
        outliers[8:] = 0
        y = 10 * clean + outliers

        x = validate_array(student_function(D, y, compute_pseudo_huber_weights, 4, 100), (60,))
        S = np.flatnonzero(x)
        require(len(S) == 4, f"With max_atoms = 4 it used {len(S)} atoms.")
        e = y - D @ x
        require(
            is_close((compute_pseudo_huber_weights(e) * e) @ D[:, S], 0, 1e-2),
            "The final fit is not robust. After each selection, refit all the selected atoms "
            "by `reweight`, with the given `weigh` and `rounds`.",
        )
        expected = pl.pursue(
            D, y, weigh=lambda step: compute_pseudo_huber_weights(step.e), max_atoms=4
        )
        require(
            set(S) == set(expected.support),
            "The fit is correct, but the support is not. The score must use the weighted errors "
            "w * e, from the first step on, with an absolute value and the atom norms.",
        )

    # After one IRLS iteration, the selected atom still has the highest score under the new weights.
    D = np.array([[1.0, 0], [1, 0], [1, 0], [0, 1]])
    y = np.array([1, 9, 9, 0.01])
    x = validate_array(student_function(D, y, compute_pseudo_huber_weights, 2, 1), (2,))
    require(np.all(x), "An atom was selected twice. Select among the atoms outside S.")
    first_step_fit = D[:, 0] * np.average(y[:3], weights=compute_pseudo_huber_weights(y[:3]))
    require(
        solves_normal_equations(D, y, x, compute_pseudo_huber_weights(y - first_step_fit)),
        "Each refit must start from the current coefficients, and run exactly `rounds` iterations.",
    )
