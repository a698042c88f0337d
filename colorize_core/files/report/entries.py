"""What a report lists: this run's outcomes, earlier runs', and any other result in the folder."""

import json
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from ..outcomes import FAILURES, Outcome
from ..provenance import Record


@dataclass(frozen=True)
class Entry:
    file: str  # the result's path, or the one that it would have, below the output folder
    status: str
    has_result: bool
    message: str = ""
    input: str = ""  # the source as the user named it; empty if no report has seen it
    source: str = ""  # its absolute path
    stamp: str = ""  # of the source, when it was listed

    @property
    def is_failure(self) -> bool:
        return self.status in FAILURES

    @property
    def original(self) -> Path | None:
        """None once it is moved or changed, when it may be another photo."""
        return Path(self.source) if self.stamp and stamp(self.source) == self.stamp else None


def stamp(path: str | Path) -> str:
    """Changes when the file does. Empty if there is none."""
    with suppress(OSError, ValueError):
        found = Path(path).stat()
        return f"{found.st_size} {found.st_mtime_ns}"
    return ""


def to_text(entries: Sequence[Entry]) -> str:
    """For the next run. The table would not do: it escapes names, and spreadsheets rewrite it."""
    return json.dumps([asdict(entry) for entry in entries])


def read_entries(path: Path) -> list[Entry]:
    with suppress(OSError, ValueError, TypeError):
        return [Entry(**values) for values in json.loads(path.read_bytes())]
    return []


def current_entries(
    root: Path, results: Mapping[str, Record], earlier: Sequence[Entry], outcomes: Sequence[Outcome]
) -> list[Entry]:
    """In the order of their files. `results` are those in `root` now, by their paths below it."""
    notes = {each.file: each.message for each in earlier if not each.is_failure}
    entries = []
    for outcome in outcomes:
        entry = _entry(root, outcome)
        if outcome.status == "done before":  # what was said when it was made still holds
            entry = replace(entry, message=notes.get(entry.file, ""))
        entries.append(entry)
    sources = {entry.source for entry in entries}
    unlisted = results.keys() - {entry.file for entry in entries if entry.has_result}
    for entry in earlier:
        if entry.has_result and entry.file in unlisted:
            unlisted.remove(entry.file)
            entries.append(entry)
        elif not entry.has_result and entry.source not in sources and os.path.lexists(entry.source):
            entries.append(entry)
    entries += [Entry(file, "done before", has_result=True) for file in unlisted]
    return sorted(entries, key=lambda entry: (Path(entry.file), entry.input))


def _entry(root: Path, outcome: Outcome) -> Entry:
    target = outcome.target
    return Entry(
        file=target.relative_to(root).as_posix() if target.is_relative_to(root) else target.name,
        status=outcome.status,
        has_result=outcome.has_result,
        message=outcome.message,
        input=str(outcome.source),
        source=os.path.abspath(outcome.source),
        stamp=stamp(outcome.source),
    )
