import struct
import zlib

import av
import numpy as np
import pillow_heif
import pytest
import pyvips
import tifffile
from archives import put
from helpers import distance, lab
from PIL import Image, PngImagePlugin

import colorize_core as cc
from colorize_core.files.reading import read_picture
from colorize_core.files.writing import write_picture


@pytest.fixture
def colorized(tiny):
    def run(source, name=None):
        (outcome,) = cc.colorize_files(source, name and source.with_name(name), tiny)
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
def test_every_way_of_saving_gives_the_clean_copys_colors(name, small, tiny, colorized, tmp_path):
    SAVED_AS[name](tmp_path / name, small)
    result = read_picture(colorized(tmp_path / name)).pixels
    assert result.dtype == (np.uint16 if "16" in name or "endian" in name else np.uint8)
    assert distance(result, cc.colorize(small, tiny)) < 0.8
    assert np.abs(lab(result)[..., 0] - lab(small)[..., 0]).mean() < 0.3


def test_cmyk_is_read_through_its_profile(small, tmp_path):
    with_profile("cmyk")(tmp_path / "press.tif", small)
    pixels = read_picture(tmp_path / "press.tif").pixels
    assert pixels.shape == (*small.shape, 3)
    assert np.corrcoef(lab(pixels)[..., 0].ravel(), lab(small)[..., 0].ravel())[0, 1] > 0.98


@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_rotation_comes_out_upright(orientation, small, tiny, colorized, tmp_path):
    stored = [small, small[:, ::-1], small[::-1, ::-1], small[::-1], small.T]
    stored += [np.rot90(small), small[::-1, ::-1].T, np.rot90(small, -1)]
    (exif := Image.Exif())[0x0112] = orientation
    Image.fromarray(stored[orientation - 1]).save(tmp_path / "a.png", exif=exif)
    result = Image.open(colorized(tmp_path / "a.png"))
    assert result.getexif().get(0x0112, 1) == 1
    assert np.array_equal(result, cc.colorize(small, tiny))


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


def test_every_page_is_kept(small, colorized, tmp_path):
    pages = [Image.fromarray(page) for page in (small, small.T, small[:50])]
    pages[0].save(tmp_path / "album.tif", save_all=True, append_images=pages[1:])
    colorized(tmp_path / "album.tif", "out.tif")
    names = "out.tif", "out.page2.tif", "out.page3.tif"
    assert [Image.open(tmp_path / name).size for name in names] == [page.size for page in pages]


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
@pytest.mark.parametrize("share", [0, 0.02, 0.5, 0.9])
def test_a_truncated_file_is_an_error(suffix, share, small, tiny, tmp_path):
    Image.fromarray(small).save(path := tmp_path / f"cut.{suffix}")
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])
    (outcome,) = cc.colorize_files(path, None, tiny)
    assert outcome.status == "failed" and path.name in outcome.message
    assert list(tmp_path.iterdir()) == [path]


def test_a_huge_picture_is_refused_from_its_header(small, tmp_path):
    Image.fromarray(small).save(path := tmp_path / "huge.png")
    data = path.read_bytes()
    header = b"IHDR" + struct.pack(">II", 30000, 30000) + data[24:29]
    path.write_bytes(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:])
    with pytest.raises(cc.InputError, match="500 megapixels"):
        read_picture(path)


def with_channels(photometric, *kinds):
    def save(path, grey):
        colors = [deep(grey)] * (3 if photometric == "rgb" else 1)
        others = [np.full(grey.shape, 65535 if kind else 0, np.uint16) for kind in kinds]
        tifffile.imwrite(
            path,
            np.dstack(colors + others),
            photometric=photometric,
            extrasamples=kinds,
            planarconfig="contig",
        )

    return save


def with_preview(place):
    def save(path, grey):
        with tifffile.TiffWriter(path) as file:
            if place == "after":
                file.write(grey)
            file.write(grey[::4, ::4], subfiletype=1, subifds=int(place == "above"))
            if place != "after":
                file.write(grey)

    return save


def with_gamma(gamma):
    def save(path, grey):
        light = np.where(grey > 10, ((grey / 255 + 0.055) / 1.055) ** 2.4, grey / 255 / 12.92)
        (chunks := PngImagePlugin.PngInfo()).add(b"gAMA", struct.pack(">I", round(gamma * 1e5)))
        put(path, (light**gamma * 65535).round().astype(np.uint16), pnginfo=chunks)

    return save


def by_ffmpeg(codec, pixels):
    def save(path, grey):
        encoder = av.CodecContext.create(codec, "w")
        encoder.height, encoder.width, encoder.pix_fmt = *grey.shape, pixels
        frame = av.VideoFrame.from_ndarray(np.dstack([deep(grey)] * 3), "rgb48le")
        (packet,) = encoder.encode(frame) + encoder.encode(None)
        path.write_bytes(bytes(packet))

    return save


def without_end_marker(path, grey):
    path.write_bytes(put(path, grey, quality=100).read_bytes()[:-2])


