"""Shares the strips of a picture among the CPU's cores.

A strip fits the cache, so its operations are too small for torch to split with any gain.
"""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from threading import Barrier

import torch

# More would only wait for Python's lock.
_MOST_WORKERS = 4


def in_parallel(
    work: Callable[[int, int], None], strips: Sequence[tuple[int, int]], on_cpu: bool
) -> None:
    """Calls `work` on each strip, in no fixed order, with no more threads than torch may use."""
    count = min(torch.get_num_threads(), _MOST_WORKERS) if on_cpu else 1
    if count == 1 or len(strips) < 2 * count:
        for strip in strips:
            work(*strip)
        return
    # That mode is a thread's own, and only in it may the host's tensors be written.
    work, pool = (
        torch.inference_mode(torch.is_inference_mode_enabled())(work),
        _pool(count, os.getpid()),
    )
    started = [pool.submit(work, *strip) for strip in strips]
    try:
        for each in started:
            each.result()
    finally:
        wait([each for each in started if not each.cancel()])


@cache
def _pool(count: int, process: int) -> ThreadPoolExecutor:
    """A forked process needs its own."""
    return lone_threads(count)


def lone_threads(count: int) -> ThreadPoolExecutor:
    """Threads in which torch starts no others.

    Any other thread keeps an OpenMP team for life. Once the teams outnumber the CPUs, libgomp stops
    spinning between operations, and on two cores a photo then takes half as long again.
    """
    pool, all_started, usual = ThreadPoolExecutor(count), Barrier(count), torch.get_num_threads()

    def alone(_: int) -> None:
        torch.get_num_threads()  # a thread's first call would undo the next line
        torch.set_num_threads(1)
        all_started.wait()

    list(pool.map(alone, range(count)))
    torch.set_num_threads(usual)  # the last call is also the default for later threads
    return pool
