"""The stages in a row, a few frames at a time."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain, groupby, islice, repeat
from typing import Any

from torch import Tensor

from .errors import InputError
from .film.anchors import find_anchors
from .film.color_shots import mark_color_shots
from .film.shots import by_nearest_key
from .film.stabilize import stabilize_stream
from .guidance.edits import EditsLike, read_edits
from .guidance.matching import Reference
from .guidance.reference import encode_reference
from .imaging.pictures import AnyPicture, Photo, Picture, Pictures, as_masks
from .models.colorizer import Colorizer
from .models.loading import load_colorizer
from .models.objects.loading import segmenter_on
from .prediction import Frame, Progress, no_progress
from .settings import ADJUST_NAMES, REBALANCE_NAMES, Settings
from .stages.adjust import adjust_stream
from .stages.album import cut_prints, prepared
from .stages.hints import Painted, check_frame, hint_stream, read_painted, with_points
from .stages.merge import merge_batch, merge_stream
from .stages.predict import predict_stream
from .stages.rebalance import rebalance_stream
from .stages.reference import match_stream
from .stages.scene import KEYS_FOR_LABEL, encode_stream, frames_of


def colorize(
    image: AnyPicture,
    colorizer: Colorizer | None = None,
    *,
    hints: Picture | None = None,
    strokes: Picture | None = None,
    color: str | None = None,
    within: Picture | None = None,
    frame: int | None = None,
    edits: EditsLike | None = None,
    reference: Picture | None = None,
    mask: Picture | None = None,
    film: bool = False,
    progress: Progress = no_progress,
    **settings: Any,
) -> AnyPicture:
    """Colorize a photo or a batch, and give back the same kind of thing, in RGB.

    `image` is a PIL image, or an array or tensor shaped HW, HWC or BHWC (a tensor also CHW or BCHW),
    of uint8, uint16, or floats in 0..1. Alpha is kept. `colorizer` defaults to the default model.
    With `film`, the batch is consecutive frames, and is stabilised. The other keywords are those of
    the stages: `prepare_scan`, `scene_category`, `predict_ab`, `rebalance` (`rebalance=False` skips it),
    `adjust_color`, `match_reference`, `apply_hints`, `apply_edits` and `merge_lab`.
    """
    chosen, photos = Settings(**settings), Pictures(image)
    painted: Painted = {}
    if any(part is not None for part in (hints, strokes, color, within)):
        painted = read_painted(hints, strokes, color, within, frame, film, len(photos), photos.size)
    if edits is not None:
        unnamed = 0 if film and frame is None else frame
        painted = with_points(painted, read_edits(edits), unnamed, len(photos))
    return Pipeline.prepare(colorizer, chosen, reference).colorize(
        photos, painted, mask, film, progress
    )


@cache
def default_colorizer() -> Colorizer:
    return load_colorizer()


@dataclass(frozen=True)
class Pipeline:
    colorizer: Colorizer
    settings: Settings
    reference: Reference | None

    @classmethod
    def prepare(
        cls, colorizer: Colorizer | None, settings: Settings, reference: Picture | None
    ) -> "Pipeline":
        if colorizer is not None and not isinstance(colorizer, Colorizer):
            raise InputError(f"Give a model from load_colorizer({colorizer!r}), not its name.")
        colorizer = colorizer or default_colorizer()
        return cls(
            colorizer,
            settings,
            None if reference is None else encode_reference(reference, colorizer),
        )

    def colorize(
        self,
        photos: Pictures,
        painted: Painted,
        mask: Picture | None,
        film: bool,
        progress: Progress = no_progress,
        watch: Callable[[Frame], Frame] = lambda frame: frame,
    ) -> Any:
        """A batch in colour, as the kind of thing that it came in. Each frame passes `watch`."""
        photos = self._prepared(photos)
        frames = map(watch, self._frames(lambda: photos, painted, film, moving=film))
        return merge_batch(
            photos, frames, self.settings.strength, mask, self.settings.layer, progress
        )

    def prints(self, photos: Pictures, result: Photo) -> list[Tensor]:
        """The prints of one scan, cut from its `result`. None if it is one upright photo."""
        frames = frames_of(self._prepared(photos), self.colorizer, False)
        (frame,) = encode_stream(frames, self.colorizer, self.settings.one_photo)
        return cut_prints(result, frame)

    def stream(
        self,
        photos: Callable[[], Iterable[Photo]],
        painted: Painted,
        mask: Picture | None,
        film: bool,
    ) -> Iterator[tuple[Frame, Tensor]]:
        """Each frame of a video, whose `photo` is the very one given, with its result (H, W, 3 or 4)."""
        masks = repeat(as_masks(mask, "mask", 1, None)[0])
        frames = self._frames(photos, painted, film, moving=True)
        return merge_stream(frames, self.settings.strength, masks, self.settings.layer)

    def _prepared(self, photos: Pictures) -> Pictures:
        return prepared(photos, self.settings.restore_tones, self.settings.negative)

    def _frames(
        self, photos: Callable[[], Iterable[Photo]], painted: Painted, film: bool, moving: bool
    ) -> Iterator[Frame]:
        """`moving` photos are a film's frames, even if without `film` they are not stabilised."""
        if moving and (self.settings.restore_tones or self.settings.negative):
            raise InputError("restore_tones and negative are for stills; a film would flicker.")
        frames = frames_of(photos(), self.colorizer, film)
        if moving and not self.settings.recolor:
            frames = mark_color_shots(frames)
        frames = self._colored(frames, painted, moving)
        if not film:
            return frames
        # A film with hints is read twice, so that they carry backwards too.
        hinted = _round_hints(frames_of(photos(), self.colorizer, film), painted) if painted else ()
        return stabilize_stream(frames, find_anchors(self._colored(hinted, painted, moving)))

    def _colored(self, source: Iterable[Frame], painted: Painted, moving: bool) -> Iterator[Frame]:
        colorizer, settings = self.colorizer, self.settings
        segmenter = partial(segmenter_on, colorizer.where())
        # Frames that were split or turned each by itself would flicker.
        frames = encode_stream(source, colorizer, settings.one_photo or moving)
        frames = predict_stream(frames, colorizer, settings.scene, settings.detail, settings.seed)
        if settings.rebalance:
            chosen = colorizer.config.rebalance.updated(**settings.pick(*REBALANCE_NAMES))
            frames = rebalance_stream(frames, chosen)
        frames = adjust_stream(frames, **settings.pick(*ADJUST_NAMES))
        if self.reference:
            frames = match_stream(frames, self.reference, settings.reference_strength, segmenter)
        return hint_stream(frames, painted, segmenter) if painted else frames


def _round_hints(frames: Iterable[Frame], painted: Painted) -> Iterator[Frame]:
    """Only the parts of a film that decide its hinted key frames: those, and their shots' openings."""
    last, count = max(painted), 0
    for _, groups in groupby(by_nearest_key(frames), lambda group: group[0].shot):
        opening = list(chain(*islice(groups, KEYS_FOR_LABEL)))
        unsent = opening
        for group in chain([opening], groups):
            if any(frame.number in painted for frame in group):
                yield from group if group is opening else unsent + group
                unsent = []
            if (count := group[-1].number + 1) > last:
                return
    check_frame(last, count)
