"""Finds the files that come with the library."""

from pathlib import Path

from ..errors import WeightsError


def shipped_file(name: str) -> Path:
    package = Path(__file__).resolve().parents[1]
    # A wheel carries the weights inside the package; a clone keeps them beside it.
    folder = package / "weights" if (package / "weights").is_dir() else package.parent / "weights"
    if not (path := folder / f"{name}.safetensors").is_file():
        raise WeightsError(f"{path} is missing. Install or clone the colorizer again.")
    return path
