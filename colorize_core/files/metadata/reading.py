"""Reads an original's tags, less those that describe its pixels or hold another picture."""

import mmap
import re
import struct
from contextlib import suppress
from pathlib import Path
from typing import Any

import exiv2
from PIL import Image

from ..formats import SAVED, suffix_of
from ..headers import is_bigtiff, is_tiff, jpeg_segments, png_chunks, tiff_directory, tiff_pages
from ..provenance import MARK, Record
from ..reading import BAD_FILE, explained
from .extended_xmp import read_extension
from .tags import NOTE, RECORD, Metadata, mapped, opened, parse_xmp, put_all, using_exiv2

_JPEG = b"\xff\xd8\xff"
_EXIF_IFD, _GPS_IFD, _INTEROP_IFD = 34665, 34853, 40965
# TIFF's tags for size, layout, compression, colour encoding and resolution.
_LAYOUT = {*range(254, 267), 273, 274, *range(277, 285), *range(286, 297), 301}
_LAYOUT |= {*range(317, 348), *range(512, 533), *range(50706, 52600)}
# XMP, IPTC and the profile, which come another way; Photoshop's previews and layers; pointers.
_BLOCKS = {700, 33723, 34675, 34377, 37724, _EXIF_IFD, _GPS_IFD}
_DROPPED_EXIF = re.compile(
    r"Exif\.(Thumbnail|Image\d|SubImage\d|SubThumb\d|Iop|MpfInfo|\w*Preview\w*)\.|.*(Preview|Thumb)"
    r"|Exif\.Photo\.(ColorSpace|Gamma|Pixel.Dimension|ComponentsConf|InteroperabilityTag)"
)
_DROPPED_XMP = re.compile(
    r"Xmp\.(colorize|xmpNote|GImage|GDepth|GCamera|Container|GContainer|hdrgm)\."
    r"|Xmp\.(xmp|xap)\.(Thumbnails|PageInfo)|Xmp\.photoshop\.(ICCProfile|ColorMode)"
    r"|Xmp\.exif\.(ColorSpace|Pixel.Dimension)|Xmp\.tiff\.(Orientation|ImageWidth|ImageLength"
    r"|BitsPerSample|Compression|PhotometricInterpretation|SamplesPerPixel)"
)


def read_metadata(path: Path, page: int = 0) -> Metadata:
    """A later page of a TIFF has the first one's tags, except where it has its own."""
    found = Metadata()
    with explained(path), using_exiv2(), path.open("rb") as file, mapped(file) as data:
        if is_tiff(data[:4]):
            for offset in dict.fromkeys([None, tiff_pages(path)[page].offset]):
                _take(found, path, _starting_at(path, data, offset))
        else:
            _take(found, path, data)
        if data[:3] == _JPEG:
            with suppress(exiv2.Exiv2Error, *BAD_FILE):
                segments = jpeg_segments(path)
                _take_rights(found, b"".join(body for name, body in segments if name == "APP13"))
                found.comments.extend(body for name, body in segments if name == "COM")
                _take_xmp(
                    found, read_extension([body for name, body in segments if name == "APP1"])
                )
        elif data[1:4] == b"PNG":
            for keyword, text in png_chunks(path).im_text.items():
                # These hold the tags that Exiv2 has read, thumbnails and all.
                if not keyword.startswith(("Raw profile type", "XML:com.adobe.xmp", "exif:")):
                    found.texts[keyword] = str(text)
    return found


def picture_record(path: Path) -> Record | None:
    """None unless this library wrote the picture. Reads only its tags."""
    if suffix_of(path) not in SAVED or not path.is_file():
        return None
    with (
        suppress(exiv2.Exiv2Error, *BAD_FILE),
        using_exiv2(),
        path.open("rb") as file,
        mapped(file) as data,
    ):
        ours = {
            datum.key(): datum.toString()
            for datum in opened(data).xmpData()
            if datum.key() in (NOTE, RECORD)
        }
        return Record.from_text(ours.get(RECORD, "")) if ours.get(NOTE) == MARK else None
    return None


def _starting_at(path: Path, data: mmap.mmap, offset: int | None) -> Any:
    """A TIFF whose first directory, the only one that Exiv2 reads whole, is the one at `offset`."""
    if not is_bigtiff(data[:4]):
        if offset:
            data[4:8] = struct.pack("<I" if data[:2] == b"II" else ">I", offset)
        return data
    # Exiv2 knows no BigTIFF, so Pillow writes the tags again as a classic one.
    classic = Image.Exif()
    with path.open("rb") as file:
        for tag, value in _verbatim(tiff_directory(file, offset)).items():
            if tag in (_EXIF_IFD, _GPS_IFD):
                classic[tag] = _verbatim(tiff_directory(file, value, tag))
            elif tag not in _LAYOUT:
                classic[tag] = value
    return classic.tobytes().removeprefix(b"Exif\0\0")


def _verbatim(tags: Any) -> dict[int, Any]:
    """Pillow reads text as Latin-1, but would write it as ASCII."""
    return {
        tag: value.encode("latin-1") if isinstance(value, str) and not value.isascii() else value
        for tag, value in tags.items()
        if tag != _INTEROP_IFD
    }


def _take(found: Metadata, path: Path, data: Any) -> None:
    try:
        image = opened(data)
    except exiv2.Exiv2Error:
        if suffix_of(path) in SAVED:  # many other formats have no tags
            found.damaged.add("tags")
        return
    put_all(found.exif, filter(_is_kept, image.exifData()))
    if image.iptcData().count():
        found.iptc.clear()
        for datum in image.iptcData():
            if not datum.tagName().startswith("Preview"):
                found.iptc.add(datum)
    xmp = image.xmpData()
    if not xmp.count() and (packet := image.xmpPacket().strip()):
        try:
            xmp = parse_xmp(packet.encode(errors="surrogateescape"))
        except exiv2.Exiv2Error:
            found.damaged.add("XMP")
    _take_xmp(found, xmp)
    for datum in image.exifData():
        if datum.key() == "Exif.Image.ImageResources":
            _take_rights(found, _bytes_of(datum))


def _take_rights(found: Metadata, resources: bytes) -> None:
    """Photoshop's copyright flag and address, which lie among its previews, go where XMP has them."""
    for match in re.finditer(rb"8BIM\x04([\x0a\x0b])\0\0\0\0(..)", resources, re.DOTALL):
        value = resources[match.end() :][: int.from_bytes(match[2], "big")]
        is_flag = match[1] == b"\x0a"
        key = "Xmp.xmpRights.Marked" if is_flag else "Xmp.xmpRights.WebStatement"
        if any(value) and key not in found.xmp:
            found.xmp[key] = "True" if is_flag else value.decode("latin-1").strip("\0")


def _take_xmp(found: Metadata, xmp: Any) -> None:
    put_all(found.xmp, (datum for datum in xmp if not _DROPPED_XMP.match(datum.key())))


def _is_kept(datum: Any) -> bool:
    if _DROPPED_EXIF.match(datum.key()) or datum.sizeDataArea():
        return False
    if datum.groupName() == "Image" and datum.tag() in _LAYOUT | _BLOCKS:
        return False
    # A camera's or a scanner's private tag may hold a preview too.
    return datum.size() < 500 or _JPEG not in _bytes_of(datum)


def _bytes_of(datum: Any) -> bytes:
    value = datum.getValue()
    return bytes(value.data()) if isinstance(value, exiv2.DataValue) else b""
