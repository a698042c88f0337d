"""Opens a video file, and reads and makes the tags of its container."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import av

from ...errors import InputError
from ..formats import CONTAINERS, suffix_of
from ..provenance import MARK, Record

_DEMUXERS = "mov,matroska,avi,mpeg,mpegvideo,mpegts,mxf,asf,ogg,dv,flv,rm,wtv,yuv4mpegpipe,nut"
# These describe the original's encoding, and would be untrue of the result.
_STALE = re.compile(
    r"\w+_brands?$|minor_version|encoder|software|duration|bps|number_of_|_statistics|vendor_id|timecode"
    r"|\w*uid$|\w*umid$|operational_pattern|product_|toolkit_|application_platform"
)


def open_video(path: Path) -> "av.container.InputContainer":
    # An absolute path is never read as a URL, and a playlist in disguise may open nothing further.
    options = {"protocol_whitelist": "file", "format_whitelist": _DEMUXERS}
    # The PyAV of Python 3.10 refuses tags that are not UTF-8, unless it is told not to.
    lenient: dict[str, Any] = (
        {"metadata_errors": "replace"} if hasattr(av.container.Container, "metadata_errors") else {}
    )
    return av.open(str(path.absolute()), container_options=options, **lenient)


def picture_tracks(video: "av.container.InputContainer") -> list[Any]:
    """Without cover art."""
    still = av.stream.Disposition.attached_pic | av.stream.Disposition.timed_thumbnails
    return [track for track in video.streams.video if not track.disposition & still]


@contextmanager
def explained(problem: str) -> Iterator[None]:
    try:
        yield
    except av.FFmpegError as error:
        raise InputError(f"{problem}: {error.strerror}.") from error


def video_record(path: Path) -> Record | None:
    """None unless this library wrote the video."""
    if suffix_of(path) not in CONTAINERS or not path.is_file():
        return None
    try:
        with open_video(path) as video:
            comments = [value for value in video.metadata.values() if MARK in value]
    except (av.FFmpegError, OSError):
        return None
    return Record.from_text(comments[0].rpartition(MARK)[2]) if comments else None


def lasting_tags(tags: Mapping[str, str]) -> dict[str, str]:
    return {name.lower(): value for name, value in tags.items() if not _STALE.match(name.lower())}


def marked_tags(tags: Mapping[str, str], record: Record) -> dict[str, str]:
    """The record goes in the comment, the one tag that every container and tool keeps."""
    kept = lasting_tags(tags)
    comment = kept.get("comment", "").partition(MARK)[0].strip()
    return kept | {"comment": f"{comment} {MARK} {record.to_text()}".strip()}
