"""Fits a new model's projection on a sample of its photos, before the rest are encoded."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from safetensors.torch import load, save
from torch import Tensor
from tqdm import tqdm

from ..atomic import replacing
from ..errors import InputError
from ..models.colorizer import Colorizer
from .cache import encode_examples, photos_key
from .distributed import ProcessGroup
from .examples import make_example
from .photos import TrainingFile

_SAMPLE = 1000


def fit_projection(
    colorizer: Colorizer, photos: Sequence[TrainingFile], folder: Path, group: ProcessGroup
) -> None:
    """It is kept in `folder`, since the cached features hold only with it."""
    config, sample = colorizer.config, photos[:: -(-len(photos) // _SAMPLE)]
    key = photos_key(sample, config.encoder.hub_id, config.normalisation, config.projection)
    path = folder / f"projection-{key}.safetensors"
    if group.leads and not path.exists():
        mean, matrix = principal_components(_cells(colorizer, sample), config.projection)
        # Rounded as a weights file rounds it, so that a fine-tune finds the same features.
        with replacing(path) as partial:
            partial.write_bytes(save({"mean": mean, "matrix": matrix.half().contiguous()}))
    group.wait()
    colorizer.projection.load_state_dict(load(path.read_bytes()))


def principal_components(samples: Iterable[Tensor], kept: int) -> tuple[Tensor, Tensor]:
    """The mean (C,) and matrix (C, kept), from batches of cells (N, C)."""
    moments = torch.zeros(())
    for cells in samples:
        rows = F.pad(cells, (0, 1), value=1)
        moments = moments + (rows.T @ rows).double()
    moments = moments / moments[-1, -1]
    mean = moments[-1, :-1]
    covariance = moments[:-1, :-1] - mean.outer(mean)
    deviation = covariance.diagonal().relu().sqrt()
    scale = 1 / (deviation + 0.1 * deviation.mean())
    basis = torch.linalg.eigh(covariance * scale * scale[:, None]).eigenvectors[:, -kept:]
    # Mixed at random, so that standardising each channel does not magnify the faint components.
    noise = torch.from_numpy(np.random.default_rng(0).standard_normal((kept, kept)))
    return mean.float(), (scale[:, None] * basis @ torch.linalg.qr(noise).Q).float()


def _cells(colorizer: Colorizer, photos: Sequence[TrainingFile]) -> Iterator[Tensor]:
    examples = [make_example(photo.path, colorizer.encoder.input_size) for photo in photos]
    if not any(examples):
        raise InputError("None of the photos tried is readable and in colour. Give colour photos.")
    encoded = encode_examples(examples, colorizer.encoder)
    for _, _, features in tqdm(encoded, "projection", len(examples), unit="photo"):
        yield features.cells[0].flatten(1).T.cpu()
