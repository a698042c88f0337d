"""Seeded batches, from the feature cache or the photos. Those of one batch share a grid of cells."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor

from ..errors import InputError
from ..models.batch import Batch
from ..models.devices import fast_dtype, mixed_precision
from ..models.encoder import COLOR_PER_CELL, Encoder
from ..prediction import Features
from .cache import FeatureCache
from .examples import make_example
from .workers import in_workers

Loaded = dict[str, Tensor]


class Batches:
    def __init__(self, cache: FeatureCache, device: torch.device) -> None:
        self.cache, self.device = cache, device
        index = cache.index()
        self.grids, self.summaries = index["grid"].astype(int), index["summary"]
        self.usable = self.grids[:, 0] > 0

    def plan(
        self, photos: np.ndarray, epochs: float, batch_size: int, seed: int
    ) -> list[np.ndarray]:
        """The photo numbers of every batch of a run, in order."""
        rng = np.random.default_rng(seed)
        batches: list[np.ndarray] = []
        for epoch in range(int(np.ceil(epochs))):
            order = rng.permutation(photos)[: max(1, round(len(photos) * min(1, epochs - epoch)))]
            groups = [
                part
                for grid in np.unique(self.grids[order], axis=0)
                for alike in [order[(self.grids[order] == grid).all(1)]]
                for part in np.array_split(alike, -(-len(alike) // batch_size))
            ]
            batches += [groups[i] for i in rng.permutation(len(groups))]
        return batches

    def load(
        self, plan: Sequence[np.ndarray], first_step: int = 0, workers: int = 0
    ) -> Iterator[Loaded]:
        """Read each batch of a plan from the disk; `finish` takes it from there."""
        read = partial(_read_features if self.cache.whole else _read_photos, self.cache)
        jobs = list(enumerate(plan, first_step))
        return in_workers(read, jobs, workers, pin=self.device.type == "cuda")

    def finish(self, loaded: Loaded, encoder: Encoder) -> Batch:
        """Move a batch to the device. `encoder` runs on it unless its features were cached."""
        on = {name: tensor.to(self.device, non_blocking=True) for name, tensor in loaded.items()}
        if self.cache.whole:
            dtype = fast_dtype(self.device)
            cells = on["cells"].to(dtype).mul_(on["step"].to(dtype)[:, None, None])
            features = Features(cells.permute(0, 3, 1, 2), on["summary"].float())
        else:
            with mixed_precision(self.device, fast_dtype(self.device)):
                features = encoder(on["input"])
        ab = on["ab"].permute(0, 3, 1, 2).contiguous().float()
        return Batch(on["numbers"], features, on["seen"][:, None] / 255, ab)


def _read_features(cache: FeatureCache, job: tuple[int, np.ndarray]) -> Loaded:
    records = cache.read(photos := job[1])
    rows, columns = records["grid"][0].tolist()
    height, width = rows * COLOR_PER_CELL, columns * COLOR_PER_CELL
    fields = {
        name: torch.from_numpy(records[name]) for name in ("summary", "step", "cells", "seen", "ab")
    }
    return fields | {
        "numbers": torch.from_numpy(photos),
        "cells": fields["cells"][:, : rows * columns].unflatten(1, (rows, columns)),
        "seen": fields["seen"][:, : height * width].unflatten(1, (height, width)),
        "ab": fields["ab"][:, : height * width].unflatten(1, (height, width)),
    }


def _read_photos(cache: FeatureCache, job: tuple[int, np.ndarray]) -> Loaded:
    step, photos = job
    rows = []
    for path in (cache.photos[number].path for number in photos):
        if not (example := make_example(path, cache.input_size, variant=step + 1)):
            raise InputError(f"{path} can no longer be read. Restore it and run the command again.")
        seen, ab = example.at_output_size(*(side // cache.stride for side in example.seen.shape))
        rows.append((example.seen[None], seen * 255, ab))
    stacks = (torch.from_numpy(np.stack(column)) for column in zip(*rows, strict=True))
    return dict(zip(("input", "seen", "ab"), stacks, strict=True)) | {
        "numbers": torch.from_numpy(photos)
    }
