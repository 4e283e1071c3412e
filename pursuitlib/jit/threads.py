"""Run slices of a job on several cores.

Python threads run kernels that release the GIL. Unlike numba's thread pools, they are safe after a
fork and with concurrent callers, and the calling thread remains able to receive Ctrl-C.
"""

import math
import os
import threading
from collections.abc import Callable

import numba

from ..core.types import Array

_POLL_INTERVAL_SECONDS = 0.1  # on some systems, a wait with no timeout does not receive Ctrl-C


def get_thread_count() -> int:
    """Return numba's thread count, or OMP_NUM_THREADS if that is lower."""
    try:
        numba.threading_layer()
        thread_count = numba.get_num_threads()
    except ValueError:  # numba's pool is not running, and get_num_threads would start it.
        thread_count = numba.config.NUMBA_NUM_THREADS
    limit = os.environ.get("OMP_NUM_THREADS", "")
    if limit.isdigit():
        return max(1, min(thread_count, int(limit)))
    return thread_count


def run_slices_in_parallel(
    process_slice: Callable[[slice], object],
    item_count: int,
    slice_size: int,
    cancel_flag: Array | None = None,
) -> None:
    """Call `process_slice` on consecutive slices of ``range(item_count)``.

    After an exception or an interrupt, no further slice starts. If a slice can take long, pass a
    boolean array `cancel_flag` that `process_slice` polls: it is then set too.
    """
    if item_count <= slice_size and cancel_flag is None:
        process_slice(slice(0, item_count))
        return
    starts = iter(range(0, item_count, slice_size))  # The workers share this iterator.
    errors: list[BaseException] = []

    def cancel_job(error: BaseException) -> None:
        errors.append(error)
        if cancel_flag is not None:
            cancel_flag[:] = True

    def run_worker(finished: threading.Event) -> None:
        try:
            for start in starts:
                if errors:
                    break
                process_slice(slice(start, min(start + slice_size, item_count)))
        except BaseException as error:
            cancel_job(error)
        finally:
            finished.set()

    # A ThreadPoolExecutor would reject work once the main thread has exited.
    worker_count = max(1, min(get_thread_count(), math.ceil(item_count / slice_size)))
    finished_events: list[threading.Event] = []
    try:
        for _ in range(worker_count):
            finished = threading.Event()
            threading.Thread(target=run_worker, args=[finished]).start()
            finished_events.append(finished)
        for finished in finished_events:
            while not finished.wait(_POLL_INTERVAL_SECONDS):
                pass
    except BaseException as error:
        cancel_job(error)
        for finished in finished_events:
            finished.wait()
    if errors:
        raise errors[0]
