"""Whole-picture corrections, to remove a cast before hints go on."""

import torch

from ..imaging.filters import smoothstep
from ..prediction import ColorFrame, Prediction
from ..settings import check_ranges

# Shadows are wholly neutral below the first L* and untouched above the second.
_SHADOWS = (12.0, 45.0)


def adjust_color(
    prediction: Prediction,
    *,
    saturation: float = 1.0,
    warmth: float = 0.0,
    tint: float = 0.0,
    neutral_shadows: float = 0.0,
) -> Prediction:
    """Add `tint` to a* and `warmth` to b*, then scale by `saturation`, less in the shadows."""
    check_ranges(saturation=saturation, warmth=warmth, tint=tint, neutral_shadows=neutral_shadows)
    return prediction.each(
        lambda color: adjust_one(color, saturation, warmth, tint, neutral_shadows)
    )


def adjust_one(
    color: ColorFrame, saturation: float, warmth: float, tint: float, neutral_shadows: float
) -> ColorFrame:
    if saturation == 1 and not (warmth or tint or neutral_shadows):
        return color
    shift = torch.tensor([tint, warmth]).view(1, 2, 1, 1)
    gain = saturation * (1 - neutral_shadows * (1 - smoothstep(color.lightness, *_SHADOWS)))
    return color.recolored(lambda ab: (ab + shift) * gain)
