"""The temporary limit on BLAS threads."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
import scipy.linalg
from threadpoolctl import threadpool_info, threadpool_limits

import pursuitlib as pl
from tests.support.problems import make_ar1_covariance


def solve_with_correlated_noise(Y):
    N = Y.shape[1]
    observed = np.random.default_rng(0).random(Y.shape) < 0.9
    prior = pl.GaussianPrior(np.zeros(N), np.ones(N))
    noise_cov = make_ar1_covariance(0.5, N)
    return pl.map_omp(np.eye(N), Y, prior, noise_cov=noise_cov, observed=observed, max_atoms=3)


def get_blas_thread_counts():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


@pytest.mark.parametrize(
    ("function", "module_name", "factorisation_name"),
    [
        (solve_with_correlated_noise, "pursuitlib.problem.noise", "cholesky"),
        (partial(pl.learn_dictionary, n_steps=3), "pursuitlib.learning", "cho_factor"),
    ],
    ids=["correlated_noise", "learn_dictionary"],
)
def test_blas_is_limited_to_one_thread_and_restored(
    function, module_name, factorisation_name, monkeypatch
):
    Y = np.random.default_rng(1).normal(size=(12, 30))
    thread_counts = set()

    def record_and_factorise(*arguments, **options):
        thread_counts.update(get_blas_thread_counts())
        return getattr(scipy.linalg, factorisation_name)(*arguments, **options)

    with threadpool_limits(2):
        assert get_blas_thread_counts() == {2}
        with monkeypatch.context() as patch:
            patch.setattr(f"{module_name}.{factorisation_name}", record_and_factorise)
            function(Y)
        assert thread_counts == {1}
        with ThreadPoolExecutor(4) as executor:
            list(executor.map(function, [Y[:signal_count] for signal_count in (3, 12, 6, 12)]))
        # The traceback keeps the frames alive, so garbage collection cannot restore the limit.
        with pytest.raises(ValueError, match="NaN") as exception_info:
            function(Y * np.nan)
        assert get_blas_thread_counts() == {2}, exception_info
