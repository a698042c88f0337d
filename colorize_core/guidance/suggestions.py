"""The colours that the model thinks likely for a thing."""

import torch
from torch import Tensor

from ..imaging import lab
from ..imaging.bins import CENTRES
from ..imaging.filters import resize, size_of
from ..imaging.painting import paint
from ..prediction import ColorFrame
from .colors import RGB

_APART = 16.0  # a*b* units between suggestions
# On a darker or lighter swatch no hue would show.
_SWATCH_LIGHTNESS = (25.0, 85.0)


def likely_colors(frame: ColorFrame, cover: Tensor, count: int) -> list[RGB]:
    """For what `cover` (1, 1, h, w) holds, at about its own lightness; the likeliest first."""
    probabilities = frame.latents_for("Points").probabilities.float()
    weight = resize(cover, size_of(probabilities)) + 1e-9
    scores = (probabilities * weight).sum((0, 2, 3))
    weight = resize(cover, size_of(frame.lightness)) + 1e-9
    lightness = ((frame.lightness * weight).sum() / weight.sum()).clamp(*_SWATCH_LIGHTNESS)
    chosen = []
    for _ in range(count):
        chosen.append(best := CENTRES[scores.argmax()])
        scores = scores.masked_fill((CENTRES - best).norm(dim=1) < _APART, -1)
    grey = lab.lightness_to_grey(lightness.expand(1, 1, 1, count))
    rgb = paint(grey, torch.stack(chosen, 1)[None, :, None])[0, :, 0].T
    return [(red, green, blue) for red, green, blue in rgb.mul(255).round().int().tolist()]
