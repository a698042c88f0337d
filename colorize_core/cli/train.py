"""`colorize-train`: train a model on a folder of colour photos."""

import argparse
import logging
import os
import sys
from dataclasses import fields
from pathlib import Path

from ..errors import InputError
from ..settings import ARCHITECTURES, DEFAULT_MODEL
from ..training.options import SMALL_FOLDER, TrainingOptions
from .common import LOGGER, add_device_flag, run_command


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="colorize-train",
        description="Train a colorizer on colour photos. After a stop, the same command carries on.",
    )
    add = parser.add_argument
    add("photos", type=Path, help="a folder; indoor/, outdoor/ and human/ in it label their photos")
    add("-o", "--output", type=Path, required=True, help="the .safetensors file to write")
    add("--overwrite", action="store_true", help="replace that file if it exists")
    add("--arch", choices=ARCHITECTURES, help=f"the kind of model (default: {DEFAULT_MODEL})")
    add(
        "--start",
        metavar="MODEL",
        help=f"the model to fine-tune (default: the shipped one, with under {SMALL_FOLDER} photos)",
    )
    add("--fresh", action="store_true", help="train a new decoder, however few the photos")
    add(
        "--end-to-end",
        action="store_true",
        help="as in the paper, train a whole DenseNet for each category",
    )
    add("--limit", type=int, metavar="N", help="use only the first N photos, by file name")
    add("--epochs", type=float, help="passes over all photos (default: %(default)s)")
    add(
        "--category-epochs",
        type=float,
        help="further passes for each category (default: %(default)s)",
    )
    add("--batch-size", type=int, help="photos in a step (default: %(default)s)")
    add("--learning-rate", type=float, help="the peak rate (default: set for each architecture)")
    add(
        "--rare-weight",
        type=float,
        help="extra weight on vivid colours, 0 to 1 (default: %(default)s)",
    )
    add("--rebalance-loss", action="store_true", help="rebalance before the loss (densenet only)")
    add("--seed", type=int, help="fixes the held-out photos and the order (default: %(default)s)")
    add(
        "--work", type=Path, help="for the feature cache and checkpoints (default: OUTPUT as .work)"
    )
    add(
        "--workers",
        type=int,
        metavar="N",
        help="processes that load photos (default: none on a CPU, else up to 8)",
    )
    add_device_flag(parser)
    parser.set_defaults(**vars(TrainingOptions()))
    args = parser.parse_args(argv)
    return run_command(lambda: _train(args))


def _train(args: argparse.Namespace) -> int:
    options = TrainingOptions(**{f.name: getattr(args, f.name) for f in fields(TrainingOptions)})
    if args.output.suffix != ".safetensors":
        raise InputError(f"The output must end in .safetensors, unlike {args.output}.")
    for path in args.output, args.output.with_suffix(".hub"):
        if path.exists() and not args.overwrite:
            raise InputError(f"{path} exists. Choose another name, or add --overwrite.")
    if (args.workers or 0) < 0:
        raise InputError(f"workers must be 0 or more, not {args.workers}.")

    from ..models.devices import choose_device
    from ..training.distributed import join_process_group
    from ..training.run import train

    with join_process_group(choose_device(args.device)) as group:
        LOGGER.setLevel(logging.INFO if group.leads else logging.WARNING)
        usual = 0 if group.device.type == "cpu" else min(8, os.cpu_count() or 1)
        work = args.work or args.output.with_suffix(".work")
        train(
            args.photos,
            args.output,
            work,
            options,
            group,
            usual if args.workers is None else args.workers,
        )
    LOGGER.info("Wrote %s, and for the Hub %s", args.output, args.output.with_suffix(".hub"))
    return 0


if __name__ == "__main__":
    sys.exit(main())
