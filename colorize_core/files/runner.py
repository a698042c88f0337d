"""Works through a list of jobs, with the disk's share overlapping the network's."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from pathlib import Path

import torch

from ..atomic import make_private_as, replacing
from ..errors import InputError
from ..imaging.pictures import Pictures
from ..imaging.workers import lone_threads
from ..pipeline import Pipeline
from ..prediction import Frame, Progress
from ..prints.toning import is_in_color
from ..settings import VideoSettings
from .films import colorized_frames, frame_targets, open_footage
from .formats import CONTAINERS, suffix_of
from .guard import Guard
from .guides import Guides
from .likeness import look
from .metadata.reading import read_metadata
from .outcomes import Outcome, Tell, noting_warnings
from .placing import Place, Places, page_target, print_target
from .planning import Job, record_of
from .provenance import Recipe, Record, changed
from .reading import Scan, read_picture
from .uncertainty import uncertainty
from .video.container import explained
from .video.stills import Reel
from .video.writing import write_video
from .writing import encode

# What one file can cause; anything else, such as a missing model, stops the run.
_FILE_ERRORS = (InputError, OSError, MemoryError, torch.cuda.OutOfMemoryError)
# No other picture is held in memory beside one of more pixels than this.
_LARGE = 20_000_000


@dataclass(frozen=True)
class _Task:
    """A job that has work to do. Its result is written last, so that it vouches for all `parts`."""

    job: Job
    place: Place
    record: Record
    scan: Scan | None  # a picture's first page
    parts: list[Path]  # the results of later pages or frames
    notes: set[str] = field(default_factory=set)  # what the user should be told

    @property
    def sources(self) -> set[str]:
        """The fingerprints of the originals whose results it may replace."""
        return {self.record.source, self.place.earlier.source if self.place.earlier else ""}


@dataclass(frozen=True)
class Runner:
    pipeline: Pipeline
    video: VideoSettings
    guides: Guides
    skip_color: bool
    save_prints: bool
    guard: Guard
    places: Places
    written: list[Path] = field(default_factory=list)

    def outcomes(self, jobs: list[Job], progress: Progress, tell: Tell) -> Iterator[Outcome]:
        """While one file is coloured, a thread saves the one before and then reads the one after."""
        with lone_threads(1) as disk:
            saving: list[Future[Outcome]] = []
            ahead: list[Future[_Task | Outcome]] = []
            for number, job in enumerate(jobs):

                def within_file(done: int, of: int, start: int = 1000 * number) -> None:
                    progress(start + min(1000, 1000 * done // of), 1000 * len(jobs))

                tell(f"{number + 1} of {len(jobs)}: {job.name}")
                task = (ahead.pop() if ahead else disk.submit(self._read, job)).result()
                overlaps = not _is_large(task)
                if overlaps and number + 1 < len(jobs):
                    ahead.append(disk.submit(self._read, jobs[number + 1]))
                saving.append(disk.submit(self._color(task, within_file)))
                del task  # and with it the original's pixels
                while len(saving) > overlaps:
                    yield saving.pop(0).result()
                within_file(1, 1)
            yield from (future.result() for future in saving)

    def _read(self, job: Job) -> _Task | Outcome:
        try:
            if job.problem:
                raise InputError(job.problem)
            for source in job.sources:
                self.guard.check_source(source)
            self.guard.check_place(job.target)
            record = Record(self.places.fingerprint(job), self._recipe(job))
            place = self.places.find(job, record.recipe)
            self.guard.check_target(place.target)
            if place.earlier and not self.guard.overwrite:
                if place.outdated:
                    return _not_done(job, place.target, place.outdated)
                parts = self._parts(job, place, place.earlier.pages)
                if all(record_of(part) == place.earlier for part in parts):
                    message = f"{place.target} is done; use overwrite to redo it."
                    return Outcome(job.source, place.target, "done before", message)
            scan = None if job.is_film else read_picture(job.source)
            if scan:
                record = replace(record, pages=scan.pages, look=look(scan.pixels))
            task = _Task(job, place, record, scan, self._parts(job, place, record.pages))
            return self._blocked(task) or task
        except _FILE_ERRORS as error:
            return _failure(job, error)

    def _recipe(self, job: Job) -> Recipe:
        recipe = {"model": self.pipeline.colorizer.fingerprint, **changed(self.pipeline.settings)}
        if job.is_film:
            first, end = self.video.frame_range()
            recipe |= changed(replace(self.video, frames=f"{first or ''}:{end or ''}"))
        else:
            recipe.pop("recolor", None)
            recipe |= {"save_prints": True} if self.save_prints else {}
        return recipe | self.guides.recipe(job)

    def _parts(self, job: Job, place: Place, pages: int) -> list[Path]:
        if job.frames and suffix_of(place.target) not in CONTAINERS:
            return list(frame_targets(job, place.target, self.video).values())[1:]
        return [page_target(place.target, page) for page in range(1, pages)]

    def _blocked(self, task: _Task) -> Outcome | None:
        """A stopped run, or a trial of some frames, may have left parts without their first."""
        for part in task.parts:
            self.guard.check_part(part, task.sources)
            if not self.guard.overwrite and record_of(part) not in (None, task.record):
                return _not_done(task.job, part, "was made with other frames or settings")
        return None

    def _color(self, task: _Task | Outcome, progress: Progress) -> Callable[[], Outcome]:
        """Does the network's share of a job, and returns the disk's."""
        if isinstance(task, Outcome):
            outcome = task
            return lambda: outcome
        job, scan, task = task.job, task.scan, replace(task, scan=None)
        try:
            if scan is None:
                with noting_warnings(task.notes):
                    self._film(task, progress)
                outcome = _colorized(task)
            elif self.skip_color and scan.pages == 1 and is_in_color(*Pictures(scan.pixels)):
                outcome = Outcome(job.source, task.place.target, "already in colour")
            else:
                for page, target in enumerate(task.parts, 1):
                    self._later_page(task, page, target)
                    progress(page, scan.pages)
                task, result = self._page(task, scan, 0, task.place.target)
                return lambda: self._finish(task, result)
        except _FILE_ERRORS as error:
            outcome = _failure(job, error)
        return lambda: outcome

    def _page(self, task: _Task, scan: Scan, page: int, target: Path) -> tuple[_Task, Scan]:
        """The page in colour, and the task with that page's record."""
        job, record = task.job, task.record
        photos = Pictures(scan.pixels, expendable=not self.save_prints)

        def watch(frame: Frame) -> Frame:
            nonlocal record
            record = replace(record, uncertainty=uncertainty(frame))
            return frame

        painted, mask = self.guides.painted(job, 0, photos.size), self.guides.read("mask", job)
        with noting_warnings(task.notes):
            pixels = self._pipeline(job).colorize(photos, painted, mask, film=False, watch=watch)
        task = replace(task, record=record)
        if self.save_prints:
            prints = self.pipeline.prints(photos, *Pictures(pixels))
            parts = [print_target(target, number) for number in range(len(prints))]
            for part in parts:
                self.guard.check_part(part, task.sources)
            for part, cut in zip(parts, prints, strict=True):
                self._save(task, job.source, page, part, replace(scan, pixels=cut.numpy()))
        return task, replace(scan, pixels=pixels)

    def _later_page(self, task: _Task, page: int, target: Path) -> None:
        task, result = self._page(task, read_picture(task.job.source, page), page, target)
        self._save(task, task.job.source, page, target, result)

    def _finish(self, task: _Task, result: Scan) -> Outcome:
        try:
            self._save(task, task.job.source, 0, task.place.target, result)
        except _FILE_ERRORS as error:
            return _failure(task.job, error)
        if task.parts:
            task.notes.add(f"{task.record.pages} pages, one file each.")
        return _colorized(task)

    def _save(self, task: _Task, source: Path, page: int, target: Path, result: Scan) -> None:
        metadata = read_metadata(source, page)
        with self._replacing(task, source, target) as partial:
            encode(partial, target, result, metadata, task.record)
        task.notes.update(f"Damaged {kind} could not be carried over." for kind in metadata.damaged)

    def _film(self, task: _Task, progress: Progress) -> None:
        job, target, settings = task.job, task.place.target, self.video
        if settings.prores and suffix_of(target) == ".mp4":
            raise InputError(f"{target} cannot hold ProRes. End its name in .mov.")
        footage, pipeline = open_footage(job, settings), self._pipeline(job)
        painted = self.guides.painted(job, settings.frame, None)
        mask = self.guides.read("mask", job)
        results = colorized_frames(footage, pipeline, settings, painted, mask, progress)
        if container := CONTAINERS.get(suffix_of(target)):
            with (
                explained(f"Cannot turn {job.source} into {target}"),
                self._replacing(task, job.source, target) as partial,
            ):
                is_layer = pipeline.settings.layer
                write_video(partial, container, footage, results, settings, task.record, is_layer)
        else:
            assert isinstance(footage, Reel)
            scans = (Scan(result.numpy(), footage.resolution, 1) for _, result in results)
            opening = next(scans)
            first, *later = frame_targets(job, target, settings).items()
            for scan, (source, part) in zip(scans, later, strict=True):
                self._save(task, source, 0, part, scan)
            self._save(task, first[0], 0, target, opening)
        task.notes.update(footage.notes)

    def _replacing(self, task: _Task, source: Path, target: Path) -> AbstractContextManager[Path]:
        if task.job.is_in_folder:
            for level in reversed(range(len(task.job.name.parts))):
                make_private_as(target.absolute().parents[level], source.absolute().parents[level])
        self.written.append(target)
        is_new = task.place.is_free if target == task.place.target else not target.exists()
        return replacing(target, [source], new=is_new)

    def _pipeline(self, job: Job) -> Pipeline:
        if self.pipeline.reference:  # one for all files, encoded once
            return self.pipeline
        own = self.guides.read("reference", job)
        return Pipeline.prepare(self.pipeline.colorizer, self.pipeline.settings, own)


def _is_large(task: _Task | Outcome) -> bool:
    scan = task.scan if isinstance(task, _Task) else None
    return scan is not None and scan.pixels[..., 0].size > _LARGE


def _colorized(task: _Task) -> Outcome:
    message = " ".join([f"{task.job.source}:", *sorted(task.notes)]) if task.notes else ""
    return Outcome(task.job.source, task.place.target, "colorized", message)


def _not_done(job: Job, target: Path, reason: str) -> Outcome:
    message = f"{job.source} is not done: {target} {reason}. Use overwrite to redo it."
    return Outcome(job.source, target, "not done", message)


def _failure(job: Job, error: BaseException) -> Outcome:
    message = str(error) or "Out of memory."
    message = message if str(job.source) in message else f"{job.source}: {message}"
    return Outcome(job.source, job.target, "failed", message)
