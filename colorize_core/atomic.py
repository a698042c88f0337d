"""Writes that leave either the whole file or nothing under the final name."""

import hashlib
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from filelock import FileLock

# Another process has it; or the file system has no locks, which must not keep anyone from writing.
_NO_LOCK = (OSError, NotImplementedError)


@contextmanager
def replacing(path: Path, private_as: Iterable[Path] = (), new: bool = False) -> Iterator[Path]:
    """Yields a hidden neighbour of `path` to write to; it becomes `path` if the block succeeds.

    No one may read it who may not read every file in `private_as`, or the file that it replaces.
    With `new`, a file that has appeared at `path` in the meantime is an error, and stays.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{_stem(path)}-{uuid4().hex[:8]}.partial")
    with _claimed(partial, is_own=True):
        partial.touch()
        _restrict(partial, [other.stat() for other in (*private_as, path) if other.exists()])
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        if new and path.exists():
            raise FileExistsError(f"Another run has just written {path}. Run this one again.")
        partial.replace(path)


def clear_partials(paths: Iterable[Path]) -> None:
    """Delete what a killed run left half-written on its way to these paths, but no live run's."""
    stems = {(path.parent, _stem(path)) for path in paths}
    for folder in {folder for folder, _ in stems}:
        for left in [*folder.glob(".*.partial"), *folder.glob(".*.lock")]:
            if (folder, left.name.split("-")[0]) in stems:
                with suppress(*_NO_LOCK), _claimed(left.with_suffix(".partial"), is_own=False):
                    pass


def make_private_as(folder: Path, original: Path) -> None:
    """Make `folder`, if it is missing, no more open than the folder `original`."""
    if not folder.exists():
        folder.mkdir(parents=True, exist_ok=True)
        _restrict(folder, [original.stat()])


@contextmanager
def _claimed(partial: Path, is_own: bool) -> Iterator[None]:
    """Holds the lock that tells a live run from a killed one, and deletes `partial` at the end."""
    # A file of its own, since on Windows and on SMB shares a lock keeps other handles from writing.
    lock = partial.with_suffix(".lock")
    with ExitStack() as held:
        with suppress(*_NO_LOCK if is_own else ()):
            held.enter_context(FileLock(lock, timeout=0))
        try:
            yield
        finally:
            partial.unlink(missing_ok=True)
            with suppress(PermissionError):  # Windows, where filelock deletes it on release
                lock.unlink(missing_ok=True)


def _restrict(path: Path, originals: list[os.stat_result]) -> None:
    """Take from the group and from others each right that one of the originals denies them."""
    made = path.stat()
    mode = stat.S_IMODE(made.st_mode)
    for original in originals:
        allowed = original.st_mode
        # Rights that only the original's group has must not pass to another group.
        if original.st_gid != made.st_gid and (allowed >> 3) & ~allowed & stat.S_IROTH:
            allowed &= ~stat.S_IRWXG
        mode &= allowed | ~(stat.S_IRWXG | stat.S_IRWXO)
    if mode != stat.S_IMODE(made.st_mode):
        with suppress(PermissionError):  # FAT and some shares have one mode for all files
            path.chmod(mode)


def _stem(path: Path) -> str:
    # A hash, since the name itself may already be as long as the file system allows.
    return f".{hashlib.sha256(os.fsencode(path.name)).hexdigest()[:16]}"
