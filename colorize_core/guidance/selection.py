"""Selects the thing at a place: the object model proposes masks, the colour model's embedding judges.

One prompt gives three nested masks, such as a sleeve, the bodice and the woman. None need be the
dress, so an object grows by the pieces of its figure that are of the same stuff.
"""

from functools import lru_cache

import torch
from torch import Tensor

from ..imaging import kernel, lab
from ..imaging.filters import Box, resize, size_of, smoothstep
from ..imaging.masks import Place, bounds, box_of, deepest, depth, pieces, smoothed, value_at
from ..imaging.mattes import Outline
from ..imaging.pictures import Photo
from ..models.objects.loading import SegmenterSource
from ..models.objects.sam import Embedding
from ..prediction import ColorFrame, Latents
from .edits import MAX_SPOTS, Spot
from .materials import FOLIAGE, SKIN, SKY, probability

# Likeness is 1 for a typical pixel of the thing itself, whatever the scale of a model's embedding.
# A place is surely of the same stuff above the first figure, and surely not below the last.
_SAME, _LIKELY, _POSSIBLE, _OTHER = 0.7, 0.62, 0.5, 0.42
_LOGITS = 30  # for each unit of likeness
_MOST_PIECES = 3
_SAMPLES = 32
_POSITION = slice(-3, -1)  # among the channels of `Latents.points`
# A part under this share of its object is a detail, such as an eye or a button.
_DETAIL = 0.12
_EDGE_PIXELS = 900 * 900  # edges are fitted at this size


def selector_for(frame: ColorFrame, feature: str, segmenter: SegmenterSource) -> "Selector":
    latents = frame.latents_for(feature)
    embedding = frame.memo.once("sam", lambda: segmenter().embed(frame.photo))
    return frame.memo.once(latents, lambda: Selector(frame.photo, latents, embedding))


