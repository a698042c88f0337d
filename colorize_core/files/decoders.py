"""One decoder for each family of picture formats. Each gives a page, and the number of pages."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pyvips
import torch
from PIL import BmpImagePlugin, Image, MpoImagePlugin

from ..errors import InputError
from ..imaging.lab import from_linear
from ..settings import MAX_PIXELS
from .headers import TiffPage, is_tiff, jp2_boxes, png_chunks, tiff_pages

# Cached operations would keep finished pictures in memory.
pyvips.cache_set_max(0)

SCREEN = 72 / 25.4  # the resolution of a picture that states none
Decoded = tuple[pyvips.Image, int]
_END_OF_JPEG, _START_OF_SCAN = b"\xff\xd9", b"\xff\xda"
_ORIENTATION, _MP_ENTRIES = 0x0112, 0xB002
_FFMPEG_CODECS = {
    **dict.fromkeys((".jp2", ".j2k", ".jpf", ".jpx"), "jpeg2000"),
    **dict.fromkeys((".pbm", ".pgm", ".ppm", ".pnm", ".pam"), "pam"),  # which reads them all
    ".tga": "targa",
}


def check_size(path: Path, width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise InputError(
            f"{path} is {width} x {height}, over the limit of "
            f"{MAX_PIXELS // 10**6} megapixels. Scale it down or cut it up."
        )


def _vips(path: Path, page: int) -> Decoded:
    """libvips goes by a file's content, so a PNG that is named .tif is read too."""
    with path.open("rb") as file:
        if is_tiff(file.read(4)):
            return _tiff_page(path, page)
    image = _load(path)
    loader = image.get("vips-loader")
    if loader.startswith("jpeg"):
        return _ended_jpeg(path) or image, 1
    if loader.startswith("png"):
        return _without_gamma(image, path), 1
    pages = image.get("n-pages") if image.get_typeof("n-pages") else 1
    return _load(path, page=page) if page else image, pages


def _load(path: Path, **options: int) -> pyvips.Image:
    # Unlike a file name, a source is not searched for [options]. Bytes keep a name in any encoding.
    source = pyvips.Source.new_from_file(os.fsencode(path))
    return pyvips.Image.new_from_source(source, "", access="sequential", fail_on="error", **options)


def _tiff_page(path: Path, number: int) -> Decoded:
    pages = tiff_pages(path)
    page = pages[number]
    image = _doubles(path, page) if page.bits == 64 else _load(path, **page.address)
    if page.extra_samples:  # infrared and saved selections are no part of the picture
        colors = image.bands - len(page.extra_samples)
        alphas = [image[colors + n] for n, kind in enumerate(page.extra_samples) if kind]
        image = image[:colors].bandjoin(alphas[0]) if alphas else image[:colors]
    return image, len(pages)


def _doubles(path: Path, page: TiffPage) -> pyvips.Image:
    """NumPy's usual floats, which libvips does not read."""
    check_size(path, *page.size)
    number = page.address["page"]
    _, found = cv2.imdecodemulti(
        np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED, range=(number, number + 1)
    )
    pixels = np.atleast_3d(found[0])
    return _from_array(
        pixels[..., [2, 1, 0, 3][: pixels.shape[2]]] if pixels.shape[2] > 2 else pixels, None
    )


def _ended_jpeg(path: Path) -> pyvips.Image | None:
    """A JPEG that lacks its end marker. If it lacks pixels too, libjpeg warns, and that is an error."""
    with path.open("rb") as file:
        file.seek(-2, os.SEEK_END)
        if file.read() == _END_OF_JPEG:
            return None
    data = path.read_bytes()
    if data.find(_END_OF_JPEG, data.rfind(_START_OF_SCAN, 0, 2**18)) >= 0:  # other data follows it
        return None
    return pyvips.Image.jpegload_buffer(data + _END_OF_JPEG, access="sequential", fail_on="warning")


