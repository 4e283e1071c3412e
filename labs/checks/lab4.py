"""Checks for the lab on dictionary learning."""

from functools import partial

import numpy as np

import pursuitlib as pl
from pursuitlib.experiments import sparse_signals

from . import (
    MISSING_NAN_HINT,
    ZERO_FILLED_HINT,
    StudentFunction,
    is_close,
    make_check,
    require,
    validate_array,
    validate_array_pair,
)

N = 32
M = 20
SIGNAL_COUNT = 200
DEAD_ATOM_INDICES = [4, 11]
# `learn` may call the library's solvers, but not a dictionary learner.
LEARNER_MODULES = (pl.learn_dictionary.__module__, "sklearn.decomposition")


def make_problem() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return a dictionary, sparse codes, and their signals with added noise."""
    D, X, Y = sparse_signals(SIGNAL_COUNT, N, M, 3)
    return D, X, Y + np.random.default_rng(1).normal(0, 0.2, Y.shape)


@make_check
def fit_atoms(student_function: StudentFunction) -> None:
    _, X, Y = make_problem()
    for dead_indices, hint in (
        ([], ""),
        (DEAD_ATOM_INDICES, "A dead atom, which no code uses, makes X'X singular."),
    ):
        X[:, dead_indices] = 0
        D = validate_array(student_function(Y, X), (N, M), hint)
        require(
            not is_close(np.linalg.norm(D, axis=0), 1),
            "Do not normalise the fitted atoms. The next part does that.",
        )
        require(is_close(X.T @ (Y - X @ D.T), 0), f"This is not the least-squares fit. {hint}")


@make_check
def normalise(student_function: StudentFunction) -> None:
    D, X, _ = make_problem()
    D *= np.linspace(0.2, 5, M)
    for dead_indices in [], DEAD_ATOM_INDICES:
        D[:, dead_indices] = 0
        atoms, codes = validate_array_pair(
            student_function(D, X), (D.shape, X.shape), "A dead atom may be zero."
        )
        expected_norms = np.where(D.any(axis=0), 1.0, 0.0)
        require(
            is_close(np.linalg.norm(atoms, axis=0), expected_norms),
            "Each column of D must have norm 1, unless it is zero. Check the axis.",
        )
        require(
            is_close(codes @ atoms.T, X @ D.T),
            "X @ D.T has changed. When you divide an atom by its norm, multiply its coefficients "
            "by that norm.",
        )


@make_check
def replace_dead(student_function: StudentFunction) -> None:
    D, X, Y = make_problem()
    atoms = validate_array(student_function(D, X, Y), D.shape)
    require(is_close(atoms, D), "With no dead atom, the dictionary must not change.")

    X[:, DEAD_ATOM_INDICES] = 0
    # Atoms 0 and 1 are in use, with coefficients that are never positive and that sum to zero.
    X[:, 0] = -abs(X[:, 0])
    X[:, 1] = 0
    X[:2, 1] = [1, -1]
    # The two largest residuals are orthogonal, so each must become a separate atom.
    residual_directions = np.linalg.qr(np.random.default_rng(2).normal(size=(N, 2))).Q.T
    worst_indices = [70, 30]
    Y = X @ D.T + 0.01 * Y
    Y[worst_indices] = X[worst_indices] @ D.T + [[0.9], [0.8]] * residual_directions

    atoms = validate_array(student_function(D, X, Y), D.shape)
    require(
        is_close(np.delete(atoms - D, DEAD_ATOM_INDICES, axis=1), 0),
        "An atom in use was replaced. Coefficients can be negative, and can sum to zero.",
    )
    replacements = atoms[:, DEAD_ATOM_INDICES]
    changes = abs(replacements - D[:, DEAD_ATOM_INDICES]).max(axis=0)
    require(changes.min() > 1e-6, "A dead atom was not replaced.")
    require(is_close(np.linalg.norm(replacements, axis=0), 1), "The new atoms are not normalised.")
    require(
        abs(replacements[:, 0] @ replacements[:, 1]) < 0.999,
        "Replace each dead atom with the residual of a different signal.",
    )
    require(
        is_close(abs(residual_directions @ replacements).max(axis=1), 1),
        "The new atoms must be the residuals of largest norm, and not the signals themselves.",
    )


@partial(make_check, forbidden=LEARNER_MODULES)
def learn(student_function: StudentFunction) -> None:
    true_atoms, _, Y = sparse_signals(1500, N, M, 2)
    initial_atoms = true_atoms + np.random.default_rng(3).normal(0, 0.15, true_atoms.shape)
    # Append a sample that is zero in every signal. Atom 0 is non-zero only there, so it is dead.
    Y = np.pad(Y, ((0, 0), (0, 1)))
    true_atoms = np.pad(true_atoms, ((0, 1), (0, 0)))
    initial_atoms = np.pad(initial_atoms, ((0, 1), (0, 0)))
    initial_atoms[:, 0] = 0
    initial_atoms[N, 0] = 1
    initial_atoms /= np.linalg.norm(initial_atoms, axis=0)
    pl.omp(initial_atoms, Y, max_atoms=2)  # compile the kernel before the timeout starts

    def learn_atoms(rounds: int) -> np.ndarray:
        result = student_function(Y, initial_atoms, 2, rounds)
        return validate_array(result, initial_atoms.shape, "One atom is dead.")

    def correlate_with_true_atoms(atoms: np.ndarray) -> np.ndarray:
        return abs(true_atoms.T @ atoms).max(axis=1)

    first_iterate = learn_atoms(1)
    D = learn_atoms(25)
    require(
        pl.omp(D, Y, max_atoms=2).coef.any(axis=0).all(),
        "The result has a dead atom, which no code uses. Call `replace_dead` in each iteration.",
    )
    require(is_close(np.linalg.norm(D, axis=0), 1), "The atoms are not normalised.")
    require(
        not is_close(first_iterate, initial_atoms),
        "With rounds = 1 nothing changes. Run exactly `rounds` iterations.",
    )
    correlations = correlate_with_true_atoms(D)
    recovered_count = np.count_nonzero(correlations > 0.999)
    has_improved = correlations.mean() > correlate_with_true_atoms(first_iterate).mean()
    require(
        recovered_count >= M - 3 and has_improved,
        f"It recovers {recovered_count} of the {M} true atoms. Each iteration must encode the "
        "signals with `max_atoms` atoms of the current dictionary, and then refit the atoms.",
    )


@make_check
def fit_atoms_with_gaps(student_function: StudentFunction) -> None:
    _, X, Y = make_problem()
    observed = np.random.default_rng(4).random(Y.shape) < 0.7
    zero_filled = np.where(observed, Y, 0)
    nan_filled = np.where(observed, Y, np.nan)

    D = validate_array(student_function(zero_filled, X, observed), (N, M))
    require(
        not is_close(X.T @ (zero_filled - X @ D.T), 0),
        f"{ZERO_FILLED_HINT} Fit row i of D to the signals in which sample i is observed.",
    )
    for dead_indices, hint in ([], MISSING_NAN_HINT), (DEAD_ATOM_INDICES, "An atom may be dead."):
        X[:, dead_indices] = 0
        D = validate_array(student_function(nan_filled, X, observed), (N, M), hint)
        observed_errors = np.where(observed, Y - X @ D.T, 0)
        require(
            is_close(X.T @ observed_errors, 0),
            "This is not the least-squares fit to the observed samples. Each row of D has "
            "its own set of signals, and so its own matrix.",
        )
