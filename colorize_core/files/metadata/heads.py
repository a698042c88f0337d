"""Lets Exiv2 tag a TIFF or a PNG without its pixels, of which it would hold two copies in memory."""

import os
import struct
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

import numpy as np

from .tags import mapped

Tagger = Callable[[Any], bytes]
_STRIP_OFFSETS, _STRIP_SIZES, _SHORT = 273, 279, 3
_NO_PIXELS = b"\0\0\0\0IDAT\x35\xaf\x06\x1e\0\0\0\0IEND\xae\x42\x60\x82"
_BLOCK = 2**22


def retag(path: Path, file_format: str, tagged: Tagger) -> None:
    """`tagged` adds the tags to a file's bytes. The file at `path` is one that libvips wrote."""
    with path.open("rb+") as file:
        head, start, end = _HEADS.get(file_format, _whole)(file, tagged)
        blocks = range(start, end, _BLOCK)
        for at in reversed(blocks) if len(head) > start else blocks:
            file.seek(at)
            block = file.read(min(_BLOCK, end - at))
            file.seek(at - start + len(head))
            file.write(block)
        file.seek(0)
        file.write(head)
        file.truncate(len(head) + end - start)


# Each of these gives the new start of the file, and the range of the old one that follows it.


def _whole(file: IO[bytes], tagged: Tagger) -> tuple[bytes, int, int]:
    return tagged(file.read()), 0, 0


def _png(file: IO[bytes], tagged: Tagger) -> tuple[bytes, int, int]:
    head = file.read(8)
    while (chunk := file.read(8))[4:] != b"IDAT":
        head += chunk + file.read(int.from_bytes(chunk[:4], "big") + 4)
    return tagged(head + _NO_PIXELS).removesuffix(_NO_PIXELS), len(head), file.seek(0, os.SEEK_END)


def _tiff(file: IO[bytes], tagged: Tagger) -> tuple[bytes, int, int]:
    """Exiv2 is told that each strip is one byte, and afterwards the true places are put back."""
    with mapped(file) as data:
        offsets, sizes = (_table(data, tag).copy() for tag in (_STRIP_OFFSETS, _STRIP_SIZES))
        _table(data, _STRIP_OFFSETS)[:] = offsets[0] + np.arange(len(offsets))
        _table(data, _STRIP_SIZES)[:] = 1
        head = bytearray(tagged(data))
    start = int(offsets[0])
    _table(head, _STRIP_OFFSETS)[:] = offsets.astype(np.int64) - start + len(head)
    _table(head, _STRIP_SIZES)[:] = sizes
    return bytes(head), start, int(offsets[-1]) + int(sizes[-1])


def _table(tiff: Any, tag: int) -> np.ndarray:
    """A writable view of a tag's numbers in the first directory."""
    order = "<" if tiff[:2] == b"II" else ">"
    (first,) = struct.unpack_from(f"{order}I", tiff, 4)
    (entries,) = struct.unpack_from(f"{order}H", tiff, first)
    for at in range(first + 2, first + 2 + 12 * entries, 12):
        found, kind, count, offset = struct.unpack_from(f"{order}HHII", tiff, at)
        if found == tag:
            dtype = np.dtype(f"{order}u{2 if kind == _SHORT else 4}")
            return np.frombuffer(
                tiff, dtype, count, offset if count * dtype.itemsize > 4 else at + 8
            )
    raise LookupError(tag)


_HEADS = {"png": _png, "tiff": _tiff}
