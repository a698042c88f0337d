import json

import numpy as np
import pytest
from helpers import lab
from PIL import Image
from skimage import color, data, filters, metrics, util

from colorize_core.cli.evaluate import main
from colorize_core.evaluation.metrics import ciede2000, score_photo, ssim, summarise


def test_ciede2000_agrees_with_scikit_image():
    first, second = lab(np.random.default_rng(0).random((2, 5000, 3)))
    np.testing.assert_allclose(
        ciede2000(first, second), color.deltaE_ciede2000(first, second), atol=1e-3
    )


def test_ssim_agrees_with_scikit_image(astronaut):
    first, second = astronaut.astype(np.float32), astronaut[..., ::-1].astype(np.float32)
    options = {"gaussian_weights": True, "use_sample_covariance": False, "data_range": 255}
    expected = metrics.structural_similarity(first, second, channel_axis=2, **options)
    assert ssim(first, second) == pytest.approx(expected, abs=0.005)


def test_the_truth_scores_perfectly_and_grey_has_no_color(astronaut, grey):
    perfect = summarise([score_photo(astronaut, astronaut)])
    assert perfect["de00"] == perfect["cast"] == 0
    assert {perfect[name] for name in ("spread", "match", "fine", "palette", "histogram")} == {1}
    none = summarise([score_photo(astronaut, np.dstack([grey] * 3))])
    assert none["spread"] == none["colour"] == 0
    expected = metrics.peak_signal_noise_ratio(astronaut, np.dstack([grey] * 3))
    assert none["psnr"] == pytest.approx(expected, abs=0.1)


def test_blurred_color_lowers_fine_and_wrong_hues_lower_palette(astronaut):
    def score(ab):
        result = util.img_as_ubyte(color.lab2rgb(np.dstack([truth[..., 0], ab])))
        return summarise([score_photo(astronaut, result)])

    truth = lab(astronaut)
    blurred = score(filters.gaussian(truth[..., 1:], 12, channel_axis=2))
    assert blurred["fine"] < 0.7 and blurred["match"] > 0.85
    assert score(-truth[..., 1:])["palette"] < 0.2 < 0.7 < blurred["palette"]


def test_the_command_scores_each_folder_and_writes_a_sheet(tmp_path, astronaut, capsys):
    for folder, photo in ("human", astronaut[:280, 90:370]), ("outdoor", data.rocket()):
        (tmp_path / "photos" / folder).mkdir(parents=True)
        Image.fromarray(photo).save(tmp_path / "photos" / folder / "a.png")
    assert main([str(tmp_path / "photos"), "--sheet", str(tmp_path / "sheet.jpg")]) == 0
    figures = json.loads(capsys.readouterr().out)
    assert (figures["photos"], figures["scene_accuracy"]) == (2, 1)
    assert 15 < figures["folders"]["human"]["psnr"] < 40
    assert Image.open(tmp_path / "sheet.jpg").width > 2000
    assert main([str(tmp_path / "photos"), "--results", str(tmp_path / "photos")]) == 0
    assert json.loads(capsys.readouterr().out)["de00"] == 0
