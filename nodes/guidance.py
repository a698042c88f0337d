"""The optional nodes between Rebalance and MergeLAB."""

import warnings
from typing import Any

import torch
from comfy_api.latest import io, ui

from .. import colorize_core as cc
from ..colorize_core.settings import ADJUST_NAMES, RANGES
from . import host, sockets


class AdjustColor(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            "AdjustColor",
            "Changes the saturation or removes a cast, without running the network again.",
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
            inputs=[
                sockets.colorizer_input(),
                sockets.ab_input(),
                io.Image.Input("reference", tooltip="A colour photo. It serves the whole batch."),
                sockets.number("reference_strength"),
            ],
            outputs=[sockets.ab_output()],
            hidden=[io.Hidden.unique_id],
        )

    @classmethod
    def execute(
        cls, colorizer: Any, ab: Any, reference: torch.Tensor, **settings: Any
    ) -> io.NodeOutput:
        model, progress = host.loaded(colorizer), host.progress_bar()
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", cc.NoMatchWarning)
            matched = cc.match_reference(
                ab, reference, model, segmenter=host.segmenter, progress=progress, **settings
            )
        notices = [str(each.message) for each in caught if each.category is cc.NoMatchWarning]
        text = "\n".join(notices[:10]) or "The reference matched."
        host.show_text(cls, text)
        return io.NodeOutput(matched, ui=ui.PreviewText(text))


class ApplyHints(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            "ApplyHints",
            "A dab of colour fills the object that it lies on. For several colours, use Colorize Editor.",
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
                io.String.Input(
                    "color",
                    default="#2e6b34",
                    tooltip="The strokes' colour, unless hints is connected.",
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
    def execute(
        cls,
        ab: Any,
        color: str,
        frame: int,
        hints: torch.Tensor | None = None,
        strokes: torch.Tensor | None = None,
        within: torch.Tensor | None = None,
    ) -> io.NodeOutput:
        within = host.as_mask(within)
        unpainted = strokes is not None and not strokes.any()
        if unpainted or (hints is None and strokes is None and within is None):
            return io.NodeOutput(ab)
        hinted = cc.apply_hints(
            ab,
            hints,
            strokes=host.as_mask(strokes),
            color=color if hints is None else None,
            within=within,
            frame=None if frame < 0 else frame,
            segmenter=host.segmenter,
            progress=host.progress_bar(),
        )
        return io.NodeOutput(hinted)


class Stabilize(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            "Stabilize",
            "Makes colours follow objects through each shot of a film, and never cross a cut.",
            inputs=[sockets.ab_input()],
            outputs=[sockets.ab_output()],
        )

    @classmethod
    def execute(cls, ab: Any) -> io.NodeOutput:
        return io.NodeOutput(cc.stabilize(ab, progress=host.progress_bar()))
