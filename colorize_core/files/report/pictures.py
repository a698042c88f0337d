"""The page's pictures. Each is made once, and kept for as long as its file is unchanged."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from hashlib import sha256
from pathlib import Path

from PIL import Image

from ...atomic import replacing
from ...errors import InputError
from ..formats import CONTAINERS, suffix_of
from ..previews import is_viewable, stand_in, thumbnail
from .entries import stamp

_OWN_NAME = re.compile(r"[0-9a-f]{24}\.jpg")


@dataclass(frozen=True)
class Picture:
    thumbnail: Path
    size: tuple[int, int]  # the thumbnail's width and height
    opens: Path | None  # the file, or its stand-in; None for a result in grey


@dataclass(frozen=True)
class Pictures:
    folder: Path
    root: Path  # the output folder
    _used: set[str] = field(default_factory=set)

    def pair(self, source: Path | None, result: Path) -> list[Picture]:
        """Before and after; nothing if the result cannot be read.

        The result in grey stands for a film's source, and for one that cannot be read now.
        """
        private_as = guarding(result, self.root)
        try:
            after = self._picture(result, private_as)
        except InputError:
            return []
        with suppress(InputError):
            if source and suffix_of(result) not in CONTAINERS:
                return [self._picture(source, [source, *private_as]), after]
        grey = self._made("grey", result, partial(thumbnail, grey=True), private_as)
        return [Picture(grey, after.size, None), after]

    def remove_unused(self) -> None:
        for path in self.folder.glob("*.jpg"):
            if _OWN_NAME.fullmatch(path.name) and path.name not in self._used:
                path.unlink()

    def _picture(self, path: Path, private_as: list[Path]) -> Picture:
        small, opens = self._made("small", path, thumbnail, private_as), path
        if not is_viewable(path):
            with suppress(InputError):  # too long a side for JPEG
                opens = self._made("large", path, stand_in, private_as)
        with Image.open(small) as image:
            return Picture(small, image.size, opens)

    def _made(
        self, kind: str, path: Path, make: Callable[[Path], bytes], private_as: list[Path]
    ) -> Path:
        key = sha256(os.fsencode(f"{kind} {stamp(path)} {os.path.abspath(path)}"))
        made = self.folder / f"{key.hexdigest()[:24]}.jpg"
        if not made.exists():
            data = make(path)
            with replacing(made, private_as) as file:
                file.write_bytes(data)
        self._used.add(made.name)
        return made


def guarding(result: Path, root: Path) -> list[Path]:
    """The result and its folders below `root`, any of which may be what keeps it private."""
    return [result, *result.parents[: len(result.relative_to(root).parts) - 1]]
