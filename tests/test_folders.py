import csv
import errno
import io
import json
import os
import socket
import subprocess
import sys
import time
import warnings

import numpy as np
import pytest
from archives import contents, put, run_one, statuses, write_tape
from comfy_host import PACK
from helpers import ab, chroma, distance, film, lab, overlay
from PIL import Image
from skimage import color

import colorize_core as cc
from colorize_core.cli.colorize import main
from colorize_core.errors import ColorizeWarning
from colorize_core.models import loading
from colorize_core.pipeline import Pipeline
from colorize_core.training.photos import find_photos


@pytest.fixture
def scans(tmp_path, small):
    for name in "a.jpg", "a.png", "box 1/b.TIF":
        put(tmp_path / "scans" / name, small)
    return tmp_path / "scans"


def test_a_tree_is_mirrored_and_a_bad_file_does_not_stop_it(scans, small, tmp_path, capsys):
    put(scans / ".thumbnails" / "c.jpg", small)
    for name in "a.xmp", "Thumbs.db", "._a.jpg", "0 broken.jpg":
        (scans / name).write_text("not a picture")
    before = contents(scans)
    assert main([str(scans), "-o", str(tmp_path / "out")]) == 1
    printed = capsys.readouterr()
    assert "1 failed, 3 colorized" in printed.out and "0 broken.jpg" in printed.err
    assert contents(tmp_path / "out").keys() == {"a.jpg", "a.png", "box 1/b.TIF"}
    assert contents(scans) == before


def test_the_command_gives_the_librarys_pixels(scans, small, dinov2):
    assert main([str(scans / "a.png"), "--gamma1", "0.8", "--warmth", "-4", "--device", "cpu"]) == 0
    expected = cc.colorize(small, dinov2, gamma1=0.8, warmth=-4)
    assert np.array_equal(Image.open(scans / "a_colorized.png"), expected)


def test_results_are_replaced_only_when_asked_and_never_taken_as_inputs(scans, tiny):
    out = scans / "out"
    cc.colorize_files(scans, out, tiny, report=True)
    first = contents(out)
    assert [o.status for o in cc.colorize_files(scans, out, tiny)] == ["done before"] * 3
    assert [o.status for o in cc.colorize_files(scans, out, tiny, strength=0.5)] == ["not done"] * 3
    assert contents(out) == first
    assert len(cc.colorize_files(scans, out, tiny, strength=0.5, overwrite=True)) == 3
    assert contents(out).keys() == first.keys() and contents(out)["a.png"] != first["a.png"]


def test_an_input_or_a_stranger_is_never_overwritten(scans, tiny, tmp_path):
    (tmp_path / "link.png").symlink_to(scans / "a.png")
    before = contents(scans)
    with pytest.raises(cc.InputError, match="replace the originals"):
        cc.colorize_files(scans, scans / "box 1" / "..", tiny, overwrite=True)
    for output in scans / "a.png", tmp_path / "link.png", scans:
        (outcome,) = cc.colorize_files(scans / "a.png", output, tiny, overwrite=True)
        assert outcome.status == "failed" and "never overwritten" in outcome.message
    (outcome,) = cc.colorize_files(scans / "a.png", scans / "a.jpg", tiny)
    assert outcome.status == "failed" and "exists" in outcome.message
    assert contents(scans) == before


