"""The compiled engine's caches of tables and workspaces."""

import numpy as np
from numpy.testing import assert_array_equal

import pursuitlib as pl
from pursuitlib.compiled import dispatch
from pursuitlib.compiled.caches import CACHES, clear_caches
from tests.support.problems import make_random_problem
from tests.support.solvers import parametrize_compiled_solvers, run_solver


def test_clear_caches_empties_every_cache():
    D, (y, *_), _ = make_random_problem(0)
    plan_cache = dispatch._plan_gram_with_fallbacks
    pl.omp(D, y, max_atoms=4)
    assert CACHES.last_dictionary is not None
    assert CACHES.small_workspaces.key is not None
    assert CACHES.entry_points
    assert plan_cache.cache_info().currsize > 0
    clear_caches()
    assert CACHES.last_dictionary is None
    assert vars(CACHES.small_workspaces) == {}
    assert CACHES.entry_points == {}
    assert plan_cache.cache_info().currsize == 0


@parametrize_compiled_solvers
def test_clear_caches_does_not_change_results(solver):
    D, Y, _ = make_random_problem(1, N=64, M=128, signal_count=40)
    # Repeated calls amortise the tables, so the last signals use a cached Gram matrix.
    expected_codes = [run_solver(solver, D, y, max_atoms=4).coef for y in Y]
    for y, expected in zip(Y[-3:], expected_codes[-3:], strict=True):
        clear_caches()
        assert_array_equal(run_solver(solver, D, y, max_atoms=4).coef, expected)


def test_dictionary_caches_gram_matrix_for_all_true_masks():
    D, Y, observed = make_random_problem(0, signal_count=300)
    dictionary = pl.Dictionary(D)
    pl.omp(dictionary, Y, observed=observed, max_atoms=8)
    assert any(len(cached.tables.gram) > 0 for cached in dictionary.compiled_tables.values())


def test_single_signal_cache_detects_changes_of_content_and_layout():
    D, Y, _ = make_random_problem(3, N=64, M=128, signal_count=60)
    for index, y in enumerate(Y):
        if index % 20 == 19:
            D[-1, pl.omp(D, y, max_atoms=1).support[0]] += 1
        for A in D, D, np.asfortranarray(D), D[:, ::-1].copy():
            expected = pl.omp(A, [y, y], max_atoms=5).coef[0]  # A batch bypasses the cache.
            assert_array_equal(pl.omp(A, y, max_atoms=5).coef, expected)
