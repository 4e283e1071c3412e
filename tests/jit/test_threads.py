"""The solvers under threads, worker processes and interrupts."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import joblib
import numba
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from threadpoolctl import threadpool_info, threadpool_limits

import pursuitlib as pl
from pursuitlib.jit.threads import run_slices_in_parallel
from tests.support.interpreter import run_script
from tests.support.problems import make_random_problem
from tests.support.solvers import COMPILED_SOLVERS, parametrize_compiled_solvers, run_solver

D, Y, OBSERVED = make_random_problem(0, signal_count=6000, missing_fraction=0.2)
# Importing joblib registers further start methods, which have their own test.
START_METHODS = sorted(
    {"fork", "forkserver", "spawn"} & set(multiprocessing.get_all_start_methods())
)


@pytest.fixture(autouse=True)
def use_three_threads(monkeypatch):
    """Use several threads, whatever the core count and the environment of the test run."""
    monkeypatch.setattr(numba, "get_num_threads", lambda: 3)
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 3)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)


def compute_codes(solver, signal_count=None):
    rows = slice(signal_count)
    return run_solver(solver, D, Y[rows], observed=OBSERVED[rows], max_atoms=4).coef


def test_slices_run_concurrently_and_cover_the_range():
    barrier = threading.Barrier(3, timeout=30)
    slices = []

    def record_slice(rows):
        barrier.wait()
        slices.append(rows)

    run_slices_in_parallel(record_slice, 10, 4)
    assert sorted(slices) == [slice(0, 4), slice(4, 8), slice(8, 10)]


@parametrize_compiled_solvers
def test_result_is_bitwise_independent_of_thread_count(solver, monkeypatch):
    expected = compute_codes(solver)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert_array_equal(compute_codes(solver), expected)


def test_concurrent_calls_match_serial_calls_and_preserve_thread_settings():
    signal_counts = (1, 1, 40, 3000)
    calls = [
        partial(compute_codes, solver, signal_count)
        for signal_count in signal_counts
        for solver in COMPILED_SOLVERS
    ]
    expected_codes = [call() for call in calls]
    with threadpool_limits(2):
        initial_pools = threadpool_info()
        initial_environment = dict(os.environ)
        with ThreadPoolExecutor(6) as executor:
            futures = [executor.submit(call) for call in calls]
        assert threadpool_info() == initial_pools
        assert os.environ == initial_environment
    for future, expected in zip(futures, expected_codes, strict=True):
        assert_array_equal(future.result(), expected)


NON_MAIN_THREAD_SCRIPT = """
import threading

import numpy as np

import pursuitlib as pl


def solve_after_main_thread():
    threading.main_thread().join()
    print(pl.omp(np.eye(64), np.ones((50_000, 64)), max_atoms=8).n_atoms.sum())


pl.omp([[1]], [1])
threading.Thread(target=solve_after_main_thread).start()
"""


@pytest.mark.slow
def test_thread_can_solve_after_main_thread_exits():
    assert run_script(NON_MAIN_THREAD_SCRIPT) == "400000"


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("start_method", START_METHODS)
def test_multiprocessing_workers_match_parent(start_method):
    solve = partial(pl.omp, D, max_atoms=8)
    expected = solve(Y)  # The parent runs threads before it forks.
    with multiprocessing.get_context(start_method).Pool(2) as pool:
        solutions = pool.map_async(solve, np.split(Y, 2)).get(timeout=120)
    assert_array_equal(np.vstack([solution.coef for solution in solutions]), expected.coef)


@pytest.mark.slow
def test_joblib_workers_accept_read_only_memory_maps():
    calls = (joblib.delayed(pl.omp)(D, batch, max_atoms=8) for batch in np.split(Y, 2))
    solutions = joblib.Parallel(2, max_nbytes=0)(calls)
    expected = pl.omp(D, Y, max_atoms=8)
    assert_array_equal(np.vstack([solution.coef for solution in solutions]), expected.coef)


# Each call would run for minutes. The signal handler runs only if the kernel releases the GIL.
INTERRUPT_SCRIPT = """
import signal

import numpy as np

import pursuitlib as pl

signal.signal(signal.SIGINT, signal.default_int_handler)
pl.omp([[1]], [1])
pl.robust_omp([[1]], [1])
rng = np.random.default_rng(0)
D = rng.normal(size=(3000, 3000))
y = rng.normal(size=3000)
calls = {
    "one long signal": lambda: pl.robust_omp(D, y, tol=0),
    "large batch": lambda: pl.omp(D, np.broadcast_to(y, (10**5, 3000)), max_atoms=150),
}
for name, call in calls.items():
    try:
        print("started", name, flush=True)
        call()
    except KeyboardInterrupt:
        print("interrupted", pl.omp([[2]], [6]).coef, flush=True)
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_sigint_interrupts_long_calls():
    command = [sys.executable, "-c", INTERRUPT_SCRIPT]
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process,
        ThreadPoolExecutor(1) as reader,
    ):
        try:
            for name in "one long signal", "large batch":
                assert process.stdout.readline() == f"started {name}\n"
                time.sleep(1)  # Let the call reach its kernel.
                process.send_signal(signal.SIGINT)
                line = reader.submit(process.stdout.readline).result(timeout=30)
                assert line == "interrupted [3.]\n"
            assert process.wait(timeout=30) == 0
        finally:
            process.kill()
