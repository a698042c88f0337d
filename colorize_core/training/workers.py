"""Prepares training data in other processes, so that a GPU does not wait for it."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from torch.utils.data import DataLoader


def in_workers(
    make: Callable[[Any], Any], jobs: Sequence[Any], workers: int, pin: bool
) -> Iterator[Any]:
    """`make(job)` for each job, in order. With no workers, in this process."""
    dataset: Any = jobs
    # Spawned, since a forked process would wait for ever on libvips's threads.
    start = "spawn" if workers else None
    return iter(
        DataLoader(
            dataset,
            None,
            collate_fn=make,
            num_workers=workers,
            pin_memory=pin,
            multiprocessing_context=start,
        )
    )
