"""The sockets and widgets that several nodes share. Names and limits come from the library."""

from collections.abc import Sequence
from typing import Any

from comfy_api.latest import io

from ..colorize_core.settings import DETAIL_HELP, DETAILS, RANGES, SCENES, WHOLE, Settings

Colorizer = io.Custom("COLORIZE_MODEL")
Scene = io.Custom("COLORIZE_SCENE")
AB = io.Custom("COLORIZE_AB")

# What people search for when they want any of these nodes.
PURPOSE = ("black and white", "old photo", "colourise", "b&w", "grayscale", "sepia", "restore")
_LARGEST_IN_A_BROWSER = 2**53 - 1


def schema(name: str, description: str, aliases: Sequence[str] = (), **parts: Any) -> io.Schema:
    """Node ids are global, so each is prefixed. The node search also finds `aliases`."""
    node_id = "Colorize" + name.removeprefix("Colorize ")
    made = io.Schema(node_id, name, "image/colorize", description=description, **parts)
    # Set afterwards, since older hosts refuse them as keywords.
    made.search_aliases = list(aliases)
    made.has_intermediate_output = True  # a cached node's notice is sent again
    return made


def colorizer_input() -> io.Input:
    return Colorizer.Input("colorizer", tooltip="The model, from LoadColorizer.")


def ab_input() -> io.Input:
    return AB.Input("ab", tooltip="The colour so far, from PredictAB or a later step.")


def ab_output() -> io.Output:
    return AB.Output(
        "ab", tooltip="The colour at a small working size. MergeLAB puts it on the photo."
    )


def scene_widget() -> io.Input:
    tooltip = "auto blends the decoders by each photo's odds. Any other choice forces that decoder."
    return io.Combo.Input("scene", list(SCENES), tooltip=tooltip)


def detail_widget() -> io.Input:
    return io.Combo.Input("detail", list(DETAILS), tooltip=DETAIL_HELP)


def number(name: str, default: float | None = None, **extra: Any) -> io.Input:
    """The widget for a setting."""
    low, high, tooltip = RANGES[name]
    high = min(high, _LARGEST_IN_A_BROWSER)
    default = getattr(Settings(), name) if default is None else default
    if name in WHOLE:
        return io.Int.Input(name, default=default, min=low, max=high, tooltip=tooltip, **extra)
    step = 0.5 if high > 10 else 0.01
    return io.Float.Input(
        name, default=default, min=low, max=high, step=step, tooltip=tooltip, **extra
    )
