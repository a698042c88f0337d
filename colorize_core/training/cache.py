"""The encoder's features on disk, so that each photo is encoded once however long training runs.

A shard is one .npy file of fixed-size records, named by a hash of its photos, the encoder and the
example recipe. A changed photo therefore never meets stale features, and a stopped run carries on.
"""

import hashlib
import os
import shutil
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from ..atomic import clear_partials, replacing
from ..errors import InputError
from ..models.colorizer import Colorizer
from ..models.encoder import COLOR_PER_CELL, Encoder
from ..models.weights import checksum
from ..prediction import Features
from .distributed import ProcessGroup
from .examples import RECIPE, Example, make_example
from .photos import TrainingFile
from .workers import in_workers

_SHARD = 500
_CPU_BATCH, _GPU_BATCH = 4, 32


def record_type(colorizer: Colorizer, whole: bool) -> np.dtype:
    """Unless `whole`, only the first fields, which are all that training end to end needs.

    Arrays are flat and padded, since the grid of cells follows each photo's shape.
    """
    spec, channels = colorizer.config.encoder, colorizer.config.channels
    height, width = colorizer.encoder.input_size((1, 1))
    cells = height * width // spec.stride**2
    pixels = cells * COLOR_PER_CELL**2
    fields = [
        ("grid", "u1", 2),  # zeros for a skipped photo
        ("summary", "f2", spec.summary_channels),
        ("step", "f2", channels),  # of each channel's int8 values
        ("cells", "i1", (cells, channels)),
        ("seen", "u1", pixels),
        ("ab", "i1", (pixels, 2)),
    ]
    return np.dtype(fields if whole else fields[:2])


class FeatureCache:
    """One record for each photo, by its number. Holds no open file, so a worker can take a copy."""

    def __init__(
        self, photos: Sequence[TrainingFile], colorizer: Colorizer, folder: Path, whole: bool
    ) -> None:
        self.photos, self.folder, self.whole = photos, folder, whole
        self.input_size, self.stride = colorizer.encoder.input_size, colorizer.config.encoder.stride
        self.record = record_type(colorizer, whole)
        self._first_fields = record_type(colorizer, whole=False)
        config, projection = colorizer.config, colorizer.projection.state_dict()
        recipe = config.encoder.hub_id, config.normalisation, checksum("", projection)
        self.shards = [
            folder / f"{photos_key(self._shard(number), *recipe)}.npy"
            for number in range(-(-len(photos) // _SHARD))
        ]

    def fill(self, colorizer: Colorizer, group: ProcessGroup, workers: int) -> None:
        """Encode what the folder lacks. The group shares the work."""
        self.folder.mkdir(parents=True, exist_ok=True)
        missing = [number for number in range(len(self.shards)) if not self._has(number)]
        needed = sum(len(self._shard(number)) for number in missing) * self.record.itemsize
        if needed > (free := shutil.disk_usage(self.folder).free):
            raise InputError(
                f"The feature cache needs {needed / 1e9:.1f} GB in {self.folder}, which has "
                f"{free / 1e9:.1f} GB free. Free some space, or choose another --work folder."
            )
        own = [number for number in missing if number % group.size == group.rank]
        clear_partials(path for number in own for path in self._files(number))
        paths = [photo.path for number in own for photo in self._shard(number)]
        workers = min(workers, len(paths) // _SHARD)  # each takes seconds to start
        made = in_workers(
            partial(make_example, input_size=self.input_size), paths, workers, pin=False
        )
        with tqdm(
            desc="encoding", total=len(paths), unit="photo", disable=not (paths and group.leads)
        ) as bar:
            for number in own:
                records = np.zeros(len(self._shard(number)), self.record)
                examples = list(islice(made, len(records)))
                bar.update(examples.count(None))
                for row, example, features in encode_examples(examples, colorizer.encoder):
                    _store(records[row], example, colorizer.compact(features))
                    bar.update()
                index = records[list(self._first_fields.names or ())].astype(self._first_fields)
                for path, array in zip(self._files(number), (index, records), strict=False):
                    with replacing(path) as unfinished, unfinished.open("wb") as file:
                        np.save(file, array)
        group.wait()
        if not all(map(self._has, range(len(self.shards)))):
            raise InputError(f"Every machine must see the same photos and the same {self.folder}.")

    def index(self) -> np.ndarray:
        """The first fields of every record."""
        return np.concatenate([np.load(self._files(n)[0]) for n in range(len(self.shards))])

    def read(self, photos: Iterable[int]) -> np.ndarray:
        numbers = list(photos)
        records = np.empty(len(numbers), self.record)
        for number, raw in zip(numbers, records.view("u1").reshape(len(numbers), -1), strict=True):
            shard, row = divmod(number, _SHARD)
            with self.shards[shard].open("rb", buffering=0) as file:
                # Counted from the end, which spares reading the .npy header.
                file.seek((row - len(self._shard(shard))) * self.record.itemsize, os.SEEK_END)
                file.readinto(raw.data)
        return records

    def _files(self, shard: int) -> list[Path]:
        """The index is apart, since picking it out of the whole cache takes minutes on a cold disk."""
        return [self.shards[shard].with_suffix(".index.npy"), self.shards[shard]][: 1 + self.whole]

    def _has(self, shard: int) -> bool:
        return all(path.exists() for path in self._files(shard))

    def _shard(self, shard: int) -> Sequence[TrainingFile]:
        return self.photos[shard * _SHARD : (shard + 1) * _SHARD]


def photos_key(photos: Sequence[TrainingFile], *recipe: object) -> str:
    """Changes with any of the photos, with how examples are made of them, or with `recipe`."""
    digest = hashlib.sha256(repr((RECIPE, *recipe)).encode())
    for photo in photos:
        stat = photo.path.stat()
        digest.update(ascii((photo.path.name, stat.st_size, stat.st_mtime_ns)).encode())
    return digest.hexdigest()[:24]


@torch.inference_mode()
def encode_examples(
    examples: Sequence[Example | None], encoder: Encoder
) -> Iterator[tuple[int, Example, Features]]:
    """Each usable example with its place in the list and its features, in no fixed order."""
    by_shape: dict[tuple[int, ...], list[tuple[int, Example]]] = defaultdict(list)
    for row, example in enumerate(examples):
        if example:
            by_shape[example.seen.shape].append((row, example))
    device = next(encoder.parameters()).device
    count = _CPU_BATCH if device.type == "cpu" else _GPU_BATCH
    for alike in by_shape.values():
        for batch in (alike[start : start + count] for start in range(0, len(alike), count)):
            seen = torch.from_numpy(np.stack([example.seen for _, example in batch]))
            parts = (part.float().split(1) for part in encoder(seen[:, None].to(device)))
            for (row, example), *features in zip(batch, *parts, strict=True):
                yield row, example, Features(*features)


def _store(record: np.void, example: Example, features: Features) -> None:
    cells = features.cells[0]
    record["grid"], record["summary"] = cells.shape[1:], features.summary[0].cpu().numpy()
    if "cells" not in (record.dtype.names or ()):
        return
    flat = cells.flatten(1).T.float().cpu()
    step = (flat.abs().amax(0) / 127).clamp(min=1e-4).half()
    record["step"] = step.numpy()
    record["cells"][: len(flat)] = (flat / step).round().clamp(-127, 127).numpy()
    seen, ab = example.at_output_size(*cells.shape[1:])
    record["seen"][: seen.size] = (seen * 255).round().ravel()
    record["ab"][: seen.size] = ab.round().reshape(-1, 2)
