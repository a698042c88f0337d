"""Prints on a page, turned prints, halftones and captions."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from helpers import ab, chroma, distance, lab, made_prediction, toned
from made_scans import PAPERS, STYLES, cut_out, halftone, page_of, subtitled
from PIL import Image, ImageDraw
from skimage import data
from worn_scans import KINDS, Sheet, overlaps

import colorize_core as cc
from colorize_core.evaluation.metrics import grey_version
from colorize_core.imaging.pictures import Pictures
from colorize_core.pipeline import Pipeline
from colorize_core.prints.captions import find_captions
from colorize_core.prints.descreening import descreened
from colorize_core.prints.halftones import screen_period
from colorize_core.prints.pages import find_prints
from colorize_core.prints.toning import is_in_color
from colorize_core.prints.upright import quarter_turns
from colorize_core.settings import Settings

ORDINARY = ["astronaut", "coffee", "chelsea", "rocket", "camera", "brick", "grass", "moon", "coins"]


def photo_of(pixels):
    return next(iter(Pictures(pixels)))


def plain_grey(name, width=None):
    pixels = getattr(data, name)()
    grey = pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    scale = (width or grey.shape[1]) / grey.shape[1]
    return cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


@pytest.fixture(scope="module")
def greys():
    return [plain_grey(name, 240) for name in ("astronaut", "coffee", "chelsea", "rocket")]


def written(grey, text, place, fill=255, size=22, outline=2):
    """The picture with outlined lettering, and where the letters are solid."""
    picture, letters = Image.fromarray(grey.copy()), Image.new("L", grey.shape[::-1])
    style = {"anchor": "ms", "font_size": size}
    ImageDraw.Draw(picture).text(
        place, text, fill, stroke_width=outline, stroke_fill=255 - fill, **style
    )
    ImageDraw.Draw(letters).text(place, text, 255, **style)
    return np.array(picture), np.asarray(letters) > 200


@pytest.mark.parametrize("name", ORDINARY)
def test_an_ordinary_photo_has_no_prints_screen_or_captions(name):
    photo = photo_of(plain_grey(name))
    assert (find_prints(photo), screen_period(photo), find_captions(photo)) == ([], None, None)


@pytest.mark.parametrize(
    ("paper", "tilts", "border", "oval"),
    [
        ("black", (0, 0, 0, 0), 0, False),
        ("cream", (5, -3, 1, -8), 0, False),
        ("green", (2, -4, 0, 6), 8, False),
        ("cream", (0, 0, 0, 0), 0, True),
    ],
)
def test_prints_are_found_in_reading_order(greys, paper, tilts, border, oval):
    greys = [greys[0][:, :180], *greys[1:]]
    page, matrices = page_of(greys, PAPERS[paper], tilts, border, oval)
    for place, grey, matrix in zip(find_prints(photo_of(page)), greys, matrices, strict=True):
        corners = np.array([[0, 0, 1], [*grey.shape[::-1], 1]]) @ matrix.T
        assert place.oval == oval
        assert np.abs(place.to_scan(np.array([[-1, -1], [1, 1]])) - corners).max() < 2 + 2 * oval


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("make", KINDS)
def test_worn_prints_are_found_to_their_edges(make, seed, greys):
    sheet = make(greys[seed:] + greys[:seed], np.random.default_rng(seed))
    places = find_prints(photo_of(sheet.pixels))
    assert len(places) == len(sheet.pictures)
    assert min(overlaps(places, sheet)) > 0.96


@pytest.mark.parametrize("lid", [(250, 250, 252), (14, 14, 16)])
def test_a_tilted_deckled_border_with_photo_corners_is_left_out(lid, greys):
    sheet = Sheet((700, 600), lid, np.random.default_rng(0))
    sheet.snapshot(greys[2], sheet.size / 2, (480, 320), 9, 22, deckled=True, corners=(90, 60, 40))
    assert overlaps(find_prints(photo_of(sheet.pixels)), sheet) > [0.97]


def test_a_page_in_the_corner_of_the_glass_is_split_but_a_padded_photo_is_not(greys):
    page, lid = page_of(greys, PAPERS["cream"])[0], ((0, 30), (0, 30), (0, 0))
    assert len(find_prints(photo_of(np.pad(page, lid)))) == 4
    assert not find_prints(photo_of(np.pad(greys[2], lid[:2])))
    assert len(find_prints(photo_of(np.pad(greys[2], ((0, 300), (0, 200)))))) == 1


def test_a_wide_oval_with_a_rim_is_a_dish(greys):
    table, _ = page_of(greys[2:3], PAPERS["cream"], oval=True)
    assert find_prints(photo_of(table))
    for inset, tone in (2, 90), (5, 250), (8, 140):
        cv2.ellipse(table, (156, 156), (120 - inset, 80 - inset), 0, 0, 360, (tone,) * 3, 3)
    assert not find_prints(photo_of(table))


def test_pictures_on_a_wall_behind_a_person_are_not_prints(greys):
    wall, _ = page_of(greys, PAPERS["cream"])
    wall[300:] = wall[5]
    assert len(find_prints(photo_of(wall))) == 2
    cv2.circle(wall, (312, 400), 50, (90, 90, 90), cv2.FILLED)
    cv2.ellipse(wall, (312, 624), (110, 190), 0, 0, 360, (30, 30, 30), cv2.FILLED)
    assert not find_prints(photo_of(wall))


def test_each_print_gets_its_own_colors_and_the_page_keeps_its_own(greys, dinov2):
    page, matrices = page_of([greys[0], np.rot90(greys[2])], PAPERS["green"], (4, 0))
    result = cc.colorize(page, dinov2, detail="low")
    for grey, matrix, turns in zip((greys[0], greys[2]), matrices, (0, 1), strict=True):
        alone = np.rot90(cc.colorize(grey, dinov2, detail="low"), turns)
        assert distance(cut_out(result, matrix, alone.shape), alone) < 2.5
    assert np.array_equal(result[290:], page[290:])  # with the writing
    assert np.abs(lab(result) - lab(page))[..., 0].max() < 1


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_turned_photo_gets_the_upright_ones_colors(turns, grey, prediction, dinov2):
    lying = np.rot90(grey, turns)
    result = np.rot90(cc.colorize(lying, dinov2, detail="low"), -turns)
    assert distance(result, cc.merge_lab(grey, prediction)) < 0.3


def test_close_ups_and_latents_lie_in_the_scans_coordinates(grey, dinov2):
    upright = np.ascontiguousarray(grey[:300, 100:340])
    wanted, found = (cc.predict_ab(np.rot90(upright, n), dinov2).frames[0] for n in (0, 1))
    assert wanted.insets
    for own, moved in zip(wanted.insets, found.insets, strict=True):
        top, left, bottom, right = own.box
        assert moved.box == pytest.approx((1 - right, top, 1 - left, bottom))
        assert (own.detail.rot90(1, (2, 3)) - moved.detail).abs().mean() < 0.1
    assert (wanted.latents.embedding.rot90(1, (2, 3)) - found.latents.embedding).abs().mean() < 0.01
    (y, x, height), columns = wanted.latents.faces[0], wanted.latents.features.shape[3]
    assert found.latents.faces[0] == pytest.approx((columns - x, y, height), rel=0.05)


@pytest.mark.parametrize(
    ("first", "second", "wanted"),
    [([0, 6, 0, 0], [6, 0, 0, 0], 1), ([0, 2, 0, 0], [0, 0, 0, 2], 0), ([0, 0.2, 0, 0], None, 0)],
)
def test_a_turn_needs_both_looks_to_agree(first, second, wanted):
    assert quarter_turns(lambda n: torch.tensor([first, second][n], dtype=torch.float)) == wanted


def test_the_stages_agree_with_colorize_and_one_photo_and_film_take_a_page_whole(greys, tiny):
    page, _ = page_of(greys, PAPERS["green"])
    for one_photo in False, True:
        scene = cc.scene_category(page, tiny, one_photo=one_photo)
        result = cc.merge_lab(page, cc.rebalance(cc.predict_ab(page, tiny, scene)))
        assert np.array_equal(result, cc.colorize(page, tiny, one_photo=one_photo))
        assert np.array_equal(result[:20], page[:20]) != one_photo
    filmed = cc.colorize(page[None], tiny, film=True, recolor=True)[0]
    assert not np.array_equal(filmed[:20], page[:20])


def test_no_frame_of_an_unstabilised_video_is_split_by_itself(greys, tiny):
    # Something passes in front of a wall of pictures, which is a page only while it is bare.
    frames = np.stack([cv2.cvtColor(page_of(greys, PAPERS["cream"])[0], cv2.COLOR_RGB2GRAY)] * 2)
    cv2.ellipse(frames[1], (312, 624), (110, 390), 0, 0, 360, (30,), cv2.FILLED)
    photos = list(Pictures(frames[..., None]))
    assert [bool(find_prints(photo)) for photo in photos] == [True, False]
    stream = Pipeline.prepare(tiny, Settings(), None).stream(lambda: photos, {}, None, False)
    results = np.stack([result for _, result in stream])
    assert np.array_equal(results, cc.colorize(frames[..., None], tiny, one_photo=True))


def test_a_reference_and_a_mask_work_on_a_page(greys, astronaut, tiny):
    page, _ = page_of(greys, PAPERS["cream"])
    mask = np.zeros(page.shape[:2], np.uint8)
    mask[:, :312] = 255
    result = cc.colorize(page, tiny, reference=astronaut, mask=mask)
    assert np.array_equal(result[:, 312:], page[:, 312:])
    assert np.array_equal(result[:20], page[:20])
    assert chroma(result[60:250, 60:250]) > 3


def test_the_papers_model_colors_a_page_too(greys, densenet):
    page, _ = page_of(greys[:1], PAPERS["green"])
    result = cc.colorize(page, densenet)
    assert np.array_equal(result[:20], page[:20])
    assert distance(result[36:276, 36:276], cc.colorize(greys[0], densenet)) < 1.5


def test_a_colored_mount_does_not_make_a_color_photo(astronaut):
    card = np.full((900, 700, 3), (150, 40, 40), np.uint8)
    card[100:612, 94:606] = toned(grey_version(astronaut))
    assert not is_in_color(photo_of(card))
    card[100:612, 94:606] = astronaut
    assert is_in_color(photo_of(card))


@pytest.mark.parametrize(("dots", "period", "angle"), [(100, 9, 45), (200, 4, 15), (160, 5, 0)])
def test_a_screen_is_measured(dots, period, angle, greys):
    found = screen_period(photo_of(halftone(greys[1], dots, period, angle)))
    assert found == pytest.approx(period, rel=0.08)


@pytest.mark.parametrize("name", ["astronaut", "coffee"])
def test_descreening_comes_closer_to_the_photo_than_any_blur(name):
    printed = halftone(plain_grey(name), 130, 5) / np.float32(255)
    clean = descreened(photo_of(printed), 5).pixels[..., 0].numpy()

    def likeness(picture):
        pair = (
            cv2.resize(each, clean.shape[::-1], interpolation=cv2.INTER_AREA)
            for each in (picture, plain_grey(name))
        )
        return np.corrcoef(*(each.ravel() for each in pair))[0, 1]

    blurs = [cv2.GaussianBlur(printed, (0, 0), sigma) for sigma in (1, 1.5, 2, 2.5, 3)]
    assert likeness(clean) > max(map(likeness, blurs))


def test_hiding_a_screen_brings_the_photos_colors_back(dinov2, monkeypatch):
    def small(picture):
        result = cc.colorize(picture, dinov2, detail="low")
        assert np.abs(lab(result) - lab(picture))[..., 0].max() < 1
        return cv2.resize(result, (64, 64), interpolation=cv2.INTER_AREA)

    printed = halftone(plain_grey("chelsea"), 130, 5)
    wanted, hidden = small(plain_grey("chelsea")), small(printed)
    monkeypatch.setattr("colorize_core.stages.scans.screen_period", lambda photo: None)
    assert not find_captions(photo_of(printed))
    assert distance(hidden, wanted) < 0.75 * distance(small(printed), wanted)


def green(picture):
    """A grey picture (H, W), or frames (N, H, W, 1), painted all over."""
    count, size = (len(picture), picture.shape[1:3]) if picture.ndim == 4 else (1, picture.shape)
    made = made_prediction(np.full((32, 32, 2), (-20, 25)), np.zeros((32, 32)), size)
    return cc.merge_lab(
        picture, made.with_frames(replace(made.frames[0], number=n) for n in range(count))
    )


@pytest.mark.parametrize("side", [512, 1300])
def test_a_subtitle_stays_white_and_its_surround_does_not(side):
    place, size = (side // 2, 0.94 * side), side // 22
    picture, letters = written(
        plain_grey("camera", side), "We shall be there soon.", place, size=size
    )
    chromas = np.linalg.norm(ab(green(picture)), axis=2)
    assert chromas[letters].mean() < 2
    assert np.median(chromas[int(0.9 * side) : int(0.95 * side)]) > 20


@pytest.mark.parametrize("style", STYLES)
def test_soft_compressed_subtitles_are_found(style):
    rng = np.random.default_rng(STYLES.index(style))
    (picture,), ink = subtitled(plain_grey("chelsea", 640)[None], style, rng)
    assert np.linalg.norm(ab(green(picture)), axis=2)[ink].mean() < 5


def test_a_subtitle_is_held_while_it_stays_and_no_longer():
    bare = plain_grey("grass") // 2
    clear, letters = written(bare, "Come here, Jim", (256, 480), outline=0)
    crossed = clear.copy()
    crossed[474:476] = 255  # a white rail passes behind it, and joins the letters
    assert not find_captions(photo_of(crossed))
    for frame in green(np.stack([clear, crossed])[..., None]):
        assert np.linalg.norm(ab(frame), axis=2)[letters].mean() < 2
    assert not find_captions(photo_of(bare), find_captions(photo_of(clear)))


def test_fog_with_a_subtitle_is_not_a_title_card():
    fog, letters = written(
        np.full((480, 480), 150, np.uint8), "We shall be there soon.", (240, 450)
    )
    chromas = np.linalg.norm(ab(green(fog)), axis=2)
    assert chromas[letters].mean() < 2 < 20 < np.median(chromas)


@pytest.mark.parametrize(("ground", "ink"), [(40, 230), (215, 20), (30, 90)])
def test_a_title_card_stays_neutral(ground, ink):
    card = Image.new("L", (480, 480), ground)
    ImageDraw.Draw(card).text((60, 220), "Many years later", ink, font_size=40)
    assert chroma(green(np.array(card))) < 0.5
    card.paste(Image.fromarray(plain_grey("astronaut", 100)), (190, 60))
    assert chroma(green(np.array(card))) > 10


def test_a_subtitle_between_key_frames_is_neutral_on_each_frame(tiny):
    frames = np.stack([plain_grey("camera")[100:, n : n + 480] for n in range(8)])
    for number in range(1, 8):
        frames[number], letters = written(frames[number], "We shall be there soon.", (240, 390))
    for frame in cc.colorize(frames[..., None], tiny, film=True, warmth=25)[1:]:
        assert np.linalg.norm(ab(frame), axis=2)[letters].mean() < 2 < chroma(frame)
