"""From the decoder's distribution over colours to one colour for each place.

The distribution's mean is safe but drab, and its peak is vivid but flips between hues on a plain
wall. So it is mixed with that of the whole object and tilted towards chroma, and its
median is taken, which leans to the likelier hue without ever jumping. An object whose hue
that leaves open is then given one; see `guessing.py`.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from ...imaging import kernel
from ...imaging.bins import CENTRES, hue_certainty
from ...imaging.filters import Size, as_image, resize, size_of, smoothstep
from .config import Decoding
from .decoder import Outputs
from .faces import Face
from .guessing import guess
from .masks import Masks
from .segments import find_segments

_CHROMA = CENTRES.norm(dim=1)
_RARITY = (1 + _CHROMA / 16).log()
# 0 up to the hue of skin.
_REDNESS = (1 + (CENTRES[:, 0] - CENTRES[:, 1].relu() - 1).relu() / 8).log()
_DARK = (0.1, 0.45)
_SURE_OF_HUE = (0.55, 0.85)
_GUESSED = (2.0, 6.0)  # a*b* units
# The kernel to this power hardly reaches past one object.
_TIGHTNESS = 4
_BLOCKS = 190  # about this many stand for the photo, so that the cost grows only with its places


class Colors(NamedTuple):
    ab: Tensor  # (1, 2, h, w)
    distribution: Tensor  # (1, bins, h, w), which `ab` stands for
    guessed: Tensor  # (1, 1, h, w): 1 where a guess has changed the colour


def choose_colors(
    outputs: Outputs,
    decoding: Decoding,
    faces: Sequence[Face],
    earlier: Tensor | None,
    noise: Tensor | None,
) -> Colors:
    """For one photo.

    `earlier` (1, 2, H, W) is the colour that a film's shot has had so far, moved to this frame.
    `noise` is a seed's.
    """
    probabilities = outputs.logits[0].flatten(0, 1).softmax(1)
    grid, affinity = size_of(outputs.embedding), object_affinity(outputs)
    # A thing smaller than a block has no like, and keeps its own distribution.
    shared = (affinity @ by_block(probabilities, grid) + 0.1 * probabilities) / (
        affinity.sum(1, keepdim=True) + 0.1
    )
    shared = probabilities.lerp(shared, decoding.coherence)
    sure = smoothstep(hue_certainty(shared), *_SURE_OF_HUE)
    scores = shared.add_(1e-7).log2_().mul_(math.log(2))

    # In the dark the tilt turns round, or black clothes would come out maroon and navy.
    lit = smoothstep(outputs.edges[0, 0].reshape(-1, 1), *_DARK)
    scores.addcmul_((decoding.boldness + decoding.confidence * sure) * (1.4 * lit - 0.4), _RARITY)
    ab = plain = median((scores - decoding.restraint * _REDNESS).softmax(1))
    if outputs.masks or noise is not None:
        masks = outputs.masks or Masks.around(_points(outputs))
        by_place = None if earlier is None else resize(earlier, grid)[0].flatten(1).T
        ab = guess(ab, probabilities, find_segments(masks, grid, faces), by_place, noise)
    guessed = smoothstep((ab - plain).norm(dim=1, keepdim=True), *_GUESSED)
    return Colors(*(as_image(each, grid) for each in (ab, scores.softmax(1), guessed)))


def median(probabilities: Tensor) -> Tensor:
    """Two of Weiszfeld's steps from the mean towards the geometric median, softened by 5 units."""
    ab = probabilities @ CENTRES
    for _ in range(2):
        squares = torch.addmm(_CHROMA.square() + 25, ab, CENTRES.T, alpha=-2)
        weights = squares.add_(ab.square().sum(1, keepdim=True)).rsqrt_().mul_(probabilities)
        ab = weights @ CENTRES / weights.sum(1, keepdim=True)
    return ab


def object_affinity(outputs: Outputs) -> Tensor:
    """(places, blocks): how far each place belongs to the same object as each block of places."""
    points = _points(outputs)
    return kernel.affinity(points, by_block(points[0], size_of(outputs.embedding))[None])[0]


def _points(outputs: Outputs) -> Tensor:
    return kernel.coordinates(outputs.embedding, outputs.edges[:, :1]) * _TIGHTNESS


def by_block(by_place: Tensor, grid: Size) -> Tensor:
    """(places, C) to the means (blocks, C)."""
    block = max(2, round((len(by_place) / _BLOCKS) ** 0.5))
    image = as_image(by_place, grid)
    return F.avg_pool2d(image, block, ceil_mode=True)[0].flatten(1).T
