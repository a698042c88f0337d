"""The record in each result of what it was made from, and how. It names no file or folder."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any

MARK = "Colorized by a model (colorize_core). The colours are guesses."
MOST_PAGES = 10_000
Recipe = dict[str, Any]


@dataclass(frozen=True)
class Record:
    source: str  # the fingerprint of the original's bytes; empty in a result of release 0.1.0
    recipe: Recipe  # the model's and the guides' fingerprints, and the settings that were changed
    pages: int = 1
    look: str = field(default="", compare=False)  # a picture's `likeness.look`
    uncertainty: float | None = field(default=None, compare=False)  # the model's, of a still

    def to_text(self) -> str:
        return json.dumps(asdict(self), sort_keys=True, default=lambda number: number.item())

    @classmethod
    def from_text(cls, text: str) -> "Record":
        """What cannot be understood counts as no record."""
        try:
            found = json.loads(text)
            source, look = str(found["source"]), str(found.get("look", ""))
            pages, unsure = min(int(found["pages"]), MOST_PAGES), found.get("uncertainty")
            return cls(
                source,
                dict(found["recipe"]),
                pages,
                look,
                None if unsure is None else float(unsure),
            )
        except (ValueError, TypeError, LookupError, OverflowError, RecursionError):
            return cls("", {})


def fingerprint(paths: Iterable[Path]) -> str:
    """The SHA-256 of the files' bytes, one after another."""
    digest = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            while block := file.read(2**20):
                digest.update(block)
    return digest.hexdigest()


def changed(settings: Any) -> Recipe:
    """A dataclass's values that are not its defaults, so that a new setting outdates no result."""
    values = ((each, getattr(settings, each.name)) for each in fields(settings))
    return {each.name: value for each, value in values if value != each.default}


def differences(earlier: Recipe, now: Recipe) -> list[str]:
    """Such as "seed (was default, now 3)"."""

    def shown(value: Any) -> str:
        text = "default" if value is None else str(value)
        return text[:8] if len(text) >= 64 else text  # the start of a fingerprint

    return [
        f"{name} (was {shown(earlier.get(name))}, now {shown(now.get(name))})"
        for name in sorted(earlier.keys() | now.keys())
        if earlier.get(name) != now.get(name)
    ]
