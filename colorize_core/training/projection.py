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
from ..imaging import bins
from ..models.colorizer import Colorizer
from ..models.encoder import COLOR_PER_CELL
from .cache import encode_examples, photos_key
from .distributed import ProcessGroup
from .examples import make_example
from .photos import TrainingFile

_SAMPLE = 2000
# How many of the kept directions are those that predict colour best; principal components follow.
_SUPERVISED = 64
_RIDGE = 1.0


def fit_projection(
    colorizer: Colorizer, photos: Sequence[TrainingFile], folder: Path, group: ProcessGroup
) -> None:
    """It is kept in `folder`, since the cached features hold only with it."""
    config, sample = colorizer.config, photos[:: -(-len(photos) // _SAMPLE)]
    key = photos_key(sample, config.encoder.hub_id, config.normalisation, config.projection)
    path = folder / f"projection-{key}.safetensors"
    if group.leads and not path.exists():
        mean, matrix = solve(_cells_and_colors(colorizer, sample), config.projection)
        # Rounded as a weights file rounds it, so that a fine-tune finds the same features.
        with replacing(path) as partial:
            partial.write_bytes(save({"mean": mean, "matrix": matrix.half().contiguous()}))
    group.wait()
    colorizer.projection.load_state_dict(load(path.read_bytes()))


def solve(
    samples: Iterable[tuple[Tensor, Tensor]], kept: int, supervised: int = _SUPERVISED
) -> tuple[Tensor, Tensor]:
    """The mean (C,) and matrix (C, kept), from cells (N, C) with their colour histograms (N, bins).

    Principal components alone drop faint directions that decide colour, so those of a reduced-rank
    regression come first.
    """
    moments, channels = torch.zeros(()), 0
    for cells, colors in samples:
        rows, channels = torch.cat([cells, colors, torch.ones(len(cells), 1)], 1), cells.shape[1]
        moments = moments + (rows.T @ rows).double()
    moments = moments / moments[-1, -1]
    means = moments[-1, :-1]
    covariance = moments[:-1, :-1] - means.outer(means)
    deviation = covariance.diagonal()[:channels].relu().sqrt()
    scale = 1 / (deviation + 0.1 * deviation.mean())
    correlation = covariance[:channels, :channels] * scale * scale[:, None]
    # Rare colours count for more, or every direction would be a shade of grey or brown.
    cross = covariance[:channels, channels:] * scale[:, None] / (means[channels:] + 1e-3).sqrt()

    identity = torch.eye(channels, dtype=torch.float64)
    regression = torch.linalg.solve(correlation + _RIDGE * identity, cross)
    best = _leading(regression.T @ correlation @ regression, supervised)
    first = torch.linalg.qr(regression @ best).Q
    others = identity - first @ first.T
    basis = torch.cat([first, _leading(others @ correlation @ others, kept - supervised)], 1)
    # Mixed at random, so that standardising each channel does not magnify the faint components.
    noise = torch.from_numpy(np.random.default_rng(0).standard_normal((kept, kept)))
    return means[:channels].float(), (scale[:, None] * basis @ torch.linalg.qr(noise).Q).float()


def histograms(ab: Tensor) -> Tensor:
    """a*b* (2, H, W), at the decoder's size, to each cell's share of each colour (cells, bins)."""
    pixels = F.pixel_unshuffle(ab[:, None], COLOR_PER_CELL).flatten(2).permute(2, 1, 0)
    targets, shares = (part.flatten(1) for part in bins.share_out(pixels))
    blank = torch.zeros(len(pixels), len(bins.CENTRES))
    return blank.scatter_add_(1, targets, shares) / COLOR_PER_CELL**2


def _leading(covariance: Tensor, count: int) -> Tensor:
    return torch.linalg.eigh(covariance).eigenvectors.flip(1)[:, :count]


def _cells_and_colors(
    colorizer: Colorizer, photos: Sequence[TrainingFile]
) -> Iterator[tuple[Tensor, Tensor]]:
    examples = [make_example(photo.path, colorizer.encoder.input_size) for photo in photos]
    if not any(examples):
        raise InputError("None of the photos tried is readable and in colour. Give colour photos.")
    encoded = encode_examples(examples, colorizer.encoder)
    for _, example, (cells, _) in tqdm(encoded, "projection", len(examples), unit="photo"):
        ab = torch.from_numpy(example.at_output_size(*cells.shape[2:])[1])
        yield cells[0].flatten(1).T.cpu(), histograms(ab.permute(2, 0, 1))
