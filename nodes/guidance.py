"""The optional nodes between Rebalance and MergeLAB."""

from typing import Any

import torch
from comfy_api.latest import io

from .. import colorize_core as cc
from ..colorize_core.files.outcomes import noting_warnings
from ..colorize_core.guidance.colors import parse_color
from ..colorize_core.settings import ADJUST_NAMES, RANGES
from . import host, notices, sockets

_NO_HINTS = (
    "There are no hints, so nothing changed. Right-click Load Image, open the mask editor and dab "
    "a thing. Its mask goes to strokes; paint from its brush goes through SplitPaint."
)
_EMPTY_WITHIN = "The within mask is empty, so nothing changed."


class AdjustColor(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            "AdjustColor",
            "Changes the saturation or removes a cast, without running the network again.",
            aliases=[*ADJUST_NAMES, "too brown", "cast", "white balance", *sockets.PURPOSE],
            inputs=[sockets.ab_input(), *map(sockets.number, ADJUST_NAMES)],
            outputs=[sockets.ab_output()],
        )

    @classmethod
    def execute(cls, ab: Any, **settings: Any) -> io.NodeOutput:
        return io.NodeOutput(cc.adjust_color(ab, **settings))


class MatchReference(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            "MatchReference",
            "Takes colours from a colour photo: dress to dress, sky to sky. The rest stays as predicted.",
            aliases=["colour transfer", "color transfer", "example photo"],
            inputs=[
                sockets.colorizer_input(),
                sockets.ab_input(),
                io.Image.Input("reference", tooltip="A colour photo. It serves the whole batch."),
                sockets.number("reference_strength"),
            ],
            outputs=[sockets.ab_output()],
        )

    @classmethod
    def execute(
        cls, colorizer: Any, ab: Any, reference: torch.Tensor, **settings: Any
    ) -> io.NodeOutput:
        model, progress = host.loaded(colorizer), host.progress_bar()
        warnings: set[str] = set()
        with noting_warnings(warnings):
            matched = cc.match_reference(
                ab, reference, model, segmenter=host.segmenter, progress=progress, **settings
            )
        return io.NodeOutput(matched, ui=notices.warned(warnings, "The reference matched."))


class ApplyHints(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            "ApplyHints",
            "A dab of colour fills the object that it lies on. For several colours, use Colorize Editor.",
            aliases=["paint", "brush", "scribble", "recolor"],
            inputs=[
                sockets.ab_input(),
                io.Image.Input(
                    "hints",
                    optional=True,
                    tooltip="An RGBA overlay, or a painted copy of the photo.",
                ),
                io.Mask.Input("strokes", optional=True, tooltip="1 where there is paint."),
                io.Mask.Input(
                    "within",
                    optional=True,
                    tooltip="A hard boundary: nothing changes where it is 0.",
                ),
                io.Image.Input(
                    "paint", optional=True, tooltip="From SplitPaint. It keeps its own colours."
                ),
                io.String.Input(
                    "color",
                    default="#2e6b34",
                    tooltip="The strokes' colour, as hex or a name, unless hints is connected.",
                ),
                io.Int.Input(
                    "frame",
                    default=-1,
                    min=-1,
                    max=RANGES["frame"].high,
                    tooltip=f"{RANGES['frame'].help} -1 is every photo of a batch, or a film's first frame.",
                ),
            ],
            outputs=[sockets.ab_output()],
        )

    @classmethod
    def validate_inputs(cls, color: str | None = None, hints: object = False) -> bool | str:
        unused = color is None or hints is None  # one or the other is wired
        return unused or notices.refusal(lambda: parse_color(color))

    @classmethod
    def execute(
        cls,
        ab: Any,
        color: str,
        frame: int,
        hints: torch.Tensor | None = None,
        strokes: torch.Tensor | None = None,
        within: torch.Tensor | None = None,
        paint: torch.Tensor | None = None,
    ) -> io.NodeOutput:
        within = host.as_mask(within)
        if within is not None and host.is_empty(within):
            return io.NodeOutput(ab, ui=notices.shown(_EMPTY_WITHIN, True))
        layers: list[dict[str, Any]] = []
        if strokes is not None:
            marked = not host.is_empty(strokes)
        else:
            marked = hints is not None or (within is not None and paint is None)
        if marked:
            source = {"color": color} if hints is None else {"hints": hints}
            layers.append(source | {"strokes": host.as_mask(strokes)})
        if paint is not None and not host.is_empty(paint[..., -1]):
            layers.append({"hints": paint})

        warnings = set() if layers else {_NO_HINTS}
        with noting_warnings(warnings):
            for layer in layers:
                ab = cc.apply_hints(
                    ab,
                    within=within,
                    frame=None if frame < 0 else frame,
                    segmenter=host.segmenter,
                    progress=host.progress_bar(),
                    **layer,
                )
        return io.NodeOutput(ab, ui=notices.warned(warnings))


class Stabilize(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            "Stabilize",
            "Makes colours follow objects through each shot of a film, and never cross a cut.",
            aliases=["flicker", "video", "film"],
            inputs=[sockets.ab_input()],
            outputs=[sockets.ab_output()],
        )

    @classmethod
    def execute(cls, ab: Any) -> io.NodeOutput:
        return io.NodeOutput(cc.stabilize(ab, progress=host.progress_bar()))
