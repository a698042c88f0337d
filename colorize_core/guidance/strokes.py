"""Reads what the user painted, in any of its forms, down to the working size."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from ..errors import InputError
from ..imaging import lab
from ..imaging.filters import Size
from ..imaging.pictures import Photo, Picture, Pictures, as_masks, one_each
from .colors import parse_color

_FAINTEST = 0.03


@dataclass(frozen=True)
class Strokes:
    """One photo's hints at full size. Both pictures are stretched over the photo."""

    paint: Photo
    where: Photo | None  # None: the paint's alpha
    within: Photo | None

    def reduced(self, size: Size) -> tuple[Tensor, Tensor]:
        """The painted a*b* (1, 2, h, w), and 1 where there is paint, (1, 1, h, w)."""
        source = self.where or self.paint
        grid = min(size[0], source.size[0]), min(size[1], source.size[1])
        sums = torch.zeros(4, grid[0] * grid[1])
        for top, bottom in source.strips():
            opacity = source.rows(top, bottom)[0, 0 if self.where else -1].cpu()
            y, x = (opacity > _FAINTEST).nonzero().T
            if len(y):
                rgb = self.paint.rows_as(source.size, top, bottom)[0, : self.paint.colors].cpu()
                # A soft brush edge is mixed with the photo, so only the stroke's core should count.
                weight = opacity[y, x] ** 6
                cell = (y + top) * grid[0] // source.size[0] * grid[1] + x * grid[1] // source.size[
                    1
                ]
                sums.index_add_(
                    1, cell, torch.cat([rgb[:, y, x].expand(3, -1) * weight, weight[None]])
                )
        rgb, weight = F.interpolate(sums.view(1, 4, *grid), size, mode="nearest-exact").split(3, 1)
        painted = weight > 0.4 * F.max_pool2d(weight, 7, 1, 3)
        return lab.rgb_to_lab(rgb / weight.clamp(min=1e-12))[:, 1:], painted.float()


def read_strokes(
    hints: Picture | None,
    strokes: Picture | None,
    color: str | None,
    within: Picture | None,
    count: int,
    size: Size | None,
) -> list[Strokes]:
    """The strokes for each of `count` photos; see `apply_hints`."""
    limits = as_masks(within, "`within` mask", count, size)
    masks = as_masks(strokes, "`strokes` mask", count, None)
    if (hints is None) == (color is None):
        raise InputError("Give either a painted picture (`hints`) or a `color`, such as #2e6b34.")
    if hints is not None:
        paints = one_each(Pictures(hints, "hints picture"), "hints picture", count)
        if strokes is None and not paints[0].has_alpha:
            raise InputError(
                "The hints picture has no transparency, so its strokes cannot be told from the rest. "
                "Save it as an RGBA PNG, or give a `strokes` mask with it."
            )
    else:
        if strokes is None and within is None:
            raise InputError("A `color` needs a `strokes` mask that says where it goes.")
        paints = [Photo(torch.tensor([[parse_color(color)]], dtype=torch.uint8))] * count
        masks = limits if strokes is None else masks
    return [Strokes(*parts) for parts in zip(paints, masks, limits, strict=True)]
