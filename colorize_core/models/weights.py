"""The weights file: safetensors, with a format version, configuration and checksum as metadata."""

import hashlib
import json
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from ..atomic import replacing
from ..errors import WeightsError
from ..settings import SHIPPED_MODELS
from .colorizer import Colorizer
from .config import ModelConfig
from .families import FAMILY_OF, build
from .migration import MIGRATIONS

FORMAT_VERSION = 2
_VERSION_KEY, _CONFIG_KEY, _CHECKSUM_KEY = "colorize_format", "colorize_config", "colorize_sha256"
_FIRST_WITH_CHECKSUM = 2


def save_weights(colorizer: Colorizer, path: Path) -> None:
    tensors = {
        # Half precision is ample for matrices; the small vectors of statistics need more.
        name: (tensor.half() if tensor.ndim > 1 else tensor).cpu().contiguous()
        for name, tensor in colorizer.stored_tensors().items()
    }
    config = colorizer.config.to_json()
    metadata = {
        _VERSION_KEY: str(FORMAT_VERSION),
        _CONFIG_KEY: config,
        _CHECKSUM_KEY: checksum(config, tensors),
    }
    with replacing(path) as partial:
        partial.write_bytes(save(tensors, metadata))


def read_weights(path: Path) -> Colorizer:
    """Strict: a tensor that is missing, extra, misshapen, not finite or altered is an error."""
    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
            version = _read_version(path, metadata)
            config = _read_config(path, metadata, version)
            tensors = {name: file.get_tensor(name) for name in list(file.keys())}
    except (SafetensorError, OSError) as error:
        raise WeightsError(
            f"{path} is cut short, unreadable or not a safetensors file ({error}). "
            "Download or copy it again."
        ) from error

    # Sized without memory first, so that a few bytes of metadata cannot ask for gigabytes.
    with torch.device("meta"):
        outline = FAMILY_OF[config.encoder].make_decoder(config)
    _check_tensors(path, outline.state_dict(prefix="decoder."), tensors, "decoder.")
    colorizer = build(config)
    _check_tensors(path, colorizer.stored_tensors(), tensors, "")
    colorizer.fingerprint = checksum(metadata[_CONFIG_KEY], tensors)
    if version >= _FIRST_WITH_CHECKSUM and metadata.get(_CHECKSUM_KEY) != colorizer.fingerprint:
        raise WeightsError(f"{path} is damaged: its checksum is wrong. Download or copy it again.")
    colorizer.load_state_dict(colorizer.encoder.state_dict(prefix="encoder.") | tensors)
    return colorizer


def checksum(config: str, tensors: dict[str, torch.Tensor]) -> str:
    """SHA-256 of the configuration, then of each tensor's name and bytes, in the order of names."""
    digest = hashlib.sha256(config.encode())
    for name in sorted(tensors):
        digest.update(name.encode())
        digest.update(tensors[name].cpu().reshape(-1).view(torch.uint8).numpy().data)
    return digest.hexdigest()


def _read_version(path: Path, metadata: dict[str, str]) -> int:
    if _VERSION_KEY not in metadata:
        raise WeightsError(
            f"{path} holds some other kind of model. Choose a shipped model "
            f"({', '.join(SHIPPED_MODELS)}) or a file made by colorize-train."
        )
    if metadata[_VERSION_KEY] not in map(str, (*MIGRATIONS, FORMAT_VERSION)):
        raise WeightsError(
            f"{path} is in weights format {metadata[_VERSION_KEY][:20]!r}, and this version reads "
            f"formats up to {FORMAT_VERSION}. Update the colorizer."
        )
    return int(metadata[_VERSION_KEY])


def _read_config(path: Path, metadata: dict[str, str], version: int) -> ModelConfig:
    try:
        values = dict(json.loads(metadata[_CONFIG_KEY]))
        for older in range(version, FORMAT_VERSION):
            values = MIGRATIONS[older](values)
        # Looked up, never fetched: a file cannot choose what is downloaded.
        spec = next((spec for spec in FAMILY_OF if spec.hub_id == values["encoder"]), None)
        if spec is None:
            raise ValueError("it was trained on another encoder")
        kind = FAMILY_OF[spec].config_type
        values.update(kind.parse(values), encoder=spec)
        return kind(**values)
    except (ValueError, TypeError, KeyError, OverflowError, RecursionError) as error:
        raise WeightsError(
            f"{path} has a damaged configuration ({error}). Download or train it again."
        ) from error


def _check_tensors(
    path: Path, wanted: dict[str, torch.Tensor], found: dict[str, torch.Tensor], prefix: str
) -> None:
    for name in sorted(wanted.keys() | {name for name in found if name.startswith(prefix)}):
        if name not in found or name not in wanted:
            fault = "is missing" if name in wanted else "is unexpected"
        elif found[name].shape != wanted[name].shape:
            fault = "has the wrong shape"
        elif not found[name].float().isfinite().all():
            fault = "is not finite"
        else:
            continue
        raise WeightsError(f"{path} is damaged: {name} {fault}. Download or train it again.")
