"""`colorize`: colorize pictures, videos and folders."""

import argparse
import glob
import os
import sys
from pathlib import Path
from typing import Any

from ..settings import RANGES, RECOLOR_HELP, SCAN_HELP, SEQUENCE_HELP, WHOLE, VideoSettings
from .common import LOGGER, add_model_flags, add_number_flags, run_command


class _Once(argparse.Action):
    """For a flag whose second value would silently replace the first."""

    def __call__(self, parser: Any, given: Any, value: Any, flag: str | None = None) -> None:
        if getattr(given, self.dest) is not None:
            parser.error(f"give {flag} only once")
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
    add("--overwrite", action="store_true", help="redo results that exist")
    add("--skip-color", action="store_true", help="leave photos that are already in colour alone")
    add("--report", action="store_true", help="write before-and-after sheets and a CSV of outcomes")
    add_model_flags(parser)

    scans = parser.add_argument_group("scans")
    for name, text in SCAN_HELP.items():
        scans.add_argument(f"--{name.replace('_', '-')}", action="store_true", help=text)

    guides = parser.add_argument_group(
        "guides",
        "Each PATH is a file, or a folder that mirrors the inputs. Repeated --hints, "
        "--strokes, --within and --color are paired in order.",
    )
    for name, text in {
        "edits": "a JSON file of coloured points, as the editor node exports it",
        "hints": "an RGBA overlay with dabs of colour; for a video, a folder of FRAME.png",
        "strokes": "a mask, white where --hints or --color is painted",
        "within": "a mask; hints change nothing where it is black",
        "reference": "a colour photo to take colours from",
        "mask": "a mask; the picture stays as it is where it is black",
    }.items():
        action: Any = "append" if name in ("hints", "strokes", "within") else _Once
        guides.add_argument(f"--{name}", action=action, type=Path, metavar="PATH", help=text)
    guides.add_argument(
        "--color",
        action="append",
        help="the colour of --strokes or --within, such as 2e6b34 or navy",
    )
    guides.add_argument(
        "--layer", action="store_true", help="write the colour as a Linear Light layer"
    )
    add_number_flags(guides, "reference_strength")

    video, defaults = parser.add_argument_group("video"), VideoSettings()
    video.add_argument(
        "--stabilize",
        "--film",
        action=argparse.BooleanOptionalAction,
        default=defaults.stabilize,
        help="keep colours steady through each shot (default: on)",
    )
    video.add_argument(
        "--frames", default=defaults.frames, metavar="FIRST:END", help="only this range"
    )
    for name in "frame", "quality", "fps":
        text = f"{RANGES[name].help} (default: %(default)s)"
        video.add_argument(
            f"--{name}",
            type=int if name in WHOLE else float,
            default=getattr(defaults, name),
            metavar="N",
            help=text,
        )
    video.add_argument("--prores", action="store_true", help="write ProRes 422 HQ instead of H.264")
    video.add_argument("--recolor", action="store_true", help=RECOLOR_HELP)
    video.add_argument("--sequence", action="store_true", help=SEQUENCE_HELP)
    return parser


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
        tqdm(bar_format=look, position=share[0], leave=False) as bar,
        logging_redirect_tqdm([LOGGER]),
    ):

        def progress(done: int, total: int) -> None:
            bar.total, bar.desc = total, f"{done // 1000}/{total // 1000} files"
            bar.update(done - bar.n)

        outcomes = colorize_files(colorizer=colorizer, share=share, progress=progress, **options)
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
