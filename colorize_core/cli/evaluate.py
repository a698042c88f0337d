"""`colorize-eval`: score a model on colour photos that it has not been trained on."""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..settings import Settings
from .common import add_model_flags, run_command


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="colorize-eval",
        description="Turn colour photos grey, colorize them, and print the scores as JSON.",
    )
    add = parser.add_argument
    add("photos", type=Path, help="a folder of colour photos; each subfolder is also scored apart")
    add("--sheet", type=Path, metavar="FILE", help="write a contact sheet with histograms")
    add(
        "--results",
        type=Path,
        metavar="DIR",
        help="score these finished results instead of a model",
    )
    add_model_flags(parser)
    args = parser.parse_args(argv)
    return run_command(lambda: _evaluate(**vars(args)))


def _evaluate(photos: Path, sheet: Path | None, results: Path | None, **settings: Any) -> int:
    from ..evaluation.folder import evaluate
    from ..files.metadata.reading import picture_record
    from ..files.provenance import Record
    from ..models.loading import load_colorizer
    from ..pipeline import Pipeline

    if sheet and sheet.exists() and picture_record(sheet) != Record("", {}):
        raise InputError(f"{sheet} exists and is not an earlier sheet. Choose another name.")
    colorizer = load_colorizer(
        settings.pop("model"), settings.pop("device"), hub=settings.pop("hub")
    )
    pipeline = Pipeline(colorizer, Settings(**settings), None)
    print(json.dumps(evaluate(photos, pipeline, results, sheet), indent=2))
    return 0


if __name__ == "__main__":
    sys.exit(main())
