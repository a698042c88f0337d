"""What a file's suffix says it is."""

from pathlib import Path


def _suffixes(names: str) -> set[str]:
    return {f".{name}" for name in names.split()}


# Written pictures, by libvips's name for the format.
SAVED = {
    **dict.fromkeys((".jpg", ".jpeg", ".jpe", ".jfif"), "jpeg"),
    **dict.fromkeys((".tif", ".tiff"), "tiff"),
    ".png": "png",
    ".webp": "webp",
}
# Read pictures, by their decoder in `decoders`.
PICTURES = {
    **dict.fromkeys((*SAVED, ".gif", ".avif", ".apng", ".btf"), "vips"),
    **dict.fromkeys((".heic", ".heif", ".hif"), "heif"),
    **dict.fromkeys((".bmp", ".dib"), "bmp"),
    ".mpo": "mpo",
    **dict.fromkeys((".jp2", ".j2k", ".jpf", ".jpx", ".dpx", ".tga", ".pcx"), "ffmpeg"),
    **dict.fromkeys((".pbm", ".pgm", ".ppm", ".pnm", ".pam", ".sgi"), "ffmpeg"),
}
MAY_BE_ANIMATED = {".gif", ".webp", ".png", ".apng", ".avif"}

# Written videos, by FFmpeg's name for the container.
CONTAINERS = {".mp4": "mp4", ".mov": "mov", ".mkv": "matroska"}
VIDEOS = set(CONTAINERS) | _suffixes(
    "m4v qt 3gp 3g2 f4v mj2 webm avi divx mxf dv dif mpg mpeg mpe m1v m2v m2p vob vro mod tod "
    "ts mts m2ts m2t wtv wmv asf flv ogv rm rmvb y4m nut"
)
# Pictures that nothing here decodes. They are failures, so that no one takes a run for complete.
UNREADABLE = _suffixes(
    "pdf djvu djv eps psd psb xcf jxl jxr exr hdr cin pcd "
    "dng cr2 cr3 crw nef nrw arw raf orf rw2 pef srw 3fr fff iiq x3f r3d braw"
)
# Companions of pictures and videos, which a run need not mention.
SIDECARS = _suffixes(
    "xmp aae pp3 dop thm db ini txt md json xml csv tsv log md5 sha1 sha256 ifo bup cpi mpl bdm"
)


def suffix_of(path: Path) -> str:
    return path.suffix.lower()
