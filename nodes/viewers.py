"""The nodes that only show pictures. `web/viewers.js` has their widgets."""

import secrets
from pathlib import Path
from typing import Any

import folder_paths
import torch
from comfy_api.latest import io, ui
from PIL import Image

from .. import colorize_core as cc
from ..colorize_core.stages.preview import preview_photo
from . import host, notices, sockets

# Longest sides, in pixels.
_COMPARED, _VARIED = 2048, 1024


class PreviewAB(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            "PreviewAB",
            "Shows the colour without the photo, and the regions that Rebalance averages over.",
            inputs=[sockets.ab_input()],
            outputs=[
                io.Image.Output("colour", tooltip="a* and b* on one flat lightness."),
                io.Image.Output("regions", tooltip="Each region in an arbitrary colour."),
            ],
            is_output_node=True,
        )

    @classmethod
    def execute(cls, ab: Any) -> io.NodeOutput:
        pictures = [host.as_image(draw(ab)) for draw in (cc.preview_ab, cc.preview_regions)]
        return io.NodeOutput(*pictures, ui=ui.PreviewImage(torch.cat(pictures, 2), cls=cls))


class Compare(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            "Colorize Compare",
            "Shows before and after, with a line to drag between them.",
            aliases=["before and after", "slider"],
            inputs=[
                io.Image.Input("before", tooltip="Shown on the left."),
                io.Image.Input("after", tooltip="Shown on the right."),
            ],
            is_output_node=True,
        )

    @classmethod
    def execute(cls, before: torch.Tensor, after: torch.Tensor) -> io.NodeOutput:
        pair = [_served(preview_photo(each, _COMPARED)) for each in (before, after)]
        batch = f"The first of {len(after)} pictures." if len(after) > 1 else ""
        return io.NodeOutput(ui={"colorize_pair": pair} | notices.warned([], batch))


class Variations(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            "Colorize Variations",
            "Shows several plausible colourings of a photo. Keep gives that one's seed to PredictAB.",
            aliases=["seeds", "alternatives", "other colours", "other colors"],
            inputs=[
                sockets.colorizer_input(),
                io.Image.Input("image", tooltip="The photo that PredictAB has."),
                sockets.Scene.Input("scene", tooltip="From SceneCategory."),
                io.Int.Input("count", default=6, min=2, max=12, tooltip="How many to show."),
                io.Int.Input(
                    "page",
                    default=1,
                    min=1,
                    max=10**6,
                    control_after_generate="increment",
                    tooltip="Page 1 starts at seed 0. Each Run turns the page.",
                ),
            ],
            is_output_node=True,
        )

    @classmethod
    def execute(
        cls, colorizer: Any, image: torch.Tensor, scene: Any, count: int, page: int
    ) -> io.NodeOutput:
        if len(image) > 1:
            raise cc.InputError(
                f"Variations are of one photo, but this is a batch of {len(image)}."
            )
        model, progress = host.loaded(colorizer), host.progress_bar()
        small, shown = preview_photo(image, _VARIED), []
        for seed in range((page - 1) * count, page * count):
            ab = cc.predict_ab(image, model, scene, seed=seed)
            shown.append(_served(cc.merge_lab(small, cc.rebalance(ab))) | {"seed": seed})
            progress(len(shown), count)
        return io.NodeOutput(ui={"colorize_variations": shown})


def _served(picture: torch.Tensor) -> dict[str, Any]:
    """Puts (H, W, C) where the host's /view finds it. A PNG would take longer than the colour did."""
    path = Path(folder_paths.get_temp_directory(), f"colorize_{secrets.token_hex(8)}.jpg")
    path.parent.mkdir(parents=True, exist_ok=True)
    pixels = picture.expand(-1, -1, 3).mul(255).round().byte().numpy()
    Image.fromarray(pixels).save(path, quality=95, subsampling=0)
    return {"filename": path.name, "subfolder": "", "type": "temp"}
