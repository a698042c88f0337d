"""Finds and reads the hints, masks and reference that belong to each input file."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..guidance.colors import as_hex, parse_color
from ..guidance.edits import Edits, read_edits
from ..guidance.strokes import Strokes, read_strokes
from ..imaging.filters import Size
from ..stages.hints import Painted, with_points
from .formats import PICTURES, SIDECARS, VIDEOS, suffix_of
from .options import PAINT
from .planning import Job
from .provenance import Recipe, fingerprint
from .reading import read_picture
from .walking import name_key, walk

# The kinds that can be given several times, and for single frames. The first one given says where.


class Guide:
    """One file for every input, or a folder of them matched by path, less the suffix and the case."""

    def __init__(self, kind: str, path: Path, jobs: Sequence[Job]) -> None:
        self.kind, self._path = kind, path
        self.shared = None if path.is_dir() else self._read(path)
        self._named: dict[str, list[Path]] = defaultdict(list)
        self._numbered: dict[str, dict[int, list[Path]]] = defaultdict(lambda: defaultdict(list))
        self.files = [path] if self.shared is not None else []
        for file, _ in walk(path) if self.shared is None else ():
            is_own = (
                suffix_of(file) == ".json" if kind == "edits" else suffix_of(file) not in SIDECARS
            )
            if is_own and not file.is_dir():
                name = file.relative_to(path).with_suffix("")
                self.files.append(file)
                self._named[name_key(name)].append(file)
                if name.name.isdecimal() and kind in PAINT:
                    self._numbered[name_key(name.parent)][int(name.name)].append(file)
        if not any(self.files_of(job) for job in jobs):
            raise InputError(f"No file in {path} is named as an input is, less the suffix.")

    def files_of(self, job: Job) -> Mapping[int | None, list[Path]]:
        """By frame number, or by None. A film's are 000412.png, here or in a folder of its name."""
        if self.shared is not None:
            return {None: self.files}
        names = [name_key(job.name.with_suffix("")), name_key(job.name)] if job.name.name else []
        for folder in [*names, "."] if job.is_film else []:
            if folder in self._numbered:
                return dict(self._numbered[folder].items())
        # The whole name tells a.jpg's from a.png's.
        found = next((self._named[name] for name in names[::-1] if name in self._named), [])
        # Where the case does tell two files apart, it decides.
        found = [file for file in found if file.stem == job.name.stem] or found
        return {None: found} if found else {}

    def read(self, job: Job, frame: int | None = None) -> Any:
        if self.shared is not None:
            return self.shared
        found = self.files_of(job)
        files = found.get(frame) or found.get(None, [])
        if len(files) > 1:
            raise InputError(
                f"Both {files[0]} and {files[1]} match {job.name}. Remove one of them."
            )
        return self._read(files[0]) if files else None

    def unmatched(self, jobs: Sequence[Job]) -> list[Path]:
        """Not those of a photo that lies beside an input, and was only left out of this run."""
        used = {file for job in jobs for files in self.files_of(job).values() for file in files}
        folders = {job.source.parent for job in jobs if len(job.name.parts) == 1}
        names = {file: file.relative_to(self._path) for file in self.files if file not in used}
        stems_in = cache(_stems_in)

        def is_beside(name: Path) -> bool:
            return any(name_key(name.name) in stems_in(folder / name.parent) for folder in folders)

        # A frame's hint lies in a folder that is named as its film is.
        return [
            file
            for file, name in names.items()
            if not (is_beside(name.with_suffix("")) or is_beside(name.parent))
        ]

    def _read(self, path: Path) -> Any:
        return read_edits(path) if self.kind == "edits" else read_picture(path).pixels


def _stems_in(folder: Path) -> set[str]:
    paths = folder.iterdir() if folder.is_dir() else ()
    return {
        name
        for path in paths
        for name in map(name_key, (path.stem, path.name))
        if suffix_of(path) in VIDEOS | PICTURES.keys()
    }


class Guides:
    def __init__(
        self,
        paths: Mapping[str, Sequence[Path]],
        colors: Sequence[str],
        jobs: Sequence[Job],
        edits: Edits | None,
    ) -> None:
        """`edits` serve every input, if they are not among `paths`."""
        self._kinds = {
            kind: [Guide(kind, path, jobs) for path in given]
            for kind, given in paths.items()
            if given
        }
        self._colors, self._edits = [as_hex(parse_color(color)) for color in colors], edits
        self._fingerprint = cache(lambda file: fingerprint([file]))
        self.files = [file for guide in self._all() for file in guide.files]
        for kind in self._kinds.keys() - PAINT:
            if len(self._kinds[kind]) > 1:
                raise InputError(f"Give `{kind}` only once.")
        counts = {kind: len(self._kinds[kind]) for kind in PAINT if kind in self._kinds}
        if colors and not counts:
            raise InputError("A color needs a `strokes` mask that says where it goes.")
        counts |= {"color": len(colors)} if colors else {}
        self._layers = max(counts.values(), default=0)
        places = max((count for kind, count in counts.items() if kind != "color"), default=0)
        if places < self._layers or not set(counts.values()) <= {1, self._layers}:
            given = ", ".join(f"{count} `{kind}`" for kind, count in counts.items())
            raise InputError(f"Cannot pair {given}. Give each colour its own mask, in order.")

    def shared(self, kind: str) -> np.ndarray | None:
        return self._kinds[kind][0].shared if kind in self._kinds else None

    def read(self, kind: str, job: Job) -> Any:
        return self._kinds[kind][0].read(job) if kind in self._kinds else None

    def painted(self, job: Job, frame: int, size: Size | None) -> Painted:
        """The strokes and points by frame number. Those that name no frame lie on `frame`."""
        found: dict[int, list[Strokes]] = defaultdict(list)
        for layer in range(self._layers):
            guides = {kind: _nth(self._kinds.get(kind, []), layer) for kind in PAINT}
            for number in next(filter(None, guides.values())).files_of(job):
                hints, strokes, within = (
                    each and each.read(job, number) for each in guides.values()
                )
                color = _nth(self._colors, layer)
                found[frame if number is None else number] += read_strokes(
                    hints, strokes, color, within, 1, size
                )
        edits = self._edits_of(job) or Edits()
        return with_points(found, edits, frame, None if job.is_film else 1)

    def recipe(self, job: Job) -> Recipe:
        """A fingerprint for each kind that this job has."""
        recipe = {}
        for kind, guides in self._kinds.items():
            contents = [
                (layer, number, self._fingerprint(file))
                for layer, guide in enumerate(guides)
                for number, files in guide.files_of(job).items()
                for file in files
            ]
            if contents:
                recipe[kind] = sha256(repr(contents).encode()).hexdigest()
        if edits := self._edits_of(job):  # by meaning, however they were given or laid out
            recipe["edits"] = sha256(repr(edits.to_json()["points"]).encode()).hexdigest()
        if self._colors and recipe.keys() & PAINT:
            recipe["color"] = " ".join(self._colors)
        return recipe

    def unmatched(self, jobs: Sequence[Job]) -> Iterator[tuple[Path, str]]:
        for guide in self._all():
            for file in guide.unmatched(jobs):
                yield (
                    file,
                    f"{file} in `{guide.kind}` is named as no input is. Rename or remove it.",
                )

    def _edits_of(self, job: Job) -> Edits | None:
        return self._edits or self.read("edits", job)

    def _all(self) -> Iterator[Guide]:
        return (guide for guides in self._kinds.values() for guide in guides)


def _nth(items: Sequence[Any], layer: int) -> Any:
    """What is given once serves every layer."""
    return items[layer % len(items)] if items else None
