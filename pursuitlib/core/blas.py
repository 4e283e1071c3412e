"""Limit BLAS to one thread in loops that alternate small factorisations with other work.

BLAS threads busy-wait after each call, on the cores that the solver's own threads need.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

lazy from threadpoolctl import ThreadpoolController

_limit_lock = threading.Lock()


@cache
def _get_blas_controller() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401 (SciPy's own BLAS must be loaded to be detected)

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def limit_blas_threads(enabled: bool = True) -> Iterator[None]:
    """Limit BLAS to one thread, process-wide, if `enabled`.

    Of overlapping callers only the first sets the limit: a second would restore the first's.
    """
    if not (enabled and _limit_lock.acquire(blocking=False)):
        yield
        return
    try:
        with _get_blas_controller().limit(limits=1):
            yield
    finally:
        _limit_lock.release()
