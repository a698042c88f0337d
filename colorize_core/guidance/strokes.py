"""Reads what the user painted, in any of its forms, down to the working size."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from ..errors import InputError
from ..imaging import lab
from ..imaging.filters import Size, smoothstep
from ..imaging.pictures import Photo, Picture, Pictures, as_masks, one_each
from .colors import parse_color

# Paint starts to count at the first opacity, and counts fully at the second. An eraser leaves less.
_OPACITY = (0.15, 0.5)


@dataclass(frozen=True)
class Strokes:
    """One photo's hints at full size. Both pictures are stretched over the photo."""

    paint: Photo
    where: Photo | None  # None: the paint's alpha
    within: Photo | None

    @property
    def fills_within(self) -> bool:
        """One colour for all of the `within` mask."""
        return self.where is self.within and self.paint.size == (1, 1)

    def reduced(self, size: Size) -> tuple[Tensor, Tensor]:
        """The painted a*b* (1, 2, h, w), and how far it counts, 0..1, (1, 1, h, w)."""
        source = self.where or self.paint
        height, width = source.size
        grid = min(size[0], height), min(size[1], width)
        sums = torch.zeros(5, grid[0] * grid[1])
        for top, bottom in source.strips():
            opacity = source.rows(top, bottom)[0, 0 if self.where else -1].cpu()
            y, x = (opacity > _OPACITY[0]).nonzero().T
            if len(y):
                rgb = self.paint.rows_as(source.size, top, bottom)[0, : self.paint.colors].cpu()
                # A soft brush edge is mixed with the photo, so only the stroke's core should count.
                weight = opacity[y, x] ** 6
                row, column = (y + top) * grid[0] // height, x * grid[1] // width
                values = [*rgb[:, y, x].expand(3, -1), opacity[y, x], torch.ones(len(y))]
                sums.index_add_(1, row * grid[1] + column, torch.stack(values) * weight)
        sums = F.interpolate(sums.view(1, 5, *grid), size, mode="nearest-exact")
        weight = sums[:, 4:]
        rgb, opacity = (sums[:, :4] / weight.clamp(min=1e-12)).split(3, 1)
        painted = weight > 0.4 * F.max_pool2d(weight, 7, 1, 3)
        return lab.rgb_to_lab(rgb)[:, 1:], painted * smoothstep(opacity, *_OPACITY)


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
