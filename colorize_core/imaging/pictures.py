"""The library's edge: takes pictures as callers hold them, and gives results back in kind."""

import math
import warnings
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image, ImageOps
from torch import Tensor

from ..errors import InputError
from ..settings import MAX_PIXELS
from . import lab
from .filters import Box, Size, resize, shrink
from .samples import WHITES, to_grey, to_levels, to_planes
from .workers import in_parallel

Picture = np.ndarray | Tensor | Image.Image
AnyPicture = TypeVar("AnyPicture", np.ndarray, Tensor, Image.Image)

# Upscalers and sharpeners overshoot a little; anything further out is another scale.
_OVERSHOOT = 0.5
_OVERVIEW_SIDE = 480


class Photo:
    """One picture at full size. It is only read in strips, so memory stays near the caller's own."""

    def __init__(self, pixels: Tensor) -> None:
        self.pixels = pixels  # (H, W, C), of the caller's type and on the caller's device
        self.size: Size = (pixels.shape[0], pixels.shape[1])
        self.colors = 3 if pixels.shape[2] >= 3 else 1
        self.has_alpha = pixels.shape[2] > self.colors
        self.white = WHITES.get(pixels.dtype, 1)
        self._overviews: dict[int, Tensor] = {}
        self._parts: dict[Box, Photo] = {}

    def strips(self, multiple: int = 1) -> Iterator[tuple[int, int]]:
        """Row ranges that fit a CPU's cache, or that keep an accelerator busy."""
        pixels = 90_000 if self.pixels.device.type == "cpu" else 2**22
        step = multiple * max(1, pixels // (self.size[1] * multiple))
        return ((top, min(top + step, self.size[0])) for top in range(0, self.size[0], step))

    def each_strip(self, work: Callable[[int, int], None], multiple: int = 1) -> None:
        """On a CPU, several strips are worked on at once."""
        in_parallel(work, list(self.strips(multiple)), self.pixels.is_cpu)

    def rows(self, top: int, bottom: int) -> Tensor:
        """(1, C, rows, W) in 0..1, alpha included; a copy."""
        return to_planes(self.pixels[top:bottom])

    def grey_rows(self, top: int, bottom: int) -> Tensor:
        """(1, 1, rows, W): the sRGB grey of the same lightness."""
        return to_grey(self.pixels[top:bottom], self.colors)

    def rows_as(self, size: Size, top: int, bottom: int) -> Tensor:
        """`rows` of this picture stretched to `size`, its edges as hard as they are."""
        if size == self.size:
            return self.rows(top, bottom)
        at = ((torch.arange(top, bottom) + 0.5) * (self.size[0] / size[0])).long()
        picked = torch.cat([self.rows(row, row + 1) for row in at.tolist()], 2)
        return F.interpolate(picked, (bottom - top, size[1]), mode="nearest-exact")

    def reduced(self, size: Size) -> Tensor:
        """(1, C, h, w) in 0..1 on the CPU, alpha included."""
        return resize(self._shrunk(self._factor(size)), size)

    def lightness(self, size: Size) -> Tensor:
        """L* (1, 1, h, w) on the CPU."""
        if (factor := self._factor(size)) not in self._overviews:
            self._overviews[factor] = lab.lightness_of(self._shrunk(factor)[:, : self.colors])
        return resize(self._overviews[factor], size)

    def part(self, box: Box) -> "Photo":
        """A view, not a copy. It is kept, so that its overviews are made once."""
        return self._parts.setdefault(box, Photo(self.pixels[box.pixels(self.size)]))

    def drop_overviews(self) -> None:
        self._overviews.clear()
        self._parts.clear()

    def blank_result(self, *batch: int) -> Tensor:
        """Room for this photo in colour: (*batch, H, W, 3), or 4 with alpha."""
        dtype = torch.uint8 if self.pixels.dtype == torch.bool else self.pixels.dtype
        shape = *batch, *self.size, 3 + self.has_alpha
        if not self.pixels.is_cpu:
            return self.pixels.new_empty(shape, dtype=dtype)
        # NumPy asks Linux for huge pages. With torch's, page faults take a fifth of a large merge.
        room = np.empty(math.prod(shape) * dtype.itemsize, np.uint8)
        return torch.from_numpy(room).view(dtype).view(shape)

    def _factor(self, size: Size) -> int:
        """How far to shrink the photo first, but not below `size`. One factor serves most sizes."""
        height, width = self.size
        usual = int((height * width) ** 0.5 / _OVERVIEW_SIDE)
        return max(1, min(usual, height // size[0], width // size[1]))

    def _shrunk(self, factor: int) -> Tensor:
        (height, top), (width, left) = (divmod(side, factor) for side in self.size)
        inner = Photo(self.pixels[top // 2 :, left // 2 :][: height * factor, : width * factor])
        # Filled in place: small pieces kept between the strips' buffers would fragment the heap.
        small = torch.empty(height, width, self.pixels.shape[2], device=self.pixels.device)

        def fill(start: int, end: int) -> None:
            strip = to_levels(inner.pixels[start:end])
            small[start // factor : end // factor] = shrink(strip, factor)

        inner.each_strip(fill, factor)
        return small.div_(255).permute(2, 0, 1)[None].contiguous().cpu()


class Pictures:
    """A checked picture or batch, and the way back to the form it came in."""

    def __init__(self, image: Picture, name: str = "image", expendable: bool = False) -> None:
        """An `expendable` picture is nobody else's, so its result may take its place."""
        self._expendable = expendable
        self._restore: Callable[[Tensor], Any]
        if isinstance(image, Image.Image):
            pixels, self._restore = _from_numpy(_from_pil(image)), _to_pil
        elif isinstance(image, np.ndarray):
            pixels, self._restore = _from_numpy(image), Tensor.numpy
        elif isinstance(image, Tensor):
            pixels, self._restore = image.detach(), lambda result: result
        else:
            raise InputError(
                f"The {name} must be a NumPy array, a PIL image or a tensor, not a "
                f"{type(image).__name__}. For files, use colorize_files."
            )
        shape = tuple(pixels.shape)
        self._batched = pixels.ndim == 4
        self._channels_first = pixels.ndim > 2 and shape[-1] > 4 and isinstance(image, Tensor)
        if self._channels_first:
            pixels = pixels.movedim(-3, -1)
        pixels = pixels[..., None] if pixels.ndim == 2 else pixels
        self.pixels = pixels[None] if pixels.ndim == 3 else pixels  # (B, H, W, C)
        if self.pixels.ndim != 4 or self.pixels.shape[3] > 4:
            raise InputError(
                f"The {name} has shape {shape}. Give HW, HWC or BHWC with one to four channels."
            )
        check_values(self.pixels, name)
        self.size: Size = (self.pixels.shape[1], self.pixels.shape[2])

    def __len__(self) -> int:
        return len(self.pixels)

    def __iter__(self) -> Iterator[Photo]:
        return map(Photo, self.pixels)

    def blank_result(self) -> Tensor:
        return Photo(self.pixels[0]).blank_result(len(self))

    def room_for_result(self) -> Tensor:
        """For a caller that reads each strip before it writes there."""
        fits = self.pixels.shape[3] >= 3 and self.pixels.is_contiguous()
        return self.pixels if self._expendable and fits else self.blank_result()

    def like_input(self, result: Tensor) -> Any:
        result = result.movedim(-1, -3) if self._channels_first else result
        return self._restore(result if self._batched else result[0])


def as_rgb(pixels: np.ndarray) -> np.ndarray:
    """(H, W, 1 to 4) as three channels, without alpha."""
    return pixels[..., :3] if pixels.shape[2] >= 3 else pixels[..., :1].repeat(3, 2)


def check_values(pixels: Tensor, name: str) -> None:
    """`pixels` is (B, H, W, C)."""
    if not pixels.numel():
        raise InputError(f"The {name} is empty. Give at least one picture of at least one pixel.")
    if pixels.shape[1] * pixels.shape[2] > MAX_PIXELS:
        raise InputError(f"The {name} is over {MAX_PIXELS // 10**6} megapixels. Scale it down.")
    if pixels.is_floating_point():
        low, high = (float(value) for value in pixels.aminmax())
        if not -_OVERSHOOT <= low <= high <= 1 + _OVERSHOOT:
            found = f"runs from {low:.3g} to {high:.3g}" if low <= high else "holds NaN"
            raise InputError(f"The {name} {found}. Floating-point pictures must lie in 0..1.")
    elif pixels.dtype not in WHITES:
        raise InputError(
            f"The {name} is of type {pixels.dtype}. Give uint8, uint16 or floats in 0..1."
        )


def as_masks(mask: Picture | None, name: str, count: int, size: Size | None) -> list[Photo | None]:
    """One mask (its first channel counts) for each of `count` photos, of `size`'s shape if given."""
    if mask is None:
        return [None] * count
    if not isinstance(mask, Image.Image) and getattr(mask, "ndim", 0) == 3 and mask.shape[2] > 4:
        mask = mask[..., None]  # BHW
    masks = Pictures(mask, name)
    if masks.pixels.shape[3] in (2, 4):
        masks.pixels = _on_black(masks.pixels, name)
    if size:
        check_shape(masks.size, size, f"The {name}", "the photo")
    return list(one_each(masks, name, count))


def _on_black(pixels: Tensor, name: str) -> Tensor:
    """A mask (B, H, W, 2 or 4) with alpha as (B, H, W, 1): what is transparent is off."""
    flat, any_on = torch.empty_like(pixels[..., :1]), False
    for out, photo in zip(flat, map(Photo, pixels), strict=True):
        for top, bottom in photo.strips():
            rows = photo.rows(top, bottom)[0]
            on = rows[:-1].amax(0) * rows[-1] * photo.white
            out[top:bottom, :, 0] = on if photo.white == 1 else on.round_()
            any_on |= bool(on.any())
    if not any_on:
        raise InputError(f"The {name} is only black and transparent. Paint white where it applies.")
    return flat


def one_each(pictures: Pictures, name: str, count: int) -> list[Photo]:
    if len(pictures) not in (1, count):
        raise InputError(
            f"The {name} is a batch of {len(pictures)}, for {count} photo(s). Give one, or one for each."
        )
    return list(pictures) * (count // len(pictures))


def check_shape(size: Size, other: Size, name: str, other_name: str) -> None:
    """Allows what rounding does to a resized copy, also to a multiple of 8 pixels."""
    slack = 0.02 + sum(1 / side for side in (*size, *other))
    if abs(np.log(size[0] * other[1] / (size[1] * other[0]))) > slack:
        raise InputError(
            f"{name} is {size[1]} x {size[0]} and {other_name} is {other[1]} x {other[0]}. "
            "They may differ in size but must have the same shape."
        )


def _from_numpy(array: np.ndarray) -> Tensor:
    if array.dtype.kind not in "buif":
        raise InputError(f"Arrays of {array.dtype} are not pictures. Give uint8, uint16 or floats.")
    if not array.dtype.isnative or min(array.strides, default=0) < 0:
        array = array.astype(array.dtype.newbyteorder("="), order="C")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The given NumPy array is not writable")  # only read here
        return torch.from_numpy(array)


def _from_pil(image: Image.Image) -> np.ndarray:
    image = ImageOps.exif_transpose(image) or image
    # Pillow's own conversion would clip these to white.
    if image.mode.startswith("I"):
        return np.asarray(image).clip(0, 65535).astype(np.uint16)
    if image.mode in ("L", "F") and not image.has_transparency_data:
        return np.asarray(image)
    return np.asarray(image.convert("RGBA" if image.has_transparency_data else "RGB"))


def _to_pil(result: Tensor) -> Image.Image:
    if result.dtype != torch.uint8:  # Pillow has no deeper RGB
        result = result.float().mul_(255 / WHITES.get(result.dtype, 1)).round_().byte()
    return Image.fromarray(result.numpy())
