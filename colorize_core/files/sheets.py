"""Contact sheets: rows of captioned pictures on one page."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageOps

from .writing import write_picture

SIDE = 300
_CAPTION, _GAP = 22, 12


def write_sheet(
    path: Path,
    groups: Sequence[tuple[str, Sequence[np.ndarray]]],
    across: int,
    private_as: Sequence[Path] = (),
) -> None:
    """Each group is a caption and the HWC uint8 pictures that stand side by side under it."""
    width, height = len(groups[0][1]) * SIDE + _GAP, SIDE + _CAPTION
    across = min(across, len(groups))
    sheet = Image.new("RGB", (across * width, -(-len(groups) // across) * height), "#202020")
    for number, (caption, pictures) in enumerate(groups):
        cell = Image.new("RGB", (width, height), "#202020")
        ImageDraw.Draw(cell).text((4, 3), " ".join(caption.split()), font_size=14)
        for place, picture in enumerate(pictures):
            cell.paste(
                ImageOps.contain(Image.fromarray(picture), (SIDE, SIDE)), (place * SIDE, _CAPTION)
            )
        sheet.paste(cell, (number % across * width, number // across * height))
    write_picture(path, np.asarray(sheet), private_as)
