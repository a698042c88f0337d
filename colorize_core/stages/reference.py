"""MatchReference: takes colours from another picture."""

from collections.abc import Iterable, Iterator

from ..guidance.reference import Reference, encode_reference, match_one
from ..imaging.pictures import Picture
from ..models.colorizer import Colorizer
from ..prediction import Frame, Prediction, Progress, map_colors, no_progress
from ..settings import check_ranges


def match_reference(
    prediction: Prediction,
    reference: Picture,
    colorizer: Colorizer,
    *,
    reference_strength: float = 1.0,
    progress: Progress = no_progress,
) -> Prediction:
    """Give each thing the colour of its like in the colour photo `reference`; the rest stays.

    One reference serves the whole batch. A batch of references is searched as one.
    """
    check_ranges(reference_strength=reference_strength)
    encoded = encode_reference(reference, colorizer)
    frames = match_stream(prediction.frames, encoded, reference_strength)
    return prediction.with_frames(frames, progress)


def match_stream(frames: Iterable[Frame], reference: Reference, strength: float) -> Iterator[Frame]:
    return map_colors(frames, lambda frame: match_one(frame, reference, strength))
