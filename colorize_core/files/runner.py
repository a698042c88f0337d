"""Works through a list of jobs, with the disk's share overlapping the network's."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import torch

from ..errors import ColorizeError, InputError
from ..imaging.pictures import Pictures
from ..pipeline import Pipeline
from ..prediction import Progress
from ..prints.toning import is_in_color
from ..settings import VideoSettings
from .guard import Guard, check_source
from .guides import Guides
from .planning import Job, path_key
from .reading import Scan, read_picture
from .report import Outcome, Status
from .video import write_video
from .writing import write_picture

# What one file can cause; anything else is a fault of the program, and stops the run.
_FILE_ERRORS = (ColorizeError, OSError, MemoryError, torch.cuda.OutOfMemoryError)


@dataclass(frozen=True)
class Runner:
    pipeline: Pipeline
    video: VideoSettings
    guides: Guides
    overwrite: bool
    skip_color: bool
    guard: Guard

    def outcomes(self, jobs: list[Job], progress: Progress) -> Iterator[Outcome]:
        """While one file is coloured, a thread saves the one before and then reads the one after."""
        total = 1000 * len(jobs)
        with ThreadPoolExecutor(1) as disk:
            saving: list[Future[Outcome]] = []
            reading = [disk.submit(self._read, job) for job in jobs[:1]]
            for number, job in enumerate(jobs):
                reading += [
                    disk.submit(self._read, after) for after in jobs[number + 1 : number + 2]
                ]

                def within_file(done: int, of: int, start: int = 1000 * number) -> None:
                    progress(start + min(1000, 1000 * done // of), total)

                saving.append(disk.submit(self._color(job, reading.pop(0).result(), within_file)))
                if len(saving) > 1:
                    yield saving.pop(0).result()
                within_file(1, 1)
            yield from (future.result() for future in saving)

    def _read(self, job: Job) -> Scan | Outcome | None:
        """The first page; or the outcome, if there is nothing to colour; or None for a video."""
        try:
            if job.problem:
                raise InputError(job.problem)
            check_source(job.source, self.guard.confine)
            self.guard.check_target(job.target, self.overwrite)
            if job.target.exists() and not self.overwrite:
                return _outcome(
                    job, "done before", f"{job.target} exists; use overwrite to redo it."
                )
            return None if job.is_video else read_picture(job.source)
        except _FILE_ERRORS as error:
            return _failure(job, error)

    def _color(
        self, job: Job, scan: Scan | Outcome | None, progress: Progress
    ) -> Callable[[], Outcome]:
        """Does the network's share of a job, and returns the disk's."""
        try:
            if isinstance(scan, Outcome):
                outcome = scan
            elif scan is None:
                self._color_video(job, progress)
                outcome = _outcome(job, "colorized")
            elif self.skip_color and scan.pages == 1 and is_in_color(*Pictures(scan.pixels)):
                outcome = _outcome(job, "already in colour")
            else:
                # The first page is saved last, so that its presence means that the file is done.
                for page in range(1, scan.pages):
                    self._color_later_page(job, page)
                    progress(page, scan.pages)
                pixels, metadata, pages = self._color_page(job, scan), scan.metadata, scan.pages

                def save() -> Outcome:
                    try:
                        write_picture(job.target, pixels, metadata)
                    except _FILE_ERRORS as error:
                        return _failure(job, error)
                    return _outcome(job, "colorized", f"{pages} pages, one file each" * (pages > 1))

                return save
        except _FILE_ERRORS as error:
            outcome = _failure(job, error)
        return lambda: outcome

    def _color_later_page(self, job: Job, page: int) -> None:
        target = job.target.with_name(f"{job.target.stem}.page{page + 1}{job.target.suffix}")
        if path_key(target) in self.guard.targets:
            raise InputError(f"Page {page + 1} would take the place of {target}. Rename the file.")
        self.guard.check_target(target, self.overwrite)
        if self.overwrite or not target.exists():
            scan = read_picture(job.source, page)
            write_picture(target, self._color_page(job, scan), scan.metadata)

    def _color_page(self, job: Job, scan: Scan) -> np.ndarray:
        photos = Pictures(scan.pixels)
        painted = self.guides.painted(job, 0, photos.size)
        return self._pipeline(job).colorize(
            photos, painted, self.guides.read("mask", job), film=False
        )

    def _color_video(self, job: Job, progress: Progress) -> None:
        painted, mask = (
            self.guides.painted(job, self.video.frame, None),
            self.guides.read("mask", job),
        )
        write_video(
            job.source, job.target, self._pipeline(job), self.video, painted, mask, progress
        )

    def _pipeline(self, job: Job) -> Pipeline:
        if self.pipeline.reference:  # one for all files, studied once
            return self.pipeline
        own = self.guides.read("reference", job)
        return Pipeline.prepare(self.pipeline.colorizer, self.pipeline.settings, own)


def _outcome(job: Job, status: Status, message: str = "") -> Outcome:
    return Outcome(job.source, job.target, status, message, job.is_video)


def _failure(job: Job, error: BaseException) -> Outcome:
    message = str(error) or "Out of memory."
    return _outcome(
        job, "failed", message if str(job.source) in message else f"{job.source}: {message}"
    )
