"""What happened to each file of a run."""

import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from ..errors import ColorizeWarning

Status = Literal[
    "colorized", "done before", "already in colour", "passed over", "not done", "failed"
]


@dataclass(frozen=True)
class Outcome:
    source: Path
    target: Path
    status: Status
    message: str = ""
    is_video: bool = False

    @property
    def is_failure(self) -> bool:
        """The result that was asked for is not there."""
        return self.status in ("not done", "failed")


def summary(outcomes: Sequence[Outcome]) -> str:
    counts = Counter(outcome.status for outcome in outcomes)
    return ", ".join(f"{number} {status}" for status, number in counts.items()) or "nothing to do"


@contextmanager
def noting_warnings(notes: set[str]) -> Iterator[None]:
    """Adds the library's warnings to `notes`, since by themselves they name no file."""
    with warnings.catch_warnings():
        warnings.simplefilter("always", ColorizeWarning)
        show = warnings.showwarning

        def note(message: Warning | str, *details: Any, **more: Any) -> None:
            if isinstance(message, ColorizeWarning):
                notes.add(str(message))
            else:
                show(message, *details, **more)

        warnings.showwarning = note
        yield
