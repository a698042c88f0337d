"""What the commands share: flags, logging, and errors without tracebacks."""

import argparse
import logging
import sys
from collections.abc import Callable
from io import TextIOWrapper

from ..errors import ColorizeError
from ..files.options import FILE_HELP
from ..settings import (
    ADJUST_NAMES,
    DEFAULT_MODEL,
    DETAIL_HELP,
    DETAILS,
    RANGES,
    REBALANCE_NAMES,
    SCENES,
    SHIPPED_MODELS,
    WHOLE,
    Settings,
)

LOGGER = logging.getLogger(__name__.rsplit(".", 2)[0])


def add_device_flag(parser: "argparse._ActionsContainer") -> None:
    parser.add_argument("--device", help="cpu, cuda, cuda:1 or mps (default: the best available)")


def add_model_flags(parser: argparse.ArgumentParser) -> None:
    """The model and the settings that decide its colours."""
    group = parser.add_argument_group("colour")
    add = group.add_argument
    add(
        "--model",
        default=DEFAULT_MODEL,
        help=f"{', '.join(SHIPPED_MODELS)}, a file, or owner/repo[@revision] (default: %(default)s)",
    )
    add(
        "--hub",
        metavar="OWNER/REPO",
        help="a model on the Hugging Face Hub, even if a file has that name",
    )
    add_device_flag(group)
    add(
        "--scene",
        choices=SCENES,
        default="auto",
        help="the decoder to use (default: auto, for each photo)",
    )
    add("--detail", choices=DETAILS, default="auto", help=DETAIL_HELP)
    add_number_flags(group, "seed", "strength", *ADJUST_NAMES)
    group = parser.add_argument_group("rebalancing", "Each defaults to the model's own setting.")
    group.add_argument(
        "--rebalance",
        action=argparse.BooleanOptionalAction,
        default=Settings.rebalance,
        help=f"{FILE_HELP['rebalance']} (default: on)",
    )
    add_number_flags(group, *REBALANCE_NAMES)


def add_number_flags(
    parser: "argparse._ActionsContainer", *names: str, defaults: type = Settings
) -> None:
    for name in names:
        default = getattr(defaults, name)
        parser.add_argument(
            flag(name),
            type=int if name in WHOLE else float,
            default=default,
            metavar="N",
            help=RANGES[name].help + ("" if default is None else " (default: %(default)s)"),
        )


def flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def run_command(work: Callable[[], int]) -> int:
    """Run `work` and return the exit status."""
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, TextIOWrapper):  # its encoding may lack the letters of a file's name
            stream.reconfigure(errors="backslashreplace")
    LOGGER.setLevel(logging.INFO)
    LOGGER.handlers, LOGGER.propagate = [logging.StreamHandler()], False
    try:
        return work()
    except (ColorizeError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("Stopped. Run the same command to carry on.", file=sys.stderr)
        return 130
