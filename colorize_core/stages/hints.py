"""ApplyHints: gives objects the colours painted on them."""

from collections.abc import Iterable, Iterator, Mapping

from ..errors import InputError
from ..film.shots import by_nearest_key
from ..guidance.hints import hint_one
from ..guidance.strokes import Strokes, read_strokes
from ..imaging.filters import Size
from ..imaging.pictures import Picture
from ..prediction import ColorFrame, Frame, Prediction, Progress, no_progress

# What was painted, by the number of its frame.
Painted = Mapping[int, Strokes]


def apply_hints(
    prediction: Prediction,
    hints: Picture | None = None,
    *,
    strokes: Picture | None = None,
    color: str | None = None,
    within: Picture | None = None,
    frame: int | None = None,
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
    return prediction.with_frames(hint_stream(prediction.frames, painted), progress)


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
    return dict(zip(numbers, found, strict=True))


def check_frame(frame: int, count: int) -> int:
    if not 0 <= frame < count:
        raise InputError(
            f"The hints are for frame {frame}, but the frames run from 0 to {count - 1}."
        )
    return frame


def hint_stream(frames: Iterable[Frame], painted: Painted) -> Iterator[Frame]:
    """Strokes on a frame without colour go to its nearest key frame."""
    for group in by_nearest_key(frames):
        sources = [frame for frame in group if frame.number in painted]
        for frame in group:
            if isinstance(frame, ColorFrame):
                for source in sources:
                    frame = hint_one(frame, painted[source.number], source)
            yield frame
