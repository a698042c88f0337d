"""AdjustColor: whole-picture corrections, to remove a cast before hints go on."""

from collections.abc import Iterable, Iterator

import torch

from ..imaging.filters import smoothstep
from ..prediction import ColorFrame, Frame, Prediction, map_colors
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
    frames = adjust_stream(prediction.frames, saturation, warmth, tint, neutral_shadows)
    return prediction.with_frames(frames)


def adjust_stream(
    frames: Iterable[Frame], saturation: float, warmth: float, tint: float, neutral_shadows: float
) -> Iterator[Frame]:
    if saturation == 1 and not (warmth or tint or neutral_shadows):
        return iter(frames)
    shift = torch.tensor([tint, warmth]).view(1, 2, 1, 1)

    def adjusted(frame: ColorFrame) -> ColorFrame:
        gain = saturation * (1 - neutral_shadows * (1 - smoothstep(frame.lightness, *_SHADOWS)))
        return frame.recolored(lambda ab: (ab + shift) * gain)

    return map_colors(frames, adjusted)
