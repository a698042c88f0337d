"""A folder that `hf upload` takes as it is: the weights, and a model card made from the run."""

import json
from pathlib import Path

from ..atomic import replacing
from ..models.config import ModelConfig
from ..models.loading import HUB_FILENAME

_CARD = """\
---
pipeline_tag: image-to-image
base_model: timm/{encoder}
tags: [colorization, comfyui]
---

# A photo colorizer

Made by `colorize-train` from {photos:,} photos. To use it, give this repository's name to `hub` on
the LoadColorizer node, to `colorize --model`, or to `colorize_core.load_colorizer`.

Its colours are plausible guesses, not history, and reflect the photos that it learnt from.

## Terms

{terms}

## Loss on held-out photos

| Decoder | Steps | Loss |
|---|---|---|
{losses}

## Settings

```json
{settings}
```
"""
_OWN_TERMS = "The terms of the training photos apply."
_INHERITED_TERMS = (
    " So do those of the model that it started from; the shipped models were trained partly on "
    "photos for non-commercial use."
)


def write_hub_folder(
    folder: Path, weights: Path, config: ModelConfig, held_out: dict[str, tuple[int, float]]
) -> None:
    """`held_out` has each head's last step and loss."""
    card = _CARD.format(
        encoder=config.encoder.timm_name,
        photos=config.notes["photos"],
        terms=_OWN_TERMS + _INHERITED_TERMS * bool(config.notes["start"]),
        losses="\n".join(
            f"| {head} | {steps:,} | {loss:.3f} |" for head, (steps, loss) in held_out.items()
        ),
        # As JSON in a code block, a file's name cannot become markup.
        settings=json.dumps(config.notes, indent=2),
    )
    for name, data in ("README.md", card.encode()), (HUB_FILENAME, weights.read_bytes()):
        with replacing(folder / name) as partial:
            partial.write_bytes(data)