def _without_gamma(image: pyvips.Image, path: Path) -> pyvips.Image:
    info = png_chunks(path).im_info
    gamma = info.get("gamma")
    # A profile overrides gAMA, and 1 / 2.2 is how programs write sRGB.
    if (
        not gamma
        or abs(gamma - 1 / 2.2) < 0.01
        or "srgb" in info
        or image.get_typeof("icc-profile-data")
    ):
        return image
    white = 255 if image.format == "uchar" else 65535
    curve = from_linear(torch.linspace(0, 1, white + 1) ** (1 / gamma)).mul(white).round()
    table = pyvips.Image.new_from_array(curve[None].numpy()).cast(image.format)
    if not image.hasalpha():
        return image.maplut(table).copy(interpretation=image.interpretation)
    image = image.copy_memory()
    return image[:-1].maplut(table).bandjoin(image[-1]).copy(interpretation=image.interpretation)


def _heif(path: Path, page: int) -> Decoded:
    try:
        import pillow_heif
    except ImportError as error:
        raise InputError(
            f"Reading {path} needs the package pillow-heif. Run the colorizer's install.py."
        ) from error
    file = pillow_heif.open_heif(path, convert_hdr_to_8bit=False)
    picture = file[page]  # libheif turns it upright
    check_size(path, *picture.size)
    return _from_array(np.asarray(picture), picture.info.get("icc_profile")), len(file)


def _bmp(path: Path, page: int) -> Decoded:
    # Not Image.open, whose limit on pixels is far lower than ours, and is the host's to set.
    with BmpImagePlugin.BmpImageFile(path) as picture:
        return _from_pillow(path, picture), 1


def _mpo(path: Path, page: int) -> Decoded:
    """The two views of a stereo pair are two pages."""
    with Image.open(path, formats=["JPEG"]) as picture:
        views = [0]
        if isinstance(picture, MpoImagePlugin.MpoImageFile) and picture.mpinfo:
            kinds = [entry["Attribute"]["MPType"] for entry in picture.mpinfo[_MP_ENTRIES]]
            views = [n for n, kind in enumerate(kinds) if "Thumbnail" not in kind]
        picture.seek(views[page])
        return _from_pillow(path, picture), len(views)


def _from_pillow(path: Path, picture: Image.Image) -> pyvips.Image:
    check_size(path, *picture.size)
    plain = picture if picture.mode in ("L", "RGB", "RGBA") else picture.convert("RGB")
    image = _from_array(np.asarray(plain), picture.info.get("icc_profile"))
    across, down = (float(dpi or 72) / 25.4 for dpi in picture.info.get("dpi", (72, 72)))
    image = image.copy(xres=across, yres=down)
    image.set_type(pyvips.GValue.gint_type, "orientation", picture.getexif().get(_ORIENTATION, 1))
    return image


def _ffmpeg(path: Path, page: int) -> Decoded:
    """Unlike Pillow, it keeps 16 bits of RGB."""
    import av

    suffix = path.suffix.lower()
    decoder: Any = av.CodecContext.create(_FFMPEG_CODECS.get(suffix, suffix[1:]), "r")
    decoder.options = {"err_detect": "explode", "strict": "strict", "max_pixels": str(MAX_PIXELS)}
    try:
        (frame,) = decoder.decode(av.Packet(data := path.read_bytes())) or decoder.decode(None)
    except av.FFmpegError as error:
        raise ValueError(error.strerror) from error
    parts = frame.format.components
    deep = max(part.bits for part in parts) > 8
    if frame.format.has_palette or len(parts) == 3:
        layout = "rgb48le" if deep else "rgb24"
    elif len(parts) == 1:
        layout = "gray16le" if deep else "gray"
    else:
        layout = "rgba64le" if deep else "rgba"
    profile, resolution = jp2_boxes(data)
    across, down = resolution or (SCREEN, SCREEN)
    return _from_array(frame.to_ndarray(format=layout), profile).copy(xres=across, yres=down), 1


def _from_array(pixels: np.ndarray, profile: bytes | None) -> pyvips.Image:
    grey, deep = pixels.ndim == 2 or pixels.shape[2] < 3, pixels.dtype == np.uint16
    meaning = ("grey16" if deep else "b-w") if grey else ("rgb16" if deep else "srgb")
    image = pyvips.Image.new_from_array(pixels).copy(
        interpretation=meaning, xres=SCREEN, yres=SCREEN
    )
    if profile:
        image.set_type(pyvips.GValue.blob_type, "icc-profile-data", profile)
    return image


DECODERS: dict[str, Callable[[Path, int], Decoded]] = {
    "vips": _vips,
    "heif": _heif,
    "bmp": _bmp,
    "mpo": _mpo,
    "ffmpeg": _ffmpeg,
}
