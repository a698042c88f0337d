"""The paper's pipeline as nodes, but for Rebalance."""

from collections import Counter
from typing import Any

import torch
from comfy_api.latest import io

from .. import colorize_core as cc
from ..colorize_core.files.outcomes import noting_warnings
from ..colorize_core.settings import RECOLOR_HELP, SCAN_HELP, check_ranges
from . import host, notices, sockets
from .paint import paint_on_input

_PAINTED = (
    "Paint from the mask editor only changes this photo's lightness. To colour with it, open the "
    "hints template, which has SplitPaint."
)
_EMPTY_MASK = "The mask is empty, so it was left out and the whole photo is coloured."


class SceneCategory(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            "SceneCategory",
            "Runs the encoder, and sorts each photo into indoor, outdoor or human.",
            aliases=sockets.PURPOSE,
            inputs=[
                sockets.colorizer_input(),
                io.Image.Input("image", tooltip="A photo or a batch: grey, sepia or colour."),
                sockets.scene_widget(),
                io.Boolean.Input(
                    "film",
                    default=False,
                    tooltip="The batch is consecutive frames: find the cuts and encode only key frames. "
                    "Needs Stabilize before MergeLAB.",
                ),
                io.Boolean.Input("recolor", default=False, optional=True, tooltip=RECOLOR_HELP),
                io.Boolean.Input(
                    "one_photo", default=False, optional=True, tooltip=SCAN_HELP["one_photo"]
                ),
            ],
            outputs=[
                sockets.Scene.Output(
                    "scene", tooltip="The categories and features, for PredictAB."
                ),
                io.String.Output("label", tooltip="Each photo's category, one to a line."),
            ],
            hidden=[io.Hidden.unique_id, io.Hidden.prompt],
        )

    @classmethod
    def execute(
        cls, colorizer: Any, image: torch.Tensor, scene: str, **switches: bool
    ) -> io.NodeOutput:
        found = cc.scene_category(
            image, host.loaded(colorizer), scene, progress=host.progress_bar(), **switches
        )
        labels = found.labels
        counts = (f"{label} x {count}" for label, count in Counter(labels).items())
        shown = labels[0] if len(labels) == 1 else ", ".join(counts)
        painted = [] if paint_on_input(cls) is None else [_PAINTED]
        return io.NodeOutput(found, "\n".join(labels), ui=notices.warned(painted, shown))


class PredictAB(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            "PredictAB",
            "Predicts the colour (CIE a* and b*) of each photo from its lightness.",
            aliases=sockets.PURPOSE,
            inputs=[
                sockets.colorizer_input(),
                io.Image.Input("image", tooltip="The photo or batch that SceneCategory had."),
                sockets.Scene.Input(
                    "scene", optional=True, tooltip="From SceneCategory; auto if left out."
                ),
                sockets.detail_widget(),
                sockets.number("seed", control_after_generate=False),
            ],
            outputs=[sockets.ab_output()],
        )

    @classmethod
    def validate_inputs(cls, seed: int | None = None) -> bool | str:
        """The API takes larger seeds than the widget can hold."""
        return notices.refusal(lambda: check_ranges(seed=seed or 0))

    @classmethod
    def execute(
        cls, colorizer: Any, image: torch.Tensor, scene: Any = "auto", **settings: Any
    ) -> io.NodeOutput:
        model = host.loaded(colorizer)
        return io.NodeOutput(
            cc.predict_ab(
                image,
                model,
                scene,
                progress=host.progress_bar(),
                **settings,
            )
        )


class MergeLAB(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            "MergeLAB",
            "Puts the colour on the full-size photo, which keeps its own lightness.",
            aliases=sockets.PURPOSE,
            inputs=[
                io.Image.Input(
                    "image", tooltip="The photo, or an upscaled or retouched copy of it."
                ),
                sockets.ab_input(),
                io.Mask.Input(
                    "mask",
                    optional=True,
                    tooltip="1 is coloured; 0 stays as it is. An empty mask counts as none.",
                ),
                sockets.number("strength"),
                io.Boolean.Input(
                    "layer",
                    default=False,
                    tooltip="Give only the colour, as a layer to lay over the photo in Linear Light mode.",
                ),
            ],
            outputs=[io.Image.Output("image", tooltip="The colorized photo.")],
        )

    @classmethod
    def execute(
        cls, image: torch.Tensor, ab: Any, mask: torch.Tensor | None = None, **settings: Any
    ) -> io.NodeOutput:
        warnings: set[str] = set()
        mask, masked = host.as_mask(mask), ""
        if mask is not None and host.is_empty(mask):  # as Load Image gives for an opaque RGBA file
            mask, masked = None, _EMPTY_MASK
        elif mask is not None:
            masked = f"Only the mask is coloured: {mask.mean():.0%} of the photo."
        with noting_warnings(warnings):
            merged = cc.merge_lab(image, ab, mask=mask, progress=host.progress_bar(), **settings)
        return io.NodeOutput(host.as_image(merged), ui=notices.warned(warnings, masked))
