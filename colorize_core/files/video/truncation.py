"""Compares a video file's size with the length that its container states.

FFmpeg ends quietly where such a file ends. Durations would not do: a whole file may misstate its own.
"""

import re
import struct
from collections.abc import Callable
from pathlib import Path
from typing import IO

_TAIL = 2**20


def is_cut_short(path: Path, demuxer: str) -> bool:
    stated = _STATED_SIZE.get(demuxer.split(",")[0])
    with path.open("rb") as file:
        size = file.seek(0, 2)
        return stated is not None and stated(file, size) > size


def _read(file: IO[bytes], at: int, count: int) -> bytes:
    file.seek(at)
    return file.read(count).ljust(count, b"\0")


def _mp4(file: IO[bytes], size: int) -> int:
    at = 0
    while at < size:
        length, name, long_length = struct.unpack(">I4sQ", _read(file, at, 16))
        length = long_length if length == 1 else length
        if length < 8 or (at + length > size and name not in (b"mdat", b"moov", b"moof")):
            break  # a box that runs to the end, or a trailer that is none
        at += length
    return at


def _matroska(file: IO[bytes], size: int) -> int:
    if (at := _read(file, 0, 1024).find(b"\x18\x53\x80\x67")) < 0:  # the Segment
        return 0
    field = _read(file, at + 4, 8)
    width = 9 - field[0].bit_length()
    unknown = 2 ** (7 * width) - 1  # as a live recording has
    length = int.from_bytes(field[:width], "big") & unknown
    return 0 if length == unknown else at + 4 + width + length


def _avi(file: IO[bytes], size: int) -> int:
    at = 0
    while (header := struct.unpack("<4sI", _read(file, at + at % 2, 8)))[0] == b"RIFF":
        if header[1] == 2**32 - 1:  # written to a pipe
            break
        at += at % 2 + 8 + header[1]
    return at


def _mxf(file: IO[bytes], size: int) -> int:
    """The header partition says where the footer starts."""
    if (at := _read(file, 0, 2**16).find(bytes.fromhex("060e2b34020501010d0102010102"))) < 0:
        return 0
    first = _read(file, at + 16, 1)[0]
    body = at + 17 + (first - 128 if first > 127 else 0)
    return at + int.from_bytes(_read(file, body + 24, 8), "big")


def _asf(file: IO[bytes], size: int) -> int:
    header = _read(file, 0, _TAIL)
    if (
        at := header.find(bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365"))
    ) < 0:  # File Properties
        return 0
    is_broadcast = _read(file, at + 88, 1)[0] & 1
    return 0 if is_broadcast else int.from_bytes(header[at + 40 : at + 48], "little")


def _flv(file: IO[bytes], size: int) -> int:
    found = re.search(rb"\0\x08filesize\0(.{8})", _read(file, 0, 4096), re.DOTALL)
    stated = struct.unpack(">d", found[1])[0] if found else 0
    return int(stated) if 0 < stated < 2**60 else 0


def _program_stream(file: IO[bytes], size: int) -> int:
    """It states no total, but each packet of its last pack has a length."""
    start = max(0, size - _TAIL)
    if (pack := _read(file, start, _TAIL).rfind(b"\0\0\1\xba")) < 0:
        return 0
    header = _read(file, start + pack, 14)
    at = start + pack + (14 + header[13] % 8 if header[4] >> 6 == 1 else 12)  # MPEG-2, or MPEG-1
    while (packet := _read(file, at, 6))[:3] == b"\0\0\1" and packet[3] > 0xBA:
        at += 6 + int.from_bytes(packet[4:], "big")
    return at


def _transport_stream(file: IO[bytes], size: int) -> int:
    """It states no total, but its packets are of one size."""
    for step, after_sync in (188, 188), (192, 188), (204, 204):
        if (
            size > 4 * step
            and _read(file, size - after_sync - 3 * step, 4 * step)[::step] == b"GGGG"
        ):
            return size
    return (
        0 if _read(file, size - 1, 1) == b"\0" and size % 512 == 0 else size + 1
    )  # padded, or cut


_STATED_SIZE: dict[str, Callable[[IO[bytes], int], int]] = {
    "mov": _mp4,
    "matroska": _matroska,
    "avi": _avi,
    "mxf": _mxf,
    "asf": _asf,
    "flv": _flv,
    "mpeg": _program_stream,
    "mpegts": _transport_stream,
}
