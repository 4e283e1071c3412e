"""Checks for the lab on OMP."""

from functools import partial

import numpy as np

import pursuitlib as pl
from pursuitlib.experiments import toy

from . import (
    MISSING_NAN_HINT,
    OBSERVED_ROWS_HINT,
    SUPPORT_HINT,
    StudentFunction,
    is_close,
    make_check,
    require,
    validate_array,
)

N = 24
M = 40
run_reference_omp = partial(pl.omp, engine="numpy")


def make_problem(seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return a dictionary with very unequal atom norms, and a signal that is not sparse in it."""
    rng = np.random.default_rng(seed)
    D = toy.gaussian_dictionary(rng, N, M) * rng.uniform(0.2, 5, M)
    y = rng.normal(0, 3, N)
    return D, y


@make_check
def best_atom(student_function: StudentFunction) -> None:
    def select_atom(D: np.ndarray, r: np.ndarray) -> int:
        index = student_function(D, r)
        require(isinstance(index, int | np.integer), "Return the atom's index, as one integer.")
        return index

    unit_atoms = toy.gaussian_dictionary(np.random.default_rng(0), N, M)
    for j in 3, 17, M - 1:
        atom = unit_atoms[:, j]
        require(select_atom(unit_atoms, atom) == j, f"When r is atom {j}, the result must be {j}.")
        require(
            select_atom(unit_atoms, -atom) == j,
            "The score must not depend on the sign of the correlation. "
            "Did you forget the absolute value, or the square?",
        )
    for D, r in map(make_problem, range(20)):
        expected_index = run_reference_omp(D, r, max_atoms=1).support[0]
        require(
            select_atom(D, r) == expected_index,
            "The score must not depend on an atom's scale. Did you forget the atom norms? Divide "
            "the correlation by the norm, or its square by the squared norm.",
        )
        D[:, expected_index - 1] = 0
        require(
            select_atom(D, r) == expected_index,
            "It fails when an atom is zero: 0 / 0 is NaN, and `argmax` selects a NaN.",
        )


@make_check
def fit(student_function: StudentFunction) -> None:
    D, y = make_problem(0)
    S = [31, 2, 17, 8]
    orthonormal_on_support = D.copy()
    orthonormal_on_support[:, S] = np.linalg.qr(D[:, S]).Q
    for atoms, hint in (
        (orthonormal_on_support, "It fails even for orthonormal atoms. Is the order of S kept?"),
        (D, "It is correct only for orthonormal atoms. Fit the atoms jointly, not one by one."),
    ):
        x = validate_array(student_function(atoms, y, S), (M,))
        require(not np.delete(x, S).any(), SUPPORT_HINT)
        require(is_close(atoms[:, S].T @ (y - atoms @ x), 0), hint)


@make_check
def omp(student_function: StudentFunction) -> None:
    for D, y in map(make_problem, range(5)):
        x = validate_array(student_function(D, y, 6, 0.0), (M,))
        correlations = D.T @ (y - D @ x)
        require(
            is_close(correlations[x != 0], 0),
            "The residual is not orthogonal to the selected atoms. Is this matching pursuit's "
            "update? Refit all the selected atoms to y at each step. Or was an atom selected "
            "twice, because r is not y - D @ x for the current code?",
        )
        atom_count = np.count_nonzero(x)
        require(atom_count > 1, "It selects at most one atom. Is the residual updated?")
        require(atom_count == 6, f"With max_atoms = 6 and tol = 0 it used {atom_count} atoms.")
        require(
            is_close(x, run_reference_omp(D, y, max_atoms=6).coef),
            "The fit is correct, but the support is not OMP's. Select each atom by `best_atom`, "
            "on the residual y - D @ x of the current code.",
        )
        for tol in 6.0, 3.0:
            expected = run_reference_omp(D, y, max_atoms=20, tol=tol)
            require(
                is_close(student_function(D, y, 20, tol), expected.coef),
                "It stops at the wrong step. Compare tol with the residual's norm, and not with "
                "its square.",
            )
        require(
            not np.any(student_function(D, y, 20, 100.0)),
            "A signal whose norm is at most tol needs no atom. Test before the first step too.",
        )


@make_check
def restore(student_function: StudentFunction) -> None:
    for seed in range(5):
        D, y = make_problem(seed)
        observed = np.random.default_rng(seed).permutation(N) < 14
        zero_filled = np.where(observed, y, 0)
        nan_filled = np.where(observed, y, np.nan)

        estimate = validate_array(student_function(D, zero_filled, observed, 1e-3, 4), (N,))
        unmasked = run_reference_omp(D, zero_filled, max_atoms=4)
        require(not is_close(estimate, unmasked.reconstruction), OBSERVED_ROWS_HINT)
        require(
            not is_close(estimate[observed], y[observed]),
            "Return the reconstruction at every sample: the observed samples are noisy too.",
        )
        expected = run_reference_omp(D, y, observed=observed, max_atoms=4)
        require(
            is_close(estimate, expected.reconstruction),
            "Compute the code from the observed rows alone, and multiply it by all the rows of D.",
        )

        result = student_function(D, nan_filled, observed, 1e-3, 4)
        nan_filled_estimate = validate_array(result, (N,), MISSING_NAN_HINT)
        require(is_close(nan_filled_estimate, estimate), MISSING_NAN_HINT)

        for sigma in np.geomspace(0.2, 2, 8):
            result = student_function(D, nan_filled, observed, sigma, 12)
            expected = run_reference_omp(D, y, observed=observed, noise_std=sigma, max_atoms=12)
            require(
                is_close(result, expected.reconstruction),
                "It stops at the wrong step. The tolerance has the factor 1.1, and the square "
                "root of the number of observed samples, which is less than N.",
            )
