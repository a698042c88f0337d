"""Stabilize: steady colour for a film."""

from dataclasses import replace

from ..film.anchors import find_anchors
from ..film.shots import mark_shots
from ..film.stabilize import stabilize_stream
from ..prediction import ColorFrame, Frame, Prediction, Progress, no_progress


def stabilize(prediction: Prediction, *, progress: Progress = no_progress) -> Prediction:
    """Treat the batch as a film: colours follow objects through each shot and never cross a cut.

    Hints on any frame carry through their shot.
    """
    frames = prediction.frames
    if frames[0].shot is None:
        frames = tuple(map(_key_if_hinted, mark_shots(frames)))
    return prediction.with_frames(stabilize_stream(frames, find_anchors(frames)), progress)


def _key_if_hinted(frame: Frame) -> Frame:
    return (
        replace(frame, is_key=True) if isinstance(frame, ColorFrame) and frame.is_hinted else frame
    )
