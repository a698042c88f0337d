"""Puts tags into an encoded picture. What its format has no place for goes into XMP."""

import struct
from io import BytesIO
from typing import Any

import exiv2
from PIL import PngImagePlugin

from ..provenance import MARK, Record
from .extended_xmp import split
from .tags import NOTE, OTHER_TEXT, RECORD, Metadata, opened, put_all, using_exiv2, xmp_of

_APP1, _COMMENT, _SRGB, _AFTER_PNG_HEADER = 0xE1, 0xFE, 1, 33
# XMP's names for PNG's keywords.
_PROPERTIES = {
    "title": "Xmp.dc.title",
    "author": "Xmp.dc.creator",
    "description": "Xmp.dc.description",
    "copyright": "Xmp.dc.rights",
    "source": "Xmp.dc.source",
    "comment": "Xmp.exif.UserComment",
}


def with_metadata(
    encoded: Any, file_format: str, metadata: Metadata, record: Record | None
) -> bytes:
    """`file_format` is libvips's name for it."""
    with using_exiv2():
        image, xmp = opened(encoded), _xmp_for(file_format, metadata)
        xmp[NOTE] = MARK
        if record:
            xmp[RECORD] = record.to_text()
        if exiv2.XmpParser.encode(xmp)[0]:  # Exiv2 would write none, and so no record either
            metadata.damaged.add("XMP")
            xmp = xmp_of(datum for datum in xmp if datum.key() in (NOTE, RECORD))
        segments = []
        if file_format == "jpeg":
            xmp, extension = split(xmp)
            segments = [_segment(_APP1, body) for body in extension]
            segments += [_segment(_COMMENT, body) for body in metadata.comments]
        elif file_format == "png":
            segments = _text_chunks(_texts(metadata))
        put_all(image.exifData(), metadata.exif)
        if metadata.exif.count():
            image.exifData()["Exif.Photo.ColorSpace"] = _SRGB
        if file_format != "webp":
            image.setIptcData(metadata.iptc)
        image.setXmpData(xmp)
        image.writeMetadata()
        data = image.data()
        at = _after_tags(data) if file_format == "jpeg" else _AFTER_PNG_HEADER
        return b"".join([data[:at], *segments, data[at:]])


def _texts(metadata: Metadata) -> dict[str, str]:
    """The free texts by PNG's keywords."""
    comment = "\n".join(_decoded(comment.rstrip(b"\0")) for comment in metadata.comments)
    return metadata.texts | ({"Comment": comment} if comment else {})


def _xmp_for(file_format: str, metadata: Metadata) -> Any:
    xmp = exiv2.XmpData()
    if file_format == "webp" and metadata.iptc.count():
        sidecar = exiv2.ImageFactory.create(exiv2.ImageType.xmp)
        sidecar.setIptcData(metadata.iptc)
        sidecar.writeMetadata()  # which translates it
        put_all(xmp, sidecar.xmpData())
    put_all(xmp, metadata.xmp)
    texts = {"png": {}, "jpeg": metadata.texts}.get(file_format, _texts(metadata))
    others = exiv2.XmpArrayValue(exiv2.TypeId.xmpBag)
    for keyword, text in texts.items():
        key = _PROPERTIES.get(keyword.lower())
        if key and key not in xmp:
            xmp[key] = text
        else:
            others.read(f"{keyword}: {text}")
    if others.count():
        xmp[OTHER_TEXT] = others
    return xmp


def _decoded(comment: bytes) -> str:
    """A JPEG does not say how its comments are encoded."""
    try:
        return comment.decode()
    except UnicodeDecodeError:
        return comment.decode("latin-1")


def _segment(marker: int, body: bytes) -> bytes:
    return struct.pack(">BBH", 0xFF, marker, len(body) + 2) + body


def _text_chunks(texts: dict[str, str]) -> list[bytes]:
    chunks, file = PngImagePlugin.PngInfo(), BytesIO()
    for keyword, text in texts.items():
        chunks.add_text(keyword, text)
    for name, body, *_ in chunks.chunks:
        PngImagePlugin.putchunk(file, name, body)
    return [file.getvalue()]


def _after_tags(jpeg: Any) -> int:
    at = 2
    while 0xE0 <= jpeg[at + 1] <= 0xEF:
        at += 2 + int.from_bytes(jpeg[at + 2 : at + 4], "big")
    return at
