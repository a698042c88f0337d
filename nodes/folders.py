"""The host's input and output folders. Workflows come from strangers, so no path may leave them."""

import os
from pathlib import Path, PureWindowsPath

import folder_paths

from ..colorize_core.errors import InputError
from ..colorize_core.files.guard import is_inside
from ..colorize_core.files.walking import real_path


def input_path(name: str = "") -> Path:
    """Of a file or folder that is there."""
    path = _below(Path(folder_paths.get_input_directory()), "input", name)
    if not os.path.lexists(path):
        raise InputError(f"There is no '{name}' in ComfyUI's input folder. Choose or upload it.")
    return path


def output_path(name: str = "") -> Path:
    return _below(Path(folder_paths.get_output_directory()), "output", name)


def _below(root: Path, kind: str, name: str) -> Path:
    """`name` is a path below `root`, or a full one."""
    name = name.strip()
    # Windows' "Copy as path" adds quotes.
    name = name[1:-1] if len(name) > 1 and name[0] == name[-1] == '"' else name
    path, drive = root / name, PureWindowsPath(name).drive
    # On Windows even resolving a network path contacts that machine, so such a path is not resolved.
    is_foreign = drive and drive.lower() not in (
        root.drive.lower(),
        real_path(root).drive.lower(),
    )
    if is_foreign or "\0" in name or not is_inside(path, root):
        raise InputError(f"'{name}' is outside ComfyUI's {kind} folder. Give a path inside {root}.")
    return path
