"""Colorize Editor. Its widget, in web/editor, draws through the route in `sessions`."""

from typing import Any

from comfy_api.latest import io

from .. import colorize_core as cc
from ..colorize_core.guidance.edits import MAX_SPOTS, parse_edits
from ..colorize_core.guidance.signature import is_foreign
from . import host, notices, sessions, sockets

_NO_EDITS = '{"points": []}'


class Editor(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            "Colorize Editor",
            "Click a thing in the picture and choose its colour.",
            aliases=["recolor", "change colour", "change color", "click", "dress", "old photo"],
            inputs=[
                sockets.ab_input(),
                io.String.Input(
                    "edits",
                    default=_NO_EDITS,
                    tooltip="The points, as JSON.",
                    extra_dict={"widgetType": "COLORIZE_EDITOR"},
                ),
            ],
            outputs=[sockets.ab_output()],
            is_output_node=True,
        )

    @classmethod
    def validate_inputs(cls, edits: str | None = None) -> bool | str:
        return notices.refusal(lambda: edits and edits.strip() and parse_edits(edits))

    @classmethod
    def execute(cls, ab: Any, edits: str) -> io.NodeOutput:
        if not edits.strip():  # not opened yet, so it needs no object model
            return io.NodeOutput(ab)
        parsed = parse_edits(edits)
        session = sessions.Session(ab, host.segmenter)
        foreign = is_foreign(parsed, session.photo)
        result = cc.apply_edits(
            ab,
            _NO_EDITS if foreign else parsed,
            segmenter=host.segmenter,
            progress=host.progress_bar(),
        )
        shown = {
            "session": sessions.keep(session, result),
            "frames": session.numbers,
            "photo": session.photo,
            "mostSpots": MAX_SPOTS,
        }
        notice = notices.shown(
            "The points were made on another photo, so they were not used.", True
        )
        return io.NodeOutput(result, ui={"colorize_editor": [shown]} | (notice if foreign else {}))
