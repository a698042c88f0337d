"""The report's page. It has no script, and loads only the thumbnails that are in view."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path
from urllib.parse import quote

from ..formats import CONTAINERS, suffix_of
from .entries import Entry
from .pictures import Picture

_POLICY = "default-src 'none'; img-src 'self' file:; style-src 'unsafe-inline'"
_SECTIONS = {
    "Failures": "The result that was asked for is not there.",
    "Pictures": "The least certain come first. Click a picture to open it at full size.",
    "Films": "Click a film to play it, or to see more frames of one that browsers do not play.",
    "Left alone": "These have no result.",
}


@dataclass(frozen=True)
class Card:
    entry: Entry
    source: Path | None
    result: Path | None
    pictures: Sequence[Picture]
    uncertainty: float | None

    @property
    def is_unreadable(self) -> bool:
        return self.result is not None and not self.pictures

    @property
    def section(self) -> str:
        if self.entry.is_failure or self.is_unreadable:
            return "Failures"
        if self.result is None:
            return "Left alone"
        return "Films" if suffix_of(self.result) in CONTAINERS else "Pictures"


def page(cards: Sequence[Card], title: str, folder: Path) -> str:
    """Its links lead from `folder`."""
    sections = defaultdict(list)
    for card in sorted(cards, key=lambda card: -(card.uncertainty or 0)):
        sections[card.section].append(_card(card, folder))
    names = list(enumerate(name for name in _SECTIONS if name in sections))
    links = "".join(f'<a href="#s{n}">{name} ({len(sections[name])})</a>' for n, name in names)
    body = "".join(
        f'<h2 id="s{n}">{name}</h2><p>{_SECTIONS[name]}</p><section>{"".join(sections[name])}</section>'
        for n, name in names
    )
    return f"""<!doctype html>
<html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<title>{escape(title)}: colorize report</title>
<style>{Path(__file__).with_name("page.css").read_text("utf-8")}</style>
<nav><h1>{escape(title)}</h1>{links}<a href="report.csv">report.csv</a></nav>
{body}
</html>
"""


def _card(card: Card, folder: Path) -> str:
    def link(path: Path | None, inner: str) -> str:
        return f'<a href="{_url(path, folder)}">{inner}</a>' if path else inner

    entry, pictures = card.entry, ""
    for picture, label in zip(card.pictures, ("Before", "After"), strict=False):
        label = label if picture.opens else "The result in grey"
        pictures += link(
            picture.opens,
            f'<img loading="lazy" src="{_url(picture.thumbnail, folder)}" alt="{label}" '
            f'title="{label}" width="{picture.size[0]}" height="{picture.size[1]}">',
        )
    name = entry.file if card.result else entry.input
    facts = [link(card.result or card.source, f"<b>{escape(name)}</b>")]
    facts += [link(card.source, "original")] if card.source and card.result else []
    facts += [escape(entry.status)] if entry.is_failure or not card.result else []
    facts += [] if card.uncertainty is None else [f"uncertainty&nbsp;{card.uncertainty:.1f}"]
    message = "It cannot be read. Delete it and run again." if card.is_unreadable else entry.message
    caption = " · ".join(facts) + (f"<p>{escape(message)}</p>" if message else "")
    if not pictures:
        return f'\n<figure class="plain"><figcaption>{caption}</figcaption></figure>'
    width, height = card.pictures[-1].size
    return (
        f'\n<figure style="--aspect:{2 * width / height:.3f}"><div>{pictures}</div>'
        f"<figcaption>{caption}</figcaption></figure>"
    )


def _url(path: Path, folder: Path) -> str:
    """Relative, so that the folders can be moved together."""
    try:
        return quote(os.fsencode(os.path.relpath(path, folder).replace(os.sep, "/")))
    except ValueError:  # on another drive
        return path.absolute().as_uri()
