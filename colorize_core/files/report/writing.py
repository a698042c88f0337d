"""Writes report.html and report.csv."""

import csv
from collections.abc import Iterator, Sequence
from pathlib import Path

from filelock import FileLock

from ...atomic import replacing
from ..guard import Guard
from ..outcomes import Outcome, Tell
from ..planning import record_of
from ..provenance import Record
from ..walking import REPORT_FOLDER, readable, real_path, walk
from .entries import current_entries, read_entries, to_text
from .page import Card, page
from .pictures import Pictures, guarding

_COLUMNS = ("number", "input", "result", "outcome", "message", "uncertainty", "file")


def write_report(
    root: Path, is_own: bool, outcomes: Sequence[Outcome], guard: Guard, tell: Tell
) -> Path:
    """Returns the page, which lists every result in `root`.

    Also those in its subfolders if `root` `is_own`: an output folder, and not merely where one result
    was put.
    """
    folder = root / REPORT_FOLDER
    html, table, state = folder / "report.html", folder / "report.csv", folder / ".entries.json"
    pictures = Pictures(folder / "pictures", root)
    for path in html, table, state, pictures.folder:
        guard.check_place(path)
    folder.mkdir(parents=True, exist_ok=True)
    # Under torchrun, each process adds its entries in turn.
    with FileLock(folder / ".lock"):
        records = dict(_results(root, is_own, guard))
        entries, cards = current_entries(root, records, read_entries(state), outcomes), []
        for number, entry in enumerate(entries, 1):
            tell(f"Report: {number} of {len(entries)}")
            source = original if (original := entry.original) and guard.may_read(original) else None
            if entry.has_result and (record := records.get(entry.file)):
                pair = pictures.pair(source, result := root / entry.file)
                cards.append(Card(entry, source, result, pair, record.uncertainty))
            else:
                cards.append(Card(entry, source, None, [], None))

        private_as = {path for file in records for path in guarding(root / file, root)}
        with replacing(state, private_as) as partial:
            partial.write_text(to_text(entries))
        with replacing(table, private_as) as partial:
            _write_table(partial, cards)
        with replacing(html, private_as) as partial:
            partial.write_text(readable(page(cards, real_path(root).name, folder)), "utf-8")
        pictures.remove_unused()
        for sheet in folder.glob("report-*.jpg"):  # release 0.1.0's, which would now mislead
            if record_of(sheet):
                sheet.unlink()
    return html


def _results(root: Path, is_own: bool, guard: Guard) -> Iterator[tuple[str, Record]]:
    for path in (path for path, _ in walk(root)) if is_own else sorted(root.iterdir()):
        if guard.may_write(path) and (record := record_of(path)):
            yield path.relative_to(root).as_posix(), record


def _write_table(path: Path, cards: Sequence[Card]) -> None:
    # The byte order mark tells Excel that the file is UTF-8.
    with path.open("w", newline="", encoding="utf-8-sig") as file:
        writer = csv.writer(file)
        writer.writerow(_COLUMNS)
        for number, card in enumerate(cards, 1):
            entry = card.entry
            cells = entry.input, card.result, entry.status, entry.message, card.uncertainty
            writer.writerow(map(_cell, (number, *cells, entry.file)))


def _cell(value: object) -> str:
    """Text that a spreadsheet does not run as a formula."""
    text = "" if value is None else readable(str(value))
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
