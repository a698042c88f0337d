"""Finds and reads the hints, masks and reference that belong to each input file."""

from pathlib import Path

import numpy as np

from ..errors import InputError
from ..guidance.strokes import Strokes, read_strokes
from ..imaging.filters import Size
from .planning import PICTURES, Job, walk
from .reading import read_picture


class Guides:
    """Each kind is one picture for every input, or a folder of them matched by path less suffix."""

    def __init__(self, paths: dict[str, Path], color: str | None, jobs: list[Job]) -> None:
        self.shared = {
            kind: read_picture(path).pixels for kind, path in paths.items() if not path.is_dir()
        }
        self.files = [paths[kind] for kind in self.shared]
        self._color = color
        self._named: dict[str, dict[Path, list[Path]]] = {}
        for kind in paths.keys() - self.shared.keys():
            named = self._named[kind] = {}
            for file, problem in walk(paths[kind]):
                if not problem and file.suffix.lower() in PICTURES:
                    named.setdefault(file.relative_to(paths[kind]).with_suffix(""), []).append(file)
                    self.files.append(file)
            if not any(self._by_frame(kind, job, 0) for job in jobs):
                raise InputError(
                    f"No picture in {paths[kind]} is named as an input is, less the suffix."
                )
        # The kind that says where the paint is.
        self._lead = next((kind for kind in ("hints", "strokes", "within") if kind in paths), None)
        if color is not None and not self._lead:
            raise InputError("A color needs a `strokes` mask that says where it goes.")

    def read(self, kind: str, job: Job) -> np.ndarray | None:
        return self._read(kind, job.name.with_suffix(""))

    def painted(self, job: Job, frame: int, size: Size | None) -> dict[int, list[Strokes]]:
        """The strokes by frame number. Those that are not named by a number lie on `frame`."""
        found = {}
        for number, name in (self._by_frame(self._lead, job, frame) if self._lead else {}).items():
            hints, strokes, within = (
                self._read(kind, name) for kind in ("hints", "strokes", "within")
            )
            found[number] = read_strokes(hints, strokes, self._color, within, 1, size)
        return found

    def _by_frame(self, kind: str, job: Job, frame: int) -> dict[int, Path]:
        """A video's pictures are 000412.png and so on, in the folder or in one named as the video."""
        name, named = job.name.with_suffix(""), self._named.get(kind, {})
        for folder in (name, Path()) if job.is_video and kind not in ("reference", "mask") else ():
            if found := {
                int(n.name): n for n in named if n.parent == folder and n.name.isdecimal()
            }:
                return found
        return {frame: name} if kind in self.shared or name in named else {}

    def _read(self, kind: str, name: Path) -> np.ndarray | None:
        files = self._named.get(kind, {}).get(name, [])
        if len(files) > 1:
            raise InputError(f"Both {files[0]} and {files[1]} match {name}. Remove one of them.")
        return read_picture(files[0]).pixels if files else self.shared.get(kind)
