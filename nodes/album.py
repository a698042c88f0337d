"""The nodes for an old album: before the colour, and after it."""

from typing import Any

import torch
from comfy_api.latest import io

from .. import colorize_core as cc
from ..colorize_core.settings import SCAN_HELP
from . import host, sockets


class PrepareScan(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            "PrepareScan",
            "Restores a faded print's tones, or inverts a negative, before it is colorized.",
            aliases=["faded", "negative", "contrast", "old photo"],
            inputs=[
                io.Image.Input("image", tooltip="A scan or a batch: one print, or a page of them."),
                io.Boolean.Input("restore_tones", default=True, tooltip=SCAN_HELP["restore_tones"]),
                io.Boolean.Input("negative", default=False, tooltip=SCAN_HELP["negative"]),
            ],
            outputs=[
                io.Image.Output("image", tooltip="For SceneCategory, PredictAB and MergeLAB.")
            ],
        )

    @classmethod
    def execute(cls, image: torch.Tensor, **switches: bool) -> io.NodeOutput:
        return io.NodeOutput(host.as_image(cc.prepare_scan(image, **switches)))


class SplitPrints(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            "SplitPrints",
            "Cuts each print out of its page, straight and upright.",
            aliases=["album", "crop photos"],
            inputs=[
                io.Image.Input("image", tooltip="The colorized page, from MergeLAB."),
                sockets.Scene.Input("scene", tooltip="From SceneCategory, which found the prints."),
            ],
            outputs=[
                io.Image.Output("prints", tooltip="A list, in reading order.", is_output_list=True)
            ],
        )

    @classmethod
    def execute(cls, image: torch.Tensor, scene: Any) -> io.NodeOutput:
        return io.NodeOutput([host.as_image(each) for each in cc.split_prints(image, scene)])
