"""Lays the prints' colours back on their scan, so that later stages see one ordinary frame."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ..imaging.filters import Size, size_of
from ..prediction import ColorFrame, Frame, Inset, Latents
from .placement import Placement, pixel_centres

# A page is worked on as finely as its smallest print, but at no more than this many times its size.
_MOST_PRINTS = 8
_COVER_PIXELS = 2_000_000


def compose(
    scan: Frame, places: Sequence[Placement], prints: Sequence[ColorFrame], cells: Sequence[Size]
) -> ColorFrame:
    """`cells` are the encoder's grids for the prints, of which every working size is a multiple."""
    smallest = min(range(len(places)), key=lambda n: places[n].area)
    grid = _grid(places[smallest], cells[smallest])

    def laid(pictures: Sequence[Tensor]) -> Tensor:
        factor = pictures[0].shape[2] // cells[0][0]
        return _laid(pictures, places, (grid[0] * factor, grid[1] * factor))

    latents = [each.latents for each in prints if each.latents]
    colored = ColorFrame.of(
        scan,
        laid([each.ab for each in prints]),
        _joined(latents, places, laid, grid) if latents else None,
    )
    insets = (
        _moved(inset, place)
        for place, each in zip(places, prints, strict=True)
        for inset in each.insets
    )
    return replace(colored, insets=tuple(insets), cover=_cover(places))


def _grid(place: Placement, cells: Size) -> Size:
    if round(place.angle / 90) % 2:
        place, cells = place.turned(1), cells[::-1]
    scale = min(1, _MOST_PRINTS * place.area) ** 0.5
    rows, columns = np.multiply(cells, place.scan) / [place.height, place.width] * scale
    return max(1, round(rows)), max(1, round(columns))


def _laid(pictures: Sequence[Tensor], places: Sequence[Placement], size: Size) -> Tensor:
    """The page takes the nearest print's edge, so that no filter finds a step there to spread."""
    points = pixel_centres(size, places[0].scan).reshape(-1, 2)
    nearest = np.argmin([place.outside(points) for place in places], 0)
    laid = pictures[0].new_empty(pictures[0].shape[1], len(points))
    for number, (picture, place) in enumerate(zip(pictures, places, strict=True)):
        own = nearest == number
        laid[:, own] = _sampled(picture, place.to_own(points[own])[None])[0, :, 0].to(laid.dtype)
    return laid.view(1, -1, *size)


def _sampled(picture: Tensor, own: np.ndarray) -> Tensor:
    grid = torch.from_numpy(own).float()[None]
    return F.grid_sample(picture.float(), grid, padding_mode="border", align_corners=False)


def _joined(
    latents: Sequence[Latents],
    places: Sequence[Placement],
    laid: Callable[[Sequence[Tensor]], Tensor],
    grid: Size,
) -> Latents:
    faces = []
    for each, place in zip(latents, places, strict=True):
        rows, columns = size_of(each.features)
        cell = np.divide(place.scan, grid)
        for y, x, height in each.faces:
            down, across = place.to_scan(np.array([x / columns, y / rows]) * 2 - 1)[::-1] / cell
            tall = height / rows * place.height / cell.mean()
            faces.append((float(down), float(across), float(tall)))
    pictures = {
        name: laid([getattr(each, name) for each in latents])
        for name, value in vars(latents[0]).items()
        if isinstance(value, Tensor)
    }
    return Latents(**pictures, faces=tuple(faces))


def _moved(inset: Inset, place: Placement) -> Inset:
    (top, left, bottom, right), box = inset.box, place.bounds(inset.box)
    # Pixels of the inset for each of the scan's, down and across.
    fine = np.divide(
        size_of(inset.detail), [(bottom - top) * place.height, (right - left) * place.width]
    )
    fine = fine[::-1] if round(place.angle / 90) % 2 else fine
    rows, columns = (np.subtract(box[2:], box[:2]) * place.scan * fine).round().clip(1).astype(int)
    own = place.to_own(pixel_centres((rows, columns), place.scan, box))
    own = ((own + 1) / 2 - [left, top]) / [right - left, bottom - top] * 2 - 1
    return Inset(box, _sampled(inset.detail, own) * torch.from_numpy(np.abs(own).max(2) <= 1))


def _cover(places: Sequence[Placement]) -> Tensor | None:
    if places[0].area == 1:
        return None
    scan = places[0].scan
    scale = min(1, (_COVER_PIXELS / math.prod(scan)) ** 0.5)
    size = max(1, round(scan[0] * scale)), max(1, round(scan[1] * scale))
    cover, points = np.zeros(size, np.float32), pixel_centres(size, scan)
    for place in places:
        near = place.bounds().pixels(size)
        cover[near] = np.maximum(
            cover[near], (0.5 - place.outside(points[near]) * scale).clip(0, 1)
        )
    return torch.from_numpy(cover)[None, None]
