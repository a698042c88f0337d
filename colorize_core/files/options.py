"""The options of a run of files that the command and the node share. Imports nothing heavy."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from ..settings import RECOLOR_HELP, SCAN_HELP, SEQUENCE_HELP, Settings, VideoSettings

FILE_HELP = {
    "overwrite": "Redo results that exist. An input, or another photo's result, is never replaced.",
    "skip_color": "Leave photos that are already in colour alone.",
    "report": "Also write a before-and-after page and a CSV of outcomes.",
    "color": "The colour of strokes or within, such as 2e6b34 or navy.",
    "rebalance": "Run the Rebalance stage.",
    "layer": "Write the colour as a Linear Light layer.",
    "stabilize": "Keep a film's colours steady through each shot.",
    "prores": "Write films as ProRes 422 HQ instead of H.264.",
    "recolor": RECOLOR_HELP,
    "sequence": SEQUENCE_HELP,
    **SCAN_HELP,
}
GUIDE_HELP = {
    "edits": "A JSON file of coloured points, as the editor node exports it.",
    "hints": "An RGBA overlay with dabs of colour; for a film, a folder of FRAME.png.",
    "strokes": "A mask, white where hints or color is painted.",
    "within": "A mask; hints change nothing where it is black.",
    "reference": "A colour photo to take colours from.",
    "mask": "A mask; the picture stays as it is where it is black.",
}
# The guides that can be given several times, and for single frames.
PAINT = ("hints", "strokes", "within")
_VIDEO_NAMES = {each.name for each in fields(VideoSettings)}
SETTING_NAMES = _VIDEO_NAMES | {each.name for each in fields(Settings)}


def split_settings(values: Mapping[str, Any]) -> tuple[Settings, VideoSettings]:
    video = {name: value for name, value in values.items() if name in _VIDEO_NAMES}
    others = {name: value for name, value in values.items() if name not in video}
    return Settings(**others), VideoSettings(**video)
