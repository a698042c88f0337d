"""Rebalance. `web/rebalance.js` shows the model's own settings in its widgets."""

from dataclasses import asdict
from typing import Any

from comfy_api.latest import io

from .. import colorize_core as cc
from ..colorize_core.models.families import NEW_MODELS
from ..colorize_core.settings import DEFAULT_MODEL, REBALANCE_NAMES, SHIPPED_MODELS, check_ranges
from . import host, notices, sockets

_LEAST_VISIBLE_SMOOTHING = 0.3


class Rebalance(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            "Rebalance",
            "Evens out the colour within regions of like lightness, then saturates it with a gamma.",
            aliases=["vivid", "vibrance", "gamma", "smooth colour", "smooth color"],
            inputs=[sockets.ab_input(), *widgets()],
            outputs=[sockets.ab_output()],
        )

    @classmethod
    def validate_inputs(cls, **inputs: Any) -> bool | str:
        return notices.refusal(lambda: check_ranges(**chosen(inputs)))

    @classmethod
    def execute(cls, ab: Any, **inputs: Any) -> io.NodeOutput:
        result = cc.rebalance(ab, progress=host.progress_bar(), **chosen(inputs))
        own, used = ab.rebalance, result.rebalance
        ui = {"colorize_own": [asdict(own)]}
        regrouped = (used.bands, used.regions) != (own.bands, own.regions)
        if regrouped and used.smoothing < _LEAST_VISIBLE_SMOOTHING:
            ui |= notices.shown("bands and regions hardly show until smoothing is nearer 1.", True)
        return io.NodeOutput(result, ui=ui)


def widgets(**extra: Any) -> list[io.Input]:
    """The five numbers, and the switch that says what a 0 in them means."""
    own = {name: asdict(NEW_MODELS[name].rebalance) for name in SHIPPED_MODELS}
    manual = io.Boolean.Input(
        "manual",
        default=False,
        optional=True,
        tooltip="Changing a Rebalance number turns this on; turn it off to go back to the model's "
        "own settings. While it is off, a saved 0 stands for the model's own.",
        extra_dict={"own": own},
    )
    numbers = (sockets.number(name, own[DEFAULT_MODEL][name], **extra) for name in REBALANCE_NAMES)
    return [*numbers, manual]


def chosen(inputs: dict[str, Any]) -> dict[str, Any]:
    """Of the values of `widgets`, those that are not left to the model."""
    unset = (None,) if inputs.get("manual") else (None, 0)
    return {name: inputs[name] for name in REBALANCE_NAMES if inputs.get(name) not in unset}
