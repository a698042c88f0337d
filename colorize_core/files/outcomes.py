"""What happened to each file of a run."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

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
