import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
import pyvips
import torch
from comfy_host import PACK
from helpers import ab, chroma, distance, lab, match
from PIL import Image
from safetensors.torch import load_file
from skimage import color, data, util
from tiny import tiny_model

import colorize_core as cc
from colorize_core.cli.train import main
from colorize_core.models.densenet.model import DenseNetColorizer
from colorize_core.settings import CATEGORIES
from colorize_core.training import cache, loop
from colorize_core.training.classifier import label_photos
from colorize_core.training.examples import read_rgb
from colorize_core.training.photos import UNLABELLED, find_photos
from colorize_core.training.projection import principal_components

COFFEE = data.coffee()[50:350, 50:450]


def write_crops(folder, count):
    folder.mkdir(parents=True, exist_ok=True)
    for number, (top, left) in enumerate(np.random.default_rng(0).integers(0, 100, (count, 2))):
        Image.fromarray(data.coffee()[top : top + 300, left : left + 400]).save(
            folder / f"{number}.jpg"
        )


@pytest.fixture
def photos(tmp_path, grey):
    write_crops(folder := tmp_path / "photos", 12)
    Image.fromarray(grey).save(folder / "grey.png")
    (folder / "broken.jpg").write_text("no picture")
    return folder


def arguments(photos, name, *flags):
    output = photos.with_name(f"{name}.safetensors")
    return output, [str(photos), "-o", str(output), "--batch-size", "6", "--device", "cpu", *flags]


def train(*given):
    output, command = arguments(*given)
    return output if main(command) == 0 else None


def metrics(output):
    (log,) = output.with_suffix(".work").glob("run-*/metrics.jsonl")
    return [json.loads(line) for line in log.read_text().splitlines()]


@pytest.mark.parametrize(
    "flags",
    ["--arch dinov2", "--arch densenet --rare-weight 0.5", "--arch densenet --rebalance-loss"],
)
def test_a_new_model_learns_its_photos(flags, photos, capsys):
    output = train(photos, "new", "--fresh", "--epochs", "25", *flags.split())
    assert "12 photos; 2 grey or unreadable ones skipped" in capsys.readouterr().err
    result = cc.colorize(COFFEE, cc.load_colorizer(output), detail="low")
    assert chroma(result) > 30
    # DenseNet sees nothing finer than 32 pixels. A vivid tint, which is learnt at once, gives 0.
    assert match(result, COFFEE) > (0.2 if "densenet" in flags else 0.6)
    assert metrics(output)[-1]["step"] >= 50
    (run,) = output.with_suffix(".work").glob("run-*")
    assert chroma(Image.open(run / "general.jpg")) > 15 and Image.open(run / "curves.png").width


def test_a_small_folder_fine_tunes_the_shipped_model_and_gets_a_card(photos, dinov2, grey):
    output = train(photos, "mine", "--epochs", "5")
    mine = cc.load_colorizer(output, "cpu")
    assert mine.config.notes["start"] == "dinov2.safetensors"
    assert distance(cc.colorize(COFFEE, mine), COFFEE) < 0.8 * distance(
        cc.colorize(COFFEE, dinov2), COFFEE
    )
    assert chroma(cc.colorize(grey, mine)) > 5
    hub = output.with_suffix(".hub")
    assert (hub / "model.safetensors").read_bytes() == output.read_bytes()
    assert "from 11 photos" in (hub / "README.md").read_text()


def test_the_large_model_is_made_and_then_fine_tuned_on_the_same_cache(photos):
    flags = "--work", str(work := photos.with_name("work"))
    first = train(photos, "large", "--arch", "dinov2-base", "--epochs", "20", *flags)
    model = cc.load_colorizer(first, "cpu")
    assert match(cc.colorize(COFFEE, model, detail="low"), COFFEE) > 0.6
    tuned = load_file(train(photos, "tuned", "--start", str(first), "--epochs", "1", *flags))
    assert torch.equal(tuned["projection.matrix"].float(), model.projection.matrix)
    assert not torch.equal(
        tuned["decoder.from_cells.weight"].float(), model.decoder.from_cells.weight
    )
    (index,) = work.glob("features/*.index.npy")
    assert index.with_name(index.name.replace(".index", "")).stat().st_size < 14 * 260_000


