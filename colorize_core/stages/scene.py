"""SceneCategory: runs the encoder once on each photo, and decides its category."""

import weakref
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby

import torch

from ..film.color_shots import mark_color_shots
from ..film.shots import mark_shots, up_to_keys
from ..imaging.pictures import Photo, Picture, Pictures
from ..models.colorizer import Colorizer
from ..prediction import EncodedFrame, Frame, Progress, collect, no_progress
from ..settings import CATEGORIES, SCENES, check_choice
from .scans import encode_plain, encode_scans

_CHUNK = 4
# The shot's first key frames decide its category, so that a film can be streamed.
KEYS_FOR_LABEL = 3


@dataclass(frozen=True, eq=False)
class Scene:
    """Each photo's category, with the encoder's features so that `predict_ab` need not redo them."""

    frames: tuple[Frame, ...]
    choice: str  # "auto" or the user's override
    model: "weakref.ref[Colorizer]"
    one_photo: bool = False

    @property
    def probabilities(self) -> list[dict[str, float]]:
        """For each photo. A film's frames all have their shot's."""
        found: list[dict[str, float]] = []
        for frame in self.frames:
            if isinstance(frame, EncodedFrame):
                found.append(dict(zip(CATEGORIES, frame.encoding.probabilities, strict=True)))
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
    recolor: bool = False,
    one_photo: bool = False,
    progress: Progress = no_progress,
) -> Scene:
    """Sort each photo into indoor, outdoor or human; `scene` overrides that for all of them.

    With `film`, the batch is consecutive frames: cuts are found, only key frames are encoded, and
    each shot gets one label. Shots that are already in colour keep it, unless `recolor`.
    Otherwise each print on a page or mount is taken by itself and upright, unless `one_photo`.
    """
    check_choice("scene", scene, SCENES)
    photos = Pictures(image)
    frames = frames_of(photos, colorizer, film)
    frames = mark_color_shots(frames) if film and not recolor else frames
    frames = encode_stream(frames, colorizer, one_photo)
    return Scene(collect(frames, len(photos), progress), scene, weakref.ref(colorizer), one_photo)


def frames_of(photos: Iterable[Photo], colorizer: Colorizer, film: bool) -> Iterator[Frame]:
    """The start of every stream: each photo with its lightness at the encoder's input size."""
    frames = (
        Frame(photo=photo, number=n, lightness=photo.lightness(colorizer.input_size(photo.size)))
        for n, photo in enumerate(photos)
    )
    return mark_shots(frames) if film else frames


def encode_stream(
    frames: Iterable[Frame], colorizer: Colorizer, one_photo: bool
) -> Iterator[Frame]:
    """Encodes the key frames, which are all of one size."""
    for shot, in_shot in groupby(frames, lambda frame: frame.shot):
        if shot is None:
            for run in up_to_keys(in_shot, _CHUNK):
                yield from (encode_plain if one_photo else encode_scans)(run, colorizer)
        else:
            yield from _encode_shot(in_shot, colorizer)


def _encode_shot(frames: Iterable[Frame], colorizer: Colorizer) -> Iterator[Frame]:
    """A shot has one category. It is never split or turned, since that could change within it."""
    shared = None
    for run in up_to_keys(frames, KEYS_FOR_LABEL):
        keys = [frame.lightness for frame in run if frame.is_key]
        found = colorizer.encode(torch.cat(keys)) if keys else []
        each = torch.tensor([encoding.probabilities for encoding in found])
        shared = shared or tuple(each.mean(0).tolist())
        encodings = (encoding._replace(probabilities=shared) for encoding in found)
        for frame in run:
            yield frame.become(EncodedFrame, encoding=next(encodings)) if frame.is_key else frame
