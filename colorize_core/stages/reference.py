"""MatchReference: takes colours from another picture."""

from collections.abc import Iterable, Iterator
from functools import partial

from ..guidance.matching import Reference
from ..guidance.reference import encode_reference, match_one, warn_of_no_match
from ..imaging.pictures import Picture
from ..models.colorizer import Colorizer
from ..models.objects.loading import SegmenterSource, segmenter_on
from ..prediction import ColorFrame, Frame, Prediction, Progress, no_progress
from ..settings import check_ranges


def match_reference(
    prediction: Prediction,
    reference: Picture,
    colorizer: Colorizer,
    *,
    reference_strength: float = 1.0,
    segmenter: SegmenterSource | None = None,
    progress: Progress = no_progress,
) -> Prediction:
    """Give each thing the colour of its like in the colour photo `reference`; the rest stays.

    One reference serves the whole batch. A batch of references is searched as one. A photo in which
    nothing matches gives a `NoMatchWarning`.
    """
    check_ranges(reference_strength=reference_strength)
    encoded = encode_reference(reference, colorizer)
    segmenter = segmenter or partial(segmenter_on, colorizer.where())
    frames = match_stream(prediction.frames, encoded, reference_strength, segmenter)
    return prediction.with_frames(frames, progress)


def match_stream(
    frames: Iterable[Frame], reference: Reference, strength: float, segmenter: SegmenterSource
) -> Iterator[Frame]:
    in_film: list[bool] = []
    for frame in frames:
        if isinstance(frame, ColorFrame):
            frame, matched = match_one(frame, reference, strength, segmenter)
            if frame.shot is not None:
                in_film.append(matched)
            elif not matched:
                warn_of_no_match(f"photo {frame.number + 1}" if frame.number else "the photo")
        yield frame
    if in_film and not any(in_film):
        warn_of_no_match("the film")
