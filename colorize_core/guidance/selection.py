"""Selects the thing at a place: the object model proposes masks, the colour model's embedding judges.

One prompt gives three nested masks, such as a sleeve, the bodice and the woman. None need be the
dress, so an object grows by the pieces of its figure that are of the same stuff.
"""

from weakref import WeakKeyDictionary

from torch import Tensor

from ..imaging import lab
from ..imaging.filters import Box, resize, size_of
from ..imaging.masks import (
    Place,
    box_of,
    is_round,
    largest_disc,
    smoothed,
    value_at,
)
from ..imaging.mattes import Outline
from ..imaging.pictures import Photo
from ..models.objects.loading import SegmenterSource
from ..models.objects.sam import Embedding
from ..prediction import ColorFrame, Latents
from .edits import MAX_SPOTS, Spot
from .evidence import DETAIL, LIKELY, LOGITS, OTHER, POSSIBLE, SAME, Evidence, nested
from .growth import grown, redrawn
from .materials import FOLIAGE, SKY, probability
from .trimming import cleared, tidied, trimmed

_EDGE_PIXELS = 900 * 900  # edges are fitted at this size


def selector_for(frame: ColorFrame, feature: str, segmenter: SegmenterSource) -> "Selector":
    latents = frame.latents_for(feature)
    embedding = frame.memo.once("sam", lambda: segmenter().embed(frame.photo))
    # A scene outlives its predictions, and each selector should go when its own does.
    selectors: WeakKeyDictionary[Latents, Selector] = frame.memo.once(Selector, WeakKeyDictionary)
    if latents not in selectors:
        selectors[latents] = Selector(frame.photo, latents, embedding)
    return selectors[latents]


class Selector:
    """For one photo. Masks are logits (rows, columns) on the object model's grid."""

    def __init__(self, photo: Photo, latents: Latents, embedding: Embedding) -> None:
        self._photo, self._evidence = photo, Evidence(latents, embedding)
        self._scenery = [probability(latents, bins, embedding.grid) for bins in (FOLIAGE, SKY)]
        self.people = self._evidence.people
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
        evidence, place = self._evidence, spot.place
        part, middle, figure = masks = evidence.masks([place])
        if spot.size == "figure":
            mask = redrawn(evidence, figure, place, [])
        elif reach := self._detail_reach(part > 0, middle > 0, place, asked=spot.size == "part"):
            return self._close_up(place, reach)
        elif spot.size == "part":
            mask = redrawn(evidence, part, place, [])
        else:
            mask = self._object(masks, place)
        return Outline.snapped(tidied(evidence, mask, place), self.grey)

    def _detail_reach(self, part: Tensor, whole: Tensor, place: Place, asked: bool) -> float:
        """If the place is on a detail of `whole`, how far round it to look, in photo pixels; else 0.

        A fold is small too, but of the same stuff.
        """
        evidence = self._evidence
        pixel = (self._photo.size[0] * self._photo.size[1] / part.numel()) ** 0.5
        side = float(whole.sum()) ** 0.5
        small = part.sum() < min(DETAIL * side**2, 0.015 * part.numel())
        # The embedding is too coarse to tell eyes and lips from their face, but they are darker.
        if evidence.skin[whole].mean() > 0.5 and any(
            value_at(p.head, place) for p in self.people.each
        ):
            share = smoothed(whole, side / 10)
            around = value_at(smoothed(evidence.tone * whole, side / 10) / share, place)
            tone = value_at(evidence.tone, place)
            if value_at(share, place) > 0.7 and (
                asked
                or tone < 0.76 * around
                or (small and tone < 0.85 * evidence.tone[whole].median())
            ):
                return max(0.2 * side, 7) * pixel
        if small and (asked or value_at(evidence.likeness(whole), place) < POSSIBLE):
            return max(2 * float(part.sum()) ** 0.5, 7) * pixel
        return 0

    def _object(self, masks: Tensor, place: Place) -> Tensor:
        evidence, (part, middle) = self._evidence, masks[:2] > 0
        if part.sum() > DETAIL * middle.sum():
            core = part | (middle & (evidence.likeness(part) > SAME))
        else:
            distance = (evidence.points - value_at(evidence.points, place)[:, None, None]).norm(
                dim=0
            )
            distance = smoothed(distance, 1)
            core = middle & (distance <= distance[middle].quantile(0.6))
        figure, foreign = self.people.divided(place, masks.amax(0))
        barred = self.people.barred(place, figure > 0) | foreign
        value_at(core := core & ~barred, place).fill_(True)
        like = evidence.likeness(core)
        if (scenery := self._as_scenery(masks[2], core, like)) is not None:
            return scenery
        like = like * (1 - 0.45 * smoothed(barred, 1))
        gains = (masks.sigmoid() * (like - LIKELY).clamp(-0.2, 0.2)).sum((1, 2))
        mask = masks[gains.argmax()].minimum((like - POSSIBLE) * LOGITS)
        value_at(mask, place).clamp_(min=0.1)
        mask, like = grown(evidence, mask, figure, like, place, barred)
        mask = mask.minimum(6 - 12 * smoothed(foreign, 1))
        if not (mask > 0).any():
            return masks[0]
        return trimmed(evidence, cleared(evidence, mask, like, place), like)

    def _as_scenery(self, figure: Tensor, core: Tensor, like: Tensor) -> Tensor | None:
        """All of the sky or foliage, if that is what `core` is. A figure in green has a face too."""
        inside = figure > 0
        edges = sum(bool(edge.any()) for edge in (*inside[[1, -2]], *inside.T[[1, -2]]))
        if edges < 2 or (like[inside] > OTHER).float().mean() < 0.85:
            return None
        for chance in self._scenery:
            if chance[core].mean() > 0.5:
                elsewhere = (like - LIKELY).minimum(chance - 0.4) * LOGITS
                return figure.minimum((like - OTHER) * LOGITS).maximum(elsewhere)
        if edges > 2 and self._evidence.skin[inside].gt(0.6).float().mean() < 0.01:
            return figure  # a backdrop, or a white sky
        return None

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
        embedding, grey = self._evidence.embedding.close_up(self._photo.part(box))
        tones = smoothed(grey[0, 0], 1.5)
        part, middle, _ = nested(resize(embedding.masks([place])[None], size_of(tones))[0], place)
        # A mask that fills much of the view is what the detail lies on.
        inside = (middle if (middle > 0).float().mean() < 0.3 else part) > 0
        if is_round(part > 0):
            inside &= largest_disc(inside, place, 1.45)  # an iris, without the lashes that touch it
        typical = tones[inside].median()
        alike = (tones > 0.62 * typical) & (tones < typical + 0.06 + 0.6 * tones.std())
        return Outline.snapped(smoothed(inside & alike, 1) - 0.5, grey, box)
