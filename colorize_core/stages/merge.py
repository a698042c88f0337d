"""Puts the predicted colour on the full-size photo, which keeps its lightness and alpha."""

import torch
from torch import Tensor

from ..errors import InputError
from ..imaging import lab
from ..imaging.filters import blur, resized_rows, size_of, slope
from ..imaging.painting import paint, paint_from_table
from ..imaging.pictures import AnyPicture, Photo, Picture, Pictures, as_masks, check_shape
from ..prediction import ColorFrame, Prediction, Progress, no_progress
from ..settings import check_ranges

# The edges of the photo that colour follows: within this many working pixels, above this contrast.
_EDGE_SIGMA, _EDGE_NOISE = 1.0, 0.04


def merge_lab(
    image: AnyPicture,
    prediction: Prediction,
    *,
    strength: float = 1.0,
    mask: Picture | None = None,
    layer: bool = False,
    progress: Progress = no_progress,
) -> AnyPicture:
    """Colour `image`: the predicted photo, or any picture of its shape, such as an upscaled copy.

    Where `mask` is 0 the image stays as it is. With `layer`, gives instead a layer that, laid over
    `image` in Linear Light mode, makes the result. Returns RGB (with alpha if `image` has it) of the
    image's size, kind and type.
    """
    check_ranges(strength=strength)
    photos, colors = Pictures(image), prediction.colors()
    if len(photos) != len(colors):
        raise InputError(
            f"The image is a batch of {len(photos)}, but colour was predicted for {len(colors)}. "
            "Give MergeLAB the batch that PredictAB had."
        )
    check_shape(photos.size, colors[0].size, "The image", "the one whose colour was predicted")
    masks = as_masks(mask, "mask", len(photos), photos.size)
    result = photos.blank_result()
    for i, (photo, color) in enumerate(zip(photos, colors, strict=True)):
        merge_into(result[i], photo, color, strength, masks[i], layer)
        progress(i + 1, len(photos))
    return photos.like_input(result)


def merge_into(
    result: Tensor,
    photo: Photo,
    color: ColorFrame,
    strength: float,
    mask: Photo | None,
    layer: bool,
) -> None:
    """Fill `result` (H, W, 3 or 4), strip by strip."""
    device, white = result.device, Photo(result).white
    painter = paint if result.dtype in (torch.uint16, torch.float64) else paint_from_table
    guide = lab.lightness_to_grey(photo.lightness(size_of(color.ab)))
    main = _lines(color.ab * strength, guide).to(device)
    patches = [
        (patch.within, torch.cat([_lines(patch.ab * strength, guide), patch.reach], 1).to(device))
        for patch in color.patches
    ]
    for top, bottom in photo.strips():
        rows = photo.rows(top, bottom)
        srgb = rows[:, : photo.colors]
        grey = lab.grey_of(srgb)

        ab = unpatched = _follow(resized_rows(main, photo.size, top, bottom), grey)
        for within, lines in patches:
            if (inside := within.rows_as(photo.size, top, bottom)[:, :1].to(device)).any():
                here = resized_rows(lines, photo.size, top, bottom)
                ab = with_patch(ab, unpatched, _follow(here, grey), here[:, 4:], inside)
        rgb = painter(grey, ab)
        if mask is not None:
            # Mixed as light, which keeps the lightness.
            share = mask.rows_as(photo.size, top, bottom)[:, :1].to(device)
            rgb = lab.from_linear(torch.lerp(lab.to_linear(srgb), lab.to_linear(rgb), share))
        if layer:
            rgb = rgb.sub_(srgb).add_(1).mul_(0.5)
        if photo.has_alpha:
            rgb = torch.cat([rgb, rows[:, photo.colors :]], 1)
        rgb = rgb.clamp_(0, 1) if white == 1 else rgb.mul_(white).round_().clamp_(0, white)
        result[top:bottom] = rgb[0].permute(1, 2, 0)


def with_patch(
    ab: Tensor, unpatched: Tensor, patch: Tensor, reach: Tensor, inside: Tensor
) -> Tensor:
    """Lay a patch on `ab`. Earlier patches show through wherever its hints do not reach."""
    return torch.lerp(ab, patch + (1 - reach) * (ab - unpatched), inside)


def _lines(ab: Tensor, guide: Tensor) -> Tensor:
    """Slopes and offsets (1, 4, h, w) of a*b* as a function of grey, exact at the working size."""
    slopes = blur(slope(ab, guide, _EDGE_SIGMA, _EDGE_NOISE), _EDGE_SIGMA * 0.7)
    return torch.cat([slopes, ab - slopes * guide], 1)


def _follow(lines: Tensor, grey: Tensor) -> Tensor:
    return torch.addcmul(lines[:, 2:4], lines[:, :2], grey)
