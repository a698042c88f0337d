"""Finds faces in the encoder's cells, at next to no cost.

The finder depends only on the frozen encoder, so one file serves every model that is built on it.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import torch
from torch import Tensor, nn

from ...imaging.filters import Size
from ..encoder import EncoderSpec
from ..shipped import with_shipped_weights

_WIDTH = 32
# Low, since a face of one cell is never certain, and a needless close-up does no harm.
_SURE = 0.2
_MOST_FACES = 64


class Face(NamedTuple):
    """In cells from the top left corner; `height` is from the forehead to the chin."""

    y: float
    x: float
    height: float


def from_faces(faces: Sequence[Face], grid: Size, up: float = 0) -> tuple[Tensor, Tensor]:
    """In cells: each place's distance (places, faces) from each face, and their heights (faces,).

    Places are half a cell wide and form `grid`. A face's centre is first moved `up` by its heights.
    """
    y, x, heights = torch.tensor(faces).view(-1, 3).T
    places = torch.cartesian_prod(*(torch.arange(side) / 2 + 0.25 for side in grid))
    return torch.cdist(places, torch.stack([y - up * heights, x], 1)), heights


class FaceFinder(nn.Sequential):
    """For each cell: the logit that it is on a face, the way to its centre, and its log height.

    The way is in units of that height, or of a cell if that is larger.
    """

    def __init__(self, channels: int) -> None:
        super().__init__(
            nn.Conv2d(channels, _WIDTH, 1),
            nn.GELU(),
            nn.Conv2d(_WIDTH, _WIDTH, 3, padding=1),
            nn.GELU(),
            nn.Conv2d(_WIDTH, 4, 1),
        )

    def find(self, cells: Tensor) -> list[Face]:
        """The faces in (1, C, rows, columns), the surest first."""
        logits, down, across, log_height = self(cells.float())[0]
        rows, columns = (sure := logits.sigmoid() > _SURE).nonzero().T
        weights, height = logits[sure].sigmoid(), log_height[sure].exp()
        unit = height.clamp(min=1)
        votes = torch.stack(
            [rows + 0.5 + down[sure] * unit, columns + 0.5 + across[sure] * unit, height], 1
        )
        faces: list[Face] = []
        while len(votes) and len(faces) < _MOST_FACES:
            best = votes[weights.argmax()]
            same = (votes[:, :2] - best[:2]).norm(dim=1) < 0.55 * best[2].clamp(min=1)
            face = Face(*(weights[same] @ votes[same] / weights[same].sum()).tolist())
            # A large face covers many cells, so one stray vote for it is a mistake.
            if weights[same].sum() >= 0.1 * face.height**2:
                faces.append(face)
            votes, weights = votes[~same], weights[~same]
        return faces


def file_name(spec: EncoderSpec) -> str:
    return f"faces/{spec.timm_name}"


@cache
def face_finder(spec: EncoderSpec) -> FaceFinder:
    return with_shipped_weights(FaceFinder(spec.channels), file_name(spec))
