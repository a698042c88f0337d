import pytest
import torch

from colorize_core.imaging.bins import CENTRES
from colorize_core.models.dino.decoding import median
from colorize_core.models.dino.faces import Face
from colorize_core.models.dino.guessing import guess
from colorize_core.models.dino.masks import Masks
from colorize_core.models.dino.segments import find_segments

GRID = 20, 30
GREY, RED, BLUE, SKIN = (0, 0), (50, 24), (4, -48), (18, 24)
# The left third and the rest.
COAT = (torch.arange(GRID[0] * GRID[1]) % GRID[1]) < 10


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
    probabilities[95] = odds({SKIN: 0.8, GREY: 0.1, RED: 0.1})
    average = median(probabilities)
    assert COAT[95] and torch.equal(
        guess(average, probabilities, segments_with(0.7), None)[95], average[95]
    )


def test_a_film_keeps_the_hue_that_it_guessed_before(probabilities):
    earlier = COAT[:, None] * torch.tensor([2.0, -20])
    ab = guess(median(probabilities), probabilities, segments_with(0.7), earlier)
    assert ab[COAT, 1].max() < -12
