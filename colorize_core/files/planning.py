"""Decides which files a run reads and what each result would be called, before any work is done."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..errors import InputError
from ..settings import VideoSettings
from .formats import CONTAINERS, PICTURES, SAVED, SIDECARS, UNREADABLE, VIDEOS, suffix_of
from .metadata.reading import picture_record
from .provenance import Record
from .video.container import video_record
from .video.stills import is_animated
from .walking import NO_FILE, real_path, walk

_NUMBERED = re.compile(r"(.*?)([0-9]+)")


@dataclass(frozen=True)
class Job:
    source: Path
    target: Path
    name: Path  # below the input, for matching hints and references
    root: Path | None = (
        None  # the output folder; None for a result beside its source, or a named one
    )
    problem: str | None = None
    is_film: bool = False
    frames: tuple[Path, ...] = ()  # of a film of numbered pictures; `source` is the first
    is_named: bool = False  # the user chose the result's very name
    is_in_folder: bool = False  # the result's folders mirror the source's, as deep as `name` goes

    @property
    def sources(self) -> tuple[Path, ...]:
        return self.frames or (self.source,)


@dataclass(frozen=True)
class Plan:
    jobs: list[Job]  # in a fixed order; `placing` keeps apart those with one target
    unknown: list[Job]  # files in the folders that are neither pictures, videos nor sidecars


def plan(inputs: Sequence[Path], output: Path | None, video: VideoSettings) -> Plan:
    for path in inputs:
        if not os.path.lexists(path):
            raise InputError(f"There is no file or folder {path}.")
    is_file = output is not None and bool(output.suffix) and not output.is_dir()
    if output and is_file and len(inputs) == 1 and inputs[0].is_file():
        return Plan([_named(_job(inputs[0], output, Path(inputs[0].name)), output)], [])

    found: dict[Path, Job] = {}
    for path in inputs:
        for job in _expand(path, output, len(inputs) > 1):
            found.setdefault(real_path(job.source.parent) / job.source.name, job)
    jobs: list[Job] = []
    unknown: list[Job] = []
    given = set(inputs)
    for job in found.values():
        is_known = suffix_of(job.source) in PICTURES or suffix_of(job.source) in VIDEOS | UNREADABLE
        (jobs if is_known or job.problem or job.source in given else unknown).append(job)
    if not jobs:
        raise InputError(
            f"Found no pictures or videos to colorize in {', '.join(map(str, inputs))}."
        )
    if video.sequence:
        jobs = _with_reels(jobs, video)
        if output and is_file and suffix_of(output) in CONTAINERS:
            if len(jobs) > 1:
                raise InputError(f"{output} can hold one film, but there are {len(jobs)} inputs.")
            return Plan([_named(jobs[0], output)], [])
    return Plan([replace(job, target=_writable(job, video.prores)) for job in jobs], unknown)


def record_of(path: Path) -> Record | None:
    """None unless the file is a result of this library."""
    return video_record(path) if suffix_of(path) in CONTAINERS else picture_record(path)


def _job(source: Path, target: Path, name: Path, root: Path | None = None) -> Job:
    return Job(
        source, target, name, root, is_film=suffix_of(source) in VIDEOS or is_animated(source)
    )


def _named(job: Job, output: Path) -> Job:
    allowed = CONTAINERS if job.is_film else SAVED
    if suffix_of(output) not in allowed:
        raise InputError(f"Cannot write {output}. End its name in one of {', '.join(allowed)}.")
    return replace(job, target=output, root=None, is_named=True)


def _expand(path: Path, output: Path | None, several: bool) -> Iterator[Job]:
    if not path.is_dir():
        # A shell's *.jpg takes in the last run's results too.
        if not (several and record_of(path)):
            beside = path.with_name(f"{path.stem}_colorized{path.suffix}")
            job = _job(path, output / path.name if output else beside, Path(path.name), output)
            yield job if path.is_file() else replace(job, problem=f"{path} {NO_FILE}")
        return
    real = Path(os.path.abspath(path))
    root = output or real.parent / f"{real.name}_colorized"
    mirror = root / real.name if output and several else root
    if real_path(mirror) == real_path(path):
        raise InputError(
            f"Results would replace the originals in {path}. Choose another output folder."
        )
    for source, problem in walk(path):
        name = source.relative_to(path)
        if problem:
            yield Job(source, mirror / name, name, root, problem)
        elif suffix_of(source) not in SIDECARS and not record_of(source):
            yield replace(_job(source, mirror / name, name, root), is_in_folder=True)


def _with_reels(jobs: list[Job], video: VideoSettings) -> list[Job]:
    """Pictures in one folder whose names differ only in a final number become one film."""
    groups: dict[object, list[tuple[int, Job]]] = defaultdict(list)
    for job in jobs:
        match = _NUMBERED.fullmatch(job.source.stem)
        if match and not job.is_film and not job.problem:
            groups[job.source.parent, match[1], job.source.suffix].append((int(match[2]), job))
        else:
            groups[job].append((0, job))
    if all(len(group) == 1 for group in groups.values()):
        raise InputError("Found no sequence: pictures named like scan0001.tif, scan0002.tif.")
    return [
        _reel([job for _, job in sorted(group, key=lambda pair: pair[0])], video)
        if len(group) > 1
        else group[0][1]
        for group in groups.values()
    ]


def _reel(frames: list[Job], video: VideoSettings) -> Job:
    """Its target is that of the first frame in the range, or with ProRes one video."""
    first, lead = frames[0], frames[min(video.frame_range()[0], len(frames) - 1)]
    title = first.source.stem.rstrip("0123456789").rstrip("._- ")
    title = title or Path(os.path.abspath(first.source)).parent.name
    return replace(
        first,
        target=lead.target.with_name(f"{title}.mov") if video.prores else lead.target,
        name=first.name.with_name(title + first.source.suffix),
        is_film=True,
        frames=tuple(job.source for job in frames),
    )


def _writable(job: Job, prores: bool) -> Path:
    """A format that cannot be written gets another suffix added, which keeps names apart."""
    suffix = suffix_of(job.target)
    if job.is_film and prores:
        fits, other = suffix in (".mov", ".mkv"), ".mov"
    elif job.is_film and not job.frames:
        fits, other = suffix in CONTAINERS, ".mp4"
    else:
        fits, other = suffix in SAVED, ".png"
    return job.target if fits or job.problem else job.target.with_name(job.target.name + other)
