"""Video files: what is read, and what the result keeps."""

from fractions import Fraction
from itertools import pairwise

import av
import numpy as np
import pytest
import tifffile
from archives import beeps, contents, onset, put, read_sound, run_one, write_tape
from helpers import chroma, distance, film, lab, read_clip, toned
from PIL import Image

import colorize_core as cc
from colorize_core.files.reading import read_picture
from colorize_core.files.video.clip import Clip
from colorize_core.files.video.geometry import frame_filter
from colorize_core.files.video.timecode import later_timecode


@pytest.fixture(scope="module")
def frames():
    return film([20], step=2)[:, :96, :128]


@pytest.fixture
def colorized(tiny):
    return lambda source, name=None, **options: (
        run_one(source, name and source.with_name(name), tiny, **options).target
    )


def lightness_error(first, second):
    return np.abs(lab(np.squeeze(first))[..., 0] - lab(np.squeeze(second))[..., 0]).mean()


CAPTURES = {
    "a.mxf": ("mpeg2video", "pcm_s24le", "mono"),
    "stereo.mxf": ("mpeg2video", "pcm_s24le", "stereo"),
    "reordered.avi": ("libx264", "pcm_s16le", "stereo"),
    "a.avi": ("mpeg4", "pcm_u8", "mono"),
    "a.mkv": ("ffv1", "pcm_s16le", "5.1"),
    "a.m2ts": ("libx264", "pcm_bluray", "5.1(side)"),
    "a.ts": ("libx264", "aac", "stereo"),
    "a.vob": ("mpeg2video", "ac3", "stereo"),
    "a.flv": ("libx264", "aac", "mono"),
    "a.3gp": ("libx264", "aac", "mono"),
    "a.wmv": ("wmv2", "pcm_s16le", "stereo"),
}


@pytest.mark.parametrize(
    ("name", "suffix"),
    [
        *((name, "mp4") for name in CAPTURES),
        ("stereo.mxf", "mov"),
        ("a.m2ts", "mov"),
        ("a.m2ts", "mkv"),
    ],
)
def test_a_capture_keeps_its_frames_and_each_channel_in_step(
    name, suffix, frames, colorized, tmp_path
):
    codec, sound, layout = CAPTURES[name]
    source = write_tape(tmp_path / name, frames, codec, sound=sound, layout=layout)
    path = colorized(source, f"out.{suffix}")
    result, times = read_clip(path)
    assert len(result) == len(frames) and lightness_error(result[10], frames[10]) < 3
    assert onset(path) - times[10] / 1000 == pytest.approx(0, abs=0.015)
    samples, _ = read_sound(path)
    wanted = beeps(0.2, av.AudioLayout(layout).nb_channels, at=0).T / 32768
    spectra = [np.abs(np.fft.rfft(each)) for each in (samples[:, 24000:33600], wanted)]
    assert np.array_equal(*(spectrum.argmax(1) for spectrum in spectra))
    assert samples[0, 24000:33600].std() == pytest.approx(wanted[0].std(), rel=0.05)
    with av.open(str(path)) as file:  # older players take PCM in an MP4 for noise
        assert file.streams.audio[0].codec_context.name.startswith("pcm") == (suffix != "mp4")


@pytest.mark.parametrize(("suffix", "sound"), [("mpg", "mp2"), ("ts", "aac")])
def test_joined_recordings_run_on_in_step(suffix, sound, frames, colorized, tmp_path):
    part = write_tape(tmp_path / f"part.{suffix}", frames, "mpeg2video", sound=sound).read_bytes()
    (source := tmp_path / f"joined.{suffix}").write_bytes(part * 3)
    path = colorized(source)
    _, times = read_clip(path)
    assert len(times) == 60 and max(np.diff(times)) < 100
    with av.open(str(path)) as file:
        levels = [
            (each.time, each.to_ndarray().astype(float).std()) for each in file.decode(audio=0)
        ]
    loud = max(level for _, level in levels) / 3
    starts = [now for (_, before), (now, level) in pairwise(levels) if before < loud <= level]
    assert starts == pytest.approx([times[n] / 1000 for n in (10, 30, 50)], abs=0.03)


