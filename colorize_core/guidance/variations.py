"""Other plausible colourings: each uncertain object takes one colour drawn from its distribution."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ..imaging import lab
from ..imaging.bins import CENTRES
from ..imaging.filters import resize, size_of, smoothstep
from ..imaging.masks import smoothed
from ..imaging.mattes import Matte
from ..models.objects.loading import SegmenterSource
from ..prediction import ColorFrame, Latents
from .edits import Spot
from .fills import filled
from .materials import FOLIAGE, SKIN, probability
from .selection import selector_for

_CHROMA = CENTRES.norm(dim=1)
_UNCERTAIN = (10.0, 19.0)  # deviations of the distribution, in a*b* units
_MOST_PROMPTS = 14
_AREA = (0.004, 0.4)  # shares of the photo; what is larger is the backdrop, or the print itself
# An object is mostly uncertain, mostly new, and no figure with its face.
_LEAST_DOUBT, _MOST_OVERLAP, _MOST_SKIN = 0.5, 0.3, 0.06
_HAIR = 0.25
_RANDOMNESS = 1.6  # a fair draw would have Gumbel's 1.3, and repeat itself more
_VIVIDEST = 25.0  # a guess stronger than this and than the prediction looks garish


def vary(frame: ColorFrame, seed: int, segmenter: SegmenterSource) -> ColorFrame:
    latents, grey = frame.latents_for("Seeds"), lab.lightness_to_grey(frame.lightness)
    objects = frame.memo.once("uncertain objects", lambda: _uncertain_objects(frame, segmenter))
    generator = torch.Generator().manual_seed(int(seed))
    directions = torch.randn(latents.features.shape[1], len(CENTRES), generator=generator)
    fringes, bodies = [], []
    # A distant face may be too small for the object model to leave out.
    cloth = 1 - smoothstep(probability(latents, SKIN, size_of(grey)), 0.3, 0.55)
    for matte in objects:
        share = matte.reduced(grey) * cloth
        # Noise is drawn from what an object shows, so that it keeps its colour as it moves in a film.
        noise = _pooled(F.normalize(latents.features.float(), dim=1), share) @ directions
        scores = _pooled(latents.probabilities.float(), share).add(1e-9).log()
        drawn = (3 * (scores + _RANDOMNESS * noise / (noise.std() + 1e-9))).softmax(0) @ CENTRES
        predicted = _pooled(frame.ab, share)
        drawn *= (predicted.norm().clamp(min=_VIVIDEST) / (drawn.norm() + 1e-6)).clamp(max=1)
        dyed = filled(frame, matte, drawn.view(1, 2, 1, 1)).ab
        fringes.append((_spill(frame.ab, share, predicted) * cloth, dyed))
        bodies.append((share, dyed))

    kept, added = torch.ones_like(grey), torch.zeros_like(frame.ab)
    for share, dyed in fringes + bodies:
        kept, added = kept * (1 - share), added.lerp(dyed, share)
    return frame.recolored(lambda ab: ab * kept + added)


def _uncertain_objects(frame: ColorFrame, segmenter: SegmenterSource) -> list[Matte]:
    """The largest first. The object model is asked only where the colour model is unsure."""
    latents, grey = frame.latents_for("Seeds"), lab.lightness_to_grey(frame.lightness)
    height, width = size = size_of(grey)
    doubt, skin = resize(_doubt(latents), size)[0, 0], probability(latents, SKIN, size) > 0.6
    left, taken = doubt.clone(), torch.zeros(size)
    rows, columns = torch.arange(height)[:, None], torch.arange(width)
    found: list[tuple[float, Matte]] = []
    for _ in range(_MOST_PROMPTS):
        worth = smoothed(left, min(size) / 40) * (left > 0)
        if worth.max() < _LEAST_DOUBT:
            break
        row, column = divmod(int(worth.argmax()), width)
        spot = Spot((column + 0.5) / width, (row + 0.5) / height)
        matte = selector_for(frame, "Seeds", segmenter).select(spot)
        inside = matte.reduced(grey)[0, 0] > 0.5
        left[(rows - row) ** 2 + (columns - column) ** 2 < (min(size) / 16) ** 2] = 0
        left[inside] = 0
        if (
            _AREA[0] < (area := float(inside.float().mean())) < _AREA[1]
            and doubt[inside].mean() > _LEAST_DOUBT
            and taken[inside].mean() < _MOST_OVERLAP
            and skin[inside].float().mean() < _MOST_SKIN
            and not _is_hair(inside, skin)
        ):
            taken[inside] = 1
            found.append((area, matte))
    return [matte for _, matte in sorted(found, key=lambda each: -each[0])]


def _is_hair(inside: Tensor, skin: Tensor) -> bool:
    """Skin lies just below much of it. A hat passes too, and so keeps its colour."""
    drop = max(2, round(0.3 * float(inside.sum()) ** 0.5))
    below = inside[:-drop] & ~inside[drop:]
    return bool((below & skin[drop:]).sum() > _HAIR * below.sum())


def _doubt(latents: Latents) -> Tensor:
    """(1, 1, h, w): 1 where the colour could be anything, 0 where it is known or natural."""
    probabilities = latents.probabilities.float().movedim(1, -1)
    variance = probabilities @ _CHROMA.square() - (probabilities @ CENTRES).square().sum(-1)
    natural = torch.maximum(probabilities @ SKIN.float(), probabilities @ FOLIAGE.float())
    return (smoothstep(variance.relu().sqrt(), *_UNCERTAIN) * (1 - smoothstep(natural, 0.3, 0.5)))[
        None
    ]


def _spill(ab: Tensor, share: Tensor, predicted: Tensor) -> Tensor:
    """Where a vivid object's predicted colour lies just outside it, and would be left as a fringe."""
    along = (ab * predicted.view(1, 2, 1, 1)).sum(1, keepdim=True) / (predicted @ predicted + 1)
    vivid = smoothstep(predicted.norm(), 15, 25)
    return F.max_pool2d(share, 7, 1, 3) * smoothstep(along, 0.3, 0.7) * vivid


def _pooled(image: Tensor, share: Tensor) -> Tensor:
    """The mean (C,) of (1, C, h, w) over an object."""
    weight = resize(share, size_of(image))
    return (image * weight).sum((0, 2, 3)) / weight.sum().clamp(min=1e-6)
