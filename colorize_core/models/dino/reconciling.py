"""Blends a close-up into the whole picture's palette.

A crop has a palette of its own, and guesses afresh at each garment. So whatever the wider view could
resolve keeps its colour, and the close-up decides only the small things: teeth, eyes, hair, hands.
"""

from dataclasses import replace

import torch
import torch.nn.functional as F
from torch import Tensor

from ...imaging import lab
from ...imaging.bins import CENTRES
from ...imaging.filters import WHOLE, Box, Size, as_image, blur, crop, resize, size_of, smoothstep
from ...imaging.guided import fit_lines, follow_lines
from ...imaging.upsampling import Upsampler
from ...prediction import ColorFrame, Inset
from .decoder import Outputs
from .decoding import by_block, median, object_affinity

_HUES = F.normalize(CENTRES, dim=1)
# The colours of skin and hair, which are what a close-up is for.
_FLESH = ((_HUES[:, 0] > 0.1) & (_HUES[:, 1] > 0.45) & (CENTRES.norm(dim=1) < 45)).float()
# Beside a face, what might be a hand usually is one: its odds are raised by this factor.
_FLESH_PRIOR = 3.0
_FEATHER = 0.12  # of the shorter side

# Each pair is where something starts to count, and wholly does.
_MAY_BE_FLESH, _IS_FLESH = (0.22, 0.42), (0.5, 0.7)  # probabilities
_SURE_OF_HUE = (0.65, 0.85)  # the length of the mean hue vector; foliage is above, clothes below
# An object's area in cells of the base pass, weighted by affinity, for that pass to decide it.
_RESOLVED = (0.75, 2.5)
# A guessed thing counts as this much larger, since a close-up makes no guess and would undo it.
_GUESS_WEIGHT = 3.0
# The share of an object that lies in the feathered edge: what runs out of the crop must not change.
_CUT_OFF, _NEAR_EDGE = (0.08, 0.25), (0.04, 0.12)
# Teeth against their surround: the share of its chroma, and the distance in lightness and embedding.
_PALER, _LIGHTER, _APART = (0.6, 0.9), (0.0, 0.06), (0.4, 0.6)
_SURROUND = 2.2  # places
_WHITENING = 0.6


class Composite:
    """A frame's colour as close-ups are laid on it, one after another."""

    def __init__(self, frame: ColorFrame, base: Size, guessed: Tensor) -> None:
        """`base` is the base pass's grid, and `guessed` (1, 1, h, w) where it guessed."""
        self.frame, self._base, self._guessed = frame, base, guessed
        self._lines = [(WHOLE, fit_lines(frame.ab, lab.lightness_to_grey(frame.lightness)))]

    def add(self, box: Box, outputs: Outputs, guide: Tensor, lightness: Tensor) -> None:
        size = size_of(guide)
        grey = lab.lightness_to_grey(resize(lightness, size))
        # What MergeLAB would give the box now.
        lines = [crop(own, box.within(at), size) for at, own in self._lines if at.overlaps(box)]
        before = follow_lines(torch.stack(lines).sum(0), grey)
        guessed = crop(self._guessed, box, size)
        inset = Inset(box, _detail(before, guessed, box, outputs, guide, self._base))
        self._lines.append((box, fit_lines(inset.detail, grey)))
        self.frame = replace(self.frame, insets=(*self.frame.insets, inset))


