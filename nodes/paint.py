"""The mask editor's brush. Load Image gives its paint mixed into the photo, but the layers are kept."""

from pathlib import Path
from typing import Any

import folder_paths
import torch
from comfy_api.latest import io

from nodes import LoadImage  # the host's module

from . import host, sockets

_MIXED, _PHOTO, _PAINT = "clipspace-painted-masked-", "clipspace-mask-", "clipspace-paint-"


class SplitPaint(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            "SplitPaint",
            "Takes the mask editor's paint off a photo, so that it can serve as colour hints.",
            aliases=["brush", "mask editor", "scribble", "hints"],
            inputs=[io.Image.Input("image", tooltip="Straight from Load Image.")],
            outputs=[
                io.Image.Output("photo", tooltip="For SceneCategory, PredictAB and MergeLAB."),
                io.Image.Output("paint", tooltip="RGBA, for ApplyHints."),
            ],
            hidden=[io.Hidden.unique_id, io.Hidden.prompt],
        )

    @classmethod
    def execute(cls, image: torch.Tensor) -> io.NodeOutput:
        paint = paint_on_input(cls)
        if paint is None:
            return io.NodeOutput(image, image.new_zeros(1, 1, 1, 4))
        photo, _ = LoadImage().load_image(_loaded_name(cls).replace(_MIXED, _PHOTO))
        return io.NodeOutput(photo, paint)


def paint_on_input(node: Any) -> torch.Tensor | None:
    """The RGBA paint in a node's `image`, if that is straight from Load Image and has any."""
    name = _loaded_name(node)
    layers = [name.replace(_MIXED, prefix) for prefix in (_PAINT, _PHOTO)]
    if not Path(name).name.startswith(_MIXED):
        return None
    if not all(map(folder_paths.exists_annotated_filepath, layers)):
        return None
    rgb, transparency = LoadImage().load_image(layers[0])
    opacity = 1 - transparency[..., None]
    return None if host.is_empty(opacity) else torch.cat([rgb, opacity], 3)


def _loaded_name(node: Any) -> str:
    graph = node.hidden.prompt
    # A node that another one expands into is not in the prompt.
    link = graph.get(node.hidden.unique_id, {}).get("inputs", {}).get("image")
    source = graph.get(link[0], {}) if link else {}
    name = source["inputs"]["image"] if source.get("class_type") == "LoadImage" else ""
    return name if isinstance(name, str) else ""
