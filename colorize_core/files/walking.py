"""Lists the files below a folder, for runs, evaluation and training."""

import os
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path

REPORT_FOLDER = "colorize-report"
NO_FILE = "is no ordinary file, or is a link that leads nowhere."
_SYSTEM_FOLDERS = {"@eaDir", "__MACOSX", "$RECYCLE.BIN", "System Volume Information"}


def walk(
    folder: Path, follow_links: bool = False, skip: Iterable[Path] = ()
) -> Iterator[tuple[Path, str | None]]:
    """Each file that is not hidden, in a fixed order; and each thing that is none, with the reason.

    A folder counts once, however many links lead to it. Those in `skip` are not entered.
    """
    visited, waiting = {real_path(path) for path in skip}, [folder]
    while waiting:
        if (real := real_path(parent := waiting.pop())) in visited:
            continue
        visited.add(real)
        try:
            entries = sorted(os.scandir(parent), key=lambda entry: entry.name)
        except OSError as error:
            yield parent, str(error)
            continue
        folders = []
        for entry in entries:
            if is_hidden(entry.name):
                continue
            path = parent / entry.name
            try:
                if entry.is_file():
                    yield path, None
                elif not entry.is_dir():
                    yield path, f"{path} {NO_FILE}"
                elif entry.is_symlink() and not follow_links:
                    yield (
                        path,
                        f"{path} links to a folder, which is not followed. Give it as an input.",
                    )
                else:
                    folders.append(path)
            except OSError as error:  # a link that leads back to itself
                yield path, str(error)
        waiting += reversed(folders)


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name in (*_SYSTEM_FOLDERS, REPORT_FOLDER)


def readable(text: str) -> str:
    """Valid Unicode, though a file's name in it may be of any encoding."""
    return text.encode(errors="backslashreplace").decode()


def real_path(path: Path) -> Path:
    """`Path.resolve`, which before Python 3.13 raises on a looping link."""
    return Path(os.path.realpath(path))


def path_key(path: Path) -> str:
    """Equal for any two paths that some file system treats as one."""
    return name_key(real_path(path))


def name_key(name: Path | str) -> str:
    return unicodedata.normalize("NFC", str(name)).casefold()
