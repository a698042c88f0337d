"""Finds the files that come with the library."""

from pathlib import Path
from typing import TypeVar

from safetensors.torch import load_file
from torch import nn

from ..errors import WeightsError

Network = TypeVar("Network", bound=nn.Module)


def shipped_file(name: str) -> Path:
    package = Path(__file__).resolve().parents[1]
    # A wheel carries the weights inside the package; a clone keeps them beside it.
    folder = package / "weights" if (package / "weights").is_dir() else package.parent / "weights"
    if not (path := folder / f"{name}.safetensors").is_file():
        raise WeightsError(f"{path} is missing. Install or clone the colorizer again.")
    return path


def with_shipped_weights(network: Network, name: str) -> Network:
    """Ready for use, and frozen."""
    network.load_state_dict(load_file(shipped_file(name)))
    return network.eval().requires_grad_(False)
