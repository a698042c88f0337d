"""The paper's pipeline as nodes, and a preview of what passes between them."""

from collections import Counter
from typing import Any

import torch
from comfy_api.latest import io, ui

from .. import colorize_core as cc
from ..colorize_core.settings import REBALANCE_NAMES, RECOLOR_HELP, SCAN_HELP
from . import host, sockets


class SceneCategory(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            "SceneCategory",
            "Runs the encoder, and sorts each photo into indoor, outdoor or human.",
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
            hidden=[io.Hidden.unique_id],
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
        host.show_text(cls, shown)
        return io.NodeOutput(found, "\n".join(labels), ui=ui.PreviewText(shown))


class PredictAB(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            "PredictAB",
            "Predicts the colour (CIE a* and b*) of each photo from its lightness.",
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
    def execute(
        cls, colorizer: Any, image: torch.Tensor, scene: Any = "auto", **settings: Any
    ) -> io.NodeOutput:
        model = host.loaded(colorizer)
        return io.NodeOutput(
            cc.predict_ab(
                image,
                model,
                scene,
                segmenter=host.segmenter,
                progress=host.progress_bar(),
                **settings,
            )
        )


class Rebalance(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            "Rebalance",
            "Evens out the colour within regions of like lightness, then saturates it with a gamma.",
            inputs=[sockets.ab_input(), *map(sockets.number, REBALANCE_NAMES)],
            outputs=[sockets.ab_output()],
        )

    @classmethod
    def execute(cls, ab: Any, **settings: Any) -> io.NodeOutput:
        chosen = {name: value for name, value in settings.items() if value}
        return io.NodeOutput(cc.rebalance(ab, progress=host.progress_bar(), **chosen))


class MergeLAB(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            "MergeLAB",
            "Puts the colour on the full-size photo, which keeps its own lightness.",
            inputs=[
                io.Image.Input(
                    "image", tooltip="The photo, or an upscaled or retouched copy of it."
                ),
                sockets.ab_input(),
                io.Mask.Input("mask", optional=True, tooltip="1 is coloured; 0 stays as it is."),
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
        merged = cc.merge_lab(
            image, ab, mask=host.as_mask(mask), progress=host.progress_bar(), **settings
        )
        return io.NodeOutput(host.as_image(merged))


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
