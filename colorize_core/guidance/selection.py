"""Selects the thing at a place: the object model proposes masks, the colour model's embedding judges.

One prompt gives three nested masks, such as a sleeve, the bodice and the woman. None need be the
dress, so an object grows by the pieces of its figure that are of the same stuff.
"""

import torch
from torch import Tensor

from ..imaging import kernel, lab
from ..imaging.filters import Box, as_image, resize, size_of, smoothstep
from ..imaging.masks import (
    Place,
    box_of,
    deepest,
    depth,
    is_round,
    largest_disc,
    pieces,
    smoothed,
    value_at,
)
from ..imaging.mattes import Outline
from ..imaging.pictures import Photo
from ..models.objects.loading import SegmenterSource
from ..models.objects.sam import Embedding
from ..prediction import ColorFrame, Latents
from .edits import MAX_SPOTS, Spot
from .materials import FOLIAGE, SKIN, SKY, heads, probability

# Likeness is 1 for a typical pixel of the thing itself, whatever the scale of a model's embedding.
# A place is surely of the same stuff above the first figure, and surely not below the last.
_SAME, _LIKELY, _POSSIBLE, _OTHER = 0.7, 0.62, 0.5, 0.42
_LOGITS = 30  # for each unit of likeness
_MOST_PIECES = 4
_WHOLE_PRINT = 0.8  # a share of the picture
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
        points = as_image(latents.points(), size_of(latents.guide))
        self._points = resize(points, grid)[0].clone()
        self._points[_POSITION] *= 0.4  # a hem is far from its collar
        self._tone = resize(latents.guide, grid)[0, 0]
        self._skin = probability(latents, SKIN, grid)
        self._scenery = [probability(latents, bins, grid) for bins in (FOLIAGE, SKY)]
        self._heads = heads(latents, grid)
        scale = min(1, (_EDGE_PIXELS / (photo.size[0] * photo.size[1])) ** 0.5)
        height, width = (max(1, round(side * scale)) for side in photo.size)
        self.grey = lab.lightness_to_grey(photo.lightness((height, width)))
        # Not an lru_cache, whose cycle would keep each photo of a folder until a collection.
        self._selected: dict[Spot, Outline] = {}

    def select(self, spot: Spot) -> Outline:
        outline = self._selected.pop(spot, None) or self._select(spot)
        self._selected[spot] = outline
        for oldest in list(self._selected)[:-MAX_SPOTS]:
            self._selected.pop(oldest, None)
        return outline

    def _select(self, spot: Spot) -> Outline:
        place = spot.place
        part, middle, figure = masks = self._masks([place])
        if spot.size == "figure":
            mask = self._redrawn(figure, place, [])
        elif reach := self._detail_reach(part > 0, middle > 0, place, asked=spot.size == "part"):
            return self._close_up(place, reach)
        elif spot.size == "part":
            mask = self._redrawn(part, place, [])
        else:
            mask = self._object(masks, place)
        return Outline.snapped(self._tidied(mask, place), self.grey)

    def _masks(self, on: list[Place], off: list[Place] | None = None) -> Tensor:
        masks = self._embedding.masks(on, off or [])
        return _nested(torch.stack([smoothed(each, 1) for each in masks]), on[0])

    def _likeness(self, mask: Tensor) -> Tensor:
        own = self._points[:, mask].T
        own = own[:: max(1, len(own) // _SAMPLES)]
        affinity = kernel.affinity(own[None], self._points.flatten(1).T[None])[0].mean(0)
        # On a faded print the embedding may not tell a face from the cloth below it.
        more_skin = smoothstep(self._skin - self._skin[mask].quantile(0.75), 0.2, 0.6)
        affinity = affinity.view_as(mask) * (1 - 0.4 * more_skin)
        return smoothed(affinity / affinity[mask].median(), 1)

    def _detail_reach(self, part: Tensor, whole: Tensor, place: Place, asked: bool) -> float:
        """If the place is on a detail of `whole`, how far round it to look, in photo pixels; else 0.

        A fold is small too, but of the same stuff.
        """
        pixel = (self._photo.size[0] * self._photo.size[1] / part.numel()) ** 0.5
        side = float(whole.sum()) ** 0.5
        small = part.sum() < min(_DETAIL * side**2, 0.015 * part.numel())
        # The embedding is too coarse to tell eyes and lips from their face, but they are darker.
        if self._skin[whole].mean() > 0.5 and any(value_at(h, place) for _, h in self._heads):
            share = smoothed(whole, side / 10)
            around = value_at(smoothed(self._tone * whole, side / 10) / share, place)
            tone = value_at(self._tone, place)
            if value_at(share, place) > 0.7 and (
                asked
                or tone < 0.76 * around
                or (small and tone < 0.85 * self._tone[whole].median())
            ):
                return max(0.2 * side, 7) * pixel
        if small and (asked or value_at(self._likeness(whole), place) < _POSSIBLE):
            return max(2 * float(part.sum()) ** 0.5, 7) * pixel
        return 0

    def _object(self, masks: Tensor, place: Place) -> Tensor:
        part, middle = masks[:2] > 0
        if part.sum() > _DETAIL * middle.sum():
            core = part | (middle & (self._likeness(part) > _SAME))
        else:
            distance = (self._points - value_at(self._points, place)[:, None, None]).norm(dim=0)
            distance = smoothed(distance, 1)
            core = middle & (distance <= distance[middle].quantile(0.6))
        barred = self._barred(masks[2] > 0, place)
        value_at(core := core & ~barred, place).fill_(True)
        like = self._likeness(core)
        if (scenery := self._as_scenery(masks[2], core, like)) is not None:
            return scenery
        like = like * (1 - 0.45 * smoothed(barred, 1))
        gains = (masks.sigmoid() * (like - _LIKELY).clamp(-0.2, 0.2)).sum((1, 2))
        mask = masks[gains.argmax()].minimum((like - _POSSIBLE) * _LOGITS)
        value_at(mask, place).clamp_(min=0.1)
        mask, like, others = self._grown(mask, masks.amax(0), like, place, barred)
        mask = self._redrawn(mask, place, others)
        return self._trimmed(mask, like) if (mask > 0).any() else masks[0]

    def _barred(self, figure: Tensor, place: Place) -> Tensor:
        """The figure's head if the place is not on it, or else its face if the place is not on that.

        Dark hair is very like a dark coat, and on a faded print a face is like a cap.
        """
        barred = torch.zeros_like(figure)
        for face, head in self._heads:
            if (figure & face).sum() > 0.3 * face.sum() and not value_at(face, place):
                barred |= face if value_at(head, place) else head
        return barred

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
        if edges > 2 and self._skin[inside].gt(0.6).float().mean() < 0.01:
            return figure  # a backdrop, or a white sky
        return None

    def _grown(
        self, mask: Tensor, figure: Tensor, like: Tensor, place: Place, barred: Tensor
    ) -> tuple[Tensor, Tensor, list[Place]]:
        """With the like pieces of its figure, its likeness to them all, and places on the rest."""
        # On a damaged print the largest mask may be the print itself, which vouches for nothing.
        least = _OTHER if (figure > 0).float().mean() < _WHOLE_PRINT else _SAME
        low, high = self._tone[mask > 0].quantile(torch.tensor([0.1, 0.9]))
        left, first_like = (figure > -1.5) & (like > least) & ~barred, like
        others: list[Place] = []
        for _ in range(_MOST_PIECES):
            inside = mask > 0
            side = float(inside.sum()) ** 0.5
            if not (found := deepest(left & ~inside, 1, max(2, 0.05 * side))):
                break
            part, middle, its_figure = self._masks(found)
            piece = middle.minimum((self._likeness(part > 0).maximum(like) - 0.55) * _LOGITS)
            if not (new := (piece > 0) & ~inside).any():
                break
            tone = self._tone[new].median()
            contrast = (tone - tone.clamp(low, high)).abs()
            # A piece that is more like skin than the rest is probably a hand.
            more_skin = (self._skin[new].mean() - self._skin[inside].mean() - 0.12).relu()
            if (
                first_like[new].median() - 1.5 * contrast - more_skin > least
                and barred[new].float().mean() < 0.3
                and (figure[new] > -1.5).float().mean() > 0.5
                and value_at(its_figure, place) > -1.5
                and depth(~inside, edge=False)[new].min() < 0.3 * side
            ):
                mask, like = mask.maximum(piece), like.maximum(self._likeness(new) * (piece > -2))
                if (its_figure > 0).sum() < 2 * (figure > 0).sum():
                    left |= (its_figure > 0) & (figure <= -1.5) & (like > _LIKELY) & ~barred
                    figure = figure.maximum(its_figure)
            else:
                left &= ~new
                others += found
        others += deepest((figure > 0) & (mask < 0) & barred, 1, 2)
        others += deepest((figure > 0) & (mask < 0) & (like < _POSSIBLE), 2, 2)
        return mask, like, others

    def _redrawn(self, mask: Tensor, place: Place, others: list[Place]) -> Tensor:
        """Asked about many places at once, the object model draws a far surer edge."""
        inside = mask > 0
        masks = self._masks([place, *deepest(inside, 6, 2)], others)
        overlaps = ((masks > 0) & inside).sum((1, 2)) / ((masks > 0) | inside).sum((1, 2))
        return masks[overlaps.argmax()].clamp(-6, 6) + mask.clamp(-1, 3)

    def _trimmed(self, mask: Tensor, like: Tensor) -> Tensor:
        """Without lace, buttons and badges: what is both unlike the cloth and of another tone."""
        low, high = self._tone[mask > 0].quantile(torch.tensor([0.1, 0.9]))
        outlying = smoothstep(self._tone - high, 0.12, 0.3)  # what is darker may be only a fold
        outlying += 0.4 * smoothstep(low - self._tone, 0.2, 0.4)
        return mask.minimum((like - 0.25 - 0.55 * outlying) * _LOGITS)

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

    def _close_up(self, place: Place, reach: float) -> Outline:
        """A detail, from a second look: only what has its usual tone, so an iris has no pupil."""
        size = self._photo.size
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
        part, middle, _ = _nested(resize(embedding.masks([place])[None], size_of(tones))[0], place)
        # A mask that fills much of the view is what the detail lies on.
        inside = (middle if (middle > 0).float().mean() < 0.3 else part) > 0
        if is_round(part > 0):
            inside &= largest_disc(inside, place, 1.45)  # an iris, without the lashes that touch it
        typical = tones[inside].median()
        alike = (tones > 0.62 * typical) & (tones < typical + 0.06 + 0.6 * tones.std())
        return Outline.snapped(smoothed(inside & alike, 1) - 0.5, grey, box)


def _nested(masks: Tensor, place: Place) -> Tensor:
    """From the smallest to the largest; each holds at least the place."""
    value_at(masks, place).clamp_(min=0.1)
    return masks[(masks > 0).sum((1, 2)).argsort()]
