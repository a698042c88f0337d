"""Colorize Files: the `colorize` command, kept inside the host's own folders.

`web/files` adds its panel, in which the user picks the input and sees the results.
"""

from collections import deque
from pathlib import Path
from typing import Any

from comfy import model_management
from comfy_api.latest import io
from server import PromptServer

from .. import colorize_core as cc
from ..colorize_core.files.options import (
    FILE_HELP,
    GUIDE_HELP,
    PAINT,
    SETTING_NAMES,
    split_settings,
)
from ..colorize_core.files.outcomes import Outcome, summary
from ..colorize_core.files.walking import REPORT_FOLDER, readable
from ..colorize_core.guidance.colors import parse_color
from ..colorize_core.guidance.edits import parse_edits
from ..colorize_core.settings import REBALANCE_NAMES, SCAN_HELP, VideoSettings
from . import folders, host, notices, rebalance, sockets
from .file_routes import described
from .film import frames_widget

_MOST_SHOWN, _MOST_TOLD = 60, 10
_IN_VIEW = {"inputs", "output", "overwrite", "report", "frames", "edits", "saturation", "warmth"}


def _widgets() -> list[io.Input]:
    def text(name: str, tooltip: str, default: str = "") -> io.Input:
        return io.String.Input(name, default=default, tooltip=tooltip)

    def switch(name: str, default: bool = False) -> io.Input:
        return io.Boolean.Input(name, default=default, tooltip=FILE_HELP[name])

    def guide(name: str) -> io.Input:
        where = "It lies in the input folder; a folder of them is matched to the inputs by name."
        return text(name, f"{GUIDE_HELP[name]} {where}")

    # Saved workflows hold their values by place, so a new widget goes last, and is optional.
    released = [
        text(
            "inputs",
            "A file or folder in ComfyUI's input folder, or several: a|b. Empty is all of it.",
        ),
        text("output", "A folder in ComfyUI's output folder.", "colorized"),
        *map(switch, ("overwrite", "skip_color", "report")),
        sockets.scene_widget(),
        sockets.detail_widget(),
        sockets.number("strength"),
        *map(guide, ("hints", "reference")),
        frames_widget(),
        switch("prores"),
    ]
    later = [
        *map(switch, ("recolor", "sequence")),
        guide("edits"),
        *map(switch, SCAN_HELP),
        *map(sockets.number, ("saturation", "warmth", "tint", "neutral_shadows")),
        sockets.number("seed", control_after_generate=False),
        sockets.number("reference_strength"),
        *map(guide, ("strokes", "within")),
        text("color", FILE_HELP["color"]),
        guide("mask"),
        switch("layer"),
        switch("stabilize", default=True),
        *(
            sockets.number(name, getattr(VideoSettings, name))
            for name in ("frame", "quality", "fps")
        ),
        switch("rebalance", default=True),
        *rebalance.widgets(),
    ]
    for widget in later:
        widget.optional = True
    for widget in released + later:
        widget.advanced = widget.id not in _IN_VIEW
    return released + later


class ColorizeFiles(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            "Colorize Files",
            "Colorizes a folder of scans or a long film, keeping bit depth, metadata and sound.",
            aliases=["batch", "folder", "video", "movie", *sockets.PURPOSE],
            inputs=[sockets.colorizer_input(), *_widgets()],
            outputs=[io.String.Output("summary", tooltip="How many files had each outcome.")],
            hidden=[io.Hidden.unique_id],
            is_output_node=True,
        )

    @classmethod
    def fingerprint_inputs(cls, **_: Any) -> float:
        return float("nan")  # equal to nothing: the folder may have changed, so always run

    @classmethod
    def validate_inputs(cls, **values: Any) -> bool | str:
        return notices.refusal(lambda: _keywords(values))

    @classmethod
    def execute(cls, colorizer: Any, **values: Any) -> io.NodeOutput:
        keywords = _keywords(values)
        latest: deque[Path] = deque(maxlen=_MOST_SHOWN)

        def tell(text: str) -> None:
            model_management.throw_exception_if_processing_interrupted()
            host.show_text(cls, readable(text))

        def send(results: list[dict[str, Any]], more: bool) -> None:
            server, node = PromptServer.instance, cls.hidden.unique_id
            message = {"node": node, "results": results, "more": more}
            server.send_sync("colorize.results", message, server.client_id)

        def on_outcome(outcome: Outcome) -> None:
            if outcome.has_result:
                latest.append(outcome.target)
            if outcome.status == "colorized":
                send([described(outcome.target)], more=True)

        send([], more=False)
        outcomes = cc.colorize_files(
            colorizer=host.loaded(colorizer),
            confine=(folders.input_path(), folders.output_path()),
            progress=host.progress_bar(),
            tell=tell,
            on_outcome=on_outcome,
            **keywords,
        )
        results = list(map(described, latest))
        # A film's track that was left out, say, or a file of no known kind.
        notes = [each.message for each in outcomes if each.status in ("colorized", "passed over")]
        notes = [each.message for each in outcomes if each.is_failure] + list(filter(None, notes))
        where = _whereabouts(outcomes, keywords["output"], keywords["report"])
        text = readable("\n".join([summary(outcomes), *where, *notes[:_MOST_TOLD]]))
        if any(outcome.is_failure for outcome in outcomes):
            send(results, more=False)  # a node that fails has no `ui`
            raise cc.ColorizeError(text)
        return io.NodeOutput(
            summary(outcomes), ui=notices.shown(text, bool(notes)) | {"colorize_results": results}
        )


def _keywords(values: dict[str, Any]) -> dict[str, Any]:
    """For `colorize_files`, checked. Before the run, a value that comes by a wire is None."""
    left_out = ("colorizer", "manual", *REBALANCE_NAMES)
    given = {name: v for name, v in values.items() if v is not None and name not in left_out}
    given["inputs"] = _input_paths(given.get("inputs", ""))
    given["output"] = folders.output_path(given.get("output", ""))
    for name in GUIDE_HELP:
        text = given.pop(name, "").strip()
        if name == "edits" and text.startswith("{"):
            given[name] = parse_edits(text)
        elif text and name in PAINT:
            given[name] = _input_paths(text)
        elif text:
            given[name] = folders.input_path(text)
    given["color"] = _parts(given.get("color", ""))
    for color in given["color"]:
        parse_color(color)
    given |= rebalance.chosen(values)
    split_settings({name: given[name] for name in given.keys() & SETTING_NAMES})
    return given


def _input_paths(text: str) -> list[Path]:
    try:
        return [folders.input_path(text)]  # a name may itself hold a bar
    except cc.InputError:
        if "|" not in text or not _parts(text):
            raise
    return list(map(folders.input_path, _parts(text)))


def _parts(text: str) -> list[str]:
    """A bar stands between the values of what the command takes several of."""
    return list(filter(None, map(str.strip, text.split("|"))))


def _whereabouts(outcomes: list[Outcome], output: Path, report: bool) -> list[str]:
    results = [outcome.target for outcome in outcomes if outcome.has_result]
    lines = []
    if len(results) == 1:
        lines.append(f"Saved as {results[0]}")
    elif results:
        shown = f"; the last {_MOST_SHOWN} are shown" if len(results) > _MOST_SHOWN else ""
        lines.append(f"Saved in {output}{shown}")
    if report:
        folder = output if output.is_dir() else output.parent
        lines.append(f"Before and after: {folder / REPORT_FOLDER / 'report.html'}")
    return lines
