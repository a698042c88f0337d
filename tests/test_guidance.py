import numpy as np
import pytest
import torch
from helpers import ab, chroma, distance, lab, overlay, toned
from PIL import Image
from skimage import color, data, filters

import colorize_core as cc
from colorize_core.errors import ColorizeWarning
from colorize_core.evaluation.metrics import grey_version
from colorize_core.guidance.reference import encode_reference

GREEN, BLUE = (70, 135, 80), (80, 115, 190)
DAB = (350, 140)  # on the astronaut's suit
SUIT = np.s_[400:440, 200:240]  # the same suit, further on
FACE = np.s_[115:130, 195:210]


def mean_ab(picture, place):
    return ab(picture[place]).mean((0, 1))


def round_about(row, column, half=5):
    return np.s_[row - half : row + half, column - half : column + half]


def ab_of(rgb):
    return ab(np.uint8([[rgb]]))[0, 0]


@pytest.fixture(scope="module")
def plain(grey, prediction):
    return cc.merge_lab(grey, prediction)


@pytest.fixture(scope="module")
def green(grey, prediction):
    return cc.merge_lab(grey, cc.apply_hints(prediction, overlay(grey.shape, (*DAB, 6, GREEN))))


def test_a_dab_fills_its_object_and_leaves_the_rest(grey, plain, green):
    assert np.linalg.norm(mean_ab(green, round_about(*DAB)) - ab_of(GREEN)) < 5
    assert mean_ab(green, SUIT)[0] < -12
    assert np.linalg.norm(mean_ab(green, FACE) - mean_ab(plain, FACE)) < 5
    assert np.abs(lab(green)[..., 0] - lab(grey)[..., 0]).max() < 0.5


@pytest.fixture(scope="module")
def pair(grey, dinov2):
    """The astronaut beside the cameraman, with its prediction."""
    photo = np.hstack([grey, data.camera()])
    return photo, cc.predict_ab(photo, dinov2, detail="low")


def test_a_dab_on_a_dark_coat_leaves_hair_and_neighbours_alone(pair):
    photo, predicted = pair
    hinted = cc.apply_hints(predicted, overlay(photo.shape, (330, 600, 6, BLUE)))
    change = np.linalg.norm(
        ab(cc.merge_lab(photo, hinted)) - ab(cc.merge_lab(photo, predicted)), axis=2
    )
    assert change[round_about(240, 600, 15)].min() > 10
    assert change[round_about(90, 720, 10)].max() < 1  # his hair
    assert change[:, :480].max() < 1 and change[:, 860:].max() < 1


def test_a_dab_on_an_iris_stays_in_the_eye(grey, prediction, plain):
    hinted = cc.merge_lab(
        grey, cc.apply_hints(prediction, overlay(grey.shape, (101, 204, 2, BLUE)))
    )
    changed = np.linalg.norm(ab(hinted) - ab(plain), axis=2) > 8
    assert 10 < changed.sum() == changed[round_about(101, 204, 12)].sum()


def test_a_slight_dab_adjusts_the_light(grey, prediction, plain):
    wall = lab(plain[round_about(40, 330)]).mean((0, 1))
    warmer = tuple(np.round(color.lab2rgb(np.add(wall, [0, 0, 7])) * 255))
    hinted = cc.merge_lab(
        grey, cc.apply_hints(prediction, overlay(grey.shape, (40, 330, 5, warmer)))
    )
    assert (
        2 < (mean_ab(hinted, round_about(130, 120)) - mean_ab(plain, round_about(130, 120)))[1] < 8
    )


def test_beside_a_slight_dab_a_stronger_one_that_agrees_spreads_but_not_onto_people(
    grey, prediction, plain
):
    def warmer(row, column, change):
        here = lab(plain[round_about(row, column)]).mean((0, 1))
        return row, column, 5, tuple(np.round(color.lab2rgb(np.add(here, [0, 0, change])) * 255))

    def moved(*dabs):
        hinted = cc.merge_lab(grey, cc.apply_hints(prediction, overlay(grey.shape, *dabs)))
        return ab(hinted) - ab(plain)

    slight, flag = warmer(40, 330, 8), round_about(150, 45, 15)
    alone, agreeing, against = (
        moved(slight, *more) for more in ([], [warmer(200, 410, 20)], [warmer(200, 410, -20)])
    )
    assert (agreeing - alone)[flag][..., 1].mean() > 1
    assert np.abs(against - alone)[flag].max() < 1
    assert np.abs(agreeing - alone)[FACE].mean() < 0.5


