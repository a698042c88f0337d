"""Knows which paths a run must not read or write."""

import os
from dataclasses import dataclass
from pathlib import Path

from ..errors import InputError
from .planning import Job, record_of
from .walking import path_key, real_path

# The folders that a run must stay in: one for reading and one for writing.
Confine = tuple[Path, Path] | None


@dataclass(frozen=True)
class Guard:
    originals: set[str]
    targets: set[str]
    confine: Confine
    overwrite: bool

    @classmethod
    def of(cls, jobs: list[Job], guides: list[Path], confine: Confine, overwrite: bool) -> "Guard":
        originals = [source for job in jobs for source in job.sources] + guides
        targets = {path_key(job.target) for job in jobs}
        return cls(set(map(path_key, originals)), targets, confine, overwrite)

    def may_read(self, path: Path) -> bool:
        return not self.confine or is_inside(path, self.confine[0])

    def may_write(self, path: Path) -> bool:
        return not self.confine or is_inside(path, self.confine[1])

    def check_source(self, path: Path) -> None:
        if not self.may_read(path):
            raise InputError(f"{path} leads outside the input folder.")

    def check_place(self, target: Path) -> None:
        if not self.may_write(target):
            raise InputError(f"{target} leads outside the output folder.")
        if path_key(target) in self.originals:
            raise InputError(
                f"{target} is an input, and is never overwritten. Choose another output."
            )

    def check_target(self, target: Path) -> None:
        self.check_place(target)
        if os.path.lexists(target) and not self.overwrite and not record_of(target):
            raise InputError(
                f"{target} exists and is no colorized result. Move it, or use overwrite."
            )

    def check_part(self, target: Path, sources: set[str]) -> None:
        """A later page or frame. It may replace only a result of one of `sources`."""
        self.check_target(target)
        earlier = record_of(target)
        if path_key(target) in self.targets or (earlier and earlier.source not in sources):
            raise InputError(f"{target} belongs to another source. Choose another output.")


def is_inside(path: Path, folder: Path) -> bool:
    return real_path(path).is_relative_to(real_path(folder))