@pytest.mark.parametrize("share", [0.53, 0.96])
@pytest.mark.parametrize(
    "suffix", ["mkv", "avi", "mxf", "mpg", "vob", "ts", "m2ts", "mov", "flv", "wmv"]
)
def test_a_truncated_video_is_refused_unless_a_range_is_given(
    suffix, share, frames, tiny, tmp_path
):
    codec = {"flv": "flv", "wmv": "wmv2"}.get(suffix, "mpeg2video")

    def index_first(file, _):
        file.container_options.update({"movflags": "faststart"} if suffix == "mov" else {})

    source = write_tape(tmp_path / f"a.{suffix}", frames, codec, prepare=index_first)
    assert not Clip(source).is_cut_short
    source.write_bytes(source.read_bytes()[: int(share * source.stat().st_size) | 1])
    assert "cut short" in run_one(source, None, tiny, "failed").message
    assert list(tmp_path.iterdir()) == [source]
    if share > 0.9:
        assert "cut short" in run_one(source, None, tiny, frames="0:1000").message


@pytest.mark.parametrize("field", ["tff", "bff"])
@pytest.mark.parametrize("prores", [False, True])
def test_interlaced_video_keeps_its_fields_and_says_so(field, prores, frames, colorized, tmp_path):
    woven = frames[:6].copy()
    woven[:, 1::2] = frames[8:14, 1::2]

    def flagged(frame):
        (graph := frame_filter(frame, "setfield", field)).push(frame)
        return graph.pull()

    source = write_tape(
        tmp_path / "a.mpg", woven, "mpeg2video", prepare=lambda *_: flagged, flags="+ildct+ilme"
    )
    path = colorized(source, prores=prores)
    assert Clip(source).first_field == Clip(path).first_field == field
    with av.open(str(path)) as file:
        assert all(frame.interlaced_frame for frame in file.decode(video=0))
    assert lightness_error(read_clip(path)[0][3], read_clip(source)[0][3]) < 2


@pytest.mark.parametrize(("transfer", "prores"), [(18, False), (16, False), (18, True)])
def test_hdr_stays_hdr_and_keeps_its_light(transfer, prores, frames, colorized, tmp_path):
    def tag(_, track):
        context = track.codec_context
        context.colorspace, context.color_primaries, context.color_trc = 9, 9, transfer

    source = write_tape(tmp_path / "a.mov", frames[:3], pixels="yuv420p10le", prepare=tag)
    path = colorized(source, strength=0.3, prores=prores)
    with av.open(str(path)) as file:
        frame = next(file.decode(video=0))
    assert (frame.colorspace, frame.color_primaries, frame.color_trc) == (9, 9, transfer)
    assert "10" in frame.format.name
    given, made = (read_clip(each)[0][1] for each in (source, path))
    assert lightness_error(made, given) < 2 and chroma(made) > 0.7


