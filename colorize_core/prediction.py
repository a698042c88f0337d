"""What travels between the stages: a stream of frames, each with its colour at a small working size.

Every value is frozen and, but for the caller's own picture, lives on the CPU. Stages make new values
and never write into a tensor, since ComfyUI caches and shares them.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field, fields, replace
from typing import Any, NamedTuple, TypeVar

import torch
from torch import Tensor

from .errors import InputError
from .imaging import kernel
from .imaging.filters import Box, Size, crop, size_of
from .imaging.mattes import Matte
from .imaging.pictures import Photo
from .imaging.upsampling import Upsampler
from .settings import RebalanceSettings

# Called with the number of photos done and their total. It may raise to cancel.
Progress = Callable[[int, int], None]
AnyFrame = TypeVar("AnyFrame", bound="Frame")
Costly = TypeVar("Costly")


def no_progress(done: int, total: int) -> None:
    """The default `Progress`."""


class Memo:
    """The costly results for one photo, shared by every later form of its frame.

    So a seed, a slider or a dab runs no encoder again. A key names all else that the result needs.
    """

    def __init__(self) -> None:
        self._results: dict[Hashable, Any] = {}

    def once(self, key: Hashable, compute: Callable[[], Costly]) -> Costly:
        if key not in self._results:
            self._results[key] = compute()
        return self._results[key]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Frame:
    """A photo or film frame. Only key frames are encoded, and have colour before Stabilize."""

    photo: Photo
    number: int  # its place in the batch or film
    lightness: Tensor  # L* (1, 1, h, w)
    shot: int | None = None  # counted from 0; None unless the batch is a film
    is_key: bool = True
    in_color: bool = False  # its shot has real colour, which MergeLAB leaves as it is
    memo: Memo = field(default_factory=Memo)

    @property
    def size(self) -> Size:
        """Of the full picture."""
        return self.photo.size

    def become(self, kind: type[AnyFrame], **values: Any) -> AnyFrame:
        """The same frame as another kind, without what only its present kind holds."""
        return kind(**{each.name: getattr(self, each.name) for each in fields(Frame)} | values)


class Features(NamedTuple):
    cells: Tensor  # (B, channels, rows, columns)
    summary: Tensor  # (B, summary channels): the whole photo, for the scene classifier


class Encoding(NamedTuple):
    """One pass of an encoder over one picture."""

    seen: Tensor  # its input (1, 1, H, W), in 0..1
    features: Features  # the cells in half precision
    probabilities: tuple[float, ...]  # in the order of CATEGORIES


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class EncodedFrame(Frame):
    encoding: Encoding


@dataclass(frozen=True, eq=False, repr=False)
class Latents:
    """What a model knows of a photo beside its colour, for seeds, hints and references."""

    features: Tensor  # (1, C, rows, columns), half precision
    probabilities: Tensor  # (1, bins, 2 * rows, 2 * columns) of `imaging.bins`, half precision
    embedding: Tensor  # (1, 12, 2 * rows, 2 * columns) or finer, half precision
    edges: Tensor  # the Upsampler's parameters, on the embedding's grid
    guide: Tensor  # the network's view of the photo, at the working size
    # Each face's centre (y, x) and its height from forehead to chin, in the cells of `features`.
    faces: tuple[tuple[float, float, float], ...] = ()

    def points(self) -> Tensor:
        """Each working pixel's place in the embedding, (pixels, C); near places share a colour."""
        embedding = Upsampler.build(self.edges, self.guide).values(self.embedding.float())
        return kernel.coordinates(embedding, self.guide)[0]


@dataclass(frozen=True, eq=False, repr=False)
class Hints:
    """The strokes applied so far, so that a later ApplyHints solves them all together."""

    unhinted: Tensor  # a*b* before any of them
    ab: Tensor  # (1, 2, h, w): the painted colours
    weight: Tensor  # (1, 1, h, w): how far each counts, 0..1; 0 where there is no paint
    mattes: tuple[Matte, ...] = ()  # those of the patches that they made


@dataclass(frozen=True, eq=False, repr=False)
class Patch:
    """A change that MergeLAB applies only inside a matte, at full size."""

    within: Matte
    ab: Tensor  # (1, 2, h, w): the colour that the whole photo would have with this patch
    reach: Tensor  # (1, 1, h, w): how far the patch decides it, 0..1
    area: float  # the share of the photo that it decides
    lift: Tensor | None = None  # (1, 1, h, w): what it adds to L*
    detail: float = 0.0  # the share of the insets that stays
    spill: Tensor | None = None  # (1, 2, h, w): the object's old colour that ran over its edge


