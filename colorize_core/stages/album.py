"""PrepareScan and SplitPrints: the changes to a scan that are made only on request."""

from copy import copy
from typing import Any

import torch
from torch import Tensor

from ..errors import InputError
from ..imaging.pictures import AnyPicture, Photo, Pictures, check_shape
from ..prediction import Frame
from ..prints.levels import restore_into
from ..prints.placement import Placement
from .scans import EncodedScan
from .scene import Scene


def prepare_scan(
    image: AnyPicture, *, restore_tones: bool = False, negative: bool = False
) -> AnyPicture:
    """Give each faded print a full range of grey tones. A `negative` is inverted first.

    Returns RGB (with alpha if `image` has it), or `image` itself if neither is asked for.
    """
    photos = Pictures(image)
    if (changed := prepared(photos, restore_tones, negative)) is photos:
        return image
    result: AnyPicture = changed.like_input(changed.pixels)
    return result


def prepared(photos: Pictures, restore_tones: bool, negative: bool) -> Pictures:
    if not (restore_tones or negative):
        return photos
    changed = copy(photos)
    changed.pixels = photos.blank_result()
    for result, photo in zip(changed.pixels, photos, strict=True):
        restore_into(result, photo, negative)
    return changed


def split_prints(image: AnyPicture, scene: Scene) -> list[AnyPicture]:
    """Each print as its own straight, upright picture, in reading order, scan after scan.

    `image` is what `scene_category` had, or any picture of its shape, such as the colorized one. An
    ordinary photo comes back whole.
    """
    photos = Pictures(image)
    if len(photos) != len(scene.frames):
        raise InputError(
            f"The image is a batch of {len(photos)}, but the scene is of {len(scene.frames)}. "
            "Give SceneCategory and SplitPrints the same batch."
        )
    check_shape(photos.size, scene.frames[0].size, "The image", "the scene's")
    prints: list[Any] = [
        photos.like_input(pixels[None])
        for photo, frame in zip(photos, scene.frames, strict=True)
        for pixels in cut_prints(photo, frame) or [photo.pixels]
    ]
    return prints


def cut_prints(photo: Photo, frame: Frame) -> list[Tensor]:
    """Each (h, w, C), of the photo's type. None if the frame is one upright photo."""
    if not isinstance(frame, EncodedScan) or frame.places == (Placement.whole(frame.size),):
        return []
    return [_cut(photo, place.on(photo.size)) for place in frame.places]


def _cut(photo: Photo, place: Placement) -> Tensor:
    part = photo.part(box := place.bounds()).pixels.cpu()
    # OpenCV takes neither half precision nor booleans.
    known = part if part.dtype in (torch.uint8, torch.uint16) else part.float()
    cut = torch.from_numpy(place.cut(known.contiguous().numpy(), box))
    return (cut.clamp_(0, 1) if cut.is_floating_point() else cut).to(photo.pixels)
