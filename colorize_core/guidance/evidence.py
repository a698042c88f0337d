"""What the two models say of a photo, on the object model's grid. Masks are logits (rows, columns)."""

import torch
from torch import Tensor

from ..imaging import kernel
from ..imaging.filters import as_image, resize, size_of, smoothstep
from ..imaging.masks import Place, smoothed, value_at
from ..models.objects.sam import Embedding
from ..prediction import Latents
from .materials import SKIN, probability
from .people import People

# Likeness is 1 for a typical pixel of the thing itself, whatever the scale of a model's embedding.
# A place is surely of the same stuff above the first figure, and surely not below the last.
SAME, LIKELY, POSSIBLE, OTHER = 0.7, 0.62, 0.5, 0.42
LOGITS = 30  # for each unit of likeness
# A part under this share of its object is a detail, such as an eye or a button.
DETAIL = 0.12
_SAMPLES = 32
_POSITION = slice(-3, -1)  # among the channels of `Latents.points`


class Evidence:
    def __init__(self, latents: Latents, embedding: Embedding) -> None:
        self.embedding, grid = embedding, embedding.grid
        points = as_image(latents.points(), size_of(latents.guide))
        self.points = resize(points, grid)[0].clone()
        self.points[_POSITION] *= 0.4  # a hem is far from its collar
        self.tone = resize(latents.guide, grid)[0, 0]
        self.skin = probability(latents, SKIN, grid)
        self.people = People(latents.faces, size_of(latents.features), embedding)

    def masks(self, on: list[Place], off: list[Place] | None = None) -> Tensor:
        masks = self.embedding.masks(on, off or [])
        return nested(torch.stack([smoothed(each, 1) for each in masks]), on[0])

    def likeness(self, mask: Tensor) -> Tensor:
        own = self.points[:, mask].T
        own = own[:: max(1, len(own) // _SAMPLES)]
        affinity = kernel.affinity(own[None], self.points.flatten(1).T[None])[0].mean(0)
        # On a faded print the embedding may not tell a face from the cloth below it.
        more_skin = smoothstep(self.skin - self.skin[mask].quantile(0.75), 0.2, 0.6)
        affinity = affinity.view_as(mask) * (1 - 0.4 * more_skin)
        return smoothed(affinity / affinity[mask].median(), 1)


def nested(masks: Tensor, place: Place) -> Tensor:
    """From the smallest to the largest; each holds at least the place."""
    value_at(masks, place).clamp_(min=0.1)
    return masks[(masks > 0).sum((1, 2)).argsort()]
