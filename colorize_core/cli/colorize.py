"""`colorize`: colorize pictures, videos and folders."""

import argparse
import glob
import os
import sys
from pathlib import Path
from typing import Any

from ..files.options import FILE_HELP, GUIDE_HELP, PAINT
from ..settings import SCAN_HELP, VideoSettings
from .common import LOGGER, add_model_flags, add_number_flags, flag, run_command


class _Once(argparse.Action):
    """For a flag whose second value would silently replace the first."""

    def __call__(self, parser: Any, given: Any, value: Any, name: str | None = None) -> None:
        if getattr(given, self.dest) is not None:
            parser.error(f"give {name} only once")
        setattr(given, self.dest, value)


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="colorize",
        description="Colorize black-and-white pictures, videos and folders. Inputs are never "
        "changed. After a stop, the same command carries on.",
    )
    add = parser.add_argument
    add(
        "inputs",
        nargs="+",
        type=Path,
        metavar="INPUT",
        help="files, folders, or patterns such as *.jpg",
    )
    add(
        "-o",
        "--output",
        type=Path,
        help="a file for one input file, else a folder (default: NAME_colorized)",
    )
    _add_switches(parser, "overwrite", "skip_color", "report")
    add_model_flags(parser)
    _add_switches(parser.add_argument_group("scans"), *SCAN_HELP)

    guides = parser.add_argument_group(
        "guides",
        "Each PATH is a file, or a folder that mirrors the inputs. Repeated --hints, "
        "--strokes, --within and --color are paired in order.",
    )
    for name, text in GUIDE_HELP.items():
        action: Any = "append" if name in PAINT else _Once
        guides.add_argument(f"--{name}", action=action, type=Path, metavar="PATH", help=text)
    guides.add_argument("--color", action="append", help=FILE_HELP["color"])
    _add_switches(guides, "layer")
    add_number_flags(guides, "reference_strength")

    video = parser.add_argument_group("video")
    video.add_argument(
        "--stabilize",
        "--film",
        action=argparse.BooleanOptionalAction,
        default=VideoSettings.stabilize,
        help=f"{FILE_HELP['stabilize']} (default: on)",
    )
    video.add_argument(
        "--frames", default=VideoSettings.frames, metavar="FIRST:END", help="only this range"
    )
    add_number_flags(video, "frame", "quality", "fps", defaults=VideoSettings)
    _add_switches(video, "prores", "recolor", "sequence")
    return parser


def _add_switches(parser: "argparse._ActionsContainer", *names: str) -> None:
    for name in names:
        parser.add_argument(flag(name), action="store_true", help=FILE_HELP[name])


def main(argv: list[str] | None = None) -> int:
    args = make_parser().parse_args(argv)
    args.inputs = [path for pattern in args.inputs for path in _matches(pattern)]
    return run_command(lambda: _colorize(vars(args)))


def _matches(pattern: Path) -> list[Path]:
    """Windows' shells leave * and ? to the program. Brackets are common in names, and stay."""
    if os.path.lexists(pattern):
        return [pattern]
    found = glob.glob(str(pattern).replace("[", "[[]"))  # noqa: PTH207
    return [Path(name) for name in sorted(found)] or [pattern]


def _colorize(options: dict[str, Any]) -> int:
    import torch
    from tqdm import tqdm
    from tqdm.contrib.logging import logging_redirect_tqdm

    from ..files.folders import colorize_files
    from ..files.outcomes import summary
    from ..models.loading import load_colorizer

    # torchrun starts one process for each GPU and tells it which it is.
    launched = "TORCHELASTIC_RUN_ID" in os.environ
    share = (int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])) if launched else (0, 1)
    device = options.pop("device")
    if launched and device in (None, "cuda") and torch.cuda.is_available():
        device = f"cuda:{int(os.environ['LOCAL_RANK']) % torch.cuda.device_count()}"
    colorizer = load_colorizer(options.pop("model"), device, hub=options.pop("hub"))

    look = "{percentage:3.0f}%|{bar}| {desc} [{elapsed}<{remaining}]"
    with (
        tqdm(bar_format=look, position=share[0], leave=False, miniters=0) as bar,
        logging_redirect_tqdm([LOGGER]),
    ):

        def progress(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        def tell(text: str) -> None:
            # A control character in a name would move the cursor.
            bar.set_description_str("".join(filter(str.isprintable, text))[:50], refresh=False)
            bar.update(0)

        outcomes = colorize_files(
            colorizer=colorizer, share=share, progress=progress, tell=tell, **options
        )
    if len(outcomes) == 1 and outcomes[0].status == "colorized":
        print(f"Wrote {outcomes[0].target}")
    elif len(outcomes) == 1 and outcomes[0].status == "done before":
        print(outcomes[0].message)
    else:
        print(summary(outcomes))
    failed = any(outcome.is_failure for outcome in outcomes)
    if launched:
        _wait_for_others()
    return int(failed)


def _wait_for_others() -> None:
    """torchrun kills the rest as soon as one process exits with an error."""
    from datetime import timedelta

    from torch import distributed

    distributed.init_process_group("gloo", timeout=timedelta(days=7))
    distributed.barrier()
    distributed.destroy_process_group()


if __name__ == "__main__":
    sys.exit(main())
