"""Fetches and builds the object model, on first use: plain colorizing needs none of this."""

from collections.abc import Callable
from functools import cache

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file

from ...errors import WeightsError
from ..devices import choose_device
from ..hub import download, repair_advice
from .sam import ImageEncoder, Segmenter

REPO = "facebook/sam2.1-hiera-tiny"
REVISION = "de431c4043854a71d8101e17995dfe596bf101a5"
_FILE = "model.safetensors"
_NEED = "Dabs, points and references need the object model, SAM 2.1 (156 MB)."

# Gives the object model, ready on its device. It is called only when a photo must be embedded.
SegmenterSource = Callable[[], Segmenter]


@cache
def load_segmenter() -> Segmenter:
    """The object model, on the CPU. The first call downloads it; later calls work offline."""
    try:
        path = download(REPO, _FILE, REVISION)
    except WeightsError as error:
        raise WeightsError(f"{_NEED} {error} Plain colorizing works without it.") from error
    try:
        from transformers import Sam2Config, Sam2Model
    except ImportError as error:
        raise WeightsError(
            f'{_NEED} Its code is missing. Run: pip install "transformers>=4.56"'
        ) from error
    with torch.device("meta"):
        sam = Sam2Model(Sam2Config())  # the default configuration is the tiny model's
    try:
        stored = load_file(path)  # it also holds the parts that track objects in video
        sam.load_state_dict({name: stored[name] for name in sam.state_dict()}, assign=True)
    except (SafetensorError, KeyError) as error:
        advice = repair_advice(REPO, _FILE, REVISION)
        raise WeightsError(f"{_NEED} {path} is damaged. {advice}") from error
    sam.eval().requires_grad_(False)
    return Segmenter(sam, ImageEncoder(sam))


@cache
def segmenter_on(device: torch.device) -> Segmenter:
    if device.type == "cpu":
        return load_segmenter()
    segmenter = load_segmenter().with_own_encoder()
    segmenter.encoder.to(device)
    return segmenter


def default_segmenter() -> Segmenter:
    return segmenter_on(choose_device())
