"""MergeLAB: puts the predicted colour on the full-size photo, which keeps its lightness and alpha."""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from ..errors import ColorizeWarning, InputError
from ..imaging import lab
from ..imaging.filters import resized_rows, size_of
from ..imaging.guided import fit_lines, follow_lines
from ..imaging.mattes import Window, overlap
from ..imaging.painting import paint, paint_from_table
from ..imaging.pictures import AnyPicture, Photo, Picture, Pictures, as_masks, check_shape
from ..imaging.samples import store
from ..prediction import (
    ColorFrame,
    Frame,
    Inset,
    Patch,
    Prediction,
    Progress,
    no_progress,
    with_patch,
)
from ..prints.captions import Captions, find_captions
from ..settings import check_ranges

# Retouched copies of 41 old photos scored 0.81 or more, and pairs of portraits 0.48 or less.
_SAME_PHOTO = 0.6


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
    photos = Pictures(image)
    if len(photos) != len(prediction):
        raise InputError(
            f"The image is a batch of {len(photos)}, but colour was predicted for {len(prediction)}. "
            "Give MergeLAB the batch that PredictAB had."
        )
    predicted = prediction.frames[0].size
    check_shape(photos.size, predicted, "The image", "the one whose colour was predicted")
    frames = map(_on_photo, prediction.frames, photos)
    return merge_batch(photos, frames, strength, mask, layer, progress)


def _on_photo(frame: Frame, photo: Photo) -> Frame:
    """Warns if the photo's coarse edges lie elsewhere than those of the frame's own."""
    pair = torch.cat([frame.lightness, photo.lightness(size_of(frame.lightness))])
    pair = F.adaptive_avg_pool2d(pair, 24)
    own, given = torch.cat([pair.diff(dim=axis).flatten(1) for axis in (2, 3)], 1)
    # The margin is for a flat picture, which has only rounding.
    if own @ given < _SAME_PHOTO * own.norm() * given.norm() - 1:
        warnings.warn(
            "The image looks like another photo than the one whose colour was predicted. "
            "Give MergeLAB the photo that PredictAB had, or a copy of it.",
            ColorizeWarning,
            stacklevel=2,
        )
    return replace(frame, photo=photo)


def merge_batch(
    photos: Pictures,
    frames: Iterable[Frame],
    strength: float,
    mask: Picture | None,
    layer: bool,
    progress: Progress,
) -> Any:
    """The frames of `photos` in colour, as the kind of thing that they came in."""
    masks, result = as_masks(mask, "mask", len(photos), photos.size), photos.room_for_result()
    for frame, _ in merge_stream(frames, strength, masks, layer, result):
        progress(frame.number + 1, len(photos))
    return photos.like_input(result)


def merge_stream(
    frames: Iterable[Frame],
    strength: float,
    masks: Iterable[Photo | None],
    layer: bool,
    batch: Tensor | None = None,
) -> Iterator[tuple[Frame, Tensor]]:
    """Each frame with its full-size result (H, W, 3 or 4), which lies in `batch` if that is given."""
    captions = None
    for frame, mask in zip(frames, masks, strict=False):
        if not isinstance(frame, ColorFrame):
            raise InputError(
                "Only this film's key frames have colour so far. Put Stabilize before this step, "
                "or turn off `film` in SceneCategory."
            )
        if mask is not None:
            check_shape(mask.size, frame.size, "The mask", "the photo")
        result = frame.photo.blank_result() if batch is None else batch[frame.number]
        captions = None if frame.in_color else find_captions(frame.photo, captions)
        _merge_into(result, frame, strength, mask, layer, captions)
        yield frame, result


def _merge_into(
    result: Tensor,
    frame: ColorFrame,
    strength: float,
    mask: Photo | None,
    layer: bool,
    captions: Captions | None,
) -> None:
    """Fill `result` (H, W, 3 or 4), strip by strip. It may be the photo's own pixels."""
    photo, device = frame.photo, result.device
    painter = paint if result.dtype in (torch.uint16, torch.float64) else paint_from_table
    guide = lab.lightness_to_grey(photo.lightness(size_of(frame.ab)))
    main = _lines(frame.despilled * strength, frame.lift, guide).to(device)
    patches = [
        (patch, torch.cat([_lines(patch.ab * strength, patch.lift, guide), patch.reach], 1))
        for patch in frame.patches
    ]
    relit = frame.lift is not None or any(patch.lift is not None for patch in frame.patches)
    insets = [_inset_lines(photo, inset, strength) for inset in frame.insets]
    is_partial = mask is not None or frame.cover is not None

    def fill(top: int, bottom: int) -> None:
        grey = photo.grey_rows(top, bottom)
        plain = _followed(resized_rows(main, photo.size, top, bottom), grey, relit)
        color = plain.clone() if patches else plain
        for inset in insets:
            _add_inset(color[:, :2], grey, top, *inset)
        if captions:
            colored = 1 - captions.neutral(grey, photo.size, top)
            color, plain = color * colored, plain * colored
        if patches:
            window = Window(photo.size, slice(top, bottom), slice(0, photo.size[1]))
            _add_patches(color, plain, grey, window, patches)
        if relit:
            grey = _lifted(grey, color[:, 2:] * min(strength, 1))
        rgb = painter(grey, color[:, :2])
        if frame.in_color or is_partial or layer or photo.has_alpha:
            rows = photo.rows(top, bottom)
            srgb = rows[:, : photo.colors].expand(-1, 3, -1, -1)
            if frame.in_color:
                rgb = srgb.clone()
            elif is_partial:
                rgb = _mixed(srgb, rgb, _share(frame, mask, top, bottom))
            if layer:
                rgb = rgb.sub_(srgb).add_(1).mul_(0.5)
            if photo.has_alpha:
                rgb = torch.cat([rgb, rows[:, photo.colors :]], 1)
        store(rgb, result[top:bottom])

    photo.each_strip(fill)


