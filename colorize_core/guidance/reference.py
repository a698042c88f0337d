"""Takes colours from another picture, by matching the encoder's features."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from ..errors import InputError
from ..imaging import lab
from ..imaging.filters import size_of, smoothstep
from ..imaging.pictures import Photo, Picture, Pictures
from ..models.colorizer import Colorizer
from ..prediction import ColorFrame
from .spreading import spread

# The cosine similarity at which a cell starts to count as matched, and counts fully.
_MATCH = (0.59, 0.76)
_SHARPNESS = 40.0
# Likewise for a near match, which gives way to the matched parts of its object.
_NEAR = (0.52, 0.6)
# How loosely a cell holds to the colour that it asks for, and a near match does.
_NOISE = (0.25, 3.0)


@dataclass(frozen=True)
class Reference:
    """A picture's cells: what each shows, its colour, and whether to use that colour."""

    features: Tensor  # (cells, C), of unit length
    ab: Tensor  # (cells, 2)
    use: Tensor  # (cells, 1), 0..1

    @classmethod
    def of(cls, features: Tensor, ab: Tensor, use: Tensor | None = None) -> "Reference":
        """From (1, C, rows, columns) features, and a*b* and `use` at any size."""
        grid = size_of(features)
        use = torch.ones_like(ab[:, :1]) if use is None else use
        color = _by_cell(ab * use, grid) / _by_cell(use, grid).clamp(min=1e-4)
        return cls(_unit(features), color, _by_cell(use, grid))


def encode_reference(reference: Picture, colorizer: Colorizer) -> Reference:
    return joined([_encode_one(photo, colorizer) for photo in Pictures(reference, "reference")])


def _encode_one(photo: Photo, colorizer: Colorizer) -> Reference:
    features = colorizer.embed(photo)
    pixels = photo.reduced(colorizer.input_size(photo.size))
    ab = lab.rgb_to_lab(pixels[:, : photo.colors].expand(1, 3, -1, -1))[:, 1:]
    if ab.abs().max() < 1:
        raise InputError("The reference has no colour. Give a colour photo.")
    return Reference.of(features, ab, pixels[:, -1:] if photo.has_alpha else None)


def joined(references: list[Reference]) -> Reference:
    parts = zip(*(vars(reference).values() for reference in references), strict=True)
    return Reference(*(torch.cat(part) for part in parts))


def match_one(color: ColorFrame, reference: Reference, strength: float) -> ColorFrame:
    latents = color.latents_for("References")
    grid = size_of(latents.features)
    similarity = _unit(latents.features) @ reference.features.T
    shares = (similarity * _SHARPNESS).softmax(1)
    use = shares @ reference.use
    found = shares @ (reference.ab * reference.use) / use.clamp(min=1e-4)
    matched, near = (smoothstep(similarity.amax(1, keepdim=True), *s) for s in (_MATCH, _NEAR))

    points = latents.points()
    known = _by_cell(points.T.unflatten(1, size_of(color.ab))[None], grid)
    predicted = _by_cell(color.ab, grid)
    # A cell with no match asks to stay as it is, which keeps its neighbours' change off it.
    noise = _NOISE[0] + (_NOISE[1] - _NOISE[0]) * (near * (1 - matched))[:, 0]
    ab, _ = spread(color.ab, points, known, predicted, predicted.lerp(found, matched * use), noise)
    change = (ab - color.ab) * strength
    return color.recolored(lambda before: before + change)


def _unit(features: Tensor) -> Tensor:
    return F.normalize(features[0].flatten(1).T.float(), dim=1)


def _by_cell(image: Tensor, grid: tuple[int, int]) -> Tensor:
    return F.adaptive_avg_pool2d(image, grid)[0].flatten(1).T
