"""Tells a colour photo from a toned print, which can be the more saturated of the two."""

from dataclasses import replace

import torch
import torch.nn.functional as F

from ..imaging import lab
from ..imaging.pictures import Photo
from .pages import find_prints

_SIDE, _MARGIN, _KNOTS, _PATCH = 50, 5, 16, 5
# Above what stained prints reach; in doubt a photo is colorized, which loses nothing.
_COLOR = 1.7


def is_in_color(photo: Photo) -> bool:
    """A page or mount is in colour if all its prints are, whatever its own colour."""
    found = (_straying(each) for each in _prints_of(photo))
    return all(each is not None and each[0] > _COLOR for each in found)


def _prints_of(scan: Photo) -> list[Photo]:
    places = find_prints(scan) if scan.colors > 1 else []
    # Only an oval's middle is free of its mount.
    inner = (
        replace(p, width=0.85 * p.width, height=0.85 * p.height) if p.oval else p for p in places
    )
    return [place.view(scan, grey=False) for place in inner] or [scan]


def color_evidence(frame: Photo) -> float | None:
    """Grey film gives 0, tinted and toned film mostly under 1, and colour more. None if it is blank."""
    found = _straying(frame)
    # Compression makes a strong tone uneven, while muted colour lies close round grey.
    return None if found is None else found[0] / (0.45 + 0.06 * found[1])


def _straying(photo: Photo) -> tuple[float, float] | None:
    """How far patches stray from one curve of a*b* against lightness, which is all that toning gives,
    and that tone's mean chroma."""
    if photo.colors == 1:
        return 0.0, 0.0
    step = max(1, min(photo.size) // (4 * _SIDE))  # a film has this done to every frame
    rgb = Photo(photo.pixels[::step, ::step]).reduced((_SIDE, _SIDE))
    rgb = rgb[:, :3, _MARGIN:-_MARGIN, _MARGIN:-_MARGIN]  # a mount may be of another colour
    gain = (0.9 / rgb.max()).clamp(1, 4)  # so that a fade or a night does not hide its colour
    lightness, ab = lab.rgb_to_lab(rgb * gain)[0].flatten(1).T.split([1, 2], 1)
    if (span := lightness.max() - lightness.min()) < 15:
        return None
    place = (lightness - lightness.min()) / span * (_KNOTS - 1)
    basis = (1 - (place - torch.arange(_KNOTS)).abs()).clamp(min=0)
    tone = basis @ torch.linalg.solve(basis.T @ basis + 1e-3 * torch.eye(_KNOTS), basis.T @ ab)
    along, stray = F.normalize(tone + ab.mean(0), dim=1), ab - tone
    # Stains and fading change how strong the tone is, but hardly its hue.
    stray -= 0.7 * (stray * along).sum(1, keepdim=True) * along
    planes = stray.T.reshape(1, 2, *rgb.shape[2:])
    fine, coarse = (F.avg_pool2d(planes, n, 1).norm(dim=1).quantile(0.95) for n in (1, _PATCH))
    # A tape's colour noise keeps this share over a patch.
    return float(coarse - 0.28 * fine), float(tone.norm(dim=1).mean())
