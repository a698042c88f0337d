import struct
import zlib

import numpy as np
import pytest
import pyvips
import tifffile
from helpers import distance, lab
from PIL import Image, ImageCms, IptcImagePlugin, JpegImagePlugin

import colorize_core as cc
from colorize_core.files.reading import is_result, read_picture

XMP = (
    b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
    b'<rdf:Description rdf:about="" xmlns:dc="http://purl.org/dc/elements/1.1/" dc:rights="Town archive"/>'
    b"</rdf:RDF></x:xmpmeta>"
)


@pytest.fixture
def colorized(dinov2):
    def run(source, name=None):
        (outcome,) = cc.colorize_files(source, name and source.with_name(name), dinov2)
        assert outcome.status == "colorized", outcome.message
        return outcome.target

    return run


def deep(grey):
    return grey.astype(np.uint16) * 257


def with_profile(profile):
    def save(path, grey):
        image = pyvips.Image.new_from_array(np.dstack([grey] * 3)).copy(interpretation="srgb")
        image.icc_transform(profile, input_profile="srgb").write_to_file(str(path))

    return save


SAVED_AS = {
    "grey16.png": lambda p, g: Image.fromarray(deep(g)).save(p),
    "palette.png": lambda p, g: Image.fromarray(g).convert("P").save(p),
    "alpha.png": lambda p, g: Image.fromarray(g).convert("LA").save(p),
    "white.tif": lambda p, g: tifffile.imwrite(p, 255 - g, photometric="miniswhite"),
    "white16.tif": lambda p, g: tifffile.imwrite(p, deep(255 - g), photometric="miniswhite"),
    "big-endian.tif": lambda p, g: tifffile.imwrite(p, np.dstack([deep(g)] * 3), byteorder=">"),
    "p3.png": with_profile("p3"),
    "lossless.webp": lambda p, g: Image.fromarray(g).save(p, lossless=True),
    "Großmutter 写真 (1) [2].PNG": lambda p, g: Image.fromarray(g).save(p),
    "really a png.tif": lambda p, g: Image.fromarray(g).save(p, "PNG"),
    "still.gif": lambda p, g: Image.fromarray(g).save(p),
}


@pytest.mark.parametrize("name", SAVED_AS)
def test_every_way_of_saving_gives_the_clean_copys_colors(name, small, dinov2, colorized, tmp_path):
    SAVED_AS[name](tmp_path / name, small)
    result = read_picture(colorized(tmp_path / name)).pixels
    assert result.dtype == (np.uint16 if "16" in name or "endian" in name else np.uint8)
    assert distance(result, cc.colorize(small, dinov2)) < 0.8
    assert np.abs(lab(result)[..., 0] - lab(small)[..., 0]).mean() < 0.3


def test_cmyk_is_read_through_its_profile(small, tmp_path):
    with_profile("cmyk")(tmp_path / "press.tif", small)
    pixels = read_picture(tmp_path / "press.tif").pixels
    assert pixels.shape == (*small.shape, 3)
    assert np.corrcoef(lab(pixels)[..., 0].ravel(), lab(small)[..., 0].ravel())[0, 1] > 0.98


@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_rotation_comes_out_upright(orientation, small, dinov2, colorized, tmp_path):
    stored = [small, small[:, ::-1], small[::-1, ::-1], small[::-1], small.T]
    stored += [np.rot90(small), small[::-1, ::-1].T, np.rot90(small, -1)]
    (exif := Image.Exif())[0x0112] = orientation
    Image.fromarray(stored[orientation - 1]).save(tmp_path / "a.png", exif=exif)
    result = Image.open(colorized(tmp_path / "a.png"))
    assert result.getexif().get(0x0112, 1) == 1
    assert np.array_equal(result, cc.colorize(small, dinov2))


@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_sixteen_bits_and_alpha_survive(suffix, colorized, tmp_path):
    pixels = np.random.default_rng(0).integers(0, 65536, (40, 50, 2), np.uint16)
    tifffile.imwrite(
        tmp_path / "a.tif", pixels, photometric="minisblack", extrasamples=["unassalpha"]
    )
    result = read_picture(colorized(tmp_path / "a.tif", f"b.{suffix}")).pixels
    assert np.array_equal(result[..., 3], pixels[..., 1])
    assert np.abs(lab(result)[..., 0] - lab(pixels[..., 0])[..., 0]).max() < 0.01


