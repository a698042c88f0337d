"""What a shot's things were coloured before, so that a guessed hue holds from key frame to key frame."""

from dataclasses import replace

from torch import Tensor

from ..imaging.flow import follow
from ..prediction import ColorFrame, Frame

# The share of its chroma that a colour keeps through a key frame on which its thing is hidden or blurred.
_KEPT = 0.95


class ColorMemory:
    def __init__(self) -> None:
        self._last: ColorFrame | None = None

    def recall(self, frame: Frame) -> Tensor | None:
        """The remembered a*b*, moved to this frame; None for a photo or the start of a shot."""
        if not (last := self._last) or last.shot != frame.shot:
            return None
        return follow(last.ab, last.lightness, frame.lightness)

    def keep(self, frame: ColorFrame, recalled: Tensor | None) -> None:
        """Each place keeps the more vivid of its two colours."""
        ab = frame.ab
        if recalled is not None:
            faded = recalled * _KEPT
            ab = faded.where(faded.square().sum(1, True) > ab.square().sum(1, True), ab)
        self._last = None if frame.shot is None else replace(frame, ab=ab)