def _share(frame: ColorFrame, mask: Photo | None, top: int, bottom: int) -> Tensor:
    """How far each pixel of a strip is coloured."""
    share = frame.photo.pixels.new_ones(1, 1, bottom - top, frame.size[1], dtype=torch.float32)
    if mask is not None:
        share *= mask.rows_as(frame.size, top, bottom)[:, :1].to(share.device)
    if frame.cover is not None:
        share *= resized_rows(frame.cover, frame.size, top, bottom).to(share.device)
    return share


def _mixed(original: Tensor, colored: Tensor, share: Tensor) -> Tensor:
    """Mixed as light, which keeps the lightness. That is slow, and matters only at a mask's edges."""
    mixed = torch.lerp(original, colored.contiguous(), share)
    edges = ..., ((share * (1 - share))[0, 0].amax(0) > 1e-4).nonzero()[:, 0]
    light = torch.lerp(lab.to_linear(original[edges]), lab.to_linear(colored[edges]), share[edges])
    mixed[edges] = lab.from_linear(light)
    return mixed


def _lines(ab: Tensor, lift: Tensor | None, guide: Tensor) -> Tensor:
    return torch.cat([fit_lines(part, guide) for part in (ab, lift) if part is not None], 1)


def _followed(lines: Tensor, grey: Tensor, relit: bool) -> Tensor:
    """a* and b*, and if `relit` what is added to L*."""
    ab = follow_lines(lines, grey)
    if not relit:
        return ab
    lift = lines[:, 4:5] * grey + lines[:, 5:] if lines.shape[1] > 4 else torch.zeros_like(grey)
    return torch.cat([ab, lift], 1)


def _add_patches(
    color: Tensor, plain: Tensor, grey: Tensor, strip: Window, patches: list[tuple[Patch, Tensor]]
) -> None:
    """`color` is `plain` with the insets. Each patch comes with its lines and its reach."""
    fine = color - plain
    for patch, lines in patches:
        if not (found := overlap(strip, patch.within.box)):
            continue
        window, at = found
        if (inside := patch.within.cover(window, grey[at])).any():
            here = window.sample(lines).to(grey.device)
            own, reach = _followed(here[:, :-1], grey[at], color.shape[1] > 2), here[:, -1:]
            own = own.addcmul_(fine[at], reach, value=patch.detail)
            if patch.lift is not None:
                # An error at the edge must be on the dark side, where it passes for shadow.
                bias = inside * (1 - inside) * (own[:, 2:] / -25).clamp_(-1, 1)
                inside = inside + bias
            color[at] = with_patch(color[at], plain[at], own, reach, inside)


def _lifted(grey: Tensor, lift: Tensor) -> Tensor:
    lifted = lab.lightness_to_grey((lab.lightness_of(grey) + lift).clamp_(0, 100))
    return torch.where(lift == 0, grey, lifted)


def _inset_lines(photo: Photo, inset: Inset, strength: float) -> tuple[slice, slice, Tensor]:
    guide = lab.lightness_to_grey(photo.part(inset.box).lightness(size_of(inset.detail)))
    lines = fit_lines(inset.detail * strength, guide)
    return *inset.box.pixels(photo.size), lines.to(photo.pixels.device)


def _add_inset(
    ab: Tensor, grey: Tensor, top: int, rows: slice, columns: slice, lines: Tensor
) -> None:
    """`ab` and `grey` are the strip that starts at row `top`."""
    first, end = max(top, rows.start), min(top + ab.shape[2], rows.stop)
    if first < end:
        size = rows.stop - rows.start, columns.stop - columns.start
        here = resized_rows(lines, size, first - rows.start, end - rows.start)
        place = ..., slice(first - top, end - top), columns
        ab[place] += follow_lines(here, grey[place])