@dataclass(frozen=True, eq=False, repr=False)
class Inset:
    """Colour too fine for the working size, such as a face's teeth and eyes. MergeLAB adds it."""

    box: Box
    detail: Tensor  # (1, 2, h, w) at the close-up's own size; it falls to 0 at inner edges

    def scaled(self, gain: Tensor) -> "Inset":
        """`gain` (1, 1, H, W) lies over the whole photo."""
        return replace(self, detail=self.detail * crop(gain, self.box, size_of(self.detail)))


def with_patch(
    ab: Tensor, unpatched: Tensor, patch: Tensor, reach: Tensor, inside: Tensor
) -> Tensor:
    """Lay a patch on `ab`. Earlier patches show through wherever its hints do not reach."""
    return torch.lerp(ab, patch + (1 - reach) * (ab - unpatched), inside)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ColorFrame(Frame):
    ab: Tensor  # (1, 2, h, w), the size of `lightness`
    latents: Latents | None = None
    insets: tuple[Inset, ...] = ()
    hints: Hints | None = None
    patches: tuple[Patch, ...] = ()
    # (1, 1, h, w): how far the user's hints decide `ab`, 0..1. Stabilize carries those places on.
    reach: Tensor | None = None
    lift: Tensor | None = None  # (1, 1, h, w): the patches' change of L*, once Stabilize carries it
    # (1, 1, H, W) at any size: 1 on the prints of a page or mount. MergeLAB leaves the rest as it is.
    cover: Tensor | None = None

    @classmethod
    def of(cls, frame: Frame, ab: Tensor, latents: Latents | None = None) -> "ColorFrame":
        lightness = frame.photo.lightness(size_of(ab))
        return frame.become(cls, lightness=lightness, ab=ab, latents=latents)

    @property
    def is_hinted(self) -> bool:
        return self.reach is not None or bool(self.patches)

    @property
    def despilled(self) -> Tensor:
        """`ab` as it lies under the patches. Where their spills overlap, the largest counts."""
        spills = [patch.spill for patch in self.patches if patch.spill is not None]
        spill = torch.zeros_like(self.ab)
        for each in spills:
            spill = each.where(each.square().sum(1, True) > spill.square().sum(1, True), spill)
        return self.ab - spill

    def latents_for(self, feature: str) -> Latents:
        if self.latents is None:
            raise InputError(
                f"{feature} need the default model, dinov2, and must come before Stabilize. "
                "Load that model instead of densenet."
            )
        return self.latents

    def recolored(self, change: Callable[[Tensor], Tensor]) -> "ColorFrame":
        """Apply `change` to a*b*. Earlier hints become part of the picture."""
        patches = tuple(replace(patch, ab=change(patch.ab)) for patch in self.patches)
        ab, insets = change(self.ab), self.insets
        if insets:
            # Fine detail is a small step from `ab`, so it scales as any small step does.
            gain = (change(self.ab + 1) - ab).mean(1, keepdim=True)
            insets = tuple(inset.scaled(gain) for inset in insets)
        return replace(self, ab=ab, insets=insets, patches=patches, hints=None)


def map_colors(
    frames: Iterable[Frame], change: Callable[[ColorFrame], ColorFrame]
) -> Iterator[Frame]:
    """Change each frame that has colour; the others pass."""
    return (change(frame) if isinstance(frame, ColorFrame) else frame for frame in frames)


def collect(frames: Iterable[Frame], total: int, progress: Progress) -> tuple[Frame, ...]:
    """The whole stream, for a node or a batch function to return."""
    collected = []
    for frame in frames:
        frame.photo.drop_overviews()  # for a long batch they would rival the pictures in size
        collected.append(frame)
        progress(len(collected), total)
    return tuple(collected)


@dataclass(frozen=True, eq=False)
class Prediction:
    """The colour of a batch. `frames[i].ab` is photo i's a*b*, shaped (1, 2, h, w)."""

    frames: tuple[Frame, ...]
    rebalance: RebalanceSettings  # the model's own

    def __len__(self) -> int:
        return len(self.frames)

    def with_frames(
        self, frames: Iterable[Frame], progress: Progress = no_progress
    ) -> "Prediction":
        return replace(self, frames=collect(frames, len(self), progress))
