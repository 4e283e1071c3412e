"""The overcomplete DCT and the `Dictionary` type."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pursuitlib as pl
from tests.support.problems import make_outlier_problem
from tests.support.solvers import parametrize_compiled_solvers, run_solver


def test_overcomplete_dct_has_full_rank_unit_norms_and_one_constant_atom():
    D = pl.overcomplete_dct()
    assert_allclose(np.linalg.norm(D, axis=0), 1)
    assert_allclose(D.sum(axis=0), 8 * np.eye(256)[0], atol=1e-12)
    assert np.linalg.matrix_rank(D) == 64


def test_overcomplete_dct_with_non_square_atom_count_raises():
    with pytest.raises(ValueError, match=r"n_atoms must be a square.*200"):
        pl.overcomplete_dct(8, 200)


@parametrize_compiled_solvers
def test_dictionary_copies_its_matrix_and_gives_bitwise_equal_results(solver, engine):
    D, Y, observed = make_outlier_problem(2, missing_fraction=0.2)
    source = D.copy()
    dictionary = pl.Dictionary(source)
    source[:] = 0
    # The last call detects tables that a masked call has left in the dictionary.
    for mask in None, observed, observed[0], None:
        solution = run_solver(solver, dictionary, Y, observed=mask, max_atoms=4)
        assert_array_equal(solution.coef, run_solver(solver, D, Y, observed=mask, max_atoms=4).coef)
