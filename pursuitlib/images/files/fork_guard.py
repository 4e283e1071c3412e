"""Detect a use of libvips' thread pool that would deadlock in a forked process."""

import os

_thread_pool_pid: int | None = None


def claim_thread_pool() -> None:
    """Record that this process is about to use libvips' thread pool.

    Raise RuntimeError if a parent process started the pool: its threads do not survive a fork,
    and libvips would wait for them indefinitely.
    """
    global _thread_pool_pid
    if _thread_pool_pid not in (None, os.getpid()):
        raise RuntimeError(
            f"libvips cannot use its thread pool in process {os.getpid()}, which was forked after "
            f"process {_thread_pool_pid} saved an image or read a WebP or HDR image; use "
            'multiprocessing.pool.ThreadPool or multiprocessing.get_context("spawn").Pool'
        )
    _thread_pool_pid = os.getpid()
