"""`omp` and `ols` against SPAMS and scikit-learn. Each library gets its fastest array layout."""

from collections.abc import Iterator
from itertools import cycle

import numpy as np
import spams
from scipy import sparse
from sklearn.linear_model import orthogonal_mp

import pursuitlib as pl
from pursuitlib.core.types import Array
from pursuitlib.experiments import photograph_patches
from pursuitlib.jit.threads import get_thread_count
from tests.support import oracle

from .measurement import assert_rows_close, time_alternately
from .problems import ProblemSize, make_noisy_problem, sample_observed_mask, sample_white_noise
from .storage import Row

# The kernels' parameters were tuned on these problems.
TUNED_SIZES = [
    ProblemSize(N=64, M=256, K=8, signal_count=50_000),
    ProblemSize(N=64, M=256, K=32, signal_count=10_000),
    ProblemSize(N=100, M=500, K=10, signal_count=20_000),
    ProblemSize(N=256, M=1024, K=32, signal_count=4000),
    ProblemSize(N=300, M=900, K=25, signal_count=3000),
    ProblemSize(N=512, M=2048, K=64, signal_count=2000),
]
PURE_NOISE_SIZE = ProblemSize(N=256, M=1024, K=32, signal_count=4000)
# No parameter was tuned on these.
UNTUNED_SIZES = [
    ProblemSize(N=20, M=60, K=4, signal_count=100_000),
    ProblemSize(N=36, M=144, K=6, signal_count=50_000),
    ProblemSize(N=90, M=270, K=12, signal_count=20_000),
    ProblemSize(N=128, M=700, K=20, signal_count=5000),
    ProblemSize(N=320, M=960, K=28, signal_count=3000),
    ProblemSize(N=400, M=1500, K=40, signal_count=2000),
    ProblemSize(N=48, M=200, K=7, signal_count=400),
]
UNTUNED_MISSING_FRACTIONS = {
    ProblemSize(N=49, M=196, K=6, signal_count=20_000): 0.3,
    ProblemSize(N=100, M=400, K=10, signal_count=5000): 0.8,
    ProblemSize(N=144, M=576, K=14, signal_count=2000): 0.6,
}
# Each signal is solved by a separate call.
SINGLE_SIGNAL_SIZES = [
    ProblemSize(N=30, M=60, K=4, signal_count=1000),
    ProblemSize(N=64, M=256, K=8, signal_count=1000),
    ProblemSize(N=120, M=480, K=12, signal_count=300),
    ProblemSize(N=1000, M=5000, K=50, signal_count=5),
]
# All the signals are solved by one call.
TALL_SIZES = [
    ProblemSize(N=8000, M=1200, K=30, signal_count=500),
    ProblemSize(N=2000, M=300, K=15, signal_count=2000),
    ProblemSize(N=900, M=180, K=10, signal_count=5000),
]
VERIFIED_SIGNAL_COUNT = 100
VERIFIED_MASKED_SIGNAL_COUNT = 50
THREAD_COUNT = get_thread_count()


def run_spams_omp(D_fortran: Array, Y: Array, K: int) -> sparse.csc_matrix:
    return spams.omp(Y.T, D_fortran, L=K, numThreads=THREAD_COUNT)


def compare_batch(D: Array, Y: Array, K: int, signal_kind: str) -> Row:
    """Verify `omp` and `ols`, and time them against SPAMS on the whole batch."""
    N, M = D.shape
    size = ProblemSize(N=N, M=M, K=K, signal_count=len(Y))
    D_fortran = np.asfortranarray(D)

    # Integer pixel values give tied scores, which the libraries may break differently.
    min_fraction = 0.9 if signal_kind == "patches" else 1
    Y_verified = Y[:VERIFIED_SIGNAL_COUNT]
    omp_codes = pl.omp(D, Y, max_atoms=K).tocsr()[:VERIFIED_SIGNAL_COUNT].toarray()
    sklearn_codes = orthogonal_mp(D_fortran, Y_verified.T, n_nonzero_coefs=K).T
    assert_rows_close(omp_codes, sklearn_codes, min_fraction=min_fraction)
    # spams.omp is order-recursive, like ols.
    spams_codes = run_spams_omp(D_fortran, Y_verified, K).toarray().T
    ols_reconstruction = pl.ols(D, Y_verified, max_atoms=K).reconstruction
    assert_rows_close(ols_reconstruction, spams_codes @ D.T, min_fraction=min_fraction)

    seconds = time_alternately(
        {
            "spams": lambda: run_spams_omp(D_fortran, Y, K),
            "omp": lambda: pl.omp(D, Y, max_atoms=K),
            "ols": lambda: pl.ols(D, Y, max_atoms=K),
        },
    )
    # The Gram matrix, then for each signal the initial correlations and their update at each step.
    multiply_add_count = M * M * N / 2 + size.signal_count * M * (N + K * (K - 1) / 2)
    return {
        "case": size.label,
        "signals": size.signal_count,
        "kind": signal_kind,
        "multiply_adds": multiply_add_count,
        **seconds,
    }


