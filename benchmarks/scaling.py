"""Time and memory as each dimension of the problem grows, and the machine's peak throughput."""

from collections.abc import Iterator
from functools import partial

import numpy as np

import pursuitlib as pl

from .measurement import time_alternately, trace_peak_allocation
from .problems import ProblemSize
from .storage import Row

SIZES = {
    "Usual": ProblemSize(N=64, M=256, K=8, signal_count=100_000),
    "10× the signals": ProblemSize(N=64, M=256, K=8, signal_count=1_000_000),
    "10× the atoms": ProblemSize(N=64, M=2560, K=8, signal_count=100_000),
    "10× the samples": ProblemSize(N=640, M=256, K=8, signal_count=100_000),
    "No Gram matrix": ProblemSize(N=512, M=50_000, K=20, signal_count=64),
}


def measure_time_and_memory(case: str, size: ProblemSize) -> Row:
    rng = np.random.default_rng(0)
    D = rng.normal(size=(size.N, size.M))
    Y = rng.normal(size=(size.signal_count, size.N))
    run_omp = partial(pl.omp, D, Y, max_atoms=size.K)
    seconds = time_alternately({"omp": run_omp}, repeat_count=3)["omp"]
    solution, peak_bytes = trace_peak_allocation(run_omp)
    outputs = solution.support, solution.values, solution.n_atoms, solution.residual_norm
    return {
        "case": case,
        "size": f"{size.signal_count:,} × ({size.label})",
        "seconds": seconds,
        "input_bytes": D.nbytes + Y.nbytes,
        "output_bytes": sum(array.nbytes for array in outputs),
        "peak_bytes": peak_bytes,
    }


def measure_scaling() -> Iterator[Row]:
    for case, size in SIZES.items():
        yield measure_time_and_memory(case, size)


def measure_peak_throughput() -> Iterator[Row]:
    """Measure the rate of a large float32 matrix product."""
    A = np.random.default_rng(0).normal(size=(2000, 2000)).astype(np.float32)
    B = A.copy()
    seconds = time_alternately({"product": lambda: A @ B})["product"]
    yield {"multiply_adds_per_second": len(A) ** 3 / seconds}
