"""The table and the sheets for reviewing an output folder, whichever runs have filled it."""

import csv
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from filelock import FileLock
from PIL import Image

from ..atomic import replacing
from ..errors import InputError
from .formats import SAVED, suffix_of
from .guard import Guard
from .outcomes import Outcome
from .planning import record_of
from .reading import read_thumbnail
from .sheets import SIDE, write_sheet
from .walking import REPORT_FOLDER, walk

_PAIRS_A_SHEET = 15
# "file" is the result's path, or the one that it would have, below the output folder.
_COLUMNS = ("number", "input", "result", "outcome", "message", "sheet", "file")
Row = dict[str, str]


def write_report(root: Path, is_own: bool, outcomes: Sequence[Outcome], guard: Guard) -> None:
    """report.csv, and before-and-after sheets captioned by its row numbers.

    The rows are this run's, the last report's, and those of any other result in `root`; also in its
    subfolders if `root` `is_own`, an output folder and not merely where one result was put.
    """
    folder = root / REPORT_FOLDER
    guard.check_place(table := folder / "report.csv")
    folder.mkdir(parents=True, exist_ok=True)
    # Under torchrun, each process adds its rows in turn.
    with FileLock(folder / ".lock"):
        results = {_cell(path.relative_to(root)): path for path in _results(root, is_own, guard)}
        rows = _rows(root, results, _earlier_rows(table), outcomes)
        sources = {_cell(outcome.source): outcome.source for outcome in outcomes}
        shown = [row for row in rows if row["result"] and suffix_of(Path(row["file"])) in SAVED]
        for start in range(0, len(shown), _PAIRS_A_SHEET):
            sheet = folder / f"report-{start // _PAIRS_A_SHEET + 1:04d}.jpg"
            _write_pairs(sheet, shown[start : start + _PAIRS_A_SHEET], results, sources)
        for sheet in folder.glob("report-*.jpg"):
            if sheet.name not in {row["sheet"] for row in shown} and record_of(sheet):
                sheet.unlink()
        # The byte order mark tells Excel that the file is UTF-8.
        with (
            replacing(table, results.values()) as partial,
            partial.open("w", newline="", encoding="utf-8-sig") as file,
        ):
            writer = csv.DictWriter(file, _COLUMNS)
            writer.writeheader()
            writer.writerows(rows)


def _results(root: Path, is_own: bool, guard: Guard) -> Iterator[Path]:
    paths = (path for path, _ in walk(root)) if is_own else sorted(root.iterdir())
    return (path for path in paths if guard.may_write(path) and record_of(path))


def _earlier_rows(table: Path) -> list[Row]:
    """A table that a spreadsheet has saved in another form gives none."""
    with (
        suppress(OSError, UnicodeError, csv.Error),
        table.open(newline="", encoding="utf-8-sig") as file,
    ):
        rows = csv.DictReader(file)
        return [
            {name: _cell(row.get(name) or "") for name in _COLUMNS}
            for row in rows
            if row.get("file")
        ]
    return []


def _rows(
    root: Path, results: dict[str, Path], earlier: list[Row], outcomes: Sequence[Outcome]
) -> list[Row]:
    rows = []
    for outcome in outcomes:
        is_below = outcome.target.is_relative_to(root)
        file = outcome.target.relative_to(root) if is_below else outcome.target.name
        has_result = outcome.status in ("colorized", "done before", "not done")
        cells = (
            outcome.source,
            outcome.target if has_result else "",
            outcome.status,
            outcome.message,
        )
        rows.append(dict(zip(_COLUMNS[1:], map(_cell, (*cells, "", file)), strict=True)))
    inputs, listed = {row["input"] for row in rows}, {row["file"] for row in rows if row["result"]}
    for row in earlier:
        if row["result"]:
            is_current = row["file"] in results and row["file"] not in listed
            listed.add(row["file"])
        else:
            is_current = row["input"] not in inputs and os.path.lexists(row["input"].lstrip("'"))
        rows += [row | {"sheet": ""}] if is_current else []
    for file in results.keys() - listed:
        found = {"result": _cell(results[file]), "outcome": "done before", "file": file}
        rows.append(dict.fromkeys(_COLUMNS, "") | found)
    rows.sort(key=lambda row: (Path(row["file"].lstrip("'")), row["input"]))
    return [row | {"number": str(number)} for number, row in enumerate(rows, 1)]


def _write_pairs(
    sheet: Path, rows: list[Row], results: dict[str, Path], sources: dict[str, Path]
) -> None:
    pairs, shown = [], []
    for row in rows:
        with suppress(InputError, KeyError):  # a result that was damaged or removed is left out
            after = read_thumbnail(results[row["file"]], SIDE)
            source = sources.get(row["input"])
            pairs.append(
                (f"{row['number']}  {Path(row['file']).name}", [_before(source, after), after])
            )
            shown += [results[row["file"]], *filter(None, [source])]
            row["sheet"] = sheet.name
    if pairs:
        write_sheet(sheet, pairs, across=3, private_as=shown)


def _before(source: Path | None, after: np.ndarray) -> np.ndarray:
    """The result's grey stands in for a source that is of another run, or that cannot be read now."""
    with suppress(InputError):
        if source:
            return read_thumbnail(source, SIDE)
    return np.asarray(Image.fromarray(after).convert("L"))


def _cell(value: object) -> str:
    """Valid UTF-8, which a spreadsheet does not run as a formula."""
    text = str(value).encode(errors="backslashreplace").decode()
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