def test_what_an_eraser_leaves_does_not_count(grey, prediction, plain):
    faint = overlay(grey.shape, (*DAB, 2, GREEN))
    faint[..., 3] //= 8
    with pytest.warns(ColorizeWarning, match="no paint"):
        assert np.array_equal(cc.merge_lab(grey, cc.apply_hints(prediction, faint)), plain)


def test_every_form_of_hint_gives_the_same(grey, prediction, green):
    painted = overlay(grey.shape, (*DAB, 6, GREEN))
    soft = filters.gaussian(painted[..., 3], 2)
    over_photo = (
        grey[..., None] / 255 * (1 - soft[..., None]) + np.divide(GREEN, 255) * soft[..., None]
    )
    for form in (
        {"hints": painted[::2, ::2]},
        {"hints": Image.fromarray(painted).resize((1500, 1500))},
        {"hints": over_photo, "strokes": soft},
        {"strokes": painted[..., 3], "color": "#468750"},
    ):
        assert distance(cc.merge_lab(grey, cc.apply_hints(prediction, **form)), green) < 1.5


def test_no_strokes_change_nothing(grey, prediction, plain):
    with pytest.warns(ColorizeWarning, match="no paint"):
        hinted = cc.apply_hints(prediction, overlay((64, 64)))
    assert np.array_equal(cc.merge_lab(grey, hinted), plain)


def test_grey_is_a_hint(grey, prediction, plain):
    hinted = cc.merge_lab(
        grey, cc.apply_hints(prediction, overlay(grey.shape, (122, 202, 5, (200,) * 3)))
    )
    assert chroma(hinted[FACE]) < 5 < 12 < chroma(plain[FACE])


def test_a_large_painted_area_takes_its_color(grey, prediction):
    hinted = cc.merge_lab(
        grey, cc.apply_hints(prediction, overlay(grey.shape, (256, 256, 250, BLUE)))
    )
    midtones = np.abs(lab(grey)[..., 0] - 50) < 10
    assert np.linalg.norm(ab(hinted)[midtones] - ab_of(BLUE), axis=1).mean() < 3


def test_chained_hints_equal_one_overlay_and_leave_their_input_alone(grey, prediction):
    dabs, before = [(*DAB, 6, GREEN), (40, 330, 6, BLUE)], prediction.frames[0].ab.clone()
    chained = prediction
    for dab in dabs:
        chained = cc.apply_hints(chained, overlay(grey.shape, dab))
    together = cc.apply_hints(prediction, overlay(grey.shape, *dabs))
    assert (chained.frames[0].ab - together.frames[0].ab).abs().max() < 0.01
    assert torch.equal(prediction.frames[0].ab, before)


def test_within_parts_two_touching_coats(grey, prediction, plain):
    """The two halves of one suit: no edge in the photo parts them."""
    left = np.broadcast_to(np.arange(512) < 170, grey.shape)
    first = cc.apply_hints(prediction, overlay(grey.shape, (*DAB, 6, GREEN)), within=left)
    assert np.array_equal(cc.merge_lab(grey, first)[:, 170:], plain[:, 170:])
    both = cc.merge_lab(
        grey, cc.apply_hints(first, overlay(grey.shape, (420, 215, 6, BLUE)), within=~left)
    )
    assert np.array_equal(both[:, :170], cc.merge_lab(grey, first)[:, :170])
    assert mean_ab(both, np.s_[305:340, 169:170])[0] < -10
    assert mean_ab(both, np.s_[305:340, 170:171])[1] < -10