def test_the_projection_keeps_the_main_factors_in_channels_of_like_size():
    torch.manual_seed(0)
    factors = torch.randn(4000, 6) * torch.tensor([8, 4, 2, 1, 1, 1])
    cells = factors @ torch.randn(6, 40) + 0.1 * torch.randn(4000, 40) + 7
    mean, matrix = principal_components(cells.split(1000), 12)
    kept = (cells - mean) @ matrix
    assert (kept @ torch.linalg.lstsq(kept, factors).solution - factors).std() < 0.1
    assert kept.std(0).max() < 10 * kept.std(0).min()  # unmixed, they differ a hundredfold


def test_the_classifier_learns_from_folders_and_sorts_the_rest():
    rng = np.random.default_rng(0)
    truth = np.arange(900) % 3
    summaries = (rng.normal(0, 1, (3, 32))[truth] + rng.normal(5, 0.7, (900, 32))).astype("f2")
    given = np.where(np.arange(900) < 750, truth, UNLABELLED)
    assert (label_photos(tiny_model(), summaries, given, np.arange(900), None) == truth).all()
    # With too few labels it stays as it was.
    model = tiny_model()
    label_photos(model, summaries, given, np.arange(300), None)
    assert torch.equal(model.classifier.weight, tiny_model().classifier.weight)


def test_each_categorys_head_learns_its_own_colors(tmp_path):
    """The same pictures, red indoors and blue outdoors: only the heads can tell them apart."""
    write_crops(tmp_path / "photos" / "indoor", 23)
    (tmp_path / "photos" / "outdoor").mkdir()
    for path in (tmp_path / "photos" / "indoor").iterdir():
        opposite = color.lab2rgb(lab(Image.open(path)) * [1, -0.2, -0.5])
        Image.fromarray(util.img_as_ubyte(opposite)).save(tmp_path / "photos/outdoor" / path.name)
    flags = "--arch densenet --fresh --epochs 6 --category-epochs 14 --learning-rate 2e-3"
    model = cc.load_colorizer(train(tmp_path / "photos", "heads", *flags.split()), "cpu")
    assert set(model.config.heads) == {"general", "indoor", "outdoor"}
    indoor, general, outdoor = (
        ab(cc.colorize(COFFEE, model, scene=scene))[..., 1].mean()
        for scene in ("indoor", "general", "outdoor")
    )
    assert indoor - 10 > general > outdoor + 10


def test_a_photos_color_profile_is_applied(tmp_path):
    image = pyvips.Image.new_from_array(COFFEE, interpretation="srgb")
    image.icc_transform("p3", input_profile="srgb").write_to_file(path := tmp_path / "p3.png")
    assert distance(read_rgb(path), COFFEE) < 1 < distance(Image.open(path), COFFEE)


def test_end_to_end_trains_an_encoder_for_the_category(tmp_path, densenet):
    write_crops(tmp_path / "photos" / "indoor", 22)
    flags = "--arch densenet --end-to-end --epochs 6 --learning-rate 1e-3 --workers 1"
    model = cc.load_colorizer(train(tmp_path / "photos", "paper", *flags.split()), "cpu")
    assert model.config.heads == model.config.own_encoders == ("indoor",)
    own, shared = (
        e.layers.conv0.weight.float() for e in (model.encoder_of("indoor"), densenet.encoder)
    )
    assert (own - shared).abs().mean() > 1e-3
    assert chroma(cc.colorize(COFFEE, model)) > 20


def test_two_processes_train_as_one_does(photos):
    flags = "--arch", "densenet", "--epochs", "5"
    alone = train(photos, "alone", *flags)
    shared, command = arguments(photos, "shared", *flags)
    torchrun = (
        "-m torch.distributed.run --nproc-per-node 2 --master-addr 127.0.0.1 --master-port 29417"
    )
    subprocess.run(
        [sys.executable, *torchrun.split(), "-m", "colorize_core.cli.train", *command],
        cwd=PACK,
        check=True,
    )
    start = load_file(PACK / "weights" / "densenet.safetensors")
    first, second = (
        torch.cat([(t.float() - start[name]).ravel() for name, t in load_file(path).items()])
        for path in (alone, shared)
    )
    assert (first - second).norm() < 0.1 * first.norm()
    assert metrics(shared)[0]["training"] == pytest.approx(metrics(alone)[0]["training"], rel=0.02)


