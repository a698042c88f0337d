"""Points: each gives the thing that it selects a colour, and if asked that colour's lightness."""

from dataclasses import replace

import torch

from ..imaging import lab
from ..imaging.masks import value_at
from ..imaging.mattes import Combined, Matte, Outline
from ..prediction import ColorFrame, Patch
from .edits import Point, Spot
from .fills import filled
from .selection import Selector


def selected(selector: Selector, point: Point) -> Matte:
    def cut(spot: Spot) -> Outline:
        """A spot on the point's own object can only mean a part of it."""
        matte = selector.select(spot)
        covers_point = value_at(matte.reduced(selector.grey), point.spot.place) > 0.5
        return selector.select(replace(spot, size="part")) if covers_point else matte

    added = tuple(map(selector.select, (point.spot, *point.add)))
    return Combined(added, tuple(map(cut, point.subtract)))


def patch_for(frame: ColorFrame, point: Point, selector: Selector) -> Patch:
    color = lab.rgb_to_lab(torch.tensor(point.color).view(1, 3, 1, 1) / 255)
    lightness = float(color[0, 0]) if point.lightness else None
    return filled(frame, selected(selector, point), color[:, 1:], lightness)