def test_within_colors_a_20_pixel_badge_in_a_24_megapixel_scan(grey, prediction):
    scan = np.array(Image.fromarray(grey).resize((4900, 4900)))
    scan[badge := round_about(3350, 1340, 10)] = 125
    within = np.zeros(scan.shape, bool)
    within[badge] = True
    hinted = cc.apply_hints(prediction, overlay(scan.shape, (3350, 1340, 2, BLUE)), within=within)
    result = cc.merge_lab(scan, hinted)
    assert np.linalg.norm(ab(result[badge]) - ab_of(BLUE), axis=2).max() < 5
    assert np.array_equal((result != cc.merge_lab(scan, prediction)).any(2), within)


@pytest.mark.parametrize(
    ("form", "message"),
    [
        ({}, "either"),
        ({"hints": np.zeros((8, 8, 3))}, "no transparency"),
        ({"color": "#123"}, "needs a `strokes` mask"),
        ({"color": "greenish", "strokes": np.ones((8, 8))}, "#2e6b34"),
        ({"hints": np.zeros((2, 8, 8, 4))}, "batch of 2"),
        ({"hints": np.zeros((8, 8, 4)), "frame": 1}, "frame 1"),
    ],
)
def test_bad_hints_get_a_clear_error(prediction, form, message):
    with pytest.raises(cc.InputError, match=message):
        cc.apply_hints(prediction, **form)


def test_a_reference_gives_like_things_its_colors(grey, astronaut, prediction, plain, dinov2):
    def matched(reference, **options):
        return cc.merge_lab(grey, cc.match_reference(prediction, reference, dinov2, **options))

    blue = astronaut[..., ::-1]  # the model guesses the true orange by itself
    mirrored = blue[60:490, 430:0:-1]
    assert distance(matched(mirrored), blue) < 0.4 * distance(plain, blue)
    with pytest.warns(cc.NoMatchWarning, match="Nothing in the photo matches"):
        assert distance(matched(data.immunohistochemistry()), plain) < 2
    half = distance(matched(mirrored, reference_strength=0.5), plain)
    assert half == pytest.approx(distance(matched(mirrored), plain) / 2, rel=0.15)
    for colorless in grey, toned(grey):
        with pytest.raises(cc.InputError, match="no colour"):
            matched(colorless)


@pytest.mark.filterwarnings("ignore:Nothing in the photo")
def test_a_reference_of_other_things_changes_little(grey, prediction, plain, dinov2):
    matched = cc.merge_lab(grey, cc.match_reference(prediction, data.coffee(), dinov2))
    assert distance(matched, plain) < 3  # its glossy saucer is a little like the helmet


def test_a_finished_photo_dresses_the_same_people_wherever_they_stand(pair, dinov2):
    """In the reference the two have changed places."""
    photo, predicted = pair
    points = [{"x": 0.14, "y": 0.68, "color": "#468750"}, {"x": 0.6, "y": 0.6, "color": "#5073be"}]
    finished = cc.merge_lab(photo, cc.apply_edits(predicted, {"points": points}))
    reference = np.roll(finished, 512, 1)[20:-20, 20:-20]
    matched = cc.merge_lab(photo, cc.match_reference(predicted, reference, dinov2))
    for place in SUIT, round_about(*DAB), round_about(330, 600, 15), FACE:
        assert np.linalg.norm(mean_ab(matched, place) - mean_ab(finished, place)) < 10


@pytest.mark.parametrize("control", ["hints", "reference", "seed"])
def test_the_papers_model_says_what_needs_the_default(control, densenet):
    value = {"hints": overlay((64, 64), (30, 30, 3, GREEN)), "reference": data.coffee(), "seed": 1}[
        control
    ]
    with pytest.raises(cc.InputError, match="default model, dinov2"):
        cc.colorize(grey_version(data.chelsea()), densenet, **{control: value})


@pytest.mark.filterwarnings("ignore:Nothing in the photo")
def test_sky_over_earth_is_a_colour_reference_though_its_hue_follows_its_lightness(tiny, small):
    landscape = np.repeat(np.uint8([[[150, 190, 240]], [[120, 85, 45]]]), 60, 0).repeat(160, 1)
    assert encode_reference(landscape, tiny).color[:, 1].aminmax() == pytest.approx(
        (-28, 29), abs=5
    )
