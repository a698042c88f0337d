"""A result knows its source and its recipe, so nothing passes for done, or is replaced, wrongly."""

import csv
import os
import shutil
import stat

import exiv2
import numpy as np
import pytest
import pyvips
from archives import contents, put, run_one, statuses, write_tape
from helpers import film, lab, read_clip
from PIL import Image
from skimage import data
from tiny import tiny_model

import colorize_core as cc
from colorize_core.atomic import clear_partials, replacing
from colorize_core.files import placing
from colorize_core.files.planning import record_of
from colorize_core.files.reading import read_picture

OLD_MARK = "Colorized by a model (colorize_core). The colours are guesses."


@pytest.fixture(scope="module")
def other():
    return np.ascontiguousarray(data.camera()[:384:3, :480:3])


def shows(path, grey):
    return np.abs(lab(Image.open(path))[..., 0] - lab(grey)[..., 0]).mean() < 1.5


def save_as_released(path, pixels):
    """As 0.1.0 did: the mark, and no record."""
    xmp = (
        '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        '<rdf:Description rdf:about="" xmlns:colorize="urn:colorize-core:xmp:1/">'
        f"<colorize:Note>{OLD_MARK}</colorize:Note></rdf:Description></rdf:RDF></x:xmpmeta>"
    )
    image = pyvips.Image.new_from_array(pixels).copy(interpretation="srgb")
    image.set_type(pyvips.GValue.blob_type, "xmp-data", xmp.encode())
    image.set_type(pyvips.GValue.refstr_type, "png-comment-0-XML:com.adobe.xmp", xmp)
    options = {".jpg": {"Q": 95}, ".webp": {"lossless": True}}
    path.parent.mkdir(exist_ok=True)
    image.write_to_file(str(path), **options.get(path.suffix, {}))


@pytest.mark.parametrize("overwrite", [False, True])
def test_two_boxes_with_one_name_both_get_a_result(overwrite, small, other, tiny, tmp_path):
    boxes = [put(tmp_path / f"box{n}" / "scan.jpg", p).parent for n, p in enumerate([small, other])]
    out = tmp_path / "out"
    for box in boxes:
        run_one(box, out, tiny, overwrite=overwrite)
    for box, name in zip(boxes[::-1], ["scan~2.jpg", "scan.jpg"], strict=True):
        assert run_one(box, out, tiny, "done before").target.name == name
        assert run_one(box, out, tiny, overwrite=True, seed=1).target.name == name
    for box, name in zip(boxes, ["scan.jpg", "scan~2.jpg"], strict=True):
        assert shows(out / name, Image.open(box / "scan.jpg"))
    (out / "scan.jpg").unlink()
    run_one(boxes[1], out, tiny, "done before", seed=1)


def test_portraits_on_one_mount_are_not_one_photo(grey, tiny, tmp_path):
    second = grey.copy()
    second[100:400, 130:380] = data.camera()[100:400, 130:380]
    for name, pixels in ("a", grey), ("b", second), ("c", grey[:, ::-1]):
        run_one(put(tmp_path / name / "1.png", pixels), tmp_path / "out", tiny, overwrite=True)
    assert len(contents(tmp_path / "out")) == 3


def test_each_change_of_recipe_is_named_and_redone_only_when_asked(small, tiny, tmp_path):
    source, out = put(tmp_path / "secret folder" / "a.png", small), tmp_path / "out"
    target = run_one(source, out, tiny).target
    first = target.read_bytes()
    reference = put(tmp_path / "reference.png", data.coffee()[::4, ::4])
    mask = put(tmp_path / "mask.png", np.full_like(small, 128))
    for name, value in {"seed": 3, "strength": 0.5, "mask": mask, "reference": reference}.items():
        outcome = run_one(source, out, tiny, "not done", **{name: value})
        assert f"another {name} (" in outcome.message and outcome.is_failure
    assert "model" in run_one(source, out, tiny_model(1), "not done").message
    run_one(source, out, tiny, "done before", strength=1, quality=5, recolor=True)
    assert target.read_bytes() == first

    run_one(source, out, tiny, mask=mask, overwrite=True)
    run_one(source, out, tiny, "done before", mask=shutil.copy(mask, tmp_path / "moved.png"))
    put(mask, np.full_like(small, 200))
    run_one(source, out, tiny, "not done", mask=mask)
    assert list(out.iterdir()) == [target]
    record = record_of(target).to_text()
    assert not [word for word in ("secret", "a.png", "mask.png", tmp_path.name) if word in record]


def spotted(grey):
    repaired = grey.copy()
    repaired[60:90, 300:330] = repaired[400:410, 50:200] = 128
    return repaired


