"""The processes that `torchrun` starts, which share each batch. Without it, a team of one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import torch
import torch.distributed as dist
from torch import Tensor

# A quick machine may wait this long for a slow one to encode its share of the photos.
_PATIENCE = timedelta(hours=12)


@dataclass(frozen=True)
class ProcessGroup:
    device: torch.device
    rank: int = 0
    size: int = 1

    @property
    def leads(self) -> bool:
        """Only the leader writes checkpoints, logs and the result."""
        return self.rank == 0

    def share_of(self, batch: np.ndarray) -> tuple[np.ndarray, float]:
        """This process's photos and their weight. With too few to go round, one of no weight."""
        own = np.array_split(batch, self.size)[self.rank]
        return own if len(own) else batch[:1], len(own) / len(batch)

    def add_up(self, tensors: list[Tensor]) -> None:
        """Replace each tensor by its sum over the team."""
        if self.size > 1:
            flat = torch.cat([tensor.reshape(-1) for tensor in tensors])
            dist.all_reduce(flat)
            for tensor, total in zip(
                tensors, flat.split([t.numel() for t in tensors]), strict=True
            ):
                tensor.copy_(total.view(tensor.shape))

    def wait(self) -> None:
        """Until every process has come this far."""
        arrived = torch.ones(1, device=self.device)
        self.add_up([arrived])
        arrived.item()  # on a GPU, only reading the sum waits for it


@contextmanager
def join_process_group(device: torch.device) -> Iterator[ProcessGroup]:
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield ProcessGroup(device)
        return
    if device.type == "cuda":
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
    dist.init_process_group("nccl" if device.type == "cuda" else "gloo", timeout=_PATIENCE)
    try:
        yield ProcessGroup(device, dist.get_rank(), dist.get_world_size())
    finally:
        dist.destroy_process_group()
