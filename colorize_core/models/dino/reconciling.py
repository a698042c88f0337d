"""Blends a close-up into the whole picture's palette.

A crop has a palette of its own, and guesses afresh at each garment. So whatever the wider view could
resolve keeps its colour, and the close-up decides only the small things: teeth, eyes, hair, hands.
"""

from collections.abc import Sequence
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
from .faces import Face, from_faces

_HUES = F.normalize(CENTRES, dim=1)
# The colours of skin and hair, which are what a close-up is for.
_FLESH = ((_HUES[:, 0] > 0.1) & (_HUES[:, 1] > 0.45) & (CENTRES.norm(dim=1) < 45)).float()
# Beside a face, what might be a hand usually is one: its odds are raised by this factor.
_FLESH_PRIOR = 5.0
_FEATHER = 0.12  # of the shorter side

# Each pair is where something starts to count, and wholly does.
_MAY_BE_FLESH, _IS_FLESH = (0.17, 0.34), (0.5, 0.7)  # probabilities
_SURE_OF_HUE = (0.65, 0.85)  # the length of the mean hue vector; foliage is above, clothes below
# An object's area in cells of the base pass, weighted by affinity, for that pass to decide it.
_RESOLVED = (0.75, 2.5)
# A guessed thing counts as this much larger, since a close-up makes no guess and would undo it.
_GUESS_WEIGHT = 3.0
_DARK_HAIR, _DULL_HAIR = (0.35, 0.6), (7.0, 12.0)  # lightness and chroma, where it ceases to be
_THIN_HAND = (0.1, 0.55)  # a share of skin
_SMALL_FACE = (1.8, 3.0)  # its height in cells of the base pass, where it ceases to be
# In a face's heights: where the head ends, from a centre that lies this far above the face's.
_HEAD, _HAIR_LIFT = (0.55, 0.8), 0.25
# The share of an object that lies in the feathered edge: what runs out of the crop must not change.
_CUT_OFF, _NEAR_EDGE = (0.08, 0.25), (0.04, 0.12)
# Teeth against their surround: the share of its chroma, and the distance in lightness and embedding.
_PALER, _LIGHTER, _APART = (0.6, 0.9), (0.0, 0.06), (0.4, 0.6)
_SURROUND = 2.2  # places
_WHITENING = 0.6
_RELIEF, _FLAT = 1.2, (0.012, 0.035)  # in places; and in lightness, where it ceases to be flat


class Composite:
    """A frame's colour as close-ups are laid on it, one after another."""

    def __init__(self, frame: ColorFrame, base: Size, guessed: Tensor) -> None:
        """`base` is the base pass's grid, and `guessed` (1, 1, h, w) where it guessed."""
        self.frame, self._base, self._guessed = frame, base, guessed
        self._lines = [(WHOLE, fit_lines(frame.ab, lab.lightness_to_grey(frame.lightness)))]

    def add(
        self, box: Box, outputs: Outputs, faces: Sequence[Face], guide: Tensor, lightness: Tensor
    ) -> None:
        """`faces` are those that the close-up shows."""
        size = size_of(guide)
        grey = lab.lightness_to_grey(resize(lightness, size))
        # What MergeLAB would give the box now.
        lines = [crop(own, box.within(at), size) for at, own in self._lines if at.overlaps(box)]
        before = follow_lines(torch.stack(lines).sum(0), grey)
        feather = _feather(box, size)[None, None]
        objects = _Objects(outputs, faces, feather, box, self._base)
        ab = _reconciled(before, crop(self._guessed, box, size), outputs, objects, guide)
        inset = Inset(
            box, (ab - before) * feather * _busy(guide, size[0] / size_of(outputs.edges)[0])
        )
        self._lines.append((box, fit_lines(inset.detail, grey)))
        self.frame = replace(self.frame, insets=(*self.frame.insets, inset))


