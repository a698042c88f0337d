"""What happened to each file of a run."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from ..errors import ColorizeWarning

Status = Literal[
    "colorized", "done before", "already in colour", "passed over", "not done", "failed"
]
# Called with what a run is busy with, such as "4 of 14: a.tif". It may raise to cancel.
Tell = Callable[[str], object]
# The result that was asked for is not there.
FAILURES = ("not done", "failed")


@dataclass(frozen=True)
class Outcome:
    source: Path
    target: Path
    status: Status
    message: str = ""

    @property
    def is_failure(self) -> bool:
        return self.status in FAILURES

    @property
    def has_result(self) -> bool:
        """`target` is a result, though if not done it is an outdated one."""
        return self.status in ("colorized", "done before", "not done")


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
