"""What travels from PredictAB to MergeLAB: each photo's colour at a small working size.

Every value is frozen and lives on the CPU. Stages make new values and never write into a tensor,
since ComfyUI caches and shares them.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

from torch import Tensor

from .errors import InputError
from .imaging.filters import Size
from .imaging.pictures import Photo
from .settings import RebalanceSettings

# Called with the number of photos done and their total. It may raise to cancel.
Progress = Callable[[int, int], None]


def no_progress(done: int, total: int) -> None:
    """The default `Progress`."""


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Frame:
    """A photo or film frame. Only key frames of a film become a `Colour` before Stabilize."""

    size: Size  # of the full picture
    lightness: Tensor  # L* (1, 1, h, w)
    starts_shot: bool | None = None  # None unless the batch was declared a film


@dataclass(frozen=True, eq=False, repr=False)
class Embedding:
    """What the default model knows of a photo, for hints and references."""

    features: Tensor  # (1, C, rows, columns), half precision
    embedding: Tensor  # (1, 12, 2 * rows, 2 * columns) or finer, half precision
    edges: Tensor  # the Upsampler's parameters on the same grid
    guide: Tensor  # the network's view of the photo, at the working size


@dataclass(frozen=True, eq=False, repr=False)
class Hints:
    """The strokes applied so far, so that a later ApplyHints solves them all together."""

    unhinted: Tensor  # a*b* before any of them
    ab: Tensor  # (1, 2, h, w): the painted colours
    weight: Tensor  # (1, 1, h, w): above 0 where painted


@dataclass(frozen=True, eq=False, repr=False)
class Patch:
    """A change that MergeLAB applies only inside a full-size mask."""

    within: Photo
    ab: Tensor  # (1, 2, h, w): the colour that the whole photo would have with this patch's hints
    reach: Tensor  # (1, 1, h, w): how far those hints decide it, 0..1


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ColorFrame(Frame):
    ab: Tensor  # (1, 2, h, w)
    embedding: Embedding | None = None
    hints: Hints | None = None
    patches: tuple[Patch, ...] = ()
    # (1, 1, h, w): how far the user's hints decide `ab`, 0..1. Stabilize carries those places on.
    reach: Tensor | None = None

    @property
    def is_hinted(self) -> bool:
        return self.reach is not None or bool(self.patches)

    def recolored(self, change: Callable[[Tensor], Tensor]) -> "ColorFrame":
        """Apply `change` to a*b*. Earlier hints become part of the picture."""
        patches = tuple(replace(patch, ab=change(patch.ab)) for patch in self.patches)
        return replace(self, ab=change(self.ab), patches=patches, hints=None)


@dataclass(frozen=True, eq=False)
class Prediction:
    """The colour of a batch. `frames[i].ab` is photo i's a*b*, shaped (1, 2, h, w)."""

    frames: tuple[Frame, ...]
    rebalance: RebalanceSettings  # the model's own

    def __len__(self) -> int:
        return len(self.frames)

    def each(
        self, change: Callable[[ColorFrame], ColorFrame], progress: Progress = no_progress
    ) -> "Prediction":
        frames = []
        for frame in self.frames:
            frames.append(change(frame) if isinstance(frame, ColorFrame) else frame)
            progress(len(frames), len(self))
        return replace(self, frames=tuple(frames))

    def colors(self) -> list[ColorFrame]:
        colors = [frame for frame in self.frames if isinstance(frame, ColorFrame)]
        if len(colors) < len(self):
            raise InputError(
                "Only this film's key frames have colour so far. Put Stabilize before this step, "
                "or turn off `film` in SceneCategory."
            )
        return colors
