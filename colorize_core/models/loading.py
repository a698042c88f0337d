"""Turns a model's name, file or Hub repository into a ready Colorizer."""

import os
import re
from pathlib import Path

import torch

from ..errors import InputError, WeightsError
from ..settings import DEFAULT_MODEL, SHIPPED_MODELS
from .colorizer import Colorizer
from .devices import choose_device, fast_dtype
from .hub import download
from .shipped import shipped_file
from .weights import read_weights

HUB_FILENAME = "model.safetensors"
_HUB_ID = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?:@(\w[\w.-]*(?:/\w[\w.-]*)*))?", re.ASCII)


def load_colorizer(
    model: str | os.PathLike[str] = DEFAULT_MODEL,
    device: str | torch.device | None = None,
    *,
    hub: str | None = None,
    dtype: torch.dtype | None = None,
) -> Colorizer:
    """Load "dinov2", "densenet", a .safetensors file, or "owner/repo[@revision]" from the Hub.

    The first call for each model downloads its encoder; later calls work offline.
    With no `device`, CUDA is chosen, else MPS, else the CPU. `hub` replaces `model` and is never
    taken for a file, which suits a name that comes from someone else. `dtype` is torch.float32 or
    torch.bfloat16. By default it is the second where the device has instructions for it, and on x86
    CPUs most of DINOv2's products are in 8 bits.
    """
    if dtype not in (None, torch.float32, torch.bfloat16):
        raise InputError(f"dtype must be torch.float32 or torch.bfloat16, not {dtype!r}.")
    chosen = choose_device(device)
    colorizer = read_weights(_hub_weights(hub) if hub else find_weights(model))
    colorizer.encoder.to(dtype or fast_dtype(chosen))
    colorizer.encoder.exact = dtype is not None
    return colorizer.to(chosen).eval().requires_grad_(False)


def find_weights(model: str | os.PathLike[str]) -> Path:
    if model in SHIPPED_MODELS:
        return shipped_file(str(model))
    if Path(model).is_file():
        return Path(model)
    if isinstance(model, str) and not model.endswith(".safetensors") and _HUB_ID.fullmatch(model):
        return _hub_weights(model)
    raise WeightsError(
        f"There is no model '{model}'. Give {', '.join(SHIPPED_MODELS)}, the path of a "
        ".safetensors file, or owner/repo on the Hugging Face Hub."
    )


def _hub_weights(hub_id: str) -> Path:
    """The cached weights of "owner/repo[@revision]". Never a local path."""
    if not (match := _HUB_ID.fullmatch(hub_id)):
        raise WeightsError(
            f"'{hub_id}' is not a Hub repository. Write owner/repo or owner/repo@revision."
        )
    return download(match[1], HUB_FILENAME, match[2])
