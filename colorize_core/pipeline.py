"""All the stages in one call, a few photos at a time."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from .errors import InputError
from .film.shots import mark_shots
from .film.stabilize import as_anchor, stabilize_stream
from .guidance.hints import check_frame, hint_one
from .guidance.reference import Reference, encode_reference, match_one
from .guidance.strokes import Strokes, read_strokes
from .imaging.pictures import AnyPicture, Photo, Picture, Pictures, as_masks
from .models.colorizer import Colorizer
from .models.loading import load_colorizer
from .prediction import ColorFrame, Frame, Progress, no_progress
from .settings import ADJUST_NAMES, REBALANCE_NAMES, Settings
from .stages.adjust import adjust_one
from .stages.merge import merge_into
from .stages.predict import predict_color
from .stages.rebalance import rebalance_color
from .stages.scene import View, encode, first_look, observe


def colorize(
    image: AnyPicture,
    colorizer: Colorizer | None = None,
    *,
    hints: Picture | None = None,
    strokes: Picture | None = None,
    color: str | None = None,
    within: Picture | None = None,
    frame: int | None = None,
    reference: Picture | None = None,
    mask: Picture | None = None,
    film: bool = False,
    progress: Progress = no_progress,
    **settings: Any,
) -> AnyPicture:
    """Colorize a photo or a batch, and give back the same kind of thing, in RGB.

    `image` is a PIL image, or an array or tensor shaped HW, HWC or BHWC (a tensor also CHW or BCHW),
    of uint8, uint16, or floats in 0..1. Alpha is kept. `colorizer` defaults to the default model.
    With `film`, the batch is consecutive frames, and is stabilised. The other keywords are those of
    the stages: `scene_category`, `predict_ab`, `rebalance` (`rebalance=False` skips it),
    `adjust_color`, `match_reference`, `apply_hints` and `merge_lab`.
    """
    chosen, photos = Settings(**settings), Pictures(image)
    painted: dict[int, Strokes] = {}
    if any(part is not None for part in (hints, strokes, color, within)):
        every = frame is None and not film
        numbers = range(len(photos)) if every else [check_frame(frame or 0, len(photos))]
        found = read_strokes(hints, strokes, color, within, len(numbers), photos.size)
        painted = dict(zip(numbers, found, strict=True))
    return Pipeline.prepare(colorizer, chosen, reference).colorize(
        photos, painted, mask, film, progress
    )


@cache
def default_colorizer() -> Colorizer:
    return load_colorizer()


@dataclass(frozen=True)
class Pipeline:
    colorizer: Colorizer
    settings: Settings
    reference: Reference | None

    @classmethod
    def prepare(
        cls, colorizer: Colorizer | None, settings: Settings, reference: Picture | None
    ) -> "Pipeline":
        if colorizer is not None and not isinstance(colorizer, Colorizer):
            raise InputError(f"Give a model from load_colorizer({colorizer!r}), not its name.")
        colorizer = colorizer or default_colorizer()
        return cls(
            colorizer,
            settings,
            None if reference is None else encode_reference(reference, colorizer),
        )

    def colorize(
        self,
        photos: Pictures,
        painted: Mapping[int, Strokes],
        mask: Picture | None,
        film: bool,
        progress: Progress = no_progress,
    ) -> Any:
        masks = as_masks(mask, "mask", len(photos), photos.size)
        result = photos.blank_result()
        for i, (photo, color) in enumerate(self.run(lambda: photos, painted, film)):
            merge_into(
                result[i], photo, color, self.settings.strength, masks[i], self.settings.layer
            )
            progress(i + 1, len(photos))
        return photos.like_input(result)

    def run(
        self, photos: Callable[[], Iterable[Photo]], painted: Mapping[int, Strokes], film: bool
    ) -> Iterator[tuple[Photo, ColorFrame]]:
        """Each photo with its colour. A film with hints is read twice, so that they carry backwards."""
        hinted, anchors = self._find_anchors(photos(), painted) if film and painted else ({}, {})
        unfinished: deque[Photo] = deque()
        unpredicted: deque[Photo] = deque()

        def arriving() -> Iterator[Photo]:
            for photo in photos():
                unfinished.append(photo)
                unpredicted.append(photo)
                yield photo

        def colored() -> Iterator[Frame]:
            for number, frame in enumerate(observe(arriving(), self.colorizer, film)):
                photo = unpredicted.popleft()
                if isinstance(frame, View):
                    frame = self._color(photo, frame)
                    own = [(painted[number], None)] if number in painted and not film else []
                    for strokes, painted_on in hinted.get(number, own):
                        frame = hint_one(frame, strokes, painted_on)
                yield frame

        for color in stabilize_stream(colored(), anchors) if film else colored():
            assert isinstance(color, ColorFrame)
            yield unfinished.popleft(), color

    def _color(self, photo: Photo, view: View) -> ColorFrame:
        settings = self.settings
        color = predict_color(
            photo, view, self.colorizer, settings.scene, settings.detail, settings.seed
        )
        if settings.rebalance:
            own = self.colorizer.config.rebalance
            color = rebalance_color(color, own.updated(**settings.pick(*REBALANCE_NAMES)))
        color = adjust_one(color, **settings.pick(*ADJUST_NAMES))
        if self.reference:
            color = match_one(color, self.reference, settings.reference_strength)
        return color

    def _find_anchors(
        self, photos: Iterable[Photo], painted: Mapping[int, Strokes]
    ) -> tuple[dict[int, list[tuple[Strokes, Frame | None]]], dict[int, dict[int, Reference]]]:
        """The strokes that fall to each key frame, and each shot's hinted key frames."""
        waiting: deque[Photo] = deque()

        def arriving() -> Iterator[Frame]:
            for photo in photos:
                waiting.append(photo)
                yield first_look(photo, self.colorizer)

        hinted: dict[int, list[tuple[Strokes, Frame | None]]] = {}
        anchors: dict[int, dict[int, Reference]] = {}
        keys: dict[int, tuple[int, Photo, Frame]] = {}  # the last two
        between: dict[int, Frame] = {}
        shot, number, last = 0, -1, max(painted)
        for number, (frame, is_key) in enumerate(mark_shots(arriving())):
            photo, shot = waiting.popleft(), shot + bool(frame.starts_shot)
            if number in painted:
                between[number] = frame
            if not is_key:
                continue
            keys = dict([*keys.items()][-1:]) | {number: (shot, photo, frame)}
            for own, painted_on in between.items():
                key = min(keys, key=lambda key: abs(key - own))
                hinted.setdefault(key, []).append(
                    (painted[own], None if key == own else painted_on)
                )
                key_shot, key_photo, key_frame = keys[key]
                color = self._color(key_photo, encode([key_frame], self.colorizer)[0])
                for strokes, source in hinted[key]:
                    color = hint_one(color, strokes, source)
                if color.is_hinted:
                    anchors.setdefault(key_shot, {})[key] = as_anchor(color)
            between = {}
            if number >= last:
                break
        check_frame(last, number + 1)
        return hinted, anchors