def test_after_a_full_disk_the_same_command_carries_on(scans, tiny, tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        outcomes = cc.colorize_files(scans, tmp_path / "out", tiny)
    assert all("No space" in outcome.message for outcome in outcomes)
    assert not contents(tmp_path / "out")
    assert set(statuses(cc.colorize_files(scans, tmp_path / "out", tiny)).values()) == {"colorized"}


def test_after_a_kill_the_same_command_carries_on(grey, dinov2, tmp_path):
    for number in range(8):
        put(tmp_path / "in" / f"{number}.png", np.tile(grey, (2, 2)))
    out = tmp_path / "out"
    with subprocess.Popen(
        [sys.executable, "-m", "colorize_core", tmp_path / "in", "-o", out], cwd=PACK
    ) as run:
        while run.poll() is None and not ((out / "0.png").exists() and any(out.glob(".*.partial"))):
            time.sleep(0.001)
        run.kill()
    outcomes = cc.colorize_files(tmp_path / "in", out, dinov2)
    assert {outcome.status for outcome in outcomes} == {"done before", "colorized"}
    assert sorted(contents(out)) == [f"{number}.png" for number in range(8)]
    assert distance(Image.open(out / "0.png"), Image.open(out / "7.png")) < 0.8


def test_the_report_lists_every_file_as_text(scans, small, tiny, tmp_path, monkeypatch):
    monkeypatch.chdir(scans)
    put(scans / "=1+1.png", small)
    (scans / "bad.png").touch()
    cc.colorize_files(".", tmp_path / "out", tiny, report=True)
    report = tmp_path / "out" / "colorize-report"
    rows = list(csv.DictReader((report / "report.csv").read_text("utf-8-sig").splitlines()))
    assert {row["input"]: row["outcome"] for row in rows if row["input"][0] != "a"} == {
        "'=1+1.png": "colorized",
        "bad.png": "failed",
        "box 1/b.TIF": "colorized",
    }
    assert "=1+1.png" in (report / "report.html").read_text("utf-8")


def test_color_photos_can_be_left_alone_but_toned_prints_are_not(astronaut, grey, tiny, tmp_path):
    lightness = lab(grey)[..., 0]
    tone = np.sin(lightness / 100 * np.pi) ** 2
    put(
        tmp_path / "toned.jpg",
        (color.lab2rgb(np.dstack([lightness, 20 * tone, 35 * tone])) * 255).astype(np.uint8),
    )
    put(tmp_path / "pale.jpg", (0.6 * astronaut + 0.4 * grey[..., None]).astype(np.uint8))
    outcomes = cc.colorize_files(tmp_path, tmp_path / "out", tiny, skip_color=True)
    assert statuses(outcomes) == {"pale.jpg": "already in colour", "toned.jpg": "colorized"}


def test_a_folder_of_hints_is_matched_by_path(scans, small, tiny, tmp_path):
    painted = overlay(small.shape, (100, 40, 4, (40, 140, 60)))
    put(tmp_path / "hints" / "box 1" / "b.png", painted)
    cc.colorize_files(scans, tmp_path / "out", tiny, hints=tmp_path / "hints")
    assert np.array_equal(
        Image.open(tmp_path / "out/box 1/b.TIF"), cc.colorize(small, tiny, hints=painted)
    )
    assert np.array_equal(Image.open(tmp_path / "out/a.png"), cc.colorize(small, tiny))
    with pytest.raises(cc.InputError, match="named as an input"):
        cc.colorize_files(scans / "a.png", None, tiny, hints=tmp_path / "hints")


def test_torchrun_shares_a_folder_and_a_failure_stops_no_one(scans, tmp_path):
    (scans / "0.png").touch()
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    launch = (
        f"-m torch.distributed.run --nproc-per-node 2 --master-addr 127.0.0.1 --master-port {port}"
    )
    command = [
        sys.executable,
        *launch.split(),
        "-m",
        "colorize_core",
        scans,
        "-o",
        tmp_path / "out",
        "--report",
    ]
    assert subprocess.run(command, cwd=PACK, capture_output=True).returncode != 0
    (table,) = (tmp_path / "out" / "colorize-report").glob("*.csv")
    rows = list(csv.DictReader(table.read_text("utf-8-sig").splitlines()))
    assert [row["outcome"] for row in rows] == ["failed", *["colorized"] * 3]
    assert len({row["input"] for row in rows}) == 4


@pytest.mark.parametrize("seed", range(6))
def test_no_two_inputs_share_a_result(seed, tiny, tmp_path):
    rng = np.random.default_rng(seed)
    names = ["a.jpg", "A.JPG", "a.png", "a.gif", "a.gif.png", "a~2.jpg", "é.jpg", "e\u0301.jpg"]
    for _ in range(10):
        folder = tmp_path / rng.choice(["x/in", "y/in", "y/in/in"])
        put(folder / rng.choice(names), rng.integers(0, 255, (9, 9), np.uint8))
    files = sorted(p for p in tmp_path.rglob("*") if p.is_file())
    for out, inputs in ("flat", files), ("tree", [*tmp_path.glob("*/in"), *files[:2]]):
        shares = [cc.colorize_files(inputs, tmp_path / out, tiny, share=(n, 2)) for n in (1, 0)]
        made = {outcome.source: outcome.target for share in shares for outcome in share}
        assert sorted(made) == files
        assert len({str(path).lower().replace("e\u0301", "é") for path in made.values()}) == len(
            files
        )
        again = cc.colorize_files(inputs[::-1] if out == "flat" else inputs, tmp_path / out, tiny)
        assert {o.source: o.target for o in again if o.status == "done before"} == made


def test_a_guide_that_matches_no_photo_is_reported(scans, small, tiny, tmp_path):
    for name in "A.png", "box 1/b.png", "box 1/typo.png":
        put(tmp_path / "masks" / name, np.zeros_like(small))
    outcomes = cc.colorize_files(scans, tmp_path / "out", tiny, mask=tmp_path / "masks")
    assert [o.source.name for o in outcomes if o.is_failure] == ["typo.png"]
    assert np.array_equal(np.asarray(Image.open(tmp_path / "out/a.png"))[..., 0], small)
    (tmp_path / "masks/box 1/typo.png").unlink()
    run_one(
        scans / "a.png", None, tiny, mask=tmp_path / "masks"
    )  # the others' masks are no mistake


def test_a_masks_transparency_counts(small, tiny, tmp_path):
    mask = np.full((*small.shape, 4), 255, np.uint8)
    mask[:, :80, 3] = 0
    path = run_one(
        put(tmp_path / "a.png", small), None, tiny, mask=put(tmp_path / "m.png", mask)
    ).target
    result = np.asarray(Image.open(path))
    assert chroma(result[:, :80]) < 0.1 and chroma(result[:, 80:]) > 5


@pytest.fixture
def command(tiny, monkeypatch):
    monkeypatch.setattr(loading, "load_colorizer", lambda *_, **__: tiny)
    return lambda *arguments: main(list(map(str, arguments)))


def test_repeated_masks_and_colors_are_paired(command, small, tmp_path):
    source, flags = put(tmp_path / "a.png", np.full_like(small, 128)), []
    for name, columns in ("green", slice(20, 50)), ("red", slice(100, 130)):
        (mask := np.zeros_like(small))[40:80, columns] = 255
        flags += ["--within", put(tmp_path / f"{name}.png", mask), "--color", name]
    assert command(source, *flags) == 0
    result = ab(Image.open(tmp_path / "a_colorized.png"))
    assert result[60, 35, 0] < -20 and result[60, 115, 0] > 20
    assert command(source, *flags, "--color", "blue", "--overwrite") == 1
    with pytest.raises(SystemExit):
        command(source, "--mask", source, "--mask", source)


def test_edits_come_from_a_file_a_folder_or_a_dictionary(command, scans, small, tiny, tmp_path):
    edits = {"points": [{"x": 0.3, "y": 0.8, "color": "#2e6b34"}]}
    (folder := tmp_path / "edits").mkdir()
    (folder / "a.png.json").write_text(json.dumps(edits, indent=1))
    out = tmp_path / "out"
    assert command(scans, "-o", out, "--edits", folder) == 0
    assert np.array_equal(Image.open(out / "a.png"), cc.colorize(small, tiny, edits=edits))
    assert np.array_equal(Image.open(out / "box 1/b.TIF"), cc.colorize(small, tiny))
    for same in edits, folder / "a.png.json":
        run_one(scans / "a.png", out, tiny, "done before", edits=same)
    assert "edits" in run_one(scans / "a.png", out, tiny, "not done").message
    assert command(scans / "a.png", "-o", out) == 1


def test_every_file_is_mentioned_and_no_link_stops_a_run(scans, tiny, tmp_path):
    for name in "letter.pdf", "raw.NEF", "list.docx", "a.xmp":
        (scans / name).write_text("other data")
    (scans / "loop.jpg").symlink_to("loop.jpg")
    (scans / "gone.jpg").symlink_to("nowhere")
    (scans / "up").symlink_to(scans)
    found = statuses(cc.colorize_files(scans, tmp_path / "out", tiny, report=True))
    assert found == {
        **dict.fromkeys(["a.jpg", "a.png", "b.TIF"], "colorized"),
        **dict.fromkeys(["letter.pdf", "raw.NEF", "loop.jpg", "gone.jpg", "up"], "failed"),
        "list.docx": "passed over",
    }
    (tmp_path / "set").mkdir()
    (tmp_path / "set" / "indoor").symlink_to(scans)
    photos = find_photos(tmp_path / "set")
    assert [(p.path.name, p.category) for p in photos] == [("a.jpg", 0), ("a.png", 0), ("b.TIF", 0)]


@pytest.mark.skipif(sys.platform != "linux", reason="others refuse such names")
def test_a_name_in_latin_1_is_read_written_and_reported(command, small, tmp_path):
    name = os.fsdecode(b"caf\xe9")
    put(tmp_path / name / f"{name}.tif", small)
    write_tape(tmp_path / name / f"{name}.mp4", film([2]))
    out = tmp_path / f"{name} out"
    for _ in range(2):
        assert command(tmp_path / name, "-o", out, "--report") == 0
    assert {f"{name}.tif", f"{name}.mp4"} <= contents(out).keys()
    assert len((out / "colorize-report/report.csv").read_text("utf-8-sig").splitlines()) == 3


def test_a_windows_console_and_its_unexpanded_patterns(command, small, tmp_path, monkeypatch):
    put(tmp_path / "[1] бабушка.jpg", small)
    monkeypatch.setattr(sys, "stdout", console := io.TextIOWrapper(io.BytesIO(), "cp1252"))
    assert command(tmp_path / "[1]*.jpg") == 0
    console.flush()
    assert b"_colorized.jpg" in console.buffer.getvalue()
    assert command(tmp_path / "*.png") == 1


def test_a_warning_goes_to_each_files_outcome_and_a_missing_model_stops_the_run(
    scans, tiny, monkeypatch
):
    colorize = Pipeline.colorize

    def warning(*arguments, **options):
        warnings.warn("Nothing matched.", ColorizeWarning, stacklevel=1)
        return colorize(*arguments, **options)

    def missing(*_, **__):
        raise cc.WeightsError("Cannot download")

    monkeypatch.setattr(Pipeline, "colorize", warning)
    outcomes = cc.colorize_files(scans, None, tiny)
    assert (
        [o.message for o in outcomes] == [f"{o.source}: Nothing matched." for o in outcomes] != []
    )
    monkeypatch.setattr(Pipeline, "colorize", missing)
    with pytest.raises(cc.WeightsError):
        cc.colorize_files(scans, None, tiny, overwrite=True)
