"""Peak memory above the loaded model's, for large files, many files, long films and long batches."""

import argparse
import multiprocessing
import shutil
import tempfile
import time
from pathlib import Path

import numpy as np
import pyvips
from PIL import Image

import colorize_core as cc
from tests.helpers import film, write_clip

from .common import row, table

SAMPLE = Path(__file__).parents[1] / "workflows" / "samples" / "colorize_sample.jpg"


def status(field):
    """In bytes. Linux only."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) * 1024 for line in lines if line.startswith(field))


def measure(source, detail):
    model = cc.load_colorizer(device="cpu")
    with tempfile.TemporaryDirectory() as out:
        cc.colorize_files(SAMPLE, out, model, detail="low")  # the first run's own set-up
        loaded, start = status("VmRSS"), time.perf_counter()
        Path("/proc/self/clear_refs").write_text("5")  # resets the peak
        if source:
            outcomes = cc.colorize_files(source, out, model, detail=detail)
            assert {outcome.status for outcome in outcomes} == {"colorized"}
        else:
            batch = np.tile(
                np.asarray(Image.open(SAMPLE).resize((640, 360)), np.float32)[..., None] / 255,
                (500, 1, 1, 3),
            )
            scene = cc.scene_category(batch, model, film=True)
            cc.merge_lab(batch, cc.stabilize(cc.rebalance(cc.predict_ab(batch, model, scene))))
        return status("VmHWM") - loaded, time.perf_counter() - start


def cases(folder, long):
    """Each one's title, source, detail, and pixels if it is large."""
    sample = pyvips.Image.new_from_file(str(SAMPLE)).colourspace("srgb")

    def saved(name, width, height, space="srgb"):
        image = sample.colourspace(space)
        image = image.resize(width / image.width, vscale=height / image.height, kernel="linear")
        image.write_to_file(str(folder / name))
        return folder / name

    yield "One JPEG of 24 MP", (jpeg := saved("24.jpg", 6000, 4000)), "auto", 24e6
    yield "One 16-bit RGB TIFF of 24 MP", saved("24.tif", 6000, 4000, "rgb16"), "auto", 24e6
    for count in [3, 12] if long else [3]:
        (many := folder / f"{count} files").mkdir()
        for number in range(count):
            shutil.copy(jpeg, many / f"{number}.jpg")
        yield f"A folder of {count} at 24 MP", many, "auto", 24e6
    # Tiled, since the faces on a stretched picture would not be found, and cost no close-ups.
    sample.resize(400 / sample.height).replicate(20, 1).write_to_file(str(folder / "wide.jpg"))
    for detail in "auto", "highest":
        yield f"8000 x 400 with 20 faces, at `detail` {detail}", folder / "wide.jpg", detail, None
    if long:
        yield "One JPEG of 240 MP", saved("240.jpg", 20000, 12000), "auto", 240e6
        for repeats in 3, 30:
            write_clip(path := folder / f"{repeats}.mp4", np.tile(film(), (repeats, 2, 2, 1)))
            yield f"A film of {26 * repeats} frames", path, "auto", None
        yield "The stages on 500 float frames of 640 x 360 (2,765 MB in and out)", None, "", None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--long", action="store_true", help="also the cases that take minutes")
    long = parser.parse_args().long
    table("Job", "MB", "Bytes a pixel", "Seconds")
    with tempfile.TemporaryDirectory() as folder:
        for title, source, detail, pixels in cases(Path(folder), long):
            with multiprocessing.get_context("spawn").Pool(1) as fresh:
                peak, seconds = fresh.apply(measure, [source, detail])
            row(title, round(peak / 1e6), peak / pixels if pixels else "", seconds)


if __name__ == "__main__":
    main()
