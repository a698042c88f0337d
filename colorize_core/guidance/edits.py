"""A user's edits as data: coloured points, in fractions of the upright picture."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from pathlib import Path
from typing import Any

from ..errors import InputError
from .colors import RGB, as_hex, parse_color

SIZES = ("part", "object", "figure")
MAX_SPOTS = 200  # points, with the spots that they add and subtract
MAX_BYTES = 2**20
_MAX_TEXT = 200
_EXAMPLE = '{"points": [{"x": 0.3, "y": 0.8, "color": "#2e6b34"}]}'


@dataclass(frozen=True)
class Spot:
    """Selects the thing at a place."""

    x: float
    y: float
    size: str = "object"

    @property
    def place(self) -> tuple[float, float]:
        return self.x, self.y


@dataclass(frozen=True)
class Point:
    spot: Spot
    color: RGB
    lightness: bool = False  # the object takes the colour's lightness too
    frame: int | None = None  # None: every photo of a batch, or a film's first frame
    add: tuple[Spot, ...] = ()
    subtract: tuple[Spot, ...] = ()
    name: str = ""


@dataclass(frozen=True)
class Edits:
    points: tuple[Point, ...] = ()
    photo: str = ""  # the editor's signature of the photo that they were made on

    def to_json(self) -> dict[str, Any]:
        """What `read_edits` reads, without the keys that have their defaults."""
        return {"points": list(map(_point_json, self.points))} | _given(photo=self.photo)


EditsLike = Edits | Mapping[str, Any] | str | os.PathLike[str]


def read_edits(edits: EditsLike) -> Edits:
    """From a dictionary, JSON text, or the path of a JSON file."""
    if isinstance(edits, Edits):
        return edits
    if isinstance(edits, str) and edits.lstrip().startswith(("{", "[")):
        return parse_edits(edits)
    if not isinstance(edits, str | os.PathLike):
        return check_edits(edits)
    try:
        with Path(edits).open("rb") as file:
            return parse_edits(file.read(MAX_BYTES + 1))
    except InputError as error:
        raise InputError(f"{edits}: {error}") from error
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read the edits file {str(edits)!r:.200}.") from error


def parse_edits(text: str | bytes) -> Edits:
    """From JSON text. It is never taken for a path, which suits text from someone else."""
    if len(text) > MAX_BYTES:
        raise InputError(f"The edits are over {MAX_BYTES // 2**20} MB. Give only the points.")
    try:
        data = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"The edits are not JSON ({error}). Write {_EXAMPLE}.") from error
    return check_edits(data)


def check_edits(data: object) -> Edits:
    """From parsed JSON."""
    if not isinstance(data, Mapping) or "points" not in data:
        raise InputError(f'The edits need a list of "points". Write {_EXAMPLE}.')
    entry = _Entry(data, "The edits", ("points", "photo"))
    points, count = [], 0
    for number, each in enumerate(entry.items("points"), 1):
        points.append(point := _point(each, f"Point {number}"))
        _check_count(count := count + 1 + len(point.add) + len(point.subtract))
    return Edits(tuple(points), entry.text("photo"))


def _check_count(count: int) -> None:
    if count > MAX_SPOTS:
        raise InputError(
            f"The edits have more than {MAX_SPOTS} points, counting those that add and subtract. "
            "Remove some."
        )


class _Entry:
    """One JSON object, whose errors say which it is."""

    def __init__(self, data: object, name: str, keys: tuple[str, ...]) -> None:
        if not isinstance(data, Mapping):
            raise InputError(f"{name} must be an object, as in {_EXAMPLE}.")
        if unknown := [key for key in data if key not in keys]:
            raise InputError(f"{name}: {unknown[0]!r:.40} is not one of {', '.join(keys)}.")
        self.data, self.name = data, name

    def wrong(self, key: str, wanted: str) -> InputError:
        found = f"not {self.data[key]!r:.40}" if key in self.data else "but is missing"
        return InputError(f'{self.name}: "{key}" must be {wanted}, {found}.')

    def items(self, key: str) -> list[object]:
        if not isinstance(found := self.data.get(key, []), list | tuple):
            raise self.wrong(key, "a list")
        _check_count(len(found))
        return list(found)

    def text(self, key: str) -> str:
        if not isinstance(found := self.data.get(key, ""), str) or len(found) > _MAX_TEXT:
            raise self.wrong(key, f"text of at most {_MAX_TEXT} characters")
        return found

    def fraction(self, key: str) -> float:
        found: Any = self.data.get(key)
        if isinstance(found, bool) or not isinstance(found, Real) or found < 0 or not found <= 1:
            raise self.wrong(key, "inside the picture, as a fraction from 0 to 1")
        return float(found)

    def spot(self) -> Spot:
        if (size := self.data.get("size", Spot.size)) not in SIZES:
            raise self.wrong("size", f"one of {', '.join(SIZES)}")
        return Spot(self.fraction("x"), self.fraction("y"), size)

    def spots(self, key: str) -> tuple[Spot, ...]:
        name = f'{self.name}, in "{key}"'
        return tuple(_Entry(each, name, ("x", "y", "size")).spot() for each in self.items(key))


def _point(data: object, name: str) -> Point:
    keys = ("x", "y", "color", "size", "lightness", "frame", "add", "subtract", "name")
    entry = _Entry(data, name, keys)
    spot = entry.spot()
    try:
        color = parse_color(entry.data.get("color"))
    except InputError as error:
        raise entry.wrong("color", "written like #2e6b34, or a name such as navy") from error
    if not isinstance(lightness := entry.data.get("lightness", False), bool):
        raise entry.wrong("lightness", "true or false")
    if (frame := entry.data.get("frame")) is not None:
        if isinstance(frame, bool) or not isinstance(frame, Integral) or frame < 0:
            raise entry.wrong("frame", "a whole number, counted from 0")
        frame = int(frame)
    spots = entry.spots("add"), entry.spots("subtract")
    return Point(spot, color, lightness, frame, *spots, entry.text("name"))


def _given(**values: object) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value}


def _spot_json(spot: Spot) -> dict[str, Any]:
    return {"x": spot.x, "y": spot.y} | _given(size=spot.size != Spot.size and spot.size)


def _point_json(point: Point) -> dict[str, Any]:
    add, subtract = (list(map(_spot_json, spots)) for spots in (point.add, point.subtract))
    return (
        _spot_json(point.spot)
        | {"color": as_hex(point.color)}
        | _given(lightness=point.lightness, add=add, subtract=subtract, name=point.name)
        | ({} if point.frame is None else {"frame": point.frame})
    )