RETOUCHES = {
    "levels": lambda grey: (255 * (grey / 255) ** 0.7).astype(np.uint8),
    "spots": spotted,
    "smaller": lambda grey: np.asarray(Image.fromarray(grey).resize((300, 300))),
    "cropped": lambda grey: grey[12:-8, 15:-5],
    "straightened": lambda grey: np.asarray(Image.fromarray(grey).rotate(1.5, Image.BICUBIC)),
}


@pytest.mark.parametrize("retouch", RETOUCHES)
def test_a_retouched_scan_replaces_its_own_result(retouch, grey, tiny, tmp_path):
    source, out = put(tmp_path / "in" / "a.jpg", grey), tmp_path / "out"
    run_one(source.parent, out, tiny)
    put(source, changed := RETOUCHES[retouch](grey), quality=95)
    assert "another version" in run_one(source.parent, out, tiny, "not done").message
    run_one(source.parent, out, tiny, overwrite=True)
    assert list(contents(out)) == ["a.jpg"] and shows(out / "a.jpg", changed)


def test_among_many_boxes_only_a_few_results_are_opened(grey, tiny, tmp_path, monkeypatch):
    parts = [
        grey[top : top + 160, left : left + 160] for top in (0, 170, 340) for left in (0, 170, 340)
    ]
    for number, part in enumerate(parts):
        run_one(put(tmp_path / f"{number}" / "a.png", part), tmp_path / "out", tiny)
    opened = []
    monkeypatch.setattr(
        placing, "read_picture", lambda path: opened.append(path) or read_picture(path)
    )
    retouched = put(tmp_path / "7" / "a.png", RETOUCHES["levels"](parts[7]))
    assert run_one(retouched, tmp_path / "out", tiny, "not done").target.name == "a~8.png"
    assert sum(path != retouched for path in opened) <= 3


def test_a_named_file_is_replaced_only_when_asked(small, other, tiny, tmp_path):
    run_one(put(tmp_path / "a.png", small), target := tmp_path / "out.png", tiny)
    assert (
        "another source"
        in run_one(put(tmp_path / "b.png", other), target, tiny, "not done").message
    )
    assert shows(target, small)
    run_one(tmp_path / "b.png", target, tiny, overwrite=True)
    assert shows(target, other)


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
def test_a_result_of_the_first_release_is_judged_by_its_picture(
    suffix, small, other, tiny, tmp_path
):
    out, name = tmp_path / "out", f"a.{suffix}"
    source = put(tmp_path / "one" / name, small)
    save_as_released(out / name, cc.colorize(np.asarray(Image.open(source).convert("L")), tiny))
    before = (out / name).read_bytes()
    run_one(source, out, tiny, "done before")
    run_one(put(tmp_path / "lighter" / name, RETOUCHES["levels"](small)), out, tiny, "not done")
    second = run_one(put(tmp_path / "two" / name, other), out, tiny, overwrite=True)
    assert second.target.stem == "a~2" and (out / name).read_bytes() == before


def test_a_film_of_the_first_release_is_judged_by_its_frames(tiny, tmp_path):
    frames = film()
    (out := tmp_path / "out").mkdir()
    source = write_tape(tmp_path / "a.mp4", frames)
    for count, status in (len(frames), "done before"), (len(frames) - 3, "not done"):
        write_tape(
            out / "a.mp4", frames[:count], prepare=lambda f, _: f.metadata.update(comment=OLD_MARK)
        )
        run_one(source, out, tiny, status)


def test_a_trial_is_not_the_film_and_a_shared_opening_makes_no_two_films_one(tiny, tmp_path):
    frames, out = film(), tmp_path / "out"
    source = write_tape(tmp_path / "a.mp4", frames)
    run_one(source, out, tiny, frames="0:5")
    assert "frames (was :5, now default)" in run_one(source, out, tiny, "not done").message
    run_one(source, out, tiny, overwrite=True)
    run_one(source, out, tiny, "done before", frames="0:")
    write_tape(source, np.concatenate([frames[:14], frames[14:, ::-1]]))
    assert run_one(source, out, tiny, overwrite=True).target.name == "a~2.mp4"
    assert len(read_clip(out / "a.mp4")[0]) == len(frames)