def _detail(
    before: Tensor, guessed: Tensor, box: Box, outputs: Outputs, guide: Tensor, base: Size
) -> Tensor:
    """What the close-up of `box` adds to the a*b* that is there `before`."""
    size, places = size_of(guide), size_of(outputs.embedding)
    upsampler, feather = Upsampler.build(outputs.edges, guide), _feather(box, size)[None, None]

    probabilities = outputs.logits[0].flatten(0, 1).softmax(1)
    objects, chance = _Objects(outputs, feather, box, base), probabilities @ _FLESH[:, None]
    # Only a small thing has the benefit of the doubt, or a wall would get brown stains.
    flesh = smoothstep(chance, *_MAY_BE_FLESH) * (1 - objects.settled(_CUT_OFF))
    flesh = flesh.maximum(smoothstep(chance, *_IS_FLESH))
    sure = smoothstep((probabilities @ _HUES).norm(dim=1, keepdim=True), *_SURE_OF_HUE)
    ab = median(F.normalize(probabilities * _FLESH_PRIOR ** (flesh * _FLESH), p=1, dim=1))
    ab = upsampler.colors(as_image(ab, places))

    # Where it is unsure, it may take a wrong colour off a small thing, but not guess another.
    along = (ab * before).sum(1, keepdim=True) / before.square().sum(1, keepdim=True).clamp(min=1)
    kept = objects.settled(_NEAR_EDGE, 1 + _GUESS_WEIGHT * objects.mean(guessed))
    shares = torch.cat([sure.maximum(flesh), kept], 1)
    trust, settled = upsampler.values(as_image(shares, places)).split(1, 1)
    ab = torch.lerp(before * along.clamp(0, 1).maximum(settled), ab, trust)
    shift = objects.mean(ab - before) * objects.settled(_CUT_OFF)
    ab = ab - upsampler.values(as_image(shift, places))

    whites = _whites(ab, guide, upsampler.values(outputs.embedding), _SURROUND * upsampler.factor)
    in_face = smoothstep(blur(as_image(flesh, places), 2 * _SURROUND), 0.5, 0.75)
    ab = ab * (1 - _WHITENING * whites * resize(in_face, size))
    return (ab - before) * feather


class _Objects:
    """The object that each place of a close-up lies on, as the embedding has it."""

    def __init__(self, outputs: Outputs, feather: Tensor, box: Box, base: Size) -> None:
        self._places, self._affinity = size_of(outputs.embedding), object_affinity(outputs)
        cells = (box.bottom - box.top) * base[0] * (box.right - box.left) * base[1]
        self._cells = self._affinity.mean(1, keepdim=True) * cells
        self._at_edge = self.mean(1 - feather)

    def mean(self, image: Tensor) -> Tensor:
        """(1, C, H, W) to its mean over each place's object, (places, C)."""
        by_place = F.adaptive_avg_pool2d(image, self._places)[0].flatten(1).T
        return F.normalize(self._affinity, p=1, dim=1) @ by_block(by_place, self._places)

    def settled(self, at_edge: tuple[float, float], weight: Tensor | float = 1) -> Tensor:
        """(places, 1): how far the wider view decides the object's colour."""
        resolved = smoothstep(self._cells * weight, *_RESOLVED)
        return resolved.maximum(smoothstep(self._at_edge, *at_edge))


def _whites(ab: Tensor, guide: Tensor, embedding: Tensor, sigma: float) -> Tensor:
    """1 on teeth and the whites of eyes: paler and lighter than their surround, and no highlight on it.

    The model leaves them pink, as they are in JPEG training photos, whose chroma is blurred.
    """
    chroma = _length(ab)
    paler = 1 - smoothstep(chroma / blur(chroma, sigma).clamp(min=1), *_PALER)
    lighter = smoothstep(guide - blur(guide, sigma), *_LIGHTER)
    return paler * lighter * smoothstep(_length(embedding - blur(embedding, sigma)), *_APART)


def _length(image: Tensor) -> Tensor:
    return image.square().sum(1, keepdim=True).sqrt()


def _feather(box: Box, size: Size) -> Tensor:
    """1 inside, and 0 at each edge that is not the photo's."""
    ramps = []
    for low, high, side in (box.top, box.bottom, size[0]), (box.left, box.right, size[1]):
        ramp = smoothstep(torch.arange(float(side)), 0, _FEATHER * min(size))
        ramps.append(ramp ** (low > 0) * ramp.flip(0) ** (high < 1))
    return ramps[0][:, None] * ramps[1]
