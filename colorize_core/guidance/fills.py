"""Fills an object with a colour as a dye would, keeping its folds and grain."""

import numpy as np
import torch
from torch import Tensor

from ..imaging import lab
from ..imaging.filters import size_of, smoothstep
from ..imaging.masks import depth, smoothed, value_at
from ..imaging.mattes import Matte
from ..prediction import ColorFrame, Patch
from .materials import FOLIAGE, SKIN, probability

_SAMPLES = 2000
_SPILL = 4  # working pixels
# A patch that is under this share of a later one's area stays on top of it: a tie on its suit.
_SMALLER = 0.7


def stacked(patches: tuple[Patch, ...], new: Patch) -> tuple[Patch, ...]:
    """The new patch lies over the earlier ones, but under those that are much smaller."""
    return tuple(sorted((*patches, new), key=lambda patch: patch.area < _SMALLER * new.area))


def filled(frame: ColorFrame, within: Matte, ab: Tensor, lightness: float | None = None) -> Patch:
    """Gives what is `within` the colour `ab`, (1, 2, h, w) or (1, 2, 1, 1), and a mean L* if given."""
    weight = within.reduced(lab.lightness_to_grey(frame.lightness)).flatten()
    # A thing smaller than a working pixel has only the pixel that it lies in.
    box = within.box
    centre = (box.left + box.right) / 2, (box.top + box.bottom) / 2
    value_at(weight.view(size_of(frame.ab)), centre).add_(1e-3)
    inside = (weight >= weight.max() / 2).nonzero()[:, 0]
    inside = inside[:: max(1, len(inside) // _SAMPLES)]

    def sampled(image: Tensor) -> Tensor:
        return image.flatten(2)[..., None, inside]

    tones = before = _extended(frame.lightness, weight.view(size_of(frame.ab)))
    if lightness is not None:
        tones = _relit(tones, sampled(tones), lightness)
    wanted = sampled(ab.expand_as(frame.ab)).mean((0, 2, 3))
    ab = ab * _shading(tones, sampled(tones), wanted)
    # Skin and leaves vary in hue by nature; on cloth the model's variation is only blotches.
    natural = probability(frame.latents_for("Points"), SKIN | FOLIAGE, size_of(ab))[None, None]
    predicted = sampled(frame.ab).mean(3, keepdim=True)
    change = (wanted - predicted.flatten()).norm()
    kept = float(smoothstep(sampled(natural).mean(), 0.45, 0.7) * (1 - smoothstep(change, 20, 40)))
    ab = ab + kept * (frame.ab - predicted)
    spill = _spill(frame.ab, weight.view(size_of(ab)), predicted)
    lift = None if lightness is None else tones - before
    return Patch(within, ab, torch.ones_like(tones), float(weight.mean()), lift, kept, spill)


def _spill(ab: Tensor, weight: Tensor, old: Tensor) -> Tensor:
    """How far the colour just outside the object leans to its `old` one, which would be a halo."""
    away = depth(weight < 0.5, edge=False)
    clear = smoothstep(away, _SPILL - 1, _SPILL)
    total = smoothed(clear, _SPILL) + 1e-6
    beyond = torch.stack([smoothed(plane * clear, _SPILL) / total for plane in ab[0]])[None]
    towards = old - beyond
    share = ((ab - beyond) * towards).sum(1, True) / (towards.square().sum(1, True) + 25)
    return towards * share.clamp(0, 1) * (1 - smoothstep(away, 1, _SPILL)) * (total > 0.01)


def _extended(lightness: Tensor, weight: Tensor) -> Tensor:
    """L* with the object's own carried over its edge, where pixels are mixed with what lies behind."""
    inner = weight**4
    total = smoothed(inner, 1.5)
    around = (smoothed(inner * lightness[0, 0], 1.5) + 1e-9 * lightness) / (total + 1e-9)
    return around.lerp(lightness, smoothstep(smoothed(weight, 0.8), 0.85, 1))


def _relit(lightness: Tensor, own: Tensor, target: float) -> Tensor:
    """L* on a curve that takes the mean of `own` to `target`, and clips no fold or highlight."""
    mean = float(own.mean())
    # A dye scales the light that cloth reflects. Part of that is enough, or grain would show.
    # Darkened cloth keeps all of its contrast, since a print's whites have little to spare.
    gain = max(((target + 16) / (mean + 16)) ** 0.4, 1.1)

    def curve(values: Tensor, centre: float) -> Tensor:
        step = (values - mean) * gain
        room = torch.where(step > 0, 100 - centre, centre)
        return centre + room * (step / room).tanh()

    centre = target
    for _ in range(4):
        centre = min(max(centre, 2), 98)
        centre += target - float(curve(own, centre).mean())
    return curve(lightness, min(max(centre, 2), 98))


def _shading(lightness: Tensor, own: Tensor, ab: Tensor) -> Tensor:
    """Each pixel's share of `ab`: less in shadow, as a real dye has, and all of it on average."""

    # For each L*, the share that the gamut holds. Beyond it a pure dye's hue would bend, in bands.
    shares, levels = torch.linspace(0, 2, 101), torch.arange(101.0)[:, None]
    table = torch.stack(torch.broadcast_tensors(levels, ab[0] * shares, ab[1] * shares))
    fits = (lab.lab_to_linear(table) - 0.5).abs().amax(0) < 0.501
    most = (fits.cumprod(1).sum(1) - 1).relu() * shares[1]

    def shade(values: Tensor, gain: Tensor | float) -> Tensor:
        held = torch.from_numpy(np.interp(values, levels[:, 0], most)).float()
        return (((values + 16) / (own.mean() + 16)).clamp(max=1.1) * gain).minimum(held)

    # The darkest and lightest pixels hold less, so the others get a little more.
    return shade(lightness, (1 / shade(own, 1).mean()).clamp(max=1.15))