def compare_sparse_batch(size: ProblemSize) -> Row:
    D, Y = make_noisy_problem(size)
    return compare_batch(D, Y, size.K, "sparse")


def compare_masked_batch(size: ProblemSize, missing_fraction: float) -> Row:
    """Verify `omp` with one mask for each signal, and time it against `spams.ompMask`."""
    K = size.K
    D, Y = make_noisy_problem(size)
    D_fortran = np.asfortranarray(D)
    observed = sample_observed_mask(Y.shape, missing_fraction)

    # ompMask shrinks its coefficients, so the reference is the oracle.
    solution = pl.omp(D, Y, observed=observed, max_atoms=K)
    codes = solution.tocsr()[:VERIFIED_MASKED_SIGNAL_COUNT].toarray()
    for x, y, mask in zip(codes, Y, observed, strict=False):
        _, expected_x = oracle.omp(D[mask], y[mask], min(K, mask.sum()))
        assert_rows_close(D[mask] @ x, D[mask] @ expected_x)

    seconds = time_alternately(
        {
            "spams": lambda: spams.ompMask(
                Y.T, D_fortran, observed.T, L=K, numThreads=THREAD_COUNT
            ),
            "omp": lambda: pl.omp(D, Y, observed=observed, max_atoms=K),
        }
    )
    return {
        "case": f"{size.label}, {missing_fraction:.0%} missing",
        "signals": size.signal_count,
        **seconds,
    }


def compare_calls(size: ProblemSize, call_count: int) -> Row:
    """Split the signals into `call_count` batches, and return each method's time for one call."""
    K = size.K
    signals_per_call = size.signal_count // call_count
    D, Y = make_noisy_problem(size)
    D_fortran = np.asfortranarray(D)
    prepared = pl.Dictionary(D)
    batches = np.split(Y, call_count)
    # Alternating between two arrays defeats the cache of the most recent dictionary.
    arrays = cycle([D, -D])
    # pursuitlib takes a single signal as a 1-D array.
    inputs = Y if signals_per_call == 1 else batches

    def run_sklearn(batch: Array) -> Array:
        precompute = signals_per_call > 1
        return orthogonal_mp(D_fortran, batch.T, n_nonzero_coefs=K, precompute=precompute).T

    assert_rows_close(pl.omp(D, batches[0], max_atoms=K).coef, run_sklearn(batches[0]))
    total_seconds = time_alternately(
        {
            "spams": lambda: [run_spams_omp(D_fortran, batch, K).nnz for batch in batches],
            "sklearn": lambda: [run_sklearn(batch).size for batch in batches],
            "omp": lambda: [pl.omp(D, y, max_atoms=K).n_atoms for y in inputs],
            "uncached": lambda: [pl.omp(next(arrays), y, max_atoms=K).n_atoms for y in inputs],
            "prepared": lambda: [pl.omp(prepared, y, max_atoms=K).n_atoms for y in inputs],
        },
    )
    seconds_per_call = {name: seconds / call_count for name, seconds in total_seconds.items()}
    return {"case": size.label, "signals": signals_per_call, **seconds_per_call}


def measure_batches() -> Iterator[Row]:
    for size in TUNED_SIZES:
        yield compare_sparse_batch(size)

    D, Y = make_noisy_problem(PURE_NOISE_SIZE)
    yield compare_batch(D, sample_white_noise(Y.shape), PURE_NOISE_SIZE.K, "noise")

    patches = np.random.default_rng(0).permutation(photograph_patches(n_each=5000))
    nonconstant_patches = patches[np.ptp(patches, axis=1) > 0]
    yield compare_batch(pl.overcomplete_dct(), nonconstant_patches, 10, "patches")


def measure_untuned_batches() -> Iterator[Row]:
    for size in UNTUNED_SIZES:
        yield compare_sparse_batch(size)
    for size, missing_fraction in UNTUNED_MISSING_FRACTIONS.items():
        yield compare_masked_batch(size, missing_fraction)


def measure_single_calls() -> Iterator[Row]:
    for size in SINGLE_SIGNAL_SIZES:
        yield compare_calls(size, call_count=size.signal_count)
    for size in TALL_SIZES:
        yield compare_calls(size, call_count=1)
