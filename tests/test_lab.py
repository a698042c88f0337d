import numpy as np
import torch
from skimage import color

from colorize_core.imaging import lab


def planes(pixels):
    return torch.from_numpy(pixels).float().permute(2, 0, 1)


def test_agrees_with_scikit_image():
    rgb = np.random.default_rng(0).random((100, 100, 3)) ** 2
    expected = color.rgb2lab(rgb)
    assert (lab.rgb_to_lab(planes(rgb)) - planes(expected)).abs().max() < 0.01
    assert (lab.lab_to_rgb(planes(expected)) - planes(rgb)).abs().max() < 1e-3


def test_sixteen_bit_colors_survive_a_round_trip():
    levels = np.random.default_rng(1).integers(0, 65536, (300, 300, 3))
    back = lab.lab_to_rgb(lab.rgb_to_lab(planes(levels / 65535))) * 65535
    assert (back.round() - planes(levels)).abs().max() <= 1


def test_every_sixteen_bit_grey_is_distinct_and_neutral():
    greys = (torch.arange(65536) / 65535).view(1, 256, 256).expand(3, -1, -1)
    converted = lab.rgb_to_lab(greys)
    assert converted[0].flatten().diff().min() > 0
    assert converted[1:].abs().max() < 1e-3
    assert torch.equal((lab.lab_to_rgb(converted) * 65535).round(), (greys * 65535).round())
