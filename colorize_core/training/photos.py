"""Finds the training photos and what their folders say about them."""

from pathlib import Path
from typing import NamedTuple

from ..errors import InputError
from ..files.walking import walk
from ..settings import CATEGORIES

_SUFFIXES = {".jpg", ".jpeg", ".png", ".tif", ".tiff", ".webp"}
_CELEBA_FOLDERS = "img_align_celeba", "img_align_celeba_png", "img_celeba"
_PLACES_SCENES, _PLACES_VALIDATION = "IO_places365.txt", "places365_val.txt"
UNLABELLED = -1


class TrainingFile(NamedTuple):
    path: Path
    category: int  # an index into CATEGORIES, or UNLABELLED


def find_photos(folder: Path, skip: Path | None = None) -> list[TrainingFile]:
    """Every photo below `folder` but not below `skip`, by file name."""
    # Links are followed, since that is how large data sets are put together.
    found = walk(folder, follow_links=True, skip=[skip] if skip else [])
    files = [path for path, problem in found if not problem]
    labels = {name: name for name in CATEGORIES} | dict.fromkeys(_CELEBA_FOLDERS, "human")
    labels |= _places_labels({path.name: path for path in files})
    top, photos = folder.resolve().name, []
    for path in files:
        if path.suffix.lower() in _SUFFIXES:
            parts = [part.lower() for part in (top, *path.relative_to(folder).parts)]
            # The nearest name wins. A Places365 scene may span two folders, as arena/hockey does.
            names = (
                n
                for i in range(len(parts), 0, -1)
                for n in ("-".join(parts[i - 2 : i]), parts[i - 1])
            )
            label = next((labels[name] for name in names if name in labels), None)
            photos.append(TrainingFile(path, CATEGORIES.index(label) if label else UNLABELLED))
    if not photos:
        raise InputError(f"No photos in {folder}. Give a folder of JPEG, PNG, TIFF or WebP files.")
    return sorted(photos, key=lambda photo: (photo.path.name, photo.path))


def _places_labels(files: dict[str, Path]) -> dict[str, str]:
    """Places365's scenes ("arena-hockey") and validation files, each as indoor or outdoor."""
    if _PLACES_SCENES not in files:
        return {}
    try:
        # "/a/arena/hockey 1", in the order of the class numbers.
        scenes = {
            "-".join(scene.split("/")[2:]): {"1": "indoor", "2": "outdoor"}[side]
            for scene, side in _rows(files[_PLACES_SCENES])
        }
        by_class = list(scenes.values())
        rows = _rows(files[_PLACES_VALIDATION]) if _PLACES_VALIDATION in files else []
        return scenes | {name.lower(): by_class[int(number)] for name, number in rows}
    except (ValueError, LookupError) as error:
        raise InputError(
            f"{_PLACES_SCENES} or {_PLACES_VALIDATION} is not as Places365 distributes it. "
            "Download it again."
        ) from error


def _rows(path: Path) -> list[list[str]]:
    return [line.split() for line in path.read_text("utf-8-sig").splitlines() if line.strip()]
