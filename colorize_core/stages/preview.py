"""Pictures of what the stages hold, small enough to show."""

import numpy as np
import torch
from torch import Tensor

from ..imaging import lab
from ..imaging.filters import Size, resize
from ..imaging.pictures import Picture, Pictures
from ..imaging.regions import find_regions
from ..prediction import ColorFrame, Prediction

_FLAT_LIGHTNESS = 65.0
_SIDE = 384


def preview_ab(prediction: Prediction) -> Tensor:
    """Each photo's a*b* on one flat lightness: (B, h, w, 3) in 0..1. A film gives its key frames."""

    def draw(color: ColorFrame) -> Tensor:
        flat = torch.full_like(color.lightness, _FLAT_LIGHTNESS)
        return resize(lab.lab_to_rgb(torch.cat([flat, color.ab], 1)), _fitted(color.size))

    return _batch([draw(frame) for frame in prediction.frames if isinstance(frame, ColorFrame)])


def preview_regions(prediction: Prediction) -> Tensor:
    """The rebalancer's regions, each in an arbitrary colour on its band's lightness."""
    settings = prediction.rebalance

    def draw(color: ColorFrame) -> Tensor:
        found = find_regions(
            color.lightness[0, 0].numpy(), int(settings.bands), int(settings.regions)
        )
        hue = found.labels * np.pi * (3 - 5**0.5)  # the golden angle keeps neighbours apart
        lightness = 25 + 0.6 * found.band_centres[found.labels // int(settings.regions)]
        painted = torch.from_numpy(
            np.stack([lightness, 35 * np.cos(hue), 35 * np.sin(hue)])
        ).float()
        return torch.nn.functional.interpolate(
            lab.lab_to_rgb(painted[None]), _fitted(color.size), mode="nearest"
        )

    return _batch([draw(frame) for frame in prediction.frames if isinstance(frame, ColorFrame)])


def preview_photo(image: Picture, longest: int) -> Tensor:
    """A batch's first photo, with no side above `longest`: (h, w, 1 or 3) in 0..1."""
    photo = next(iter(Pictures(image)))
    size = _fitted(photo.size, min(longest, max(photo.size)))
    return photo.reduced(size)[0, : photo.colors].permute(1, 2, 0).contiguous()


def _fitted(size: Size, longest: int = _SIDE) -> Size:
    height, width = (max(1, round(side * longest / max(size))) for side in size)
    return height, width


def _batch(pictures: list[Tensor]) -> Tensor:
    return torch.cat(pictures).permute(0, 2, 3, 1).contiguous()
