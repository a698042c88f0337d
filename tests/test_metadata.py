"""An archive's rights and captions survive, and no hidden picture does. Pillow reads them back."""

import base64
import io
import struct

import numpy as np
import pytest
import tifffile
from archives import put, run_one
from PIL import Image, ImageCms, JpegImagePlugin, PngImagePlugin

from colorize_core.files.metadata.reading import picture_record, read_metadata

ARTIST, COPYRIGHT, MAKE, DATE_TAKEN, EXIF_IFD, GPS_IFD = 315, 33432, 271, 36867, 34665, 34853
CAPTION = b"\x1c\x02\x78\x00\x0bHarvest day\x1c\x02\x19\x00\x07grandma"
WRITTEN = ["jpg", "png", "tif", "webp"]


def xmp_with(properties):
    return (
        '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        '<rdf:Description rdf:about="" xmlns:dc="http://purl.org/dc/elements/1.1/" '
        'xmlns:xmp="http://ns.adobe.com/xap/1.0/" xmlns:xmpGImg="http://ns.adobe.com/xap/1.0/g/img/">'
        f"{properties}</rdf:Description></rdf:RDF></x:xmpmeta>"
    ).encode()


def photoshop_segment(*resources):
    block = b"Photoshop 3.0\0" + b"".join(
        b"8BIM" + struct.pack(">HHI", kind, 0, len(body)) + body + b"\0" * (len(body) % 2)
        for kind, body in resources
    )
    return b"\xff\xed" + struct.pack(">H", len(block) + 2) + block


def loaded(path):
    """Its EXIF with both subdirectories, and its XMP."""
    with Image.open(path) as picture:
        exif = picture.getexif()
        tags = {**exif, **exif.get_ifd(EXIF_IFD), GPS_IFD: exif.get_ifd(GPS_IFD)}
        return tags, picture.info["xmp"].decode(), picture.info


@pytest.mark.parametrize("suffix", WRITTEN)
@pytest.mark.parametrize("given", ["jpg", "tif", "big.tif"])
def test_rights_and_captions_survive_in_every_format(given, suffix, small, tiny, tmp_path):
    exif, xmp = Image.Exif(), xmp_with("<dc:source>Town archive</dc:source>")
    exif.update({ARTIST: "Städtisches Archiv".encode(), COPYRIGHT: "(c) City", MAKE: "Epson"})
    exif[EXIF_IFD], exif[GPS_IFD] = (
        {DATE_TAKEN: "1946:05:01 12:00:00"},
        {1: "N", 2: (40.0, 42.0, 0.0)},
    )
    if given == "jpg":
        options = {"exif": exif, "xmp": xmp, "extra": photoshop_segment((0x404, CAPTION))}
    else:
        options = {"tiffinfo": {**exif, 700: xmp, 33723: CAPTION}, "big_tiff": given == "big.tif"}
    source = put(tmp_path / f"a.{given}", small, dpi=(600, 600), **options)
    path = run_one(source, tmp_path / f"b.{suffix}", tiny).target
    tags, xmp, info = loaded(path)
    assert tags[ARTIST].encode("latin-1").decode() == "Städtisches Archiv"
    assert [tags[tag] for tag in (COPYRIGHT, MAKE, DATE_TAKEN)] == [
        "(c) City",
        "Epson",
        "1946:05:01 12:00:00",
    ]
    assert tags[GPS_IFD][2] == (40, 42, 0)
    assert "Town archive" in xmp and "Colorized by a model" in xmp
    if suffix == "webp":
        assert "Harvest day" in xmp and "grandma" in xmp
    else:
        held = (
            bytes.fromhex("".join(info["Raw profile type iptc"].split()[2:]))
            if suffix == "png"
            else path.read_bytes()
        )
        assert CAPTION[:16] in held and CAPTION[16:] in held
    assert float(tags[282] if suffix == "webp" else info["dpi"][0]) == pytest.approx(600, abs=0.1)
    assert "sRGB" in ImageCms.core.profile_frombytes(info["icc_profile"]).profile_description
    assert picture_record(path) and not picture_record(source)
    if suffix == "jpg":
        assert JpegImagePlugin.get_sampling(Image.open(path)) == 0


@pytest.mark.parametrize("suffix", WRITTEN)
def test_comments_and_png_texts_survive(suffix, small, tiny, tmp_path):
    comment = "Café <b>, 1908".encode("latin-1")
    path = run_one(
        put(tmp_path / "a.jpg", small, comment=comment), tmp_path / f"b.{suffix}", tiny
    ).target
    _, xmp, info = loaded(path)
    if suffix in ("jpg", "png"):
        assert (
            info["comment"] == comment if suffix == "jpg" else info["Comment"] == "Café <b>, 1908"
        )
    else:
        assert "Café &lt;b&gt;, 1908" in xmp

    texts, chunks = (
        {"Copyright": "Архив", "Description": "A fair", "Box": "12a"},
        PngImagePlugin.PngInfo(),
    )
    for keyword, text in texts.items():
        chunks.add_text(keyword, text)
    path = run_one(
        put(tmp_path / "c.png", small, pnginfo=chunks), tmp_path / f"d.{suffix}", tiny
    ).target
    _, xmp, info = loaded(path)
    assert (
        texts.items() <= info.items() if suffix == "png" else all(t in xmp for t in texts.values())
    )


