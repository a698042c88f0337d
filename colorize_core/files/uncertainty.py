"""How unsure the model was of a picture's colours, by which a report is ordered."""

import torch

from ..imaging.bins import CENTRES
from ..imaging.filters import resize, size_of
from ..prediction import ColorFrame, Frame


def uncertainty(frame: Frame) -> float | None:
    """The predicted distribution's standard deviation in a*b* units, averaged over the prints.

    None for a model that predicts no distribution.
    """
    if not isinstance(frame, ColorFrame) or frame.latents is None:
        return None
    probabilities = frame.latents.probabilities.float()
    places = probabilities[0].flatten(1).T
    variance = places @ CENTRES.square().sum(1) - (places @ CENTRES).square().sum(1)
    weight = torch.ones_like(variance)
    if frame.cover is not None:
        weight = resize(frame.cover, size_of(probabilities)).flatten()
    return round(float(variance.clamp(min=0).sqrt() @ weight / weight.sum().clamp(min=1e-6)), 1)
