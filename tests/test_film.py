from fractions import Fraction

import av
import numpy as np
import pytest
from helpers import ab, chroma, distance, film, lab, overlay, read_clip, write_clip
from PIL import Image

import colorize_core as cc
from colorize_core.cli.colorize import main

CUT = 14
GREEN = (70, 135, 80)


@pytest.fixture(scope="module")
def frames():
    return film()


@pytest.fixture(scope="module")
def steady(frames, dinov2):
    return cc.colorize(frames, dinov2, film=True)


def flicker(pictures):
    """The pan is three pixels a frame."""
    return np.mean([distance(pictures[i][:, 3:], pictures[i + 1][:, :-3]) for i in range(CUT - 1)])


def cuts(frames, model):
    shots = [frame.shot for frame in cc.scene_category(frames, model, film=True).frames]
    return [shots.index(shot) for shot in sorted(set(shots))]


def test_flicker_falls_and_color_stays(frames, steady, dinov2):
    single = cc.colorize(frames[:CUT], dinov2, detail="low")
    assert flicker(steady) < flicker(single) / 2
    assert chroma(steady[:CUT]) > 0.9 * chroma(single)


def test_color_never_crosses_a_cut(frames, steady, dinov2):
    assert np.array_equal(steady[CUT:], cc.colorize(frames[CUT:], dinov2, film=True))
    assert np.array_equal(steady[:CUT], cc.colorize(frames[:CUT], dinov2, film=True))


def test_cuts_are_found_and_a_flash_or_a_fast_pan_is_none(frames, densenet):
    flashed = frames.copy()
    flashed[6] = 255
    assert cuts(flashed, densenet) == [0, CUT]
    assert cuts(film([5], step=16), densenet) == [0]
    assert cuts(frames[:1], densenet) == [0]


def test_a_shot_has_one_category_and_few_key_frames(frames, dinov2):
    scene = cc.scene_category(frames, dinov2, film=True)
    assert len({tuple(odds.values()) for odds in scene.probabilities}) == 2
    keys = cc.predict_ab(frames, dinov2, scene)
    assert sum(hasattr(frame, "ab") for frame in keys.frames) < len(frames) / 3
    with pytest.raises(cc.InputError, match="Stabilize"):
        cc.merge_lab(frames, keys)


@pytest.mark.parametrize("declared", [True, False])
def test_a_hint_on_one_frame_carries_through_its_shot_only(declared, frames, dinov2):
    painted = overlay(frames.shape[1:3], (135, 60, 3, GREEN))  # on the suit, in frame 5
    keys = cc.rebalance(
        cc.predict_ab(
            frames, dinov2, cc.scene_category(frames, dinov2, film=declared), detail="low"
        )
    )
    result = cc.merge_lab(frames, cc.stabilize(cc.apply_hints(keys, painted, frame=5)))
    for number in 0, 5, CUT - 1:
        column = 75 - 3 * number
        assert ab(result[number, 132:138, column - 3 : column + 3])[..., 0].mean() < -12
    assert distance(result[CUT:], cc.merge_lab(frames, cc.stabilize(keys))[CUT:]) < 0.1
    if declared:
        streamed = cc.colorize(frames, dinov2, film=True, hints=painted, frame=5)
        assert np.array_equal(result, streamed)


@pytest.mark.parametrize("number", [0, 9, 31, 37, 43, 44, 49])
def test_the_stream_and_the_stages_agree_wherever_the_hint_is(number, tiny):
    frames, painted = film((44, 6), step=1), overlay((144, 192), (70, 90, 5, GREEN))
    keys = cc.predict_ab(frames, tiny, cc.scene_category(frames, tiny, film=True))
    hinted = cc.stabilize(cc.apply_hints(cc.rebalance(keys), painted, frame=number))
    streamed = cc.colorize(frames, tiny, film=True, hints=painted, frame=number)
    assert distance(cc.merge_lab(frames, hinted)[::4], streamed[::4]) < 0.02
    assert distance(streamed[number], cc.colorize(frames, tiny, film=True)[number]) > 0.2


def test_the_papers_model_is_stabilised_too(frames, densenet):
    assert (
        flicker(cc.colorize(frames[:CUT], densenet, film=True))
        < flicker(cc.colorize(frames[:CUT], densenet)) / 2
    )


