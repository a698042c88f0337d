"""Names, choices and limits that the library, the nodes and the commands share.

Imports nothing heavy, so that `colorize --help` is quick.
"""

import re
from dataclasses import dataclass, fields, replace
from numbers import Real
from typing import Any, NamedTuple

from .errors import InputError

CATEGORIES = ("indoor", "outdoor", "human")
# The decoder that is trained on every photo; the categories' decoders start from it.
GENERAL = "general"
SCENES = ("auto", *CATEGORIES, GENERAL)
SHIPPED_MODELS = ("dinov2", "densenet")
DEFAULT_MODEL = SHIPPED_MODELS[0]
# What `colorize-train` can make; `models.families` has each one's configuration.
ARCHITECTURES = ("dinov2", "dinov2-base", "densenet")
DETAILS = ("auto", "low", "high", "highest")
DETAIL_HELP = (
    "Trades time for finer colour. auto colours faces and figures again from close-ups; low does "
    "not; high adds a finer pass over the whole photo; highest makes it finer still. A stabilised "
    "film gets none, and nor does densenet."
)
RECOLOR_HELP = "Also colorize a film's shots that are already in colour, which otherwise keep it."
SCAN_HELP = {
    "one_photo": "Take each picture as one upright photo: look for no prints, and turn nothing.",
    "restore_tones": "Give each faded print a full range of tones. This changes its lightness.",
    "negative": "The scan is of a negative: invert it, and restore its tones.",
    "save_prints": "Also save each print of a page, straight and upright, as NAME.print1 and so on.",
}
SEQUENCE_HELP = "Take numbered pictures, such as scan0001.tif, as the frames of a film."
MAX_PIXELS = 500_000_000


class Range(NamedTuple):
    low: float
    high: float
    help: str


RANGES = {
    "bands": Range(1, 32, "How many bands of lightness smoothing works in (the paper's M)."),
    "regions": Range(1, 128, "How many regions of each band smoothing evens out (the paper's N)."),
    "smoothing": Range(
        0, 1, "How far each colour moves to its region's average: 0 is not at all; the paper has 1."
    ),
    "gamma1": Range(0.3, 2, "Gamma for reds and yellows (positive a*, b*). Below 1 is more vivid."),
    "gamma2": Range(0.3, 2, "Gamma for greens and blues (negative a*, b*). Below 1 is more vivid."),
    "strength": Range(0, 2, "Scales the colour: 0 is grey, 1 is as predicted."),
    "seed": Range(
        0, 2**64 - 1, "0 is the likeliest colouring; other numbers give other plausible ones."
    ),
    "saturation": Range(0, 2, "Scales the colour: 0 is grey, 1 is no change."),
    "warmth": Range(-30, 30, "Shifts towards yellow, or below 0 towards blue, in b* units."),
    "tint": Range(-30, 30, "Shifts towards magenta, or below 0 towards green, in a* units."),
    "neutral_shadows": Range(0, 1, "Takes the colour out of dark areas."),
    "reference_strength": Range(0, 1, "How far matched areas move to the reference's colours."),
    "quality": Range(1, 100, "The quality of H.264 video; 100 is the best and largest."),
    "frame": Range(0, 2**31 - 1, "The frame, counted from 0, that the hints were painted on."),
    "fps": Range(1, 240, "Frames a second, for a video made from a sequence."),
}
WHOLE = {"bands", "regions", "seed", "quality", "frame"}


def check_ranges(**values: object) -> None:
    for name, value in values.items():
        low, high, _ = RANGES[name]
        whole = name in WHOLE
        if (
            not isinstance(value, Real)
            or not low <= float(value) <= float(high)
            or (whole and value % 1)
        ):
            kind = "a whole number" if whole else "a number"
            raise InputError(f"{name} must be {kind} from {low} to {high}, not {value!r}.")


def check_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}.")


@dataclass(frozen=True)
class RebalanceSettings:
    bands: int
    regions: int
    smoothing: float
    gamma1: float
    gamma2: float

    def __post_init__(self) -> None:
        check_ranges(**vars(self))

    def updated(self, **values: Any) -> "RebalanceSettings":
        """With each value that is not None."""
        return replace(self, **{name: value for name, value in values.items() if value is not None})


REBALANCE_NAMES = tuple(field.name for field in fields(RebalanceSettings))
ADJUST_NAMES = ("saturation", "warmth", "tint", "neutral_shadows")


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Every setting of the whole pipeline. Each is a keyword, a flag and a widget of the same name."""

    scene: str = "auto"
    detail: str = "auto"
    seed: int = 0
    recolor: bool = False  # a film's shots that are already in colour
    one_photo: bool = False
    restore_tones: bool = False
    negative: bool = False
    rebalance: bool = True
    # None is the model's own.
    bands: int | None = None
    regions: int | None = None
    smoothing: float | None = None
    gamma1: float | None = None
    gamma2: float | None = None
    saturation: float = 1.0
    warmth: float = 0.0
    tint: float = 0.0
    neutral_shadows: float = 0.0
    reference_strength: float = 1.0
    strength: float = 1.0
    layer: bool = False

    def __post_init__(self) -> None:
        check_choice("scene", self.scene, SCENES)
        check_choice("detail", self.detail, DETAILS)
        if self.layer and (self.restore_tones or self.negative):
            raise InputError("A layer holds only colour. Leave out restore_tones and negative.")
        unset = [name for name in REBALANCE_NAMES if getattr(self, name) is None]
        check_ranges(
            **self.pick(*(name for name in vars(self) if name in RANGES and name not in unset))
        )

    def pick(self, *names: str) -> dict[str, Any]:
        return {name: getattr(self, name) for name in names}


@dataclass(frozen=True, kw_only=True)
class VideoSettings:
    stabilize: bool = True
    frames: str = ":"  # "first:end", as in a Python slice
    frame: int = 0
    quality: int = 80
    prores: bool = False
    sequence: bool = False  # numbered pictures are the frames of a film
    fps: float = 24.0

    def __post_init__(self) -> None:
        check_ranges(quality=self.quality, frame=self.frame, fps=self.fps)
        self.frame_range()

    def frame_range(self) -> tuple[int, int | None]:
        match = re.fullmatch(r"\s*(\d{0,12}):(\d{0,12})\s*", str(self.frames) or ":")
        if not match or (match[2] and int(match[2]) <= int(match[1] or 0)):
            raise InputError(
                f"frames must be written first:end, such as 100:250, not {self.frames!r}."
            )
        return int(match[1] or 0), int(match[2]) if match[2] else None