@pytest.mark.parametrize("suffix", ["jpg", "webp"])
def test_sixteen_bits_are_scaled_for_eight_bit_formats(suffix, small, colorized, tmp_path):
    Image.fromarray(deep(small)).save(tmp_path / "a.png")
    result = Image.open(colorized(tmp_path / "a.png", f"b.{suffix}"))
    assert np.abs(lab(result)[..., 0] - lab(small)[..., 0]).mean() < 1


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
def test_metadata_survives_as_the_docs_say(suffix, small, colorized, tmp_path):
    (exif := Image.Exif())[0x013B] = "A. Photographer"
    exif[0x010E] = "Café, 1908".encode("latin-1")
    Image.fromarray(small).save(tmp_path / "a.jpg", exif=exif, xmp=XMP, dpi=(600, 600))
    path = colorized(tmp_path / "a.jpg", f"b.{suffix}")
    result = Image.open(path)
    result.load()
    xmp = result.info["XML:com.adobe.xmp"] if suffix == "png" else result.info["xmp"].decode()
    assert "Town archive" in xmp and "Colorized by a model" in xmp
    assert is_result(path) and not is_result(tmp_path / "a.jpg")
    profile = ImageCms.core.profile_frombytes(result.info["icc_profile"])
    assert "sRGB" in profile.profile_description
    if suffix != "tif":
        assert result.getexif()[0x013B] == "A. Photographer"
        assert result.getexif()[0x010E] == "Café, 1908"
    dpi = result.getexif()[0x011A] if suffix == "webp" else result.info["dpi"][0]
    assert float(dpi) == pytest.approx(600, abs=0.1)
    if suffix == "jpg":
        assert JpegImagePlugin.get_sampling(result) == 0


@pytest.mark.parametrize("suffix", ["jpg", "tif"])
def test_an_iptc_caption_survives(suffix, small, colorized, tmp_path):
    record = b"\x1c\x02\x78\x00\x0bHarvest day"
    block = b"Photoshop 3.0\x008BIM\x04\x04\x00\x00" + struct.pack(">I", len(record)) + record
    if suffix == "jpg":
        Image.fromarray(small).save(
            tmp_path / "a.jpg", extra=b"\xff\xed" + struct.pack(">H", len(block) + 2) + block
        )
    else:
        tifffile.imwrite(tmp_path / "a.tif", small, extratags=[(33723, 7, len(record), record)])
    path = colorized(tmp_path / f"a.{suffix}")
    assert record in path.read_bytes()
    if suffix == "jpg":
        assert IptcImagePlugin.getiptcinfo(Image.open(path))[2, 120] == b"Harvest day"


def test_every_page_is_kept(small, colorized, tmp_path):
    pages = [Image.fromarray(page) for page in (small, small.T, small[:50])]
    pages[0].save(tmp_path / "album.tif", save_all=True, append_images=pages[1:])
    colorized(tmp_path / "album.tif", "out.tif")
    names = "out.tif", "out.page2.tif", "out.page3.tif"
    assert [Image.open(tmp_path / name).size for name in names] == [page.size for page in pages]


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
@pytest.mark.parametrize("share", [0, 0.02, 0.5, 0.9])
def test_a_truncated_file_is_an_error(suffix, share, small, dinov2, tmp_path):
    Image.fromarray(small).save(path := tmp_path / f"cut.{suffix}")
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])
    (outcome,) = cc.colorize_files(path, None, dinov2)
    assert outcome.status == "failed" and path.name in outcome.message
    assert list(tmp_path.iterdir()) == [path]


def test_an_undecodable_format_is_named(small, dinov2, tmp_path):
    Image.fromarray(small).save(tmp_path / "a.bmp")
    (outcome,) = cc.colorize_files(tmp_path, tmp_path / "out", dinov2)
    assert outcome.status == "failed" and "BMP" in outcome.message


def test_a_huge_picture_is_refused_from_its_header(small, tmp_path):
    Image.fromarray(small).save(path := tmp_path / "huge.png")
    data = path.read_bytes()
    header = b"IHDR" + struct.pack(">II", 30000, 30000) + data[24:29]
    path.write_bytes(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:])
    with pytest.raises(cc.InputError, match="500 megapixels"):
        read_picture(path)