def test_a_stopped_run_carries_on_to_the_same_weights(photos, monkeypatch):
    expected = load_file(train(photos, "whole", "--epochs", "3"))
    schedule = loop._schedule

    def stop_at_three(step, total):
        if step == 3:
            raise KeyboardInterrupt
        return schedule(step, total)

    with monkeypatch.context() as patch:
        patch.setattr(loop, "_CHECKPOINT_SECONDS", 0)
        patch.setattr(loop, "_schedule", stop_at_three)
        assert train(photos, "stopped", "--epochs", "3") is None
    monkeypatch.setattr(cache, "encode_examples", None)  # nothing is encoded twice
    resumed = load_file(train(photos, "stopped", "--epochs", "3"))
    assert all(torch.equal(resumed[name], tensor) for name, tensor in expected.items())


def test_a_changed_photo_or_another_encoder_is_encoded_again(photos):
    flags = "--epochs", "1", "--overwrite", "--arch"
    work = train(photos, "a", *flags, "densenet").with_suffix(".work")
    Image.fromarray(data.chelsea()).save(photos / "0.jpg")
    assert train(photos, "a", *flags, "densenet") and train(photos, "a", *flags, "dinov2")
    assert len(list((work / "features").glob("*.index.npy"))) == len(list(work.glob("run-*"))) == 3


def test_a_lack_of_space_is_reported_before_encoding(photos, monkeypatch, capsys):
    usage = shutil.disk_usage(photos)._replace(free=10**6)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    monkeypatch.setattr(cache, "encode_examples", None)
    assert train(photos, "full") is None
    assert "Free some space" in capsys.readouterr().err


def test_a_loss_that_is_not_a_number_keeps_the_last_good_checkpoint(photos, monkeypatch, capsys):
    real, factors = DenseNetColorizer.loss, iter([1, 1, torch.nan])
    monkeypatch.setattr(
        DenseNetColorizer, "loss", lambda *a: {"mse": real(*a)["mse"] * next(factors)}
    )
    monkeypatch.setattr(loop, "_CHECKPOINT_SECONDS", 0)
    assert train(photos, "nan", "--arch", "densenet") is None
    assert "--learning-rate" in capsys.readouterr().err
    assert not photos.with_name("nan.safetensors").exists()
    kept = load_file(next(photos.with_name("nan.work").glob("run-*/general.safetensors")))
    assert kept["steps"] == 2 and all(tensor.isfinite().all() for tensor in kept.values())


def test_an_existing_model_is_not_replaced(photos, capsys):
    photos.with_name("mine.safetensors").write_text("precious")
    assert train(photos, "mine") is None
    assert "--overwrite" in capsys.readouterr().err


def test_places365_and_celeba_are_labelled_as_they_are_distributed(tmp_path):
    expected = {
        "data_256/a/airfield/00000001.jpg": "outdoor",
        "data_256/a/arena/hockey/00000001.jpg": "indoor",
        "places365_standard/train/arena-hockey/00000002.jpg": "indoor",
        "val_256/Places365_val_00000001.jpg": "indoor",
        "celeba/img_align_celeba/000001.jpg": "human",
        "Outdoor/trip/a.JPG": "outdoor",
        "unsorted/b.png": None,
    }
    for name in *expected, "mine.work/run/general.jpg", ".thumbs/c.jpg":
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "unsorted" / "loop").symlink_to(tmp_path)
    (tmp_path / "IO_places365.txt").write_text("/a/airfield 2\r\n/a/arena/hockey 1\r\n")
    (tmp_path / "places365_val.txt").write_text("Places365_val_00000001.jpg 1")
    assert dict(find_photos(tmp_path, skip=tmp_path / "mine.work")) == {
        tmp_path / name: CATEGORIES.index(label) if label else UNLABELLED
        for name, label in expected.items()
    }
