"""What the decoders do not tell: TIFF's directories, PNG's chunks, JPEG's segments, JP2's boxes."""

import struct
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from PIL import JpegImagePlugin, PngImagePlugin, TiffImagePlugin

from .provenance import MOST_PAGES

_NEW_SUBFILE_TYPE, _SUBFILE_TYPE, _BITS, _SUB_IFDS, _EXTRA_SAMPLES = 254, 255, 258, 330, 338
_WIDTH, _HEIGHT = 256, 257
_REDUCED_OR_MASK, _OLD_REDUCED = 0b101, 2
_PNG_CHUNKS = (b"gAMA", b"sRGB", b"tEXt", b"zTXt", b"iTXt")


@dataclass(frozen=True)
class TiffPage:
    offset: int
    address: dict[str, int]  # as libvips's loader takes it
    extra_samples: tuple[int, ...]  # 1 and 2 are alpha; 0 is anything else
    bits: int  # a sample
    size: tuple[int, int]  # width and height


def tiff_pages(path: Path) -> list[TiffPage]:
    """The full pictures, without previews and masks, wherever in the file they are kept."""
    pages: list[TiffPage] = []
    seen: set[int] = set()
    with path.open("rb") as file:
        offset = first = _blank_directory(file).next
        while offset and offset not in seen:
            if len(seen) == MOST_PAGES:
                raise ValueError(f"it has more than {MOST_PAGES} pages")
            address, tags = {"page": len(seen)}, tiff_directory(file, offset)
            seen.add(offset)
            page = _full_page(tags, address)
            for number, child in enumerate(_as_tuple(tags.get(_SUB_IFDS, ()))):
                page = page or _full_page(tiff_directory(file, child), address | {"subifd": number})
            pages += [page] if page else []
            offset = tags.next
    return pages or [TiffPage(first, {}, (), 8, (0, 0))]


def tiff_directory(file: IO[bytes], offset: int | None = None, group: int | None = None) -> Any:
    """The tags at `offset`, or the first ones. `group` is the tag that pointed to them."""
    tags = _blank_directory(file, group)
    file.seek(offset or tags.next)
    tags.next = 0  # a directory that is cut short leaves it as it was
    tags.load(file)
    return tags


def is_tiff(header: bytes) -> bool:
    return header[:4] in (b"II*\0", b"MM\0*") or is_bigtiff(header)


def is_bigtiff(header: bytes) -> bool:
    return header[:4] in (b"II+\0", b"MM\0+")


def _blank_directory(file: IO[bytes], group: int | None = None) -> Any:
    file.seek(0)
    header = file.read(16)
    # Pillow knows a BigTIFF only by the little-endian signature.
    known = b"II+\0" + header[4:] if is_bigtiff(header) else header[:8]
    return TiffImagePlugin.ImageFileDirectory_v2(known, header[:2], group)


def _full_page(tags: Any, address: dict[str, int]) -> TiffPage | None:
    if tags.get(_NEW_SUBFILE_TYPE, 0) & _REDUCED_OR_MASK or tags.get(_SUBFILE_TYPE) == _OLD_REDUCED:
        return None
    extras, bits = _as_tuple(tags.get(_EXTRA_SAMPLES, ())), _as_tuple(tags.get(_BITS, 1))
    return TiffPage(
        tags.offset, address, extras, bits[0], (tags.get(_WIDTH, 0), tags.get(_HEIGHT, 0))
    )


def _as_tuple(value: Any) -> tuple[int, ...]:
    return value if isinstance(value, tuple) else (value,)


def png_chunks(path: Path) -> PngImagePlugin.PngStream:
    """Its `im_info` has "gamma" and "srgb", and its `im_text` the texts, also those after the pixels."""
    with path.open("rb") as file:
        file.seek(8)
        chunks = PngImagePlugin.PngStream(file)
        for name, start, length in _chunks(chunks):
            if name in _PNG_CHUNKS:
                with suppress(
                    ValueError, SyntaxError, OSError
                ):  # malformed, or over Pillow's limit
                    chunks.call(name, start, length)
            file.seek(start + length + 4)
    return chunks


def _chunks(chunks: PngImagePlugin.PngStream) -> Iterator[tuple[bytes, int, int]]:
    with suppress(struct.error, SyntaxError):  # the decoder reports a file that is cut short
        while (chunk := chunks.read())[0] != b"IEND":
            yield chunk


def jpeg_segments(path: Path) -> list[tuple[str, bytes]]:
    """Each comment ("COM") and application segment ("APP1" and so on)."""
    with JpegImagePlugin.JpegImageFile(path) as jpeg:
        return jpeg.applist


def jp2_boxes(data: bytes) -> tuple[bytes | None, tuple[float, float] | None]:
    """The profile, and the pixels a millimetre across and down. Neither, for any other format."""
    header = _box(data, b"jp2h") if data[4:8] == b"jP  " else b""
    color, both = _box(header, b"colr"), _box(header, b"res ")
    profile = color[3:] if color[:1] in (b"\2", b"\3") else None
    if not (stated := _box(both, b"resc") or _box(both, b"resd")):
        return profile, None
    down, per_down, across, per_across, down_power, across_power = struct.unpack(">4H2b", stated)
    return profile, (
        across / (per_across or 1) * 10.0 ** (across_power - 3),
        down / (per_down or 1) * 10.0 ** (down_power - 3),
    )


def _box(boxes: bytes, name: bytes) -> bytes:
    at = 0
    while (length := int.from_bytes(boxes[at : at + 4], "big")) >= 8:
        if boxes[at + 4 : at + 8] == name:
            return boxes[at + 8 : at + length]
        at += length
    return b""