@pytest.mark.parametrize("size", [61_000, 65_000, 200_000])
def test_large_xmp_survives_a_jpeg_with_the_mark(size, small, tiny, tmp_path):
    text = base64.b32encode(np.random.default_rng(0).bytes(size))[:size].decode()
    xmp = xmp_with(f"<dc:source>{text}</dc:source><dc:coverage>Ghent</dc:coverage>")
    jpeg = run_one(
        put(tmp_path / "a.tif", small, tiffinfo={700: xmp}), tmp_path / "b.jpg", tiny
    ).target
    assert picture_record(jpeg).source and "Ghent" in loaded(jpeg)[1]
    header = b"http://ns.adobe.com/xmp/extension/\0"
    parts = [
        body[len(header) + 40 :] for _, body in Image.open(jpeg).applist if body.startswith(header)
    ]
    assert text in loaded(jpeg)[1] + b"".join(parts).decode()
    assert text in loaded(run_one(jpeg, tmp_path / "c.tif", tiny).target)[1]


@pytest.mark.parametrize("suffix", WRITTEN)
def test_no_hidden_picture_survives(suffix, small, tiny, tmp_path):
    Image.fromarray(small[::-1]).save(buffer := io.BytesIO(), "JPEG")
    hidden = buffer.getvalue()
    entries = struct.pack("<HHIIHHII", 513, 4, 1, 56, 514, 4, 1, len(hidden))
    artist = struct.pack("<HHHI4sI", 1, ARTIST, 2, 4, b"Ann\0", 26)
    exif = b"Exif\0\0II*\0\x08\0\0\0" + artist + b"\2\0" + entries + b"\0" * 4 + hidden
    text = base64.b64encode(hidden).decode()
    xmp = xmp_with(
        '<xmp:Thumbnails><rdf:Alt><rdf:li rdf:parseType="Resource">'
        f"<xmpGImg:image>{text}</xmpGImg:image></rdf:li></rdf:Alt></xmp:Thumbnails>"
    )
    extra = photoshop_segment((0x404, CAPTION), (0x40C, bytes(28) + hidden))
    source = put(tmp_path / "a.jpg", small, exif=exif, xmp=xmp, extra=extra)
    assert source.read_bytes().count(hidden) == 2
    path = run_one(source, tmp_path / f"b.{suffix}", tiny).target
    tags, xmp, info = loaded(path)
    assert tags[ARTIST] == "Ann" and text[400:440] not in xmp
    assert hidden[-100:] not in path.read_bytes()
    assert hidden[-100:].hex() not in "".join(str(value) for value in info.values()).replace(
        "\n", ""
    )


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("bigtiff", [False, True])
def test_each_page_has_its_own_caption_and_the_albums_rights(bigtiff, order, small, tmp_path):
    with tifffile.TiffWriter(path := tmp_path / "a.tif", bigtiff=bigtiff, byteorder=order) as file:
        file.write(small, description="front", metadata=None, extratags=[(COPYRIGHT, 2, 0, "City")])
        file.write(small, description="back", metadata=None)
    before = path.read_bytes()
    exif = {datum.tagName(): datum.toString() for datum in read_metadata(path, 1).exif}
    assert (exif["ImageDescription"], exif["Copyright"]) == ("back", "City")
    assert path.read_bytes() == before


def test_a_private_tag_goes_only_if_it_holds_a_picture(small, tiny, tmp_path):
    preview = put(tmp_path / "preview.jpg", small).read_bytes()
    tags = [(65000, 7, len(preview), preview), (65001, 7, 900, b"shelf B12" * 100)]
    tifffile.imwrite(tmp_path / "a.tif", small, extratags=tags)
    kept, *_ = loaded(run_one(tmp_path / "a.tif", None, tiny).target)
    assert 65000 not in kept and kept[65001].startswith(b"shelf B12")


def test_stray_bytes_cost_no_xmp_and_worse_damage_is_named(small, tiny, tmp_path):
    xmp = xmp_with("<dc:source>Town archive</dc:source><dc:coverage>??</dc:coverage>")
    outcome = run_one(put(tmp_path / "a.jpg", small, xmp=xmp.replace(b"??", b"\xe9\1")), None, tiny)
    assert "Town archive" in loaded(outcome.target)[1] and not outcome.message
    outcome = run_one(put(tmp_path / "b.jpg", small, xmp=xmp.replace(b"??", b"<b>")), None, tiny)
    assert "Damaged XMP" in outcome.message and picture_record(outcome.target).source


@pytest.mark.parametrize("suffix", ["jpg", "tif"])
def test_photoshops_copyright_notice_survives(suffix, small, tiny, tmp_path):
    segment = photoshop_segment((0x40A, b"\1"), (0x40B, b"Ask at the desk"))
    source = put(tmp_path / f"a.{suffix}", small, extra=segment, tiffinfo={34377: segment[18:]})
    xmp = loaded(run_one(source, None, tiny).target)[1]
    assert 'Marked="True"' in xmp and 'WebStatement="Ask at the desk"' in xmp