def test_a_video_keeps_its_frames_timing_and_sound(frames, steady, tmp_path):
    times = [40 * i + 15 * (i > 9) for i in range(len(frames))]
    write_clip(source := tmp_path / "film.mp4", frames, times, sound="aac")
    target = tmp_path / "colour.mp4"
    assert main([str(source), "-o", str(target)]) == 0
    result, result_times = read_clip(target)
    assert result_times == read_clip(source)[1] == times
    assert distance(result, steady) < 3
    assert (
        abs(lab(result)[..., 0].mean() - lab(frames[..., 0].reshape(-1, 192))[..., 0].mean()) < 0.7
    )

    def sound(path):
        with av.open(str(path)) as file:
            return [(bytes(packet), packet.pts) for packet in file.demux(audio=0)]

    assert sound(target) == sound(source) and len(sound(source)) > 40
    with av.open(str(target)) as file:
        context = file.streams.video[0].codec_context
        assert (context.colorspace, context.color_range, context.pix_fmt) == (1, 1, "yuv420p")


def test_rotation_pixel_shape_and_odd_sizes_are_kept(frames, dinov2, tmp_path):
    def prepare(track):
        track.set_display_rotation(90)
        track.codec_context.sample_aspect_ratio = Fraction(8, 9)

    upright = frames[:3, :143, :191]
    write_clip(tmp_path / "a.mp4", np.rot90(upright, -1, (1, 2)), prepare=prepare)
    cc.colorize_video(tmp_path / "a.mp4", tmp_path / "b.mp4", dinov2, quality=100)
    with av.open(str(tmp_path / "b.mp4")) as file:
        assert file.streams.video[0].sample_aspect_ratio == Fraction(8, 9)
        assert next(file.decode(video=0)).rotation == 90
    result = np.rot90(read_clip(tmp_path / "b.mp4")[0], 1, (1, 2))
    assert distance(result, cc.colorize(upright, dinov2, film=True)) < 3


@pytest.mark.parametrize(
    ("codec", "pixels"), [("mjpeg", "yuvj420p"), ("ffv1", "gray"), ("ffv1", "yuv420p10le")]
)
def test_full_and_limited_range_keep_their_lightness(codec, pixels, densenet, tmp_path):
    halves = np.repeat(np.uint8([25, 235]), 32)[None, None, :, None].repeat(64, 1).repeat(2, 0)
    write_clip(tmp_path / "a.mkv", halves, codec=codec, pixels=pixels)
    cc.colorize_video(tmp_path / "a.mkv", tmp_path / "b.mp4", densenet, strength=0)
    assert (
        np.abs(read_clip(tmp_path / "b.mp4")[0][0, 32, [8, 56]].astype(int) - [[25], [235]]).max()
        <= 2
    )


@pytest.mark.parametrize(
    ("name", "prores", "codec"), [("b.mov", True, "prores"), ("b.mp4", False, "h264")]
)
def test_a_range_of_frames_with_its_sound(name, prores, codec, frames, densenet, tmp_path):
    write_clip(tmp_path / "a.mkv", frames, sound="pcm_s16le")
    cc.colorize_video(tmp_path / "a.mkv", tmp_path / name, densenet, frames="10:20", prores=prores)
    result, times = read_clip(tmp_path / name)
    assert times == list(range(0, 400, 40))
    assert np.abs(lab(result[4])[..., 0] - lab(frames[14, ..., 0])[..., 0]).mean() < 2
    with av.open(str(tmp_path / name)) as file:
        assert file.streams.video[0].codec_context.name == codec
        assert sum(f.samples / f.sample_rate for f in file.decode(audio=0)) == pytest.approx(
            0.4, abs=0.1
        )


def test_hints_named_by_frame_reach_the_start_of_their_shot(frames, dinov2, tmp_path):
    write_clip(tmp_path / "a.mp4", frames[:CUT])
    (tmp_path / "hints").mkdir()
    Image.fromarray(overlay(frames.shape[1:3], (135, 39, 3, GREEN))).save(
        tmp_path / "hints" / "000012.png"
    )
    cc.colorize_video(tmp_path / "a.mp4", tmp_path / "b.mp4", dinov2, hints=tmp_path / "hints")
    assert ab(read_clip(tmp_path / "b.mp4")[0][0, 132:138, 72:78])[..., 0].mean() < -12


def test_an_interrupted_or_damaged_film_leaves_no_file(frames, densenet, tmp_path):
    def interrupt(done, total):
        if done > total / 2:
            raise KeyboardInterrupt

    write_clip(source := tmp_path / "a.mp4", frames)
    with pytest.raises(KeyboardInterrupt):
        cc.colorize_video(source, tmp_path / "b.mp4", densenet, progress=interrupt)
    source.write_bytes(source.read_bytes()[:20000])
    with pytest.raises(cc.InputError, match=r"a\.mp4"):
        cc.colorize_video(source, tmp_path / "b.mp4", densenet)
    assert list(tmp_path.iterdir()) == [source]