# Each with the channels and bits that it must be read with.
ODD_FILES = {
    "infrared.tif": (with_channels("rgb", 0), 3, 16),
    "selection.tif": (with_channels("minisblack", 0), 1, 16),
    "selections.tif": (with_channels("minisblack", 0, 0), 1, 16),
    "selection and alpha.tif": (with_channels("rgb", 0, 2), 4, 16),
    **{
        f"preview {place}.tif": (with_preview(place), 1, 8)
        for place in ("before", "above", "after")
    },
    "linear.png": (with_gamma(1), 1, 16),
    "mac.png": (with_gamma(1 / 1.8), 1, 16),
    "float.tif": (lambda p, g: tifffile.imwrite(p, np.float32(g / 255)), 1, 16),
    "float rgb.tif": (
        lambda p, g: tifffile.imwrite(p, np.dstack([g / 255] * 3), photometric="rgb"),
        3,
        16,
    ),
    "float 255.tif": (lambda p, g: tifffile.imwrite(p, np.float32(g)), 1, 16),
    "a.bmp": (put, 1, 8),
    "a.tga": (put, 1, 8),
    "a.pgm": (put, 1, 8),
    "a.jp2": (lambda p, g: put(p, deep(g)), 1, 16),
    "a.ppm": (by_ffmpeg("ppm", "rgb48be"), 3, 16),
    "a.dpx": (by_ffmpeg("dpx", "gbrp10le"), 3, 16),
    "a.heic": (
        lambda p, g: pillow_heif.from_pillow(Image.fromarray(g).convert("RGB")).save(p, quality=-1),
        3,
        8,
    ),
    "a.mpo": (lambda p, g: put(p, g, quality=100), 1, 8),
    "no end.jpg": (without_end_marker, 1, 8),
}


@pytest.mark.parametrize("name", ODD_FILES)
def test_an_odd_file_gives_its_photo(name, small, colorized, tmp_path):
    save, channels, bits = ODD_FILES[name]
    save(path := tmp_path / name, small)
    scan = read_picture(path)
    assert (scan.pixels.shape, scan.pixels.itemsize * 8, scan.pages) == (
        (*small.shape, channels),
        bits,
        1,
    )
    assert np.abs(scan.pixels[..., 0] / (2**bits - 1) * 255 - small).mean() < 0.6
    assert channels < 4 or scan.pixels[..., 3].all()
    assert np.abs(lab(read_picture(colorized(path)).pixels)[..., 0] - lab(small)[..., 0]).mean() < 1

    if "after" not in name:
        path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
        with pytest.raises(cc.InputError, match="cut short"):
            read_picture(path)


@pytest.mark.parametrize("odd", [np.nan, 9, -3])
def test_floats_of_no_clear_scale_are_refused(odd, small, tmp_path):
    pixels = np.float32(small / 255)
    pixels[5, 5] = odd
    tifffile.imwrite(tmp_path / "a.tif", pixels)
    with pytest.raises(cc.InputError, match="white is unknown"):
        read_picture(tmp_path / "a.tif")


def test_both_views_of_a_stereo_pair_are_kept(small, colorized, tmp_path):
    path = colorized(
        put(tmp_path / "a.mpo", small, save_all=True, append_images=[Image.fromarray(small.T)])
    )
    assert Image.open(path.with_suffix(".page2.png")).size == small.shape


def test_a_jpeg_2000_has_its_profile_and_resolution_read(astronaut, tmp_path):
    def box(name, body):
        return struct.pack(">I4s", len(body) + 8, name) + body

    colors = astronaut[300:400, 100:200]
    wide = (
        pyvips.Image.new_from_array(colors)
        .copy(interpretation="srgb")
        .icc_transform("p3", input_profile="srgb")
    )
    data = put(path := tmp_path / "a.jp2", wide.numpy()).read_bytes()
    header = data[data.index(b"ihdr") - 4 :][:22] + box(
        b"colr", b"\2\0\0" + wide.get("icc-profile-data")
    )
    header += box(b"res ", box(b"resc", struct.pack(">4H2b", 12, 1, 24, 1, 3, 3)))
    path.write_bytes(
        data[: data.index(b"jp2h") - 4] + box(b"jp2h", header) + data[data.index(b"jp2c") - 4 :]
    )
    scan = read_picture(path)
    assert distance(scan.pixels, colors) < 0.5 < 3 < distance(wide.numpy(), colors)
    assert scan.resolution == (24, 12)


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize("size", [(1, 1), (130, 3), (1100, 1000)])
def test_tagging_moves_the_pixels_unharmed(size, suffix, tmp_path):
    pixels = np.random.default_rng(0).integers(0, 65536, (*size, 3), np.uint16)
    write_picture(path := tmp_path / f"a.{suffix}", pixels)
    assert np.array_equal(pyvips.Image.new_from_file(str(path), fail_on="warning").numpy(), pixels)
    assert b"Colorized by a model" in Image.open(path).info["xmp"]
