"""Finds each job's earlier result, or a name for a new one that takes no other photo's place."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import count
from pathlib import Path

from ..errors import InputError
from ..imaging.pictures import Pictures
from ..settings import VideoSettings
from .films import open_footage
from .formats import CONTAINERS, suffix_of
from .likeness import Likeness, Sketch, film_likeness, likeness, look, look_distance
from .planning import Job, record_of
from .provenance import Recipe, Record, differences, fingerprint
from .reading import read_picture
from .video.clip import Clip
from .walking import name_key, path_key

_OPENED = 3


@dataclass(frozen=True)
class Place:
    target: Path
    earlier: Record | None = None  # of the result that is there
    outdated: str = ""  # why that result is not what this run would make
    is_free: bool = False  # nothing was there when the job began


class Places:
    """Jobs that want one name are a family; they and earlier results share NAME, NAME~2 and so on."""

    def __init__(self, jobs: list[Job], video: VideoSettings) -> None:
        self._video = video
        self.families: dict[str, list[Job]] = defaultdict(list)
        for job in jobs:
            self.families[path_key(job.target)].append(job)
        self._claimed: set[str] = set()
        self.fingerprint = cache(lambda job: fingerprint(job.sources))
        self._listing, self._record = cache(_listing), lru_cache(4096)(record_of)
        self._sketch = lru_cache(2)(_sketch)

    def find(self, job: Job, recipe: Recipe) -> Place:
        if not (place := self._earlier(job, recipe)):
            target = self._free(job)
            place = Place(target, is_free=not target.exists())
        self._claimed.add(path_key(place.target))
        return place

    def _earlier(self, job: Job, recipe: Recipe) -> Place | None:
        results = {path: record for path in self._candidates(job) if (record := self._record(path))}
        own = [path for path, record in results.items() if record.source == self.fingerprint(job)]
        for path in sorted(own, key=lambda path: results[path].recipe != recipe):
            changes = ", ".join(differences(results[path].recipe, recipe))
            return Place(path, results[path], changes and f"was made with another {changes}")
        relatives = self._fingerprints(job) if results else set()
        others = {
            path: record for path, record in results.items() if record.source not in relatives
        }
        for path, record in _nearest(job, others):
            if found := self._likeness(job, path, record):
                is_done = found == Likeness.SAME and not record.source  # no record: release 0.1.0
                version = "another version or part" if job.is_film else "another version"
                return Place(
                    path, record, "" if is_done else f"was made from {version} of the source"
                )
        if job.is_named and results:
            return Place(job.target, results[job.target], "was made from another source")
        return None

    def _candidates(self, job: Job) -> list[Path]:
        if job.is_named:
            return [job.target]
        named = self._listing(job.target.parent).get(name_key(job.target.name), [])
        return [path for path in named if self._is_open_to(job, path)]

    def _is_open_to(self, job: Job, path: Path) -> bool:
        key = path_key(path)
        return key not in self._claimed and (
            key not in self.families or key == path_key(job.target)
        )

    def _free(self, job: Job) -> Path:
        """The wanted name may hold a file that is no result; `Guard` decides about that."""
        if job.is_named:
            return job.target
        listed = self._listing(job.target.parent).get(name_key(job.target.name), [])
        taken = {name_key(path.name) for path in listed}
        for path in _numbered(job.target):
            is_there = name_key(path.name) in taken or os.path.lexists(path)
            is_stranger = path == job.target and os.path.lexists(path) and not record_of(path)
            if self._is_open_to(job, path) and (is_stranger or not is_there):
                # Later pages are written first, so a stopped run may have left another file's.
                page = record_of(page_target(path, 1))
                if not page or page.source in ("", self.fingerprint(job)):
                    return path
        raise AssertionError

    def _fingerprints(self, job: Job) -> set[str]:
        found = set()
        for relative in self.families[path_key(job.target)]:
            with suppress(OSError):  # it fails in its own turn
                found |= set() if relative.problem else {self.fingerprint(relative)}
        return found

    def _likeness(self, job: Job, result: Path, record: Record) -> Likeness:
        with suppress(InputError):
            first, _ = VideoSettings(frames=str(record.recipe.get("frames", ":"))).frame_range()
            if suffix_of(result) in CONTAINERS:
                source = open_footage(job, self._video).photos(first, None, False)
                return film_likeness(source, Clip(result).photos(0, None, False))
            lead = job.sources[min(first, len(job.sources) - 1)]
            return likeness(self._sketch(lead), self._sketch(result))
        return Likeness.OTHER


def _nearest(job: Job, results: dict[Path, Record]) -> list[tuple[Path, Record]]:
    """A hundred boxes may each have had a scan001.jpg, and opening every result would take too long."""
    known = [item for item in results.items() if item[1].look]
    if len(known) > _OPENED and not job.is_film:
        own = look(read_picture(job.source).pixels)
        known = sorted(known, key=lambda item: look_distance(own, item[1].look))[:_OPENED]
    return known + [item for item in results.items() if not item[1].look]


def page_target(first: Path, page: int) -> Path:
    return first.with_name(f"{first.stem}.page{page + 1}{first.suffix}")


def print_target(page: Path, number: int) -> Path:
    return page.with_name(f"{page.stem}.print{number + 1}{page.suffix}")


def _sketch(path: Path) -> Sketch:
    return Sketch.of(*Pictures(read_picture(path).pixels))


def _numbered(target: Path) -> Iterator[Path]:
    yield target
    yield from (target.with_name(f"{target.stem}~{number}{target.suffix}") for number in count(2))


def _listing(folder: Path) -> dict[str, list[Path]]:
    """The folder's files by their names, and again by their names less ~2."""
    named = defaultdict(list)
    for path in sorted(folder.iterdir(), key=lambda path: path.stem) if folder.is_dir() else ():
        for name in {path.name, re.sub(r"~[0-9]+$", "", path.stem) + path.suffix}:
            named[name_key(name)].append(path)
    return named
