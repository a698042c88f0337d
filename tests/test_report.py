"""The page of `--report`."""

import csv
import os
import sys
from html.parser import HTMLParser
from urllib.parse import unquote_to_bytes, urlsplit

import numpy as np
import pytest
from archives import put, write_tape
from helpers import chroma, distance, film
from PIL import Image

import colorize_core as cc
from colorize_core.files import previews
from colorize_core.files.planning import record_of


class Page(HTMLParser):
    """Each figure's text, its thumbnails, and the files that those open."""

    def __init__(self, out):
        super().__init__()
        self.folder, self.figures, self.tags, self._link = out / "colorize-report", [], set(), None
        self.feed((self.folder / "report.html").read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        if tag == "figure":
            self.figures.append({"text": "", "thumbnails": [], "opens": []})
        elif tag == "a" and self.figures:
            self._link = self._file(dict(attributes)["href"])
        elif tag == "img":
            self.figures[-1]["thumbnails"].append(self._file(dict(attributes)["src"]))
            self.figures[-1]["opens"].append(self._link)

    def handle_endtag(self, tag):
        self._link = None

    def handle_data(self, data):
        if self.figures:
            self.figures[-1]["text"] += data

    def _file(self, url):
        assert not urlsplit(url).scheme
        return (self.folder / os.fsdecode(unquote_to_bytes(urlsplit(url).path))).resolve(True)

    def figure(self, name):
        (found,) = (figure for figure in self.figures if figure["text"].startswith(name))
        return found


@pytest.mark.skipif(sys.platform != "linux", reason="others refuse such names")
def test_names_stay_text_and_their_links_lead_to_the_files(small, tiny, tmp_path):
    names = ["a#1 50%25?.png", "\"'><script>x&amp;.png", os.fsdecode(b"caf\xe9.png"), "c:\\d.png"]
    scans, out = tmp_path / "in", tmp_path / "<video>"
    for name in names:
        put(scans / name, small)
    (scans / "<iframe>.png").touch()
    cc.colorize_files(scans, out, tiny, report=True)
    page = Page(out)
    assert not page.tags & {"script", "iframe", "video"}
    assert page.figures[0]["text"].count("<iframe>.png") == 2  # its name, and in its message
    assert sorted(figure["opens"] for figure in page.figures[1:]) == sorted(
        [scans / name, out / name] for name in names
    )


def test_failures_come_first_and_then_the_least_certain_of_every_run(grey, dinov2, tmp_path):
    scans, out = tmp_path / "in", tmp_path / "out"
    put(scans / "a night.png", np.full((64, 64), 3, np.uint8))
    put(scans / "b suit.png", grey[280:440:2, 40:200:2])
    (scans / "z.png").touch()
    cc.colorize_files(scans, out, dinov2, detail="low")  # a run that made no report
    cc.colorize_files(scans, out, dinov2, detail="low", report=True)
    figures = Page(out).figures
    assert "z.png" in figures[0]["text"]
    assert [figure["opens"][0].name for figure in figures[1:]] == ["b suit.png", "a night.png"]
    table = (out / "colorize-report" / "report.csv").read_text("utf-8-sig").splitlines()
    assert next(csv.DictReader(table))["uncertainty"] == str(
        record_of(out / "a night.png").uncertainty
    )


def test_what_a_browser_cannot_show_opens_as_a_jpeg(small, tiny, tmp_path):
    scans, out = tmp_path / "in", tmp_path / "out"
    put(scans / "deep.tif", small.astype(np.uint16) * 257)
    write_tape(scans / "plays.mp4", film([2]))
    write_tape(scans / "other.mkv", film([3, 3]))
    cc.colorize_files(scans, out, tiny, report=True)
    page = Page(out)
    before, after = map(Image.open, page.figure("deep.tif")["opens"])
    assert before.format == after.format == "JPEG" and after.size == small.shape[::-1]
    assert np.abs(np.asarray(before.convert("L"), int) - small).mean() < 3
    assert distance(after, cc.colorize(small, tiny)) < 2 < chroma(after)
    assert page.figure("plays.mp4")["opens"] == [None, out / "plays.mp4"]
    frames = np.asarray(Image.open(page.figure("other.mkv")["opens"][1]).convert("L"), float)
    first, *_, last = film([3, 3])[..., 0]
    for still, frame in (frames[:144, :192], first), (frames[-144:, -192:], last):
        assert np.corrcoef(still.ravel(), frame.ravel())[0, 1] > 0.7


def test_a_later_run_keeps_the_page_whole_and_draws_only_what_changed(
    small, tiny, tmp_path, monkeypatch
):
    out = tmp_path / "out"
    kept, changed, later = (put(tmp_path / f"{n}.png", np.roll(small, 40 * n, 1)) for n in range(3))
    cc.colorize_files([kept, changed], out, tiny, report=True)
    put(changed, small[::-2])
    read, drawn = previews.read_thumbnail, []
    monkeypatch.setattr(
        previews, "read_thumbnail", lambda path, side: drawn.append(path) or read(path, side)
    )
    cc.colorize_files(later, out, tiny, report=True)
    page = Page(out)
    assert page.figure("0.png")["opens"] == [kept, out / "0.png"]
    assert page.figure("1.png")["opens"] == [None, out / "1.png"]  # not the photo now in its place
    assert set(drawn) == {out / "1.png", later, out / "2.png"}


def test_a_run_says_which_file_it_is_at(small, tiny, tmp_path):
    for name in "a.png", "box/b.png":
        put(tmp_path / "in" / name, small)
    told, seen = [], []
    outcomes = cc.colorize_files(
        tmp_path / "in", None, tiny, tell=told.append, on_outcome=seen.append
    )
    assert told == ["1 of 2: a.png", f"2 of 2: box{os.sep}b.png"] and seen == outcomes
