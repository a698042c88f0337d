"""Small masks, shaped (rows, columns), and places on them."""

import cv2
import numpy as np
import torch
from torch import Tensor

from .filters import Box, Size

Place = tuple[float, float]  # x and y, in fractions of the picture


def value_at(image: Tensor, place: Place) -> Tensor:
    """Of (*, rows, columns)."""
    rows, columns = image.shape[-2:]
    row, column = min(int(place[1] * rows), rows - 1), min(int(place[0] * columns), columns - 1)
    return image[..., row, column]


def share_of(mask: Tensor, within: Tensor) -> float:
    """How much of `mask` lies `within` the other."""
    return float((mask & within).sum() / mask.sum())


def smoothed(values: Tensor, sigma: float) -> Tensor:
    return torch.from_numpy(cv2.GaussianBlur(values.float().numpy(), (0, 0), sigma))


def depth(mask: Tensor, edge: bool = True) -> Tensor:
    """Each pixel's distance from the nearest that is off. With `edge`, all beyond the picture are."""
    padded = np.pad(mask.byte().numpy(), 1, constant_values=not edge)
    found = cv2.distanceTransform(padded, cv2.DIST_L2, 5)[1:-1, 1:-1]
    return torch.from_numpy(found).clamp(max=sum(mask.shape))


def deepest(mask: Tensor, count: int, least: float) -> list[Place]:
    """Up to `count` places that lie well apart, each at least `least` pixels inside `mask`."""
    depths, (rows, columns) = depth(mask).numpy().copy(), mask.shape
    apart = float(mask.sum() / count) ** 0.5 * 0.9
    places: list[Place] = []
    while len(places) < count and depths.max() >= least:
        row, column = divmod(int(depths.argmax()), columns)
        places.append(((column + 0.5) / columns, (row + 0.5) / rows))
        cv2.circle(depths, (column, row), round(max(apart, depths[row, column])), (0,), -1)
    return places


def pieces(mask: Tensor) -> Tensor:
    """Numbers the connected pieces from 1; 0 is off."""
    return torch.from_numpy(cv2.connectedComponents(mask.byte().numpy())[1]).long()


def contours(mask: Tensor) -> list[list[Place]]:
    """The closed lines round its pieces and holes."""
    found, _ = cv2.findContours(mask.byte().numpy(), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    lines = (cv2.approxPolyDP(line, 0.6, True)[:, 0] for line in found if len(line) > 5)
    return [((line + 0.5) / mask.shape[::-1]).round(4).tolist() for line in lines]


def is_round(mask: Tensor) -> bool:
    _, _, width, height = cv2.boundingRect(mask.byte().numpy())
    return max(width, height) < 2.8 * min(width, height)


def largest_disc(mask: Tensor, place: Place, scale: float) -> Tensor:
    """The largest disc in `mask` that comes near `place`, enlarged by `scale`."""
    rows, columns = mask.shape
    y, x = torch.meshgrid(torch.arange(rows), torch.arange(columns), indexing="ij")
    depths = depth(mask)
    away = torch.hypot(x + 0.5 - place[0] * columns, y + 0.5 - place[1] * rows)
    row, column = divmod(int((depths * (away < scale * depths)).argmax()), columns)
    return (x - column).square() + (y - row).square() <= (scale * depths[row, column]) ** 2


def box_of(rows: slice, columns: slice, size: Size) -> Box:
    """The reverse of `Box.pixels`."""
    height, width = size
    return Box(rows.start / height, columns.start / width, rows.stop / height, columns.stop / width)


def bounds(mask: Tensor, margin: int) -> Box:
    """The box round what is on, with `margin` pixels to spare."""
    left, top, width, height = cv2.boundingRect(mask.byte().numpy())
    rows, columns = mask.shape
    return Box(
        max(top - margin, 0) / rows,
        max(left - margin, 0) / columns,
        min(top + height + margin, rows) / rows,
        min(left + width + margin, columns) / columns,
    )
