"""Colorize Files: the `colorize` command's folder mode, kept inside the host's own folders."""

from pathlib import Path, PureWindowsPath
from typing import Any

import folder_paths
from comfy_api.latest import io, ui

from .. import colorize_core as cc
from ..colorize_core.files.outcomes import summary
from ..colorize_core.settings import RECOLOR_HELP, SCAN_HELP, SEQUENCE_HELP
from . import host, sockets


class ColorizeFiles(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        def path(name: str, default: str, tooltip: str, optional: bool = False) -> io.Input:
            return io.String.Input(name, default=default, tooltip=tooltip, optional=optional)

        def switch(name: str, tooltip: str, optional: bool = False) -> io.Input:
            return io.Boolean.Input(name, default=False, tooltip=tooltip, optional=optional)

        return sockets.schema(
            "Colorize Files",
            "Colorizes a folder of scans or a long film, keeping bit depth, metadata and sound.",
            inputs=[
                sockets.colorizer_input(),
                path(
                    "inputs", "", "A file or folder in ComfyUI's input folder. Empty is all of it."
                ),
                path("output", "colorized", "A folder in ComfyUI's output folder."),
                switch(
                    "overwrite",
                    "Redo results that exist. An input, or another photo's result, is never replaced.",
                ),
                switch("skip_color", "Leave photos that are already in colour alone."),
                switch("report", "Also write before-and-after sheets and a CSV of outcomes."),
                sockets.scene_widget(),
                sockets.detail_widget(),
                sockets.number("strength"),
                path("hints", "", "An RGBA overlay, or a folder of them, in the input folder."),
                path("reference", "", "A colour photo, or a folder of them, in the input folder."),
                path("frames", ":", "For a film, the range first:end, such as 100:250."),
                switch("prores", "Write films as ProRes 422 HQ instead of H.264."),
                switch("recolor", RECOLOR_HELP, optional=True),
                switch("sequence", SEQUENCE_HELP, optional=True),
                path(
                    "edits",
                    "",
                    "A JSON file of points, or a folder of them, in the input folder.",
                    optional=True,
                ),
                *(switch(name, tooltip, optional=True) for name, tooltip in SCAN_HELP.items()),
            ],
            outputs=[io.String.Output("summary", tooltip="How many files had each outcome.")],
            hidden=[io.Hidden.unique_id],
            is_output_node=True,
        )

    @classmethod
    def fingerprint_inputs(cls, **_: Any) -> float:
        return float("nan")  # equal to nothing: the folder may have changed, so always run

    @classmethod
    def execute(cls, colorizer: Any, inputs: str, output: str, **options: Any) -> io.NodeOutput:
        source, target = (
            Path(folder_paths.get_input_directory()),
            Path(folder_paths.get_output_directory()),
        )
        for guide in "hints", "reference", "edits":
            name = options.get(guide, "")
            options[guide] = _below(source, name) if name.strip() else None
        outcomes = cc.colorize_files(
            _below(source, inputs),
            _below(target, output),
            host.loaded(colorizer),
            confine=(source, target),
            progress=host.progress_bar(),
            **options,
        )
        # A film's track that was left out, say, or a file of no known kind.
        notes = [each.message for each in outcomes if each.status in ("colorized", "passed over")]
        text = "\n".join([summary(outcomes), *list(filter(None, notes))[:10]])
        host.show_text(cls, text)
        if failures := [outcome.message for outcome in outcomes if outcome.is_failure]:
            raise cc.ColorizeError("\n".join([text, *failures[:10]]))
        return io.NodeOutput(text, ui=ui.PreviewText(text))


def _below(root: Path, name: str) -> Path:
    """Workflows come from strangers, so a path in one may not leave the host's folder."""
    path = root / name.strip()
    # Checked first, since on Windows even resolving a network path contacts that machine.
    if PureWindowsPath(name.strip()).anchor or not path.resolve().is_relative_to(root.resolve()):
        raise cc.InputError(
            f"'{name}' is outside ComfyUI's {root.name} folder. Give a path inside it."
        )
    return path
