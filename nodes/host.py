"""What the nodes need from ComfyUI: its memory management, progress bar and conventions."""

from functools import cache
from typing import TYPE_CHECKING, Any

import torch
from comfy import model_management
from comfy.cli_args import args
from comfy.model_patcher import ModelPatcher
from comfy.utils import ProgressBar
from server import PromptServer

from ..colorize_core.models.objects.loading import load_segmenter
from ..colorize_core.models.objects.sam import Segmenter

if TYPE_CHECKING:
    from ..colorize_core import Colorizer
    from ..colorize_core.prediction import Progress

_WORKING_MEMORY = 512 * 2**20


def dtype_for(device: torch.device) -> torch.dtype | None:
    """The host's choice. It never takes bfloat16 on a CPU, so there the library chooses."""
    if device.type == "cpu" and not args.force_fp32:
        return None
    allowed = model_management.should_use_bf16(device)
    return torch.bfloat16 if allowed and device.type == "cuda" else torch.float32


def managed(model: torch.nn.Module) -> ModelPatcher:
    """Hand the model to the host, which moves it off the GPU when others need the room."""
    offload = model_management.unet_offload_device()
    return ModelPatcher(model.to(offload), model_management.get_torch_device(), offload)


def loaded(patcher: ModelPatcher) -> "Colorizer":
    model_management.load_models_gpu(
        [patcher], memory_required=_WORKING_MEMORY, force_full_load=True
    )
    return patcher.model


def segmenter() -> Segmenter:
    """The object model, whose encoder the host moves as it does a colorizer."""
    model, patcher = _managed_segmenter()
    loaded(patcher)
    return model


@cache
def _managed_segmenter() -> tuple[Segmenter, ModelPatcher]:
    model = load_segmenter()
    if model_management.get_torch_device().type != "cpu":
        model = model.with_own_encoder()
    return model, managed(model.encoder)


def progress_bar() -> "Progress":
    bar = ProgressBar(1)

    def progress(done: int, total: int) -> None:
        # The bar checks for Cancel only when it is redrawn, which in a long job is seldom.
        model_management.throw_exception_if_processing_interrupted()
        bar.update_absolute(done, total)

    return progress


def show_text(node: Any, text: str) -> None:
    """A notice while the node runs. The one that stays is its `ui`; see `notices`."""
    server = PromptServer.instance
    notice = {"node": node.hidden.unique_id, "text": text}
    server.send_sync("colorize.notice", notice, server.client_id)


def as_image(image: torch.Tensor) -> torch.Tensor:
    return image.to(model_management.intermediate_device())


def is_empty(mask: torch.Tensor) -> bool:
    """LoadImage can be a level off, so the mask of an opaque file need not be exactly 0."""
    return bool(mask.amax() < 0.01)


def as_mask(mask: torch.Tensor | None) -> torch.Tensor | None:
    """BHWC. LoadImage's 64 x 64 zeros stand for a file without alpha, and so for no mask."""
    if mask is None or (mask.shape[-2:] == (64, 64) and not mask.any()):
        return None
    return mask.reshape(-1, *mask.shape[-2:], 1)