def _reconciled(
    before: Tensor, guessed: Tensor, outputs: Outputs, objects: "_Objects", guide: Tensor
) -> Tensor:
    """The close-up's a*b*, in the palette that is there `before`."""
    places, upsampler = size_of(outputs.embedding), Upsampler.build(outputs.edges, guide)
    probabilities = outputs.logits[0].flatten(0, 1).softmax(1)
    sure = smoothstep((probabilities @ _HUES).norm(dim=1, keepdim=True), *_SURE_OF_HUE)
    # What is dark and dull round a small face is hair, unless the close-up is sure that it is not.
    dull = 1 - smoothstep(resize(_length(before), places).reshape(-1, 1), *_DULL_HAIR)
    dark = 1 - smoothstep(outputs.edges[0, 0].reshape(-1, 1), *_DARK_HAIR)
    hair = objects.small_heads * dark * dull * (1 - sure)
    chance, settled = probabilities @ _FLESH[:, None], objects.settled(_CUT_OFF) * (1 - hair)
    # Only a small thing has the benefit of the doubt, or a wall would get brown stains.
    flesh = smoothstep(chance * (1 + hair), *_MAY_BE_FLESH) * (1 - settled)
    flesh = flesh.maximum(smoothstep(chance, *_IS_FLESH))
    ab = median(F.normalize(probabilities * _FLESH_PRIOR ** (flesh * _FLESH), p=1, dim=1))
    ab = upsampler.colors(as_image(ab, places))

    # Where it is unsure, it may take a wrong colour off a small thing, but not guess another.
    along = (ab * before).sum(1, keepdim=True) / before.square().sum(1, keepdim=True).clamp(min=1)
    kept = objects.settled(_NEAR_EDGE, 1 + _GUESS_WEIGHT * objects.mean(guessed)) * (1 - hair)
    shares = torch.cat([sure, kept, flesh * (1 - settled), flesh], 1)
    trust, kept, small, skin = upsampler.values(as_image(shares, places)).split(1, 1)
    # A distant hand fills only part of one place, so its share is thinned by its neighbours'.
    small = smoothstep(small, *_THIN_HAND)
    ab = torch.lerp(
        before * along.clamp(0, 1).maximum(kept), ab, trust.maximum(skin).maximum(small)
    )
    ab = ab - upsampler.values(as_image(objects.mean(ab - before) * settled, places)) * (1 - small)

    whites = _whites(ab, guide, upsampler.values(outputs.embedding), _SURROUND * upsampler.factor)
    in_face = smoothstep(blur(as_image(flesh, places), 2 * _SURROUND), 0.5, 0.75)
    return ab * (1 - _WHITENING * whites * resize(in_face, size_of(guide)))


class _Objects:
    """The object that each place of a close-up lies on, as the embedding has it."""

    def __init__(
        self, outputs: Outputs, faces: Sequence[Face], feather: Tensor, box: Box, base: Size
    ) -> None:
        self._places, self._affinity = size_of(outputs.embedding), object_affinity(outputs)
        cells = (box.bottom - box.top) * base[0] * (box.right - box.left) * base[1]
        self._cells = self._affinity.mean(1, keepdim=True) * cells
        self._at_edge = self.mean(1 - feather)
        zoom = (len(self._cells) / 4 / cells) ** 0.5
        distances, heights = from_faces(faces, self._places, up=_HAIR_LIFT)
        heads = 1 - smoothstep(distances / heights, *_HEAD)
        # (places, 1): the heads that were too small for the base pass to tell from their ground.
        self.small_heads = 1 - (1 - heads * (1 - smoothstep(heights / zoom, *_SMALL_FACE))).prod(
            1, True
        )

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


def _busy(guide: Tensor, place: float) -> Tensor:
    """0 where the picture is flat, as a forehead is. A change of colour there would be a blotch."""
    relief = blur((guide - blur(guide, _RELIEF * place)).square(), _RELIEF * place).sqrt()
    return smoothstep(relief, *_FLAT)


def _length(image: Tensor) -> Tensor:
    return image.square().sum(1, keepdim=True).sqrt()


def _feather(box: Box, size: Size) -> Tensor:
    """1 inside, and 0 at each edge that is not the photo's."""
    ramps = []
    for low, high, side in (box.top, box.bottom, size[0]), (box.left, box.right, size[1]):
        ramp = smoothstep(torch.arange(float(side)), 0, _FEATHER * min(size))
        ramps.append(ramp ** (low > 0) * ramp.flip(0) ** (high < 1))
    return ramps[0][:, None] * ramps[1]
