import csv
import errno
import os
import socket
import subprocess
import sys
import time

import numpy as np
import pytest
from comfy_host import PACK
from helpers import distance, lab, overlay
from PIL import Image
from skimage import color

import colorize_core as cc
from colorize_core.cli.colorize import main
from colorize_core.files.planning import plan


def put(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)


def contents(folder):
    return {
        p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*") if p.is_file()
    }


def statuses(outcomes):
    return {outcome.source.name: outcome.status for outcome in outcomes}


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


def test_results_are_replaced_only_when_asked_and_never_taken_as_inputs(scans, dinov2):
    out = scans / "out"
    cc.colorize_files(scans, out, dinov2, report=True)
    first = contents(out)
    assert [o.status for o in cc.colorize_files(scans, out, dinov2, strength=0.5)] == [
        "done before"
    ] * 3
    assert contents(out) == first
    assert len(cc.colorize_files(scans, out, dinov2, strength=0.5, overwrite=True)) == 3
    assert contents(out).keys() == first.keys() and contents(out)["a.png"] != first["a.png"]


def test_an_input_or_a_stranger_is_never_overwritten(scans, dinov2, tmp_path):
    (tmp_path / "link.png").symlink_to(scans / "a.png")
    before = contents(scans)
    with pytest.raises(cc.InputError, match="replace the originals"):
        cc.colorize_files(scans, scans / "box 1" / "..", dinov2, overwrite=True)
    for output in scans / "a.png", tmp_path / "link.png", scans:
        (outcome,) = cc.colorize_files(scans / "a.png", output, dinov2, overwrite=True)
        assert outcome.status == "failed" and "never overwritten" in outcome.message
    (outcome,) = cc.colorize_files(scans / "a.png", scans / "a.jpg", dinov2)
    assert outcome.status == "failed" and "exists" in outcome.message
    assert contents(scans) == before


@pytest.mark.parametrize("seed", range(15))
def test_no_two_inputs_share_a_result(seed, tmp_path):
    rng = np.random.default_rng(seed)
    names = ["a.jpg", "A.JPG", "a.png", "a.gif", "a.gif.png", "a~2.jpg", "é.jpg", "e\u0301.jpg"]
    for _ in range(12):
        path = tmp_path / rng.choice(["x/in", "y/in", "y/in/in"]) / rng.choice(names)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    files = sorted(p for p in tmp_path.rglob("*") if p.is_file())
    for inputs in files, [*tmp_path.glob("*/in"), *files[:2]]:
        jobs = plan(inputs, tmp_path / "out")
        assert sorted(job.source for job in jobs) == files
        assert len({str(job.target).lower().replace("e\u0301", "é") for job in jobs}) == len(files)


def test_after_a_full_disk_the_same_command_carries_on(scans, dinov2, tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        outcomes = cc.colorize_files(scans, tmp_path / "out", dinov2)
    assert all("No space" in outcome.message for outcome in outcomes)
    assert not contents(tmp_path / "out")
    assert set(statuses(cc.colorize_files(scans, tmp_path / "out", dinov2)).values()) == {
        "colorized"
    }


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


def test_the_report_lists_every_file_as_text(scans, small, dinov2, tmp_path, monkeypatch):
    monkeypatch.chdir(scans)
    put(scans / "=1+1.png", small)
    (scans / "bad.png").touch()
    cc.colorize_files(".", tmp_path / "out", dinov2, report=True)
    report = tmp_path / "out" / "colorize-report"
    rows = list(csv.DictReader((report / "report.csv").read_text("utf-8-sig").splitlines()))
    assert {row["input"]: row["outcome"] for row in rows if row["input"][0] != "a"} == {
        "'=1+1.png": "colorized",
        "bad.png": "failed",
        "box 1/b.TIF": "colorized",
    }
    assert Image.open(report / rows[0]["sheet"]).width > 1800


def test_color_photos_can_be_left_alone_but_toned_prints_are_not(astronaut, grey, dinov2, tmp_path):
    lightness = lab(grey)[..., 0]
    tone = np.sin(lightness / 100 * np.pi) ** 2
    put(
        tmp_path / "toned.jpg",
        (color.lab2rgb(np.dstack([lightness, 20 * tone, 35 * tone])) * 255).astype(np.uint8),
    )
    put(tmp_path / "pale.jpg", (0.6 * astronaut + 0.4 * grey[..., None]).astype(np.uint8))
    outcomes = cc.colorize_files(tmp_path, tmp_path / "out", dinov2, skip_color=True)
    assert statuses(outcomes) == {"pale.jpg": "already in colour", "toned.jpg": "colorized"}


def test_a_folder_of_hints_is_matched_by_path(scans, small, dinov2, tmp_path):
    painted = overlay(small.shape, (100, 40, 4, (40, 140, 60)))
    put(tmp_path / "hints" / "box 1" / "b.png", painted)
    cc.colorize_files(scans, tmp_path / "out", dinov2, hints=tmp_path / "hints")
    assert np.array_equal(
        Image.open(tmp_path / "out/box 1/b.TIF"), cc.colorize(small, dinov2, hints=painted)
    )
    assert np.array_equal(Image.open(tmp_path / "out/a.png"), cc.colorize(small, dinov2))
    with pytest.raises(cc.InputError, match="named as an input"):
        cc.colorize_files(scans / "a.png", None, dinov2, hints=tmp_path / "hints")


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
    tables = sorted((tmp_path / "out" / "colorize-report").glob("*.csv"))
    rows = [list(csv.DictReader(table.read_text("utf-8-sig").splitlines())) for table in tables]
    assert [[row["outcome"] for row in table] for table in rows] == [
        ["failed", "colorized"],
        ["colorized"] * 2,
    ]
    assert len({row["input"] for table in rows for row in table}) == 4
