"""Colorizes black-and-white photos and film.

    import colorize_core as cc
    rgb = cc.colorize(image)

Names are imported on first use, so that a command's --help does not wait for torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .errors import ColorizeError, InputError, WeightsError

if TYPE_CHECKING:
    from .files.folders import colorize_files as colorize_files
    from .files.folders import colorize_video as colorize_video
    from .guidance.reference import NoMatchWarning as NoMatchWarning
    from .models.colorizer import Colorizer as Colorizer
    from .models.loading import load_colorizer as load_colorizer
    from .pipeline import colorize as colorize
    from .prediction import Prediction as Prediction
    from .stages.adjust import adjust_color as adjust_color
    from .stages.album import prepare_scan as prepare_scan
    from .stages.album import split_prints as split_prints
    from .stages.hints import apply_edits as apply_edits
    from .stages.hints import apply_hints as apply_hints
    from .stages.merge import merge_lab as merge_lab
    from .stages.predict import predict_ab as predict_ab
    from .stages.preview import preview_ab as preview_ab
    from .stages.preview import preview_regions as preview_regions
    from .stages.rebalance import rebalance as rebalance
    from .stages.reference import match_reference as match_reference
    from .stages.scene import Scene as Scene
    from .stages.scene import scene_category as scene_category
    from .stages.stabilize import stabilize as stabilize

__version__ = "0.2.0"

_HOMES = {
    "Colorizer": "models.colorizer",
    "NoMatchWarning": "guidance.reference",
    "Prediction": "prediction",
    "Scene": "stages.scene",
    "adjust_color": "stages.adjust",
    "apply_edits": "stages.hints",
    "apply_hints": "stages.hints",
    "colorize": "pipeline",
    "colorize_files": "files.folders",
    "colorize_video": "files.folders",
    "load_colorizer": "models.loading",
    "match_reference": "stages.reference",
    "merge_lab": "stages.merge",
    "predict_ab": "stages.predict",
    "prepare_scan": "stages.album",
    "preview_ab": "stages.preview",
    "preview_regions": "stages.preview",
    "rebalance": "stages.rebalance",
    "scene_category": "stages.scene",
    "split_prints": "stages.album",
    "stabilize": "stages.stabilize",
}
__all__ = ["ColorizeError", "InputError", "WeightsError", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return sorted(__all__)
