"""Brings the configuration of an older weights format up to the present one."""

from collections.abc import Callable
from typing import Any

Values = dict[str, Any]


def _from_format_1(values: Values) -> Values:
    """It named the family, which the encoder implies, and had every family's keys."""
    foreign = {"dinov2": "own_encoders", "densenet": "decoding"}[values.pop("architecture")]
    if values.pop(foreign):
        raise ValueError(f"bad {foreign}")
    return values


# Each takes a format's configuration to the next one's.
MIGRATIONS: dict[int, Callable[[Values], Values]] = {1: _from_format_1}
