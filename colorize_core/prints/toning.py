"""Tells a colour photo from a toned print, which can be the more saturated of the two."""

import torch

from ..imaging import lab
from ..imaging.pictures import Photo

_SIDE, _LEVELS = 96, 32
# Above what stained prints reach; in doubt a photo is colorized, which loses nothing.
_COLOR = 5.2


def is_in_color(photo: Photo) -> bool:
    return photo.colors == 3 and variety(photo) > _COLOR


def variety(photo: Photo) -> float:
    """How far a*b* strays from one curve of tone against lightness, which is all that toning gives."""
    margin = _SIDE // 10  # a mount may be of another colour
    rgb = photo.reduced((_SIDE, _SIDE))[:, :3, margin:-margin, margin:-margin]
    pixels = lab.rgb_to_lab(rgb)[0].flatten(1).T
    ab = pixels[pixels[:, 0].argsort(), 1:]
    strays = []
    for level in ab.chunk(_LEVELS):
        tone = level.median(0).values
        along = torch.nn.functional.normalize(tone + ab.mean(0), dim=0)
        stray = level - tone
        # Stains and fading change how strong the tone is, but hardly its hue.
        strays.append(stray - 0.7 * (stray @ along)[:, None] * along)
    return float(torch.cat(strays).norm(dim=1).quantile(0.97))
