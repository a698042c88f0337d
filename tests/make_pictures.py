"""Draws the templates' thumbnails and the manual's pictures anew, from what a real host gives.

    PYTHONPATH=. python tests/make_pictures.py [NAME...]

A name is that of a template, or `before-after`. With none, all are drawn.
"""

import sys
import tempfile
from io import BytesIO
from pathlib import Path

import numpy as np
from comfy_host import (
    PACK,
    api_workflow,
    browser_page,
    node_of,
    open_template,
    press_run,
    running_server,
)
from editor_page import EditorPage
from helpers import results_of
from PIL import Image, ImageDraw, ImageOps
from skimage import data

SAMPLES = PACK / "workflows" / "samples"
SIDE, GAP = 400, 4


def sample(ending):
    return Image.open(SAMPLES / f"colorize_sample{ending}")


def grid(pictures, columns, side):
    """Each picture is cropped square, nearer its top, where the faces are."""
    rows, step = -(-len(pictures) // columns), side + GAP
    sheet = Image.new("RGB", (columns * step - GAP, rows * step - GAP), "white")
    for number, picture in enumerate(pictures):
        square = ImageOps.fit(picture.convert("RGB"), (side, side), centering=(0.5, 0.2))
        sheet.paste(square, (number % columns * step, number // columns * step))
    return sheet


def wipe(before, after):
    left, right = (grid([each], 1, SIDE) for each in (before, after))
    right.paste(left.crop((0, 0, SIDE * 2 // 5, SIDE)))
    ImageDraw.Draw(right).line([SIDE * 2 // 5, 0, SIDE * 2 // 5, SIDE], "white", 2)
    return right


def for_template(name, *pictures):
    thumbnail = grid(pictures, 1, SIDE) if len(pictures) == 1 else grid(pictures[:4], 2, SIDE // 2)
    thumbnail.save(PACK / "workflows" / f"{name}.jpg", quality=88)


def for_manual(name, picture):
    picture.convert("RGB").save(PACK / "docs" / "images" / f"{name}.jpg", quality=88)


def viewed(server, name, kind):
    """The pictures that one of a template's viewers shows."""
    graph = api_workflow(name)
    (files,) = server.run(graph)["outputs"][node_of(graph, kind)].values()
    return [Image.open(server.base / "temp" / file["filename"]) for file in files]


def colorized(server, photo):
    photo.convert("L").save(server.base / "input" / "photo.png")
    graph = api_workflow("colorize")
    graph[node_of(graph, "LoadImage")]["inputs"]["image"] = "photo.png"
    return results_of(server, graph)[0]


def screenshot(part, **options):
    return Image.open(BytesIO(part.screenshot(**options)))


def draw_before_after(server):
    photos = [data.astronaut(), data.coffee(), data.camera()]
    photos = [Image.open(SAMPLES / "portrait.jpg"), *map(Image.fromarray, photos)]
    greys = [photo.convert("L") for photo in photos]
    for_manual("before-after", grid(greys + [colorized(server, each) for each in greys], 4, 284))


def draw_colorize(server):
    for_template("colorize", wipe(*viewed(server, "colorize", "ColorizeCompare")))
    with browser_page(server, (1600, 1000)) as page:
        open_template(page, "colorize")
        press_run(page)
        press_run(page, page.get_by_role("button", name="Show the photo"))
        page.locator(".cz-editor[aria-busy=false] .cz-veil").wait_for(state="hidden")
        page.evaluate("app.canvas.deselectAll(), app.canvas.draw(true, true)")
        page.get_by_text("Job completed").wait_for(state="hidden")
        for_manual("graph", screenshot(page).crop((70, 150, 1600, 925)))


def draw_editor(server):
    with browser_page(server, (1600, 1000)) as page:
        editor = EditorPage(page, nodes2=False)
        editor.show_photo()
        editor.click(0.2, 0.75)
        editor.press("Blue")
        page.mouse.move(0, 0)
        for_template("editor", screenshot(editor.body.locator(".cz-picture")))
        for_manual("editor", screenshot(editor.body))


def draw_hints(server):
    (result,), dabbed = results_of(server, api_workflow("hints")), sample("_dabbed.png")
    graph = api_workflow("hints")
    color = graph[node_of(graph, "ColorizeApplyHints")]["inputs"]["color"]
    dabbed = Image.alpha_composite(Image.new("RGBA", dabbed.size, color), dabbed.convert("RGBA"))
    for_template("hints", wipe(dabbed, result))
    for_manual("hints", grid([dabbed, colorized(server, sample(".jpg")), result], 3, 300))


def draw_reference(server):
    (result,), reference = results_of(server, api_workflow("reference")), sample("_reference.jpg")
    thumbnail = grid([result], 1, SIDE)
    thumbnail.paste(ImageOps.expand(grid([reference], 1, SIDE // 3), GAP, "white"), (254, 254))
    for_template("reference", thumbnail)
    for_manual("reference", grid([reference, colorized(server, sample(".jpg")), result], 3, 300))


def draw_variations(server):
    pictures = viewed(server, "variations", "ColorizeVariations")[:4]
    for_template("variations", *pictures)
    for_manual("variations", grid(pictures, 4, 300))


def draw_paper_rebalance(server):
    for_template("paper_rebalance", wipe(*viewed(server, "paper_rebalance", "ColorizeCompare")))


def draw_album(server):
    for_template("album", results_of(server, api_workflow("album"))[0])


def draw_film(server):
    frames = results_of(server, api_workflow("film"))[0]
    chosen = np.linspace(0, len(frames) - 1, 4).round().astype(int)
    for_template("film", *map(Image.fromarray, frames[chosen]))


def draw_folder(server):
    results = results_of(server, api_workflow("folder"))
    for_template("folder", *(each for each in results if isinstance(each, Image.Image)))


def main(names):
    everything = sorted(path.stem for path in (PACK / "workflows").glob("*.json"))
    drawers = [
        globals()[f"draw_{name.replace('-', '_')}"]
        for name in names or [*everything, "before-after"]
    ]
    with tempfile.TemporaryDirectory() as base, running_server(Path(base)) as server:
        for draw in drawers:
            draw(server)
            print(draw.__name__)


if __name__ == "__main__":
    main(sys.argv[1:])
