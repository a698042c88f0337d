"""Finds a photo's things in another picture, by the encoder's features."""

from dataclasses import dataclass, field
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from ..imaging.filters import Size, as_image, size_of, smoothstep
from ..imaging.pictures import Photo
from ..models.colorizer import Colorizer
from ..prediction import Latents, Memo
from .materials import Faces

# The constants that depend on the encoder, all of them cosine similarities of its cells.
MATCH = (0.66, 0.79)  # a cell starts to count as matched, and counts fully
NEAR = (0.58, 0.67)  # likewise a near match, which gives way to the matched parts of its object
TRACKED = (0.35, 0.5)  # likewise within one shot of a film
OBJECT = 0.54  # the least mean for a whole object's match
PERSON = 0.7  # the least mean over two heads, for one to be dressed as the other
PAIRED = 0.12  # what a match gains between two who are paired, and loses between others
_SHARPNESS = 40.0
_POSITION_AXES = 16


class Source(NamedTuple):
    """One of the pictures that a reference's cells come from."""

    photo: Photo
    grid: Size
    faces: Faces


@dataclass(frozen=True)
class Reference:
    """A picture's cells: what each shows, its colour, and whether to use that colour."""

    features: Tensor  # (cells, C), of unit length
    color: Tensor  # (cells, 2): a*b*; or (cells, 3), with a change of L*
    use: Tensor  # (cells, 1), 0..1
    ignored: Tensor | None  # (axes, C): what was taken out of the features
    sources: tuple[Source, ...] = ()
    memo: Memo = field(default_factory=Memo)

    @classmethod
    def of(
        cls, features: Tensor, color: Tensor, use: Tensor | None, ignored: Tensor | None = None
    ) -> "Reference":
        """From (1, C, rows, columns) features, and colour and `use` at any size."""
        grid = size_of(features)
        use = torch.ones_like(color[:, :1]) if use is None else use
        color = by_cell(color * use, grid) / by_cell(use, grid).clamp(min=1e-4)
        return cls(_unit(features, ignored), color, by_cell(use, grid), ignored)

    @classmethod
    def joined(cls, references: list["Reference"]) -> "Reference":
        parts = zip(*((each.features, each.color, each.use) for each in references), strict=True)
        features, color, use = map(torch.cat, parts)
        sources = tuple(source for each in references for source in each.sources)
        return cls(features, color, use, references[0].ignored, sources)


class Matches:
    """For each cell of a photo, what the reference has in the cells that are most like it."""

    def __init__(self, latents: Latents, reference: Reference) -> None:
        self.grid = size_of(latents.features)
        self.features = _unit(latents.features, reference.ignored), reference.features
        self.similarity = self.features[0] @ self.features[1].T
        shares = (self.similarity * _SHARPNESS).softmax(1)
        self.use = shares @ reference.use
        self.color = shares @ (reference.color * reference.use) / self.use.clamp(min=1e-4)
        self.points = latents.points()
        self.known = by_cell(as_image(self.points, size_of(latents.guide)), self.grid)

    def above(self, limits: tuple[float, float]) -> Tensor:
        """(cells, 1): how far each cell's best match passes `limits`."""
        return smoothstep(self.similarity.amax(1, keepdim=True), *limits)


def by_cell(image: Tensor, grid: Size) -> Tensor:
    return F.adaptive_avg_pool2d(image, grid)[0].flatten(1).T


def position_axes(colorizer: Colorizer) -> Tensor:
    """(axes, C): how the features say where a cell is, which is all that they can say of noise.

    Left in, they would match the sister on the left with whoever stands on the left.
    """
    noise = torch.randn(300, 300, 1, generator=torch.Generator().manual_seed(0))
    cells = _unit(colorizer.embed(Photo((0.5 + 0.12 * noise).clamp(0, 1))), None)
    count = min(_POSITION_AXES, cells.shape[1] // 8)
    return torch.linalg.svd(cells, full_matrices=False).Vh[:count]


def _unit(features: Tensor, ignored: Tensor | None) -> Tensor:
    cells = features[0].flatten(1).T.float()
    return F.normalize(cells if ignored is None else cells - cells @ ignored.T @ ignored, dim=1)
