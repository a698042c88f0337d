"""Gives a faded print, or an inverted negative, a full range of tones."""

import cv2
import numpy as np
import torch
from torch import Tensor

from ..imaging import lab
from ..imaging.pictures import Photo
from ..imaging.samples import store
from .pages import find_prints
from .placement import Placement

# In L*. White stops short of the paper's, and the lightest tones run on above it, so none burns out.
_BLACK, _MIDDLE, _WHITE = 5.0, 47.0, 91.0
_MOST_GAIN = 3.0  # more shows only grain and stains
_BLANK = 20.0  # a print with a narrower range than this may be meant to be black or white
_SAMPLE, _MARGIN = 192, 16
_STEPS = 1001


def restore_into(result: Tensor, scan: Photo, negative: bool) -> None:
    """Fill `result` (H, W, 3 or 4). Each print gets its own curve and loses its toning."""
    places = find_prints(scan)
    curves = [_curve(place, scan, negative) for place in places or [Placement.whole(scan.size)]]
    for top, bottom in scan.strips():
        rows = scan.rows(top, bottom).cpu()
        grey = _positive(lab.grey_of(rows[:, : scan.colors]), negative)
        steps = (lab.lightness_of(grey) * ((_STEPS - 1) / 100)).clamp_(0, _STEPS - 1.001)
        if places:
            # Round a negative lies clear film, which prints black.
            srgb = _through(curves[0], steps) if negative else rows[:, : scan.colors]
            points = np.stack(np.meshgrid(np.arange(scan.size[1]), np.arange(top, bottom)), 2) + 0.5
            for place, curve in zip(places, curves, strict=True):
                if (span := place.bounds().pixels(scan.size)[0]).start < bottom and top < span.stop:
                    inside = torch.from_numpy(0.5 - place.outside(points)).float().clamp_(0, 1)
                    srgb = srgb + (_through(curve, steps) - srgb) * inside
        else:
            srgb = _through(curves[0], steps)
        rgb = torch.cat([srgb.expand(-1, 3, -1, -1), rows[:, scan.colors :]], 1)
        store(rgb.clamp_(0, 1), result[top:bottom])


def _positive(grey: Tensor, negative: bool) -> Tensor:
    return 1 - grey if negative else grey


def _through(curve: Tensor, steps: Tensor) -> Tensor:
    return torch.lerp(curve[steps.long()], curve[steps.long() + 1], steps.frac())


def _curve(place: Placement, scan: Photo, negative: bool) -> Tensor:
    """The new grey for each step of L*. It always rises, so no two tones become one."""
    grey = _positive(place.view(scan).reduced((_SAMPLE, _SAMPLE)), negative)
    inner = lab.lightness_of(grey)[..., _MARGIN:-_MARGIN, _MARGIN:-_MARGIN].numpy()
    low, middle, high = np.quantile(inner, [0.005, 0.5, 0.995]).clip(1, 99) + np.r_[-0.5, 0, 0.5]
    black, white = min(low, _BLACK), max(high, _WHITE)
    gain = min((white - black) / (high - low), _MOST_GAIN)
    # A plain stretch leaves faces where fading put them, often next to white.
    stretched = black + (white - black) * (middle - low) / (high - low)
    fading = (1 - 1 / gain) / (1 - 1 / _MOST_GAIN) * min(1, (high - low - 1) / _BLANK)
    centre = middle + fading * ((stretched + _MIDDLE) / 2 - middle)
    black = min(max(black, centre - _MOST_GAIN * (middle - low)), centre - 0.1)
    white = max(min(white, centre + _MOST_GAIN * (high - middle)), centre + 0.1)
    tones = np.linspace(0, 100, _STEPS)
    change = np.interp(tones, [0, low, middle, high, 100], [0, black, centre, white, 100]) - tones
    # Rounds the corners, which would show as bands in a sky.
    change = cv2.GaussianBlur(change[None], (0, 0), _STEPS / 60)[0]
    return lab.lightness_to_grey(torch.from_numpy((tones + change).clip(0, 100)).float())
