"""The base pass: runs the encoder once on each photo and decides its scene category."""

import weakref
from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from ..film.shots import mark_shots
from ..imaging.pictures import Photo, Picture, Pictures
from ..models.colorizer import Colorizer
from ..models.contrast import stretch
from ..models.encoders import Features
from ..prediction import Frame, Progress, no_progress
from ..settings import CATEGORIES, SCENES, check_choice

_CHUNK = 4
# The shot's first key frames decide its category, so that a film can be streamed.
_KEYS_FOR_LABEL = 3


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class View(Frame):
    """A photo that the encoder has seen."""

    seen: Tensor  # its input
    features: Features  # half precision
    probabilities: tuple[float, ...]  # in the order of CATEGORIES


@dataclass(frozen=True, eq=False)
class Scene:
    """Each photo's category, with the encoder's features so that `predict_ab` need not redo them."""

    frames: tuple[Frame, ...]
    choice: str  # "auto" or the user's override
    model: "weakref.ref[Colorizer]"

    @property
    def probabilities(self) -> list[dict[str, float]]:
        """For each photo. A film's frames all have their shot's."""
        found: list[dict[str, float]] = []
        for frame in self.frames:
            if isinstance(frame, View):
                found.append(dict(zip(CATEGORIES, frame.probabilities, strict=True)))
            else:
                found.append(found[-1])
        return found

    @property
    def labels(self) -> list[str]:
        """For each photo: "indoor", "outdoor" or "human", or the override."""
        if self.choice != "auto":
            return [self.choice] * len(self.frames)
        return [max(shares, key=shares.__getitem__) for shares in self.probabilities]


def scene_category(
    image: Picture,
    colorizer: Colorizer,
    scene: str = "auto",
    *,
    film: bool = False,
    progress: Progress = no_progress,
) -> Scene:
    """Sort each photo into indoor, outdoor or human; `scene` overrides that for all of them.

    With `film`, the batch is consecutive frames: cuts are found, only key frames are encoded, and
    each shot gets one label.
    """
    check_choice("scene", scene, SCENES)
    photos = Pictures(image)
    frames = []
    for frame in observe(photos, colorizer, film):
        frames.append(frame)
        progress(len(frames), len(photos))
    return Scene(tuple(frames), scene, weakref.ref(colorizer))


def observe(photos: Iterable[Photo], colorizer: Colorizer, film: bool) -> Iterator[Frame]:
    """A `View` of each photo, or of each key frame of a film. The photos are all of one size."""
    frames = (first_look(photo, colorizer) for photo in photos)
    marked = mark_shots(frames) if film else ((frame, True) for frame in frames)
    waiting: list[tuple[Frame, bool]] = []
    probabilities = None
    for frame, is_key in marked:
        enough = sum(key for _, key in waiting) >= (_KEYS_FOR_LABEL if film else _CHUNK)
        if waiting and (enough or frame.starts_shot):
            probabilities = yield from _encode_waiting(waiting, colorizer, probabilities)
            waiting = []
        waiting.append((frame, is_key))
    if waiting:
        yield from _encode_waiting(waiting, colorizer, probabilities)


def first_look(photo: Photo, colorizer: Colorizer) -> Frame:
    """The photo's lightness at the encoder's input size."""
    size = colorizer.encoder.input_size(*photo.size, colorizer.config.scale)
    return Frame(size=photo.size, lightness=photo.lightness(size))


@torch.no_grad()
def encode(frames: Sequence[Frame], colorizer: Colorizer) -> list[View]:
    seen = stretch(torch.cat([frame.lightness for frame in frames]))
    cells, summary = colorizer.encoder(seen.to(colorizer.where()))
    probabilities = colorizer.classifier(summary).softmax(1).tolist()
    return [
        View(
            size=frame.size,
            lightness=frame.lightness,
            starts_shot=frame.starts_shot,
            seen=seen[i : i + 1],
            features=Features(cells[i : i + 1].half().cpu(), summary[i : i + 1].cpu()),
            probabilities=tuple(probabilities[i]),
        )
        for i, frame in enumerate(frames)
    ]


def _encode_waiting(
    waiting: list[tuple[Frame, bool]], colorizer: Colorizer, shot: tuple[float, ...] | None
) -> Generator[Frame, None, tuple[float, ...] | None]:
    """Yields the frames, key frames as views. Returns their shot's probabilities, if in a film."""
    keys = [frame for frame, is_key in waiting if is_key]
    views = encode(keys, colorizer) if keys else []
    if waiting[0][0].starts_shot:
        shot = tuple(torch.tensor([view.probabilities for view in views]).mean(0).tolist())
    labelled = (replace(view, probabilities=shot or view.probabilities) for view in views)
    for frame, is_key in waiting:
        yield next(labelled) if is_key else frame
    return shot
