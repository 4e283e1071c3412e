"""Import and compilation times in a new process, and the latency of Ctrl-C."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator

import numpy as np

import pursuitlib as pl

from .storage import Row

# Fills Python's bytecode cache, and compiles none of the library's kernels.
CACHE_BYTECODE_SCRIPT = "import pursuitlib.compiled.dispatch, numba; numba.njit(lambda: 0)()"
IMPORT_SCRIPT = "import pursuitlib"
OMP_SCRIPT = "import pursuitlib as pl; D = pl.overcomplete_dct(); pl.omp(D, D[0, :64], max_atoms=8)"
WARM_UP_SCRIPT = "from pursuitlib.warm_up import warm_up; warm_up()"
INTERRUPT_DELAY_SECONDS = 1


def time_script(script: str, cache_directory: str) -> float:
    """Return the seconds that a new interpreter takes to run `script`.

    `cache_directory` stores numba's cache, and the bytecode that an installation would have.
    """
    environment = os.environ | {
        "NUMBA_CACHE_DIR": cache_directory,
        "PYTHONPYCACHEPREFIX": cache_directory,
        "PYTHONDONTWRITEBYTECODE": "",
    }
    start_time = time.perf_counter()
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)
    return time.perf_counter() - start_time


def measure_interrupt_latency() -> float:
    """Return the seconds from a SIGINT to the KeyboardInterrupt that ends a long batch."""
    D = np.random.default_rng(0).normal(size=(512, 2048))
    Y = np.broadcast_to(D[:, :100].sum(axis=1), (10**6, 512))
    signal.signal(signal.SIGINT, signal.default_int_handler)
    pl.omp(D, Y[0], max_atoms=1)  # loads the kernel
    start_time = time.perf_counter()
    threading.Timer(INTERRUPT_DELAY_SECONDS, signal.raise_signal, [signal.SIGINT]).start()
    try:
        pl.omp(D, Y, max_atoms=64)
    except KeyboardInterrupt:
        return time.perf_counter() - start_time - INTERRUPT_DELAY_SECONDS
    raise AssertionError(f"the batch ended before the interrupt at {INTERRUPT_DELAY_SECONDS} s")


def measure_start_up() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as cache_directory:
        time_script(CACHE_BYTECODE_SCRIPT, cache_directory)
        seconds = time_script(OMP_SCRIPT, cache_directory)
        yield {"case": "Import and first `omp`, the first time ever", "seconds": seconds}
        for case, script in (
            ("Import and first `omp`, cached", OMP_SCRIPT),
            ("Import", IMPORT_SCRIPT),
        ):
            seconds = min(time_script(script, cache_directory) for _ in range(3))
            yield {"case": case, "seconds": seconds}
        seconds = time_script(WARM_UP_SCRIPT, cache_directory)
        yield {"case": "Compiling everything else", "seconds": seconds}
    yield {"case": "From Ctrl-C to the end of a long batch", "seconds": measure_interrupt_latency()}