@pytest.mark.parametrize(("primaries", "prores"), [(1, False), (1, True), (9, False)])
def test_a_color_shot_keeps_its_very_samples(primaries, prores, astronaut, colorized, tmp_path):
    def tag(_, track):
        context = track.codec_context
        context.colorspace = context.color_primaries = primaries

    source = write_tape(tmp_path / "a.mov", pan(astronaut, 3), prepare=tag)
    planes = []
    for path in source, colorized(source, quality=100, prores=prores):
        with av.open(str(path)) as file:
            planes.append(next(file.decode(video=0)).to_ndarray(format="yuv420p").astype(int))
    assert np.abs(planes[0] - planes[1]).mean() < 1.2


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
@pytest.mark.parametrize(
    ("degrees", "mirrored"), [(0, True), (90, True), (180, True), (180, False), (270, False)]
)
def test_a_turned_or_mirrored_clip_is_shown_as_it_was(
    degrees, mirrored, suffix, frames, colorized, tmp_path
):
    upright = frames[:2]
    stored = np.rot90(upright[:, :, ::-1] if mirrored else upright, -degrees // 90, (1, 2))
    source = write_tape(
        tmp_path / "a.mp4",
        stored,
        prepare=lambda _, track: track.set_display_rotation(degrees, mirrored),
    )
    assert lightness_error(next(Clip(source).photos(0, 1, False)).pixels, upright[0]) < 1
    path = colorized(source, f"b.{suffix}")
    assert lightness_error(read_clip(path)[0][0], (stored if suffix == "mp4" else upright)[0]) < 2
    assert Clip(path).orientation.matrix == (
        Clip(source).orientation.matrix if suffix == "mp4" else None
    )


def with_extras(file, track):
    file.metadata.update(title="Fair", copyright="City", comment="Reel 4", shelfmark="B12")
    track.metadata["timecode"] = "01:00:00:00"
    spans = enumerate([(0, 400, "Gate"), (400, 800, "Ride")], 1)
    base = Fraction(1, 1000)
    file.set_chapters(
        [
            {"id": n, "start": a, "end": b, "time_base": base, "metadata": {"title": t}}
            for n, (a, b, t) in spans
        ]
    )
    subtitles = file.add_mux_stream("subrip")
    subtitles.metadata["language"] = "ita"
    packet = av.Packet("Grüß Gott".encode())
    packet.stream, packet.time_base, packet.pts, packet.dts, packet.duration = (
        subtitles,
        base,
        440,
        440,
        200,
    )
    return [packet]


@pytest.mark.parametrize("suffixes", [["mkv"], ["mov"], ["mp4", "mp4", "mkv"]])
@pytest.mark.parametrize("first", [0, 5])
def test_timecode_subtitles_chapters_and_tags_survive(first, suffixes, frames, colorized, tmp_path):
    path = write_tape(tmp_path / "a.mkv", frames, sound="flac", prepare=with_extras)
    for number, suffix in enumerate(suffixes):
        path = colorized(path, f"{number}.{suffix}", frames=":" if number else f"{first}:")
    with av.open(str(path)) as file:
        tags = {
            name.lower(): text
            for each in (file, file.streams.video[0])
            for name, text in each.metadata.items()
        }
        assert {
            "title": "Fair",
            "copyright": "City",
            "shelfmark": "B12",
            "timecode": f"01:00:00:{first:02}",
        }.items() <= tags.items()
        assert tags["comment"].startswith("Reel 4 ")
        chapters = [
            (each["metadata"]["title"], float(each["start"] * each["time_base"]))
            for each in file.chapters()
        ]
        assert chapters == [("Gate", 0), ("Ride", pytest.approx(0.4 - first / 25))]
        (track,) = file.streams.subtitles
        lines = [
            (line.dialogue.decode(), float(packet.pts * packet.time_base))
            for packet in file.demux(track)
            if packet.size
            for line in packet.decode()
        ]
        assert (
            lines == [("Grüß Gott", pytest.approx(0.44 - first / 25))] and track.language == "ita"
        )
    assert onset(path) == pytest.approx(0.4 - first / 25, abs=0.01)


@pytest.mark.parametrize(
    ("start", "frames", "later"),
    [
        ("00:00:59;29", 1, "00:01:00;02"),
        ("00:09:59;29", 1, "00:10:00;00"),
        ("23:00:00;00", 107892, "00:00:00;00"),
    ],
)
def test_drop_frame_timecode_counts_on(start, frames, later):
    assert later_timecode(start, frames, Fraction(30000, 1001)) == later


def test_an_undecodable_sound_track_is_named_and_stops_nothing(frames, small, tiny, tmp_path):
    put(tmp_path / "in" / "z.png", small)
    source = write_tape(tmp_path / "in" / "a.mov", frames[:3], sound="alac")
    source.write_bytes(source.read_bytes().replace(b"alac", b"zzzz"))
    video, picture = cc.colorize_files(tmp_path / "in", None, tiny)
    assert (video.status, picture.status) == ("colorized", "colorized")
    assert "Track 1 (audio) cannot be decoded" in video.message


def test_tags_in_an_old_code_page_stop_nothing(frames, colorized, tmp_path):
    source = write_tape(
        tmp_path / "a.avi",
        frames[:2],
        "mpeg4",
        prepare=lambda file, _: file.metadata.update(title="Caf_ 1930"),
    )
    source.write_bytes(source.read_bytes().replace(b"Caf_", b"Caf\xe9"))
    assert b" 1930" in colorized(source).read_bytes()


@pytest.mark.parametrize("suffix", ["gif", "webp", "png"])
def test_an_animation_becomes_one_video_with_its_timing(suffix, frames, colorized, tmp_path):
    later = [Image.fromarray(frame[..., 0]) for frame in frames[1:4]]
    source = put(
        tmp_path / f"a.{suffix}",
        frames[0, ..., 0],
        save_all=True,
        append_images=later,
        duration=[50, 200, 80, 50],
        lossless=True,
    )
    result, times = read_clip(colorized(source))
    assert times == [0, 50, 250, 330] and lightness_error(result[2], frames[2]) < 2
    assert len(contents(tmp_path)) == 2


def write_reel(folder, frames):
    folder.mkdir()
    deep = frames[..., 0].astype(np.uint16) * 256 + np.arange(frames.shape[2], dtype=np.uint16)
    for number, frame in enumerate(deep, 8):
        tifffile.imwrite(folder / f"scan{number}.tif", frame)
    return deep


def test_numbered_frames_are_one_film_of_16_bits(frames, tiny, tmp_path):
    deep, out = write_reel(reel := tmp_path / "reel", frames[:6]), tmp_path / "out"
    run_one(reel, out, tiny, sequence=True, frames="2:4")
    assert sorted(contents(out)) == ["scan10.tif", "scan11.tif"]
    run_one(reel, out, tiny, "not done", sequence=True)
    run_one(reel, out, tiny, sequence=True, overwrite=True)
    run_one(reel, out, tiny, "done before", sequence=True)
    (out / "scan9.tif").unlink()
    run_one(reel, out, tiny, sequence=True)
    results = np.stack([read_picture(out / f"scan{number}.tif").pixels for number in range(8, 14)])
    assert np.array_equal(results, cc.colorize(deep[..., None], tiny, film=True))

    write_reel(tmp_path / "other", frames[:6, ::-1])
    before = contents(out)
    run_one(tmp_path / "other", out, tiny, sequence=True, overwrite=True)
    assert before.items() <= contents(out).items() and len(contents(out)) == 12

    run_one(reel, tmp_path / "a.mov", tiny, sequence=True, prores=True, fps=23.976)
    assert Clip(tmp_path / "a.mov").rate == Fraction(24000, 1001)
    assert distance(read_clip(tmp_path / "a.mov")[0], results) < 3


def pan(picture, count):
    return np.stack([picture[: 2 * 144 : 2, 80 + 4 * n :: 2][:, :160] for n in range(count)])


def kept(frames, model, **options):
    """Whether each frame came through as it was."""
    result = cc.colorize(frames, model, film=True, **options)
    return [np.array_equal(*pair) for pair in zip(result, frames, strict=True)]


def test_color_shots_keep_their_color_through_a_fade_and_when_muted(astronaut, grey, tiny):
    muted = pan((0.4 * astronaut + 0.6 * grey[..., None]).astype(np.uint8), 14)
    faded = (pan(astronaut, 14) * np.linspace(0, 1, 14)[:, None, None, None] ** 2).astype(np.uint8)
    assert all(kept(muted, tiny)) and all(kept(faded, tiny)[3:])
    assert not any(kept(muted, tiny, recolor=True))


def test_a_change_to_color_needs_no_cut(astronaut, grey, tiny):
    colors, greys = pan(astronaut, 21), pan(np.dstack([grey] * 3), 21)
    frames = np.concatenate([greys[:7], colors[7:14], greys[14:]])
    assert kept(frames, tiny) == [False] * 7 + [True] * 7 + [False] * 7


@pytest.mark.parametrize("stabilize", [True, False])
def test_tinted_toned_and_noisy_film_is_not_in_color(
    stabilize, astronaut, grey, colorized, tmp_path
):
    noise = np.random.default_rng(0).normal(0, 8, (512, 512, 3))
    looks = [
        astronaut,
        toned(grey[::-1], 15, 35) * 255,
        grey.T[..., None] * [0.4, 0.6, 1],
        grey[::-1, ::-1, None] + noise,
    ]
    frames = np.concatenate([pan(np.clip(look, 0, 255).astype(np.uint8), 6) for look in looks])
    source = write_tape(tmp_path / "a.mp4", frames)
    given, made = (
        read_clip(path)[0] for path in (source, colorized(source, stabilize=stabilize, quality=95))
    )
    moved = [distance(*pair) for pair in zip(given, made, strict=True)]
    assert max(moved[:6]) < 2 and min(moved[6:]) > 5
