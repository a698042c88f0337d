"""Edits as data, and what their points do to the picture."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from helpers import ab, distance, lab
from PIL import Image
from skimage import color

import colorize_core as cc
from colorize_core.guidance.edits import MAX_SPOTS, read_edits
from colorize_core.imaging.mattes import Outline, Window

SUIT, FLAG, FACE = {"x": 0.27, "y": 0.68}, {"x": 0.08, "y": 0.3}, {"x": 0.395, "y": 0.24}
FURTHER, SLEEVE = {"x": 0.42, "y": 0.82}, {"x": 0.17, "y": 0.72}  # on the suit


def near(picture, spot, half=6):
    row, column = int(spot["y"] * picture.shape[0]), int(spot["x"] * picture.shape[1])
    return picture[row - half : row + half, column - half : column + half]


def is_green(picture, spot):
    return ab(near(picture, spot))[..., 0].mean() < -10


@pytest.fixture(scope="module")
def edited(grey, prediction):
    return lambda *points: cc.merge_lab(grey, cc.apply_edits(prediction, {"points": points}))


def test_a_point_colors_its_object_and_keeps_the_lightness(grey, edited):
    green = edited(SUIT | {"color": "#468750"})
    assert is_green(green, SUIT) and is_green(green, FURTHER)
    assert np.array_equal(green[:200], edited()[:200])
    assert np.abs(lab(green) - lab(grey))[..., 0].max() < 0.5


def test_sizes_are_nested_and_spots_add_and_subtract(edited):
    point, plain = SUIT | {"color": "sea green"}, edited()
    part, whole, figure = (edited(point | {"size": s}) for s in ("part", "object", "figure"))
    assert 0 < distance(part, plain) < distance(whole, plain) < distance(figure, plain)
    assert is_green(figure, FACE) and not is_green(whole, FLAG)
    changed = edited(point | {"size": "figure", "add": [FLAG], "subtract": [FACE]})
    assert is_green(changed, FLAG) and is_green(changed, FURTHER) and not is_green(changed, FACE)


def test_a_small_thing_stays_on_top_of_a_later_large_one(edited):
    result = edited(FACE | {"color": "sea green"}, SUIT | {"color": "red", "size": "figure"})
    assert is_green(result, FACE) and not is_green(result, SUIT)
    assert is_green(edited(SUIT | {"color": "red"}, SUIT | {"color": "sea green"}), FURTHER)


def test_with_its_lightness_a_color_looks_the_same_on_any_grey(grey, edited, dinov2):
    """Three prints of one photo, whose suit is dark, middling and light."""
    inside = (edited(SUIT | {"color": "blue"}).astype(int) - edited())[..., 2] > 60
    photos = [np.uint8((grey / 255) ** gamma * 255) for gamma in (2.2, 1, 0.45)]
    predictions = [cc.predict_ab(photo, dinov2, detail="low") for photo in photos]
    for name in "#a52a30", "#26304f", "#a3bcd6":
        edits, means = {"points": [SUIT | {"color": name, "lightness": True}]}, []
        for photo, predicted in zip(photos, predictions, strict=True):
            result = lab(cc.merge_lab(photo, cc.apply_edits(predicted, edits)))
            means.append(result[inside].mean(0))
            folds = (near(each, SLEEVE, 20)[..., 0].ravel() for each in (result, lab(photo)))
            assert np.corrcoef(*folds)[0, 1] > 0.9
        assert color.deltaE_ciede2000(np.array(means), np.roll(means, 1, 0)).max() <= 5


def test_an_outline_follows_the_photos_edge_at_any_size():
    """The coarse mask is 3 pixels out, which in the large copy is 24."""

    def photo(side):
        return torch.where(torch.arange(side) < side * 0.52, 0.25, 0.7).expand(1, 1, side, side)

    coarse = torch.where(torch.arange(40) < 20, 1.0, -1.0).expand(40, 40)
    cover = Outline.snapped(coarse, photo(160)).cover(Window.whole((1280, 1280)), photo(1280))
    assert cover[..., :664].min() > 0.85 and cover[..., 668:].max() < 0.15


def test_every_form_of_edits_is_read_alike_and_written_back(tmp_path):
    spots = {"add": [FLAG | {"size": "part"}], "subtract": [FACE]}
    extras = {"size": "figure", "lightness": True, "frame": 0, "name": "<b>Gran's</b>"}
    data = {"points": [SUIT | {"color": "#000080"} | extras | spots], "photo": "00"}
    (path := tmp_path / "edits.json").write_text(
        text := json.dumps(data).replace("#000080", "Navy")
    )
    assert read_edits(data) == read_edits(text) == read_edits(path) == read_edits(str(path))
    assert read_edits(path).to_json() == data


GOOD = SUIT | {"color": "red"}


@pytest.mark.parametrize(
    ("edits", "message"),
    [
        ('{"points": [', "not JSON"),
        ("[" * 100_000, "not JSON"),
        ("{" + " " * 2**20 + "}", "over 1 MB"),
        ("missing.json", "Cannot read"),
        ([GOOD], 'list of "points"'),
        ({"points": GOOD}, "must be a list"),
        ({"points": [3]}, "Point 1 must be an object"),
        ({"points": [GOOD, GOOD | {"x": 140}]}, 'Point 2: "x" must be inside the picture'),
        ({"points": [GOOD | {"y": float("nan")}]}, '"y" must be inside'),
        ({"points": [GOOD | {"y": "0.5"}]}, '"y" must be inside'),
        ({"points": [SUIT]}, '"color" must .* missing'),
        ({"points": [GOOD | {"color": "greenish"}]}, "name such as navy"),
        ({"points": [GOOD | {"colour": "red"}]}, "'colour' is not one of"),
        ({"points": [GOOD | {"size": ["part"]}]}, "part, object, figure"),
        ({"points": [GOOD | {"lightness": "yes"}]}, "true or false"),
        ({"points": [GOOD | {"frame": 1}]}, "frame 1"),
        ({"points": [GOOD | {"add": [{"x": -1, "y": 0}]}]}, 'in "add"'),
        ({"points": [GOOD] * (MAX_SPOTS + 1)}, f"more than {MAX_SPOTS}"),
        ({"points": [GOOD | {"add": [FLAG] * MAX_SPOTS}]}, f"more than {MAX_SPOTS}"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_edits_get_a_clear_error(edits, message, prediction):
    with pytest.raises(cc.InputError, match=message):
        cc.apply_edits(prediction, edits)


def test_points_in_the_corners_of_a_tiny_picture_are_taken(tiny):
    points = [{"x": n, "y": n, "color": "red", "lightness": True} for n in (0, 1)]
    photo = np.uint8(np.arange(15).reshape(3, 5) * 17)
    assert (
        distance(cc.colorize(photo, tiny, edits={"points": points}), cc.colorize(photo, tiny)) > 1
    )


def test_a_point_holds_through_its_shot(grey, dinov2):
    """The camera pans and closes in; the point is on a middle frame that is not a key frame."""
    photo, count = Image.fromarray(grey), 40
    boxes = [(2 * n, 2 * n, 512 - n, 512 - n) for n in range(count)]
    frames = np.stack([photo.resize((192, 192), box=box) for box in boxes])[..., None]

    def on(spot, number):
        left, top, right, bottom = boxes[number]
        x, y = (spot["x"] * 512 - left) / (right - left), (spot["y"] * 512 - top) / (bottom - top)
        return {"x": x, "y": y}

    point = on(SUIT, 21) | {"color": "#26304f", "lightness": True, "frame": 21}
    result, plain = (
        cc.colorize(frames, dinov2, film=True, edits=e) for e in ({"points": [point]}, None)
    )
    suit = np.array([lab(near(result[n], on(FURTHER, n), 4)).mean((0, 1)) for n in range(count)])
    assert color.deltaE_ciede2000(suit, suit[21:22].repeat(count, 0)).max() < 5
    assert suit[:, 0].max() < 35 and suit[:, 2].max() < -12
    for n in 0, count - 1:
        assert distance(*(near(each[n], on(FACE, n), 3) for each in (result, plain))) < 3


def test_without_the_object_model_plain_colorizing_works_and_edits_say_what_to_do(tmp_path):
    program = """
import sys, numpy, colorize_core as cc, tiny
photo, model = numpy.zeros((64, 64), "uint8"), tiny.tiny_model()
cc.colorize(photo, model)
assert "transformers" not in sys.modules
try:
    cc.colorize(photo, model, edits={"points": [{"x": 0.5, "y": 0.5, "color": "red"}]})
except cc.WeightsError as error:
    print(error)
"""
    offline = {"HF_HUB_CACHE": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    environment = os.environ | offline | {"PYTHONPATH": os.pathsep.join(sys.path)}
    said = subprocess.check_output([sys.executable, "-c", program], env=environment, text=True)
    assert "need the object model" in said and "sam2.1-hiera-tiny" in said
