"""How quickly the editor answers, timed in a browser from the mouse's release to the new picture."""

import argparse
import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from comfy_host import browser_page, running_server
from editor_page import EditorPage

PLACES = (0.3, 0.55), (0.68, 0.5), (0.5, 0.85), (0.15, 0.15), (0.85, 0.7), (0.48, 0.65)
COLORS = "Navy", "Green", "Khaki", "Pale blue", "Burgundy", "Pink"
STOPWATCH = """() => {
    const editor = document.querySelector(".cz-editor")
    let start
    window.addEventListener("pointerup", () => start = performance.now(), true)
    new MutationObserver(() => window.took = (performance.now() - start) / 1000)
        .observe(editor, {attributeFilter: ["aria-busy"]})
}"""


def measure(page, name):
    editor = EditorPage(page, nodes2=False)
    editor.choose_photo(name)
    start = time.perf_counter()
    editor.show_photo()
    shown = time.perf_counter() - start
    page.evaluate(STOPWATCH)
    clicks, colors = [], []
    for place, color in zip(PLACES, COLORS, strict=True):
        editor.click(*place)
        clicks.append(page.evaluate("window.took"))
        editor.press(color)
        colors.append(page.evaluate("window.took"))
    print(f"{name}: shown after {shown:.1f} s; first click {clicks[0]:.2f} s")
    for kind, seconds in ("later clicks", clicks[1:]), ("colours", colors):
        print(f"  {kind}: median {np.median(seconds):.2f} s, slowest {max(seconds):.2f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder")
    parser.add_argument("names", nargs="+", help="the photos in it to use")
    args = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as base,
        running_server(Path(base)) as server,
        browser_page(server, (1600, 1000)) as page,
    ):
        for name in args.names:
            shutil.copy(args.photos / name, server.base / "input")
            measure(page, name)


if __name__ == "__main__":
    main()
