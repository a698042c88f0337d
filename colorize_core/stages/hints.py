"""ApplyHints and the editor: give objects the colours of the dabs and points on them."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from ..errors import ColorizeWarning, InputError
from ..film.shots import by_nearest_key
from ..guidance.edits import Edits, EditsLike, Point, Spot, read_edits
from ..guidance.fills import stacked
from ..guidance.hints import hint_one
from ..guidance.points import patch_for
from ..guidance.selection import selector_for
from ..guidance.strokes import Strokes, read_strokes
from ..imaging.filters import Size
from ..imaging.flow import follow_place
from ..imaging.pictures import Picture
from ..models.objects.loading import SegmenterSource, default_segmenter
from ..prediction import ColorFrame, Frame, Prediction, Progress, no_progress

# What the user put on each frame, by its number, in the order in which it is applied.
Painted = Mapping[int, Sequence[Strokes | Point]]


def apply_hints(
    prediction: Prediction,
    hints: Picture | None = None,
    *,
    strokes: Picture | None = None,
    color: str | None = None,
    within: Picture | None = None,
    frame: int | None = None,
    segmenter: SegmenterSource = default_segmenter,
    progress: Progress = no_progress,
) -> Prediction:
    """Give objects the colours painted on them. Calls can be chained.

    Give an RGBA overlay as `hints`; or a painted picture as `hints` and a `strokes` mask (1 where
    painted); or a `strokes` mask and a hex `color`. Nothing changes where the mask `within` is 0.
    `frame` picks one photo of the batch; without it they all get the hints, or a film's first frame.
    """
    first = prediction.frames[0]
    film = first.shot is not None
    painted = read_painted(hints, strokes, color, within, frame, film, len(prediction), first.size)
    return prediction.with_frames(hint_stream(prediction.frames, painted, segmenter), progress)


def apply_edits(
    prediction: Prediction,
    edits: EditsLike,
    *,
    segmenter: SegmenterSource = default_segmenter,
    progress: Progress = no_progress,
) -> Prediction:
    """Colour the thing under each point, and nothing else.

    `edits` is a dictionary, JSON text or the path of a JSON file, at its least
    `{"points": [{"x": 0.3, "y": 0.8, "color": "#2e6b34"}]}`, in fractions of the upright picture.
    """
    painted = _painted_with(read_edits(edits), prediction.frames)
    return prediction.with_frames(hint_stream(prediction.frames, painted, segmenter), progress)


def points_on(frame: Frame, frames: Sequence[Frame], edits: Edits) -> list[Point]:
    """The points that `apply_edits` would put on this one of the `frames`."""
    painted = _painted_with(edits, frames)
    group = next(group for group in by_nearest_key(frames) if frame in group)
    marks = ((mark, source) for source in group for mark in painted.get(source.number, ()))
    return [_moved(mark, source, frame) for mark, source in marks if isinstance(mark, Point)]


def _painted_with(edits: Edits, frames: Sequence[Frame]) -> Painted:
    return with_points({}, edits, None if frames[0].shot is None else 0, len(frames))


def read_painted(
    hints: Picture | None,
    strokes: Picture | None,
    color: str | None,
    within: Picture | None,
    frame: int | None,
    film: bool,
    count: int,
    size: Size,
) -> Painted:
    """The arguments of `apply_hints`, for a batch of `count` photos."""
    numbers = range(count) if frame is None and not film else [check_frame(frame or 0, count)]
    found = read_strokes(hints, strokes, color, within, len(numbers), size)
    return {number: [each] for number, each in zip(numbers, found, strict=True)}


def with_points(painted: Painted, edits: Edits, frame: int | None, count: int | None) -> Painted:
    """`painted`, then the points. Those that name no frame lie on `frame`, or if it is None on all.

    `count` is the number of photos; None for a video, whose length is not known before it is read.
    """
    joined = {number: list(marks) for number, marks in painted.items()}
    for point in edits.points:
        own = frame if point.frame is None else point.frame
        for number in range(count or 1) if own is None else [own]:
            joined.setdefault(check_frame(number, count) if count else number, []).append(point)
    return joined


def check_frame(frame: int, count: int) -> int:
    if not 0 <= frame < count:
        raise InputError(
            f"There are hints or points for frame {frame}, but the frames run from 0 to {count - 1}."
        )
    return frame


def hint_stream(
    frames: Iterable[Frame], painted: Painted, segmenter: SegmenterSource
) -> Iterator[Frame]:
    """What lies on a frame without colour goes to its nearest key frame."""
    changed: set[bool] = set()
    for group in by_nearest_key(frames):
        marks = [(mark, source) for source in group for mark in painted.get(source.number, ())]
        for frame in group:
            if isinstance(frame, ColorFrame):
                for mark, source in marks:
                    before, frame = frame, _marked(frame, mark, source, segmenter)
                    changed.add(frame is not before)
            yield frame
    if changed == {False}:
        warnings.warn("The hints hold no paint, so nothing changed.", ColorizeWarning, stacklevel=2)


def _marked(
    frame: ColorFrame, mark: Strokes | Point, source: Frame, segmenter: SegmenterSource
) -> ColorFrame:
    if frame.in_color:
        raise InputError(
            f"Frame {source.number} has hints or points, but its shot is already in colour. "
            "Turn on `recolor` to colorize such shots anew."
        )
    if isinstance(mark, Strokes):
        return hint_one(frame, mark, source, segmenter)
    patch = patch_for(frame, _moved(mark, source, frame), selector_for(frame, "Points", segmenter))
    return replace(frame, patches=stacked(frame.patches, patch))


def _moved(point: Point, source: Frame, target: Frame) -> Point:
    if source.number == target.number:
        return point
    follow = partial(follow_place, source=source.lightness, target=target.lightness)

    def moved(*spots: Spot) -> tuple[Spot, ...]:
        return tuple(Spot(*follow(spot.place), spot.size) for spot in spots)

    (spot,) = moved(point.spot)
    return replace(point, spot=spot, add=moved(*point.add), subtract=moved(*point.subtract))
