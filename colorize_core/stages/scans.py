"""Shows the network each print of a scan as it would be alone, upright and clean."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import torch

from ..imaging.pictures import Photo
from ..models.colorizer import Colorizer
from ..prediction import EncodedFrame, Frame
from ..prints.descreening import descreened
from ..prints.halftones import screen_period
from ..prints.pages import find_prints
from ..prints.placement import Placement
from ..prints.upright import quarter_turns


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class EncodedScan(EncodedFrame):
    """A scan that is not one plain upright photo. Its `encoding` is its largest print's."""

    places: tuple[Placement, ...]
    prints: tuple[EncodedFrame, ...]


def encode_plain(frames: Sequence[Frame], colorizer: Colorizer) -> list[EncodedFrame]:
    """Each frame as it lies. They are all of one size."""
    found = colorizer.encode(torch.cat([frame.lightness for frame in frames])) if frames else []
    return [
        frame.become(EncodedFrame, encoding=encoding)
        for frame, encoding in zip(frames, found, strict=True)
    ]


def encode_scans(frames: Sequence[Frame], colorizer: Colorizer) -> Iterator[EncodedFrame]:
    """The frames are all of one size. An ordinary photo gives a plain `EncodedFrame`."""
    pages = [find_prints(frame.photo) for frame in frames]
    plain = [
        frame
        for frame, places in zip(frames, pages, strict=True)
        if not places and not screen_period(frame.photo)
    ]
    encoded = dict(zip(plain, encode_plain(plain, colorizer), strict=True))
    for frame, page in zip(frames, pages, strict=True):
        as_it_lies = encoded.get(frame)
        lying = page or [Placement.whole(frame.size)]
        places, prints = zip(
            *(_upright(frame, place, as_it_lies, colorizer) for place in lying), strict=True
        )
        if as_it_lies and prints[0] is as_it_lies:
            yield as_it_lies
        else:
            largest = prints[max(range(len(places)), key=lambda n: places[n].area)]
            yield frame.become(EncodedScan, encoding=largest.encoding, places=places, prints=prints)


def _upright(
    scan: Frame, place: Placement, as_it_lies: EncodedFrame | None, colorizer: Colorizer
) -> tuple[Placement, EncodedFrame]:
    @cache
    def seen(turns: int) -> EncodedFrame:
        if as_it_lies and not turns:
            return as_it_lies
        view = _clean(place.turned(turns).view(scan.photo))
        lightness = view.lightness(colorizer.input_size(view.size))
        (encoding,) = colorizer.encode(lightness)
        return EncodedFrame(photo=view, number=scan.number, lightness=lightness, encoding=encoding)

    turns = quarter_turns(lambda turns: colorizer.turn_logits(seen(turns).encoding))
    return place.turned(turns), seen(turns)


def _clean(view: Photo) -> Photo:
    period = screen_period(view)
    return descreened(view, period) if period else view