def test_the_pages_of_two_albums_stay_apart_and_a_lost_one_is_redone(small, other, tiny, tmp_path):
    out = tmp_path / "out"
    for box, pixels in ("one", small), ("two", other):
        source = put(
            tmp_path / box / "a.tif",
            pixels,
            save_all=True,
            append_images=[Image.fromarray(pixels[::-1])],
        )
        run_one(source, out, tiny, overwrite=True)
    assert shows(out / "a.page2.tif", small[::-1]) and shows(out / "a~2.page2.tif", other[::-1])
    (out / "a~2.page2.tif").unlink()
    run_one(source, out, tiny)
    assert len(contents(out)) == 4


@pytest.mark.parametrize("text", ["[]", '{"source": 1, "recipe": 2}', "{" * 9999])
def test_a_malformed_record_counts_as_none(text, small, tiny, tmp_path):
    target = run_one(source := put(tmp_path / "a.png", small), None, tiny).target
    image = exiv2.ImageFactory.open(str(target))
    image.readMetadata()
    image.xmpData()["Xmp.colorize.Record"] = text
    image.writeMetadata()
    run_one(source, None, tiny, "done before")


def report_rows(out):
    return list(
        csv.DictReader((out / "colorize-report/report.csv").read_text("utf-8-sig").splitlines())
    )


def test_a_report_covers_the_whole_output_folder(small, other, tiny, tmp_path):
    scans, out = tmp_path / "scans", tmp_path / "out"
    paths = [put(scans / f"{n:02}.png", np.roll(small, 9 * n, 1)[:64, :64]) for n in range(16)]
    (scans / "bad.png").touch()
    cc.colorize_files(scans, out, tiny, report=True)
    cc.colorize_files(put(tmp_path / "more" / "sub" / "x.png", other).parents[1], out, tiny)
    paths[0].write_bytes(b"damaged since")
    redone = cc.colorize_files(paths[:3], out, tiny, overwrite=True, report=True)
    assert [outcome.status for outcome in redone] == ["failed", "colorized", "colorized"]
    rows = report_rows(out)
    assert {row["file"] for row in rows if row["result"]} == {p.name for p in paths} | {"sub/x.png"}
    assert [row["file"] for row in rows if row["outcome"] == "failed"] == ["00.png", "bad.png"]
    assert {row["input"] for row in rows} >= set(map(str, paths))

    def thumbnails():
        return len(list((out / "colorize-report" / "pictures").iterdir()))

    assert thumbnails() == 2 * 17
    for path in paths[8:]:
        (out / path.name).unlink()
    cc.colorize_files(paths[1], out, tiny, report=True)
    assert sum(bool(row["result"]) for row in report_rows(out)) == 9 and thumbnails() == 2 * 9


def test_inputs_far_apart_each_get_their_own_report(small, tiny, tmp_path):
    """On Windows they may have no folder in common."""
    folders = [put(tmp_path / drive / "scans" / "a.png", small).parent for drive in "cd"]
    cc.colorize_files(folders, None, tiny, report=True)
    assert [len(report_rows(tmp_path / drive / "scans_colorized")) for drive in "cd"] == [1, 1]


def test_a_second_run_leaves_the_first_ones_partial_file(small, tiny, tmp_path):
    source, target = put(tmp_path / "a.png", small), tmp_path / "out" / "a.png"
    with pytest.raises(FileExistsError), replacing(target, new=True) as partial:
        partial.write_bytes(b"the first run's")
        run_one(source, target.parent, tiny)
        assert partial.read_bytes() == b"the first run's"
    assert shows(target, small)
    partial.write_bytes(b"a killed run's")
    clear_partials([target])
    assert list(target.parent.iterdir()) == [target]


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such modes")
def test_results_are_as_private_as_their_originals(small, tiny, tmp_path):
    scans, out = tmp_path / "scans", tmp_path / "out"
    put(scans / "open.png", small).chmod(0o444)
    put(scans / "own.jpg", small).chmod(0o600)
    put(scans / "closed" / "a.png", small).parent.chmod(0o700)
    write_tape(scans / "own.mp4", film([2])).chmod(0o600)
    earlier = os.umask(0o022)
    try:
        assert set(statuses(cc.colorize_files(scans, out, tiny, report=True)).values()) == {
            "colorized"
        }
    finally:
        os.umask(earlier)
    wanted = {"open.png": 0o644, "own.jpg": 0o600, "own.mp4": 0o600, "closed": 0o700}
    wanted |= {"colorize-report/report.html": 0o600, "colorize-report/report.csv": 0o600}
    assert {name: stat.S_IMODE((out / name).stat().st_mode) for name in wanted} == wanted
    modes = [stat.S_IMODE(p.stat().st_mode) for p in (out / "colorize-report/pictures").iterdir()]
    assert sum(mode != 0o600 for mode in modes) == 2 < len(modes)  # open.png, before and after
