"""Splits a photo into things of one colour, by clustering the mask head's masks."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from ...imaging.filters import Size, smoothstep
from .faces import Face, from_faces
from .masks import Masks

_MOST_SEGMENTS = 24
_MOST_ANCHORS = 600  # so that the cost grows only with a panorama's places
_LEAST_AFFINITY = 0.3  # a place that no segment claims more than this has none
_SHARPNESS = 14.0
# Two segments are one if their affinity is this share of that within them.
_SAME = 0.72
# Where each starts to count, and wholly does: a face's height in cells, and how many make a crowd.
_RESOLVED, _CROWD = (1.4, 2.0), (2.5, 5.0)
_NEAR = 5.0  # cells
_ON_FACE = (0.36, 0.52)  # from its centre, in its heights
_IS_FACE = (0.15, 0.3)  # the share of a segment that lies on faces; it is then never guessed


class Segments(NamedTuple):
    members: Tensor  # (segments, places): soft shares that sum to 1 at most
    # (segments,): how often two of its places have one colour. A dress has 0.5, and a crowd 0.3.
    cohesion: Tensor
    likeness: Tensor  # (segments, segments): the same between two, as a share of their cohesion

    @property
    def areas(self) -> Tensor:
        """(segments, 1), as shares of the photo."""
        return self.members.mean(1, keepdim=True)

    def mean(self, by_place: Tensor) -> Tensor:
        """(places, C) to (segments, C)."""
        return _means(self.members) @ by_place


def find_segments(masks: Masks, grid: Size, faces: Sequence[Face] = ()) -> Segments:
    """For one photo, whose places form `grid`."""
    step = max(2, round((grid[0] * grid[1] / _MOST_ANCHORS) ** 0.5))
    anchors = torch.arange(grid[0] * grid[1]).view(grid)[1::step, 1::step].flatten()
    by_anchor = masks.logits(anchors[None])[0].sigmoid_()
    affinity = by_anchor.index_select(1, anchors)
    affinity = (affinity * affinity.T).sqrt_()

    # Kernel k-means over the anchors; the places join only at the end.
    members = _assign(affinity[_exemplars(affinity)])
    members = _merged(_assign(_means(members) @ affinity), affinity)
    means = _means(_assign(_means(members) @ affinity))
    members, between = _assign(means @ by_anchor), means @ affinity @ means.T
    # A crowd in uniform holds together, but its hair and hands are too small for the masks.
    crowd, face = (_means(members) @ each for each in _among(faces, grid))
    cohesion = between.diag() * (1 - crowd) * (1 - smoothstep(face, *_IS_FACE))
    return Segments(members, cohesion, _likeness(between))


def _exemplars(affinity: Tensor) -> list[int]:
    """Each is the anchor whose mask adds most to those before it."""
    gain, chosen = (affinity - _LEAST_AFFINITY).relu_(), []
    for _ in range(_MOST_SEGMENTS):
        chosen.append(best := int(gain.sum(1).argmax()))
        gain.sub_(gain[best].clone()).relu_()
    return chosen


def _assign(claims: Tensor) -> Tensor:
    """Segments compete for each column, which sharpens their edges."""
    unclaimed = torch.full_like(claims[:1], _LEAST_AFFINITY)
    return (_SHARPNESS * torch.cat([claims, unclaimed])).softmax(0)[:-1]


def _merged(members: Tensor, affinity: Tensor) -> Tensor:
    sums = members @ affinity @ members.T
    groups = torch.eye(len(members))
    while True:
        likeness = _likeness(groups @ sums @ groups.T).fill_diagonal_(0)
        if not likeness.max() > _SAME:
            return groups @ members
        first, second = divmod(int(likeness.argmax()), len(groups))
        groups[first] += groups[second]
        groups = groups[torch.arange(len(groups)) != second]


def _likeness(between: Tensor) -> Tensor:
    within = between.diag().sqrt() + 1e-9
    return between / within.outer(within)


def _among(faces: Sequence[Face], grid: Size) -> tuple[Tensor, Tensor]:
    """Each (places,): 1 among many small faces, and 1 on a face."""
    distances, heights = from_faces(faces, grid)
    near = 1 - smoothstep(distances, _NEAR, 2 * _NEAR)
    crowd = smoothstep(near @ (1 - smoothstep(heights, *_RESOLVED)), *_CROWD)
    return crowd, 1 - smoothstep(distances / heights, *_ON_FACE).prod(1)


def _means(members: Tensor) -> Tensor:
    return F.normalize(members, p=1, dim=1)
