"""Predicts each photo's a*b* from the encoder's features."""

from dataclasses import replace

import torch
from torch import Tensor

from ..errors import InputError
from ..imaging.filters import guided_filter, resize, size_of
from ..imaging.pictures import Photo, Picture, Pictures
from ..models.colorizer import Colorizer
from ..models.config import Decoding
from ..models.decoders import Blend, DinoDecoder, Outputs
from ..models.devices import fast_dtype, fast_math
from ..models.dino.decoding import choose_colors
from ..models.dino.people import has_small_people
from ..models.dino.upsampling import Upsampler
from ..models.encoders import Features
from ..prediction import ColorFrame, Embedding, Frame, Prediction, Progress, no_progress
from ..settings import DETAILS, check_choice, check_ranges
from .scene import Scene, View, encode, first_look, scene_category

_SCALES = {"high": 2.4, "highest": 3.2}
_PIXELS_PER_PLACE = 5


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
    frames: list[Frame] = []
    for photo, known in zip(photos, scene.frames, strict=True):
        frame = replace(first_look(photo, colorizer), starts_shot=known.starts_shot)
        if isinstance(known, View):
            if scene.model() is colorizer and torch.equal(frame.lightness, known.lightness):
                view = replace(known, size=photo.size)
            else:
                view = replace(encode([frame], colorizer)[0], probabilities=known.probabilities)
            frame = predict_color(photo, view, colorizer, scene.choice, detail, seed)
        frames.append(frame)
        progress(len(frames), len(photos))
    return Prediction(tuple(frames), colorizer.config.rebalance)


@torch.no_grad()
def predict_color(
    photo: Photo, view: View, colorizer: Colorizer, scene: str, detail: str, seed: int
) -> ColorFrame:
    blend = colorizer.blend(scene, view.probabilities)
    embedding = None
    if isinstance(colorizer.decoder, DinoDecoder):
        decoding = colorizer.config.decoding_for(scene, view.probabilities)
        ab, embedding = _from_odds(photo, view, colorizer, blend, decoding, detail, seed)
    elif seed or detail in _SCALES:
        raise InputError(
            "A seed and finer detail need the default model, dinov2. "
            "Load that, or set seed to 0 and detail to auto."
        )
    else:
        ab = _paper_color(view, colorizer, blend)
    lightness = photo.lightness(size_of(ab))
    return ColorFrame(
        size=view.size,
        lightness=lightness,
        starts_shot=view.starts_shot,
        ab=ab,
        embedding=embedding,
    )


def _paper_color(view: View, colorizer: Colorizer, blend: Blend) -> Tensor:
    device = colorizer.where()
    parts = []
    for head, share in blend.items():
        encoder = colorizer.encoder_of(head)
        features = view.features if encoder is colorizer.encoder else encoder(view.seen.to(device))
        features = Features(*(part.to(device, torch.float32) for part in features))
        parts.append(colorizer.decoder(features, {head: share}).cpu())
    # The decoder sees nothing finer than 32 pixels, so the photo's own edges must place the colour.
    return guided_filter(torch.stack(parts).sum(0), view.lightness, sigma=4, noise=2.5)


def _from_odds(
    photo: Photo,
    view: View,
    colorizer: Colorizer,
    blend: Blend,
    decoding: Decoding,
    detail: str,
    seed: int,
) -> tuple[Tensor, Embedding]:
    decoder, cells = colorizer.decoder, view.features.cells
    assert isinstance(decoder, DinoDecoder)
    style = decoder.style_of(view.features.summary.to(colorizer.where()))
    style += style.new_tensor([decoding.variety, decoding.cast])
    outputs = _odds(view, decoder, blend, style)
    seen, features, palette = view.seen, cells, None
    # A film is not switched between the two passes, which would show.
    if detail == "auto" and view.starts_shot is None and has_small_people(cells, colorizer):
        detail = "high"
    if detail in _SCALES:
        size = colorizer.encoder.input_size(*photo.size, _SCALES[detail])
        (finer,) = encode([Frame(size=photo.size, lightness=photo.lightness(size))], colorizer)
        palette = choose_colors(outputs, cells, decoding, 0)
        outputs, seen, features = (
            _odds(finer, decoder, blend, style),
            finer.seen,
            finer.features.cells,
        )
    ab = choose_colors(outputs, features, decoding, seed, palette)
    guide = resize(seen, (ab.shape[2] * _PIXELS_PER_PLACE, ab.shape[3] * _PIXELS_PER_PLACE))
    embedding = Embedding(cells, outputs.embedding.half(), outputs.edges, guide)
    return Upsampler.build(outputs.edges, guide).colors(ab), embedding


def _odds(view: View, decoder: DinoDecoder, blend: Blend, style: Tensor) -> Outputs:
    device, (cells, summary) = style.device, view.features
    guide = resize(view.seen, (cells.shape[2] * 8, cells.shape[3] * 8)).to(device)
    features = Features(cells.to(device, fast_dtype(device)), summary.to(device))
    with fast_math(device):
        outputs = decoder(features, blend, guide, style)
    return Outputs(*(part.cpu() for part in outputs))
