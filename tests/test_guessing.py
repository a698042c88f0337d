from dataclasses import replace

import pytest
import torch

from colorize_core.film.memory import ColorMemory
from colorize_core.imaging.bins import CENTRES
from colorize_core.imaging.pictures import Photo
from colorize_core.models.dino.decoding import median
from colorize_core.models.dino.faces import Face
from colorize_core.models.dino.guessing import DRAWS, guess
from colorize_core.models.dino.masks import Masks
from colorize_core.models.dino.segments import find_segments
from colorize_core.prediction import ColorFrame

GRID = 20, 30
GREY, RED, BLUE, SKIN = (0, 0), (50, 24), (4, -48), (18, 24)
# The left tenth, since a larger thing is a backdrop.
COAT = (torch.arange(GRID[0] * GRID[1]) % GRID[1]) < 3


def odds(shares):
    probabilities = torch.full((len(CENTRES),), 1e-6)
    for color, share in shares.items():
        probabilities[(CENTRES - torch.tensor(color)).norm(dim=1).argmin()] = share
    return probabilities


def segments_with(cohesion, faces=()):
    points = COAT[None, :, None] * 10.0
    biases = torch.full((1, len(COAT), 2), torch.tensor(cohesion).logit() / 2)
    return find_segments(Masks(points, torch.ones_like(points), biases), GRID, faces)


@pytest.fixture
def probabilities():
    """A coat whose top is likelier red and whose hem is likelier blue, beside a grey wall."""
    red = torch.linspace(0.38, 0.28, len(COAT))[:, None]
    coat = odds({GREY: 0.4}) + red * odds({RED: 1}) + (0.6 - red) * odds({BLUE: 1})
    return coat.where(COAT[:, None], odds({GREY: 1}))


def test_segments_are_the_objects():
    members, cohesion, _ = segments_with(0.7)
    found = [each > 0.5 for each in members if each.max() > 0.5]
    assert sorted(each.tolist() for each in found) == sorted([COAT.tolist(), (~COAT).tolist()])
    assert cohesion.max() == pytest.approx(0.7, abs=0.02)


def test_an_object_of_unknown_colour_takes_its_likeliest_hue_all_over(probabilities):
    average = median(probabilities)
    ab = guess(average, probabilities, segments_with(0.7), None)
    hues = torch.cosine_similarity(ab[COAT], torch.tensor([RED]).float())
    assert average.norm(dim=1).max() < 12 < ab[COAT].norm(dim=1).min() and hues.min() > 0.98
    assert ab[~COAT].abs().max() < 0.5


def test_a_crowd_gets_no_stain(probabilities):
    average = median(probabilities)
    assert torch.allclose(guess(average, probabilities, segments_with(0.32), None), average)


def test_a_crowd_in_uniform_gets_none_either(probabilities):
    average, faces = median(probabilities), [Face(y, 2.0, 1.0) for y in range(10)]
    assert torch.allclose(guess(average, probabilities, segments_with(0.7, faces), None), average)


def test_a_hand_on_the_coat_keeps_its_colour(probabilities):
    probabilities[91] = odds({SKIN: 0.8, GREY: 0.1, RED: 0.1})
    average = median(probabilities)
    assert COAT[91] and torch.equal(
        guess(average, probabilities, segments_with(0.7), None)[91], average[91]
    )


def test_a_film_keeps_the_hue_that_it_guessed_before(probabilities):
    earlier = COAT[:, None] * torch.tensor([2.0, -20])
    ab = guess(median(probabilities), probabilities, segments_with(0.7), earlier)
    assert ab[COAT, 1].max() < -12


def test_a_colour_is_remembered_through_a_grey_key_frame_but_not_a_cut():
    lightness = torch.rand(1, 1, 40, 40, generator=torch.Generator().manual_seed(0)) * 100
    red, memory = torch.tensor(RED).float().view(1, 2, 1, 1).expand(1, 2, 40, 40), ColorMemory()
    for ab in red, 0 * red:
        frame = ColorFrame(
            photo=Photo(lightness[0, 0, ..., None]), number=0, lightness=lightness, ab=ab, shot=0
        )
        memory.keep(frame, memory.recall(frame))
    assert torch.allclose(memory.recall(frame), red, rtol=0.1)
    assert memory.recall(replace(frame, shot=1)) is None


def test_a_face_is_never_guessed(probabilities):
    average, faces = median(probabilities), [Face(y, 0.75, 3.0) for y in (2.5, 7.5)]
    assert torch.allclose(guess(average, probabilities, segments_with(0.7, faces)), average)


def test_seeds_draw_one_hue_each_for_the_whole_object(probabilities):
    average, segments, hues = median(probabilities), segments_with(0.7), set()
    for seed in range(12):
        noise = torch.randn(len(COAT), DRAWS, generator=torch.Generator().manual_seed(seed))
        coat = guess(average, probabilities, segments, noise=noise)[COAT]
        assert torch.cosine_similarity(coat, coat[:1]).min() > 0.98
        hues.add("red" if coat[0, 1] > 0 else "blue")
    assert hues == {"red", "blue"}
