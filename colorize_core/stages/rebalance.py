"""Rebalance: the paper's region averaging and gamma."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from ..imaging.rebalancing import rebalancer
from ..prediction import Frame, Prediction, Progress, map_colors, no_progress
from ..settings import RebalanceSettings


def rebalance(
    prediction: Prediction,
    *,
    bands: int | None = None,
    regions: int | None = None,
    smoothing: float | None = None,
    gamma1: float | None = None,
    gamma2: float | None = None,
    progress: Progress = no_progress,
) -> Prediction:
    """Even out and saturate the colour. A setting left as None is the model's own.

    The photo is split into `bands` of lightness and each band into `regions`; each colour moves by
    `smoothing` to its region's average. `gamma1` then acts on positive a* and b*, `gamma2` on
    negative ones; below 1 they saturate.
    """
    settings = prediction.rebalance.updated(
        bands=bands, regions=regions, smoothing=smoothing, gamma1=gamma1, gamma2=gamma2
    )
    frames = rebalance_stream(prediction.frames, settings)
    return replace(prediction.with_frames(frames, progress), rebalance=settings)


def rebalance_stream(frames: Iterable[Frame], settings: RebalanceSettings) -> Iterator[Frame]:
    return map_colors(frames, lambda frame: frame.recolored(rebalancer(frame.lightness, settings)))
