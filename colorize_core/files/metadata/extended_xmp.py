"""XMP beyond the 64 kB of one JPEG segment (XMP Specification, part 3), which Exiv2 leaves out."""

import hashlib
import re
import struct
from collections import defaultdict
from typing import Any

import exiv2

from .tags import parse_xmp, xmp_of

_HEADER = b"http://ns.adobe.com/xmp/extension/\0"
_LINK = "Xmp.xmpNote.HasExtendedXMP"
_ROOM = 65_000
_DIGEST = 32

exiv2.XmpProperties.registerNs("http://ns.adobe.com/xmp/note/", "xmpNote")


def read_extension(segments: list[bytes]) -> Any:
    """The XMP that these APP1 segments hold in parts."""
    parts = [data[len(_HEADER) + _DIGEST + 4 :] for data in segments if data.startswith(_HEADER)]
    # Each starts with its offset, high byte first.
    return parse_xmp(b"".join(part[4:] for part in sorted(parts))) if parts else []


def split(xmp: Any) -> tuple[Any, list[bytes]]:
    """What fits in a JPEG's one XMP segment, and the APP1 segments with the largest properties."""
    if len(_packet(xmp)) <= _ROOM:
        return xmp, []
    properties = defaultdict(list)
    for datum in xmp:
        properties[re.split(r"[/\[]", datum.key())[0]].append(datum)
    sizes = {name: len(_packet(xmp_of(datums))) for name, datums in properties.items()}
    kept: list[Any] = []
    moved: list[Any] = []
    room = _ROOM
    for name in sorted(sizes, key=lambda name: (not name.startswith("Xmp.colorize."), sizes[name])):
        fits = sizes[name] <= room
        room -= sizes[name] * fits
        (kept if fits else moved).extend(properties[name])
    standard, packet = xmp_of(kept), _packet(xmp_of(moved))
    standard[_LINK] = digest = hashlib.md5(packet, usedforsecurity=False).hexdigest().upper()
    return standard, [
        _HEADER + digest.encode() + struct.pack(">II", len(packet), at) + packet[at : at + _ROOM]
        for at in range(0, len(packet), _ROOM)
    ]


def _packet(xmp: Any) -> bytes:
    flags = exiv2.XmpParser.XmpFormatFlags
    _, packet = exiv2.XmpParser.encode(xmp, flags.useCompactFormat | flags.omitPacketWrapper)
    return packet.encode()
