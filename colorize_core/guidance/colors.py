"""Colours as users write them."""

import re

from PIL import ImageColor

from ..errors import InputError

RGB = tuple[int, int, int]

# Words for cloth and hair that CSS lacks.
_NAMES = {
    "auburn": "#7a3420",
    "blond": "#c9a66b",
    "blonde": "#c9a66b",
    "burgundy": "#6d1f30",
    "charcoal": "#36393d",
    "cream": "#f3ead0",
    "mauve": "#a98aa8",
    "mustard": "#c79c2b",
    "rust": "#a14a24",
}


def parse_color(color: object) -> RGB:
    """From "#rgb", "#rrggbb" or a name such as "navy" or "dark green"."""
    text = re.sub(r"[ _-]", "", color.lower()) if isinstance(color, str) and len(color) < 40 else ""
    text = _NAMES.get(text, text)
    if digits := re.fullmatch(r"#?([0-9a-f]{3}|[0-9a-f]{6})", text):
        text = f"#{digits[1]}"
    elif text not in ImageColor.colormap:
        raise InputError(
            f"The color must be written like #2e6b34, or be a name such as navy, not {color!r:.40}."
        )
    red, green, blue, *_ = ImageColor.getrgb(text)
    return red, green, blue


def as_hex(color: RGB) -> str:
    return f"#{bytes(color).hex()}"
