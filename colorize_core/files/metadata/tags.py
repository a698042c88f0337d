"""The tags that pass from an original to its result, and the way to Exiv2."""

import mmap
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import IO, Any

import exiv2

NOTE, RECORD, OTHER_TEXT = (f"Xmp.colorize.{name}" for name in ("Note", "Record", "Text"))
_lock = threading.RLock()

exiv2.XmpParser.initialize()
exiv2.XmpProperties.registerNs("urn:colorize-core:xmp:1/", "colorize")


@dataclass(frozen=True)
class Metadata:
    exif: Any = field(default_factory=exiv2.ExifData)
    iptc: Any = field(default_factory=exiv2.IptcData)
    xmp: Any = field(default_factory=exiv2.XmpData)
    comments: list[bytes] = field(default_factory=list)  # a JPEG's
    texts: dict[str, str] = field(default_factory=dict)  # a PNG's, by keyword
    damaged: set[str] = field(default_factory=set)  # the kinds of tags that could not be read


@contextmanager
def using_exiv2() -> Iterator[None]:
    """One thread at a time, since its XMP parser is shared; and quiet, since it names no file."""
    with _lock:
        level = exiv2.LogMsg.level()
        exiv2.LogMsg.setLevel(exiv2.LogMsg.Level.mute)
        try:
            yield
        finally:
            exiv2.LogMsg.setLevel(level)


@contextmanager
def mapped(file: IO[bytes]) -> Iterator[mmap.mmap]:
    """The file's bytes, read as they are needed. A change to them never reaches the file."""
    data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
    try:
        yield data
    finally:
        with suppress(BufferError):  # an exception may still hold Exiv2's view of it
            data.close()


def opened(data: Any) -> Any:
    """From a buffer, since Exiv2 cannot open every name on Windows, and takes some for URLs."""
    image = exiv2.ImageFactory.open(data)
    image.readMetadata()
    return image


def parse_xmp(packet: bytes) -> Any:
    """Old programs left stray bytes in their XMP, which must not cost all the rest."""
    holder = exiv2.ImageFactory.create(exiv2.ImageType.xmp)
    holder.setXmpPacket(re.sub("[\0-\x08\x0b\x0c\x0e-\x1f]", " ", packet.decode(errors="replace")))
    return xmp_of(holder.xmpData())


def xmp_of(datums: Any) -> Any:
    xmp = exiv2.XmpData()
    for datum in datums:
        xmp.add(datum)
    return xmp


def put_all(into: Any, datums: Any) -> None:
    """Add datums of Exif or XMP, in place of those with the same key."""
    held = {datum.key() for datum in into}
    for datum in datums:
        if datum.key() in held:
            del into[datum.key()]
            held.remove(datum.key())
        into.add(datum)
