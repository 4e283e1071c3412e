"""The tolerance between the compiled and the NumPy engine, and the comparison that applies it."""

import numpy as np
from numpy.testing import assert_array_equal

from tests.support.solvers import run_solver

# For float64 data. Supports and stop reasons must be equal. The tolerance bounds the difference
# of coefficients relative to the signal's largest coefficient, of residual norms relative to its
# largest sample, and of weights, whose maximum is 1.
ENGINE_TOLERANCES = {
    # No system is solved, so only the order of summation differs: a few hundred eps.
    "mp": 1e-13,
    # One least-squares solve. A Gram-form kernel loses eps * cond^2, and the supports in the
    # comparisons have condition numbers below about 100.
    "omp": 1e-12,
    "ols": 1e-12,
    "gomp": 1e-12,
    "cosamp": 1e-12,
    "somp": 1e-12,
    "camp": 1e-12,
    "map_omp": 1e-12,
    # IRLS feeds the rounding error of each solve into the next weights, for up to 30 iterations.
    "cmp": 1e-11,
    "robust_omp": 1e-11,
    # For p < 2 the weight is singular at a zero residual. Its floor acts at 1e-4 standard
    # deviations, so it amplifies that error by up to 1e4 more.
    "kns_omp": 1e-7,
}


def assert_within(actual, expected, max_differences, field):
    differences = abs(actual - expected)
    assert (differences <= max_differences).all(), f"{field} differ by up to {differences.max()}"


def assert_engines_agree(solver, D, Y, **options):
    """Solve with both engines, and compare the results within the solver's tolerance."""
    tolerance = ENGINE_TOLERANCES[solver]
    actual = run_solver(solver, D, Y, engine="compiled", **options)
    expected = run_solver(solver, D, Y, engine="numpy", **options)
    assert_array_equal(actual.support, expected.support)
    assert_array_equal(actual.stop_reason, expected.stop_reason)
    max_coefficients = abs(expected.values).max(axis=-1, keepdims=True, initial=0)
    assert_within(actual.values, expected.values, tolerance * max_coefficients, "values")
    max_samples = np.abs(Y).max(axis=-1)
    assert_within(
        actual.residual_norm, expected.residual_norm, tolerance * max_samples, "residual norms"
    )
    if expected.weights is not None:
        assert_within(actual.weights, expected.weights, tolerance, "weights")