class Selector:
    """For one photo. Masks are logits (rows, columns) on the object model's grid."""

    def __init__(self, photo: Photo, latents: Latents, embedding: Embedding) -> None:
        self._photo, self._embedding, grid = photo, embedding, embedding.grid
        points = latents.points().T.unflatten(1, size_of(latents.guide))
        self._points = resize(points[None], grid)[0].clone()
        self._points[_POSITION] *= 0.4  # a hem is far from its collar
        self._tone = resize(latents.guide, grid)[0, 0]
        self._skin = probability(latents, SKIN, grid)
        self._scenery = [probability(latents, bins, grid) for bins in (FOLIAGE, SKY)]
        scale = min(1, (_EDGE_PIXELS / (photo.size[0] * photo.size[1])) ** 0.5)
        height, width = (max(1, round(side * scale)) for side in photo.size)
        self.grey = lab.lightness_to_grey(photo.lightness((height, width)))
        self.select = lru_cache(MAX_SPOTS)(self._select)

    def _select(self, spot: Spot) -> Outline:
        place = spot.place
        part, middle, figure = masks = self._masks([place])
        if spot.size == "figure":
            mask = self._redrawn(figure, place, [])
        elif self._is_detail(part > 0, middle > 0, place, asked=spot.size == "part"):
            return self._close_up(part > 0, place)
        elif spot.size == "part":
            mask = self._redrawn(part, place, [])
        else:
            mask = self._object(masks, place)
        return Outline.snapped(self._tidied(mask, place), self.grey)

    def _masks(self, on: list[Place], off: list[Place] | None = None) -> Tensor:
        """From the smallest to the largest; each holds at least the first place."""
        masks = torch.stack([smoothed(each, 1) for each in self._embedding.masks(on, off or [])])
        value_at(masks, on[0]).clamp_(min=0.1)
        return masks[(masks > 0).sum((1, 2)).argsort()]

    def _likeness(self, mask: Tensor) -> Tensor:
        own = self._points[:, mask].T
        own = own[:: max(1, len(own) // _SAMPLES)]
        affinity = kernel.affinity(own[None], self._points.flatten(1).T[None])[0].mean(0)
        affinity = affinity.view_as(mask)
        return smoothed(affinity / affinity[mask].median(), 1)

    def _is_detail(self, part: Tensor, whole: Tensor, place: Place, asked: bool) -> bool:
        """A small part that is unlike what it lies on. A fold is small too, but of the same stuff."""
        if part.sum() > min(_DETAIL * whole.sum(), 0.01 * part.numel()):
            return False
        if asked or value_at(self._likeness(whole), place) < _POSSIBLE:
            return True
        # The embedding is too coarse to tell eyes and lips from their face, but their tone does.
        greys = resize(self.grey, size_of(whole))[0, 0][whole]
        tone = float(value_at(self.grey, place))
        return bool(self._skin[whole].mean() > 0.5 and (greys < tone).float().mean() < 0.12)

    def _object(self, masks: Tensor, place: Place) -> Tensor:
        part, middle = masks[:2] > 0
        if part.sum() > _DETAIL * middle.sum():
            core = part | (middle & (self._likeness(part) > _SAME))
        else:
            distance = (self._points - value_at(self._points, place)[:, None, None]).norm(dim=0)
            distance = smoothed(distance, 1)
            core = middle & (distance <= distance[middle].quantile(0.6))
        like = self._likeness(core)
        if (scenery := self._as_scenery(masks[2], core, like)) is not None:
            return scenery
        gains = (masks.sigmoid() * (like - _LIKELY).clamp(-0.2, 0.2)).sum((1, 2))
        mask = masks[gains.argmax()].minimum((like - _POSSIBLE) * _LOGITS)
        value_at(mask, place).clamp_(min=0.1)
        mask, like, others = self._grown(mask, masks.amax(0), like, place)
        mask = self._redrawn(mask, place, others)
        return self._trimmed(mask, like) if (mask > 0).any() else masks[0]

    def _as_scenery(self, figure: Tensor, core: Tensor, like: Tensor) -> Tensor | None:
        """All of the sky or foliage, if that is what `core` is. A figure in green has a face too."""
        inside = figure > 0
        edges = sum(bool(edge.any()) for edge in (*inside[[1, -2]], *inside.T[[1, -2]]))
        if edges < 2 or (like[inside] > _OTHER).float().mean() < 0.85:
            return None
        for chance in self._scenery:
            if chance[core].mean() > 0.5:
                elsewhere = (like - _LIKELY).minimum(chance - 0.4) * _LOGITS
                return figure.minimum((like - _OTHER) * _LOGITS).maximum(elsewhere)
        return None

    def _grown(
        self, mask: Tensor, figure: Tensor, like: Tensor, place: Place
    ) -> tuple[Tensor, Tensor, list[Place]]:
        """With the like pieces of its figure, its likeness to them all, and places on the rest."""
        others: list[Place] = []
        untried = torch.ones_like(mask, dtype=torch.bool)
        for _ in range(_MOST_PIECES):
            inside = mask > 0
            side = float(inside.sum()) ** 0.5
            near = depth(~inside, edge=False) < 0.6 * side
            left = (figure > -1.5) & ~inside & untried & near & (like > _OTHER)
            if not (found := deepest(left, 1, max(2, 0.06 * side))):
                break
            part, middle, its_figure = self._masks(found)
            piece = middle.minimum((self._likeness(part > 0).maximum(like) - 0.55) * _LOGITS)
            new = (piece > 0) & ~inside
            if not new.any():
                break
            contrast = (self._tone[new].mean() - self._tone[inside].mean()).abs()
            if (
                like[new].median() - 1.2 * contrast > _OTHER
                and (figure[new] > -1.5).float().mean() > 0.5
                and value_at(its_figure, place) > -1
                and depth(~inside, edge=False)[new].min() < 0.12 * side + 2
            ):
                mask, figure = mask.maximum(piece), figure.maximum(its_figure)
                like = like.maximum(self._likeness(new) * (piece > -2))
            else:
                untried &= ~new
                others += found
        others += deepest((figure > 0) & (mask < 0) & (like < _POSSIBLE), 2, 2)
        return mask, like, others

    def _redrawn(self, mask: Tensor, place: Place, others: list[Place]) -> Tensor:
        """Asked about many places at once, the object model draws a far surer edge."""
        inside = mask > 0
        masks = self._masks([place, *deepest(inside, 6, 2)], others)
        overlaps = ((masks > 0) & inside).sum((1, 2)) / ((masks > 0) | inside).sum((1, 2))
        return masks[overlaps.argmax()].clamp(-6, 6) + mask.clamp(-2, 3)

    def _trimmed(self, mask: Tensor, like: Tensor) -> Tensor:
        """Without lace, buttons and badges: what is both unlike the cloth and of another tone."""
        low, high = self._tone[mask > 0].quantile(torch.tensor([0.1, 0.9]))
        outlying = smoothstep((self._tone - high).maximum(low - self._tone), 0.12, 0.3)
        return mask.minimum((like - 0.3 - 0.5 * outlying) * _LOGITS)

    def _tidied(self, mask: Tensor, place: Place) -> Tensor:
        """Without specks, and without small holes that look like their surroundings."""
        mask = mask.clone()
        value_at(mask, place).clamp_(min=0.1)
        area = float((mask > 0).sum())
        islands, holes = pieces(mask > 0), pieces(mask <= 0)
        specks = islands.flatten().bincount() < 0.02 * area
        specks[[0, int(value_at(islands, place))]] = False
        sizes = holes.flatten().bincount()
        around = smoothed(self._tone * (mask > 0), 3) / smoothed(mask > 0, 3).clamp(min=1e-3)
        contrast = holes.flatten().bincount((self._tone - around).abs().flatten()) / sizes
        gaps = (sizes < 0.02 * area) & (contrast < 0.07)
        gaps[0] = False
        return mask.masked_fill(specks[islands], -2).masked_fill(gaps[holes], 2)

    def _close_up(self, part: Tensor, place: Place) -> Outline:
        """A detail, from a second look: only what has the place's tone, so an iris has no pupil."""
        around, size = bounds(part, 0), self._photo.size
        extent = max((around.bottom - around.top) * size[0], (around.right - around.left) * size[1])
        reach = max(extent, 0.035 * max(size))
        y, x = reach / size[0], reach / size[1]
        box = Box(
            max(place[1] - y, 0), max(place[0] - x, 0), min(place[1] + y, 1), min(place[0] + x, 1)
        )
        box = box_of(*box.pixels(size), size)
        place = (
            (place[0] - box.left) / (box.right - box.left),
            (place[1] - box.top) / (box.bottom - box.top),
        )
        embedding, grey = self._embedding.close_up(self._photo.part(box))
        tones = smoothed(grey[0, 0], 1.5)
        alike = 1 - (tones - value_at(tones, place)).abs() / (0.05 + 0.5 * tones.std())
        masks = resize(embedding.masks([place])[None], size_of(tones))[0]
        # A mask that fills much of the view is what the detail lies on.
        shares = (masks > 0).float().mean((1, 2))
        gains = ((masks > 0) * alike.clamp(min=-1)).sum((1, 2)) - shares.gt(0.3) * shares * 1e6
        mask = masks[gains.argmax()].minimum(4 * alike)
        value_at(mask, place).clamp_(min=0.1)
        islands = pieces(mask > 0)
        return Outline.snapped(mask.masked_fill(islands != value_at(islands, place), -1), grey, box)
