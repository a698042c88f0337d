"""PredictAB: each photo's a*b*, from the encoder's features."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import torch

from ..errors import InputError
from ..film.memory import ColorMemory
from ..imaging.filters import size_of
from ..imaging.pictures import Picture, Pictures
from ..models.colorizer import Colorizer
from ..prediction import ColorFrame, EncodedFrame, Frame, Prediction, Progress, collect, no_progress
from ..prints.composing import compose
from ..settings import DETAILS, check_choice, check_ranges
from .scans import EncodedScan
from .scene import Scene, encode_stream, frames_of, scene_category


def predict_ab(
    image: Picture,
    colorizer: Colorizer,
    scene: Scene | str = "auto",
    *,
    detail: str = "auto",
    seed: int = 0,
    progress: Progress = no_progress,
) -> Prediction:
    """Predict the colour of each photo, at a small working size.

    `scene` is a category or the result of `scene_category`, whose features are reused if they came
    from this image and model. `detail` trades time for finer colour. Each `seed` but 0 gives another
    plausible colouring.
    """
    check_choice("detail", detail, DETAILS)
    check_ranges(seed=seed)
    if not isinstance(scene, Scene):
        scene = scene_category(image, colorizer, scene, progress=progress)
    photos = Pictures(image)
    if len(photos) != len(scene.frames):
        raise InputError(
            f"The image is a batch of {len(photos)}, but the scene is of {len(scene.frames)}. "
            "Give SceneCategory and PredictAB the same batch."
        )
    frames = predict_stream(
        _encoded(photos, scene, colorizer), colorizer, scene.choice, detail, seed
    )
    return Prediction(collect(frames, len(photos), progress), colorizer.config.rebalance)


def predict_stream(
    frames: Iterable[Frame], colorizer: Colorizer, scene: str, detail: str, seed: int
) -> Iterator[Frame]:
    memory = ColorMemory()

    def colored(frame: EncodedFrame) -> ColorFrame:
        if isinstance(frame, EncodedScan):
            cells = [size_of(each.encoding.features.cells) for each in frame.prints]
            return compose(frame, frame.places, [colored(each) for each in frame.prints], cells)
        earlier = memory.recall(frame)
        color = colorizer.predict(frame, scene, detail, seed, earlier)
        if seed:
            color.latents_for("Seeds")  # a model without a distribution had nothing to draw from
        memory.keep(color, earlier)
        return color

    return (colored(frame) if isinstance(frame, EncodedFrame) else frame for frame in frames)


def _encoded(photos: Pictures, scene: Scene, colorizer: Colorizer) -> Iterator[Frame]:
    """The scene's frames. If it is of another picture or model, only its categories and shots hold."""
    for frame, known in zip(frames_of(photos, colorizer, False), scene.frames, strict=True):
        frame = replace(frame, shot=known.shot, is_key=known.is_key, in_color=known.in_color)
        if not isinstance(known, EncodedFrame):
            yield frame
        elif scene.model() is colorizer and torch.equal(frame.lightness, known.lightness):
            yield replace(known, photo=frame.photo)
        else:
            (again,) = encode_stream([frame], colorizer, scene.one_photo)
            assert isinstance(again, EncodedFrame)
            encoding = again.encoding._replace(probabilities=known.encoding.probabilities)
            yield replace(again, encoding=encoding)
