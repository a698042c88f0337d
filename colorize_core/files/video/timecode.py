"""SMPTE timecode: "10:00:00:00", or with ";" before the frames where numbers are dropped."""

import re
from fractions import Fraction


def later_timecode(start: str, frames: int, rate: Fraction) -> str:
    if not frames or not (match := re.fullmatch(r"(\d+):(\d+):(\d+)([:;.])(\d+)", start)):
        return start
    hours, minutes, seconds, frame = (int(match[n]) for n in (1, 2, 3, 5))
    fps = max(1, round(rate))
    # Drop-frame code skips this many numbers at each minute but every tenth.
    skipped = 0 if match[4] == ":" else fps // 30 * 2
    minutes += 60 * hours
    number = (60 * minutes + seconds) * fps + frame - skipped * (minutes - minutes // 10) + frames
    tens, within = divmod(number, 600 * fps - 9 * skipped)
    number += skipped * (9 * tens + max(0, within - skipped) // (60 * fps - skipped))
    seconds, frame = divmod(number, fps)
    return (
        f"{seconds // 3600 % 24:02}:{seconds // 60 % 60:02}:{seconds % 60:02}{match[4]}{frame:02}"
    )
