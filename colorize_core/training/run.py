"""A whole run: encode, fit the scene classifier, train the heads, and write the model."""

import hashlib
import logging
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import torch

from ..errors import InputError
from ..models.colorizer import Colorizer
from ..models.devices import fast_dtype
from ..models.families import NEW_MODELS, build
from ..models.loading import find_weights
from ..models.weights import read_weights, save_weights
from ..settings import CATEGORIES, DEFAULT_MODEL, GENERAL, SHIPPED_MODELS
from .batches import Batches
from .cache import FeatureCache
from .card import write_hub_folder
from .classifier import label_photos
from .distributed import ProcessGroup
from .heads import HeadTrainer
from .monitor import read_curves
from .options import SMALL_FOLDER, TrainingOptions
from .photos import find_photos
from .projection import fit_projection

log = logging.getLogger(__name__)

_FEWEST_PHOTOS = 8
_FEWEST_IN_CATEGORY = 20
_MOST_HELD_OUT = 300


def train(
    folder: Path,
    output: Path,
    work: Path,
    options: TrainingOptions,
    group: ProcessGroup,
    workers: int,
) -> None:
    """Train on the photos below `folder` and write `output`. `work` holds the cache and checkpoints."""
    photos = find_photos(folder, skip=work)[: options.limit]
    known = np.array([photo.category for photo in photos])
    architecture = options.arch or DEFAULT_MODEL
    shipped = find_weights(architecture) if architecture in SHIPPED_MODELS else None
    few = len(photos) < SMALL_FOLDER
    if few and shipped and not (options.fresh or options.end_to_end):
        options = replace(options, start=options.start or architecture)
    start = find_weights(options.start) if options.start else None
    colorizer = _starting_model(start, options, few).to(group.device).eval().requires_grad_(False)
    colorizer.encoder.to(fast_dtype(group.device))
    log.info("%s", f"Fine-tuning {options.start}" if start else "Training a new decoder")

    if colorizer.projection.kept and not start:
        fit_projection(colorizer, photos, work / "features", group)
    cache = FeatureCache(photos, colorizer, work / "features", whole=not options.end_to_end)
    cache.fill(colorizer, group, workers)
    batches = Batches(cache, group.device)
    usable = np.random.default_rng(options.seed).permutation(np.flatnonzero(batches.usable))
    log.info(
        "%d photos; %d grey or unreadable ones skipped", len(usable), len(photos) - len(usable)
    )
    if len(usable) < _FEWEST_PHOTOS:
        raise InputError(
            f"{folder} has {len(usable)} colour photos; at least {_FEWEST_PHOTOS} are needed."
        )
    held_out, training = np.split(usable, [min(_MOST_HELD_OUT, max(1, len(usable) // 20))])
    labels = label_photos(colorizer, batches.summaries, known, training, None if start else shipped)
    counts = np.bincount(labels[training], minlength=len(CATEGORIES))
    log.info(
        "For training: %s",
        ", ".join(f"{n} {name}" for name, n in zip(CATEGORIES, counts, strict=True)),
    )
    if options.end_to_end and counts.max() < _FEWEST_IN_CATEGORY:
        raise InputError(
            f"--end-to-end needs {_FEWEST_IN_CATEGORY} photos of one category or more."
        )

    # Checkpoints are reused only by a run of the same photos, labels, start and settings.
    identity = repr((options, [shard.name for shard in cache.shards])).encode()
    digest = hashlib.sha256(identity + known.tobytes() + (start.read_bytes() if start else b""))
    (run := work / f"run-{digest.hexdigest()[:12]}").mkdir(exist_ok=True)
    log.info("Checkpoints, metrics, curves and contact sheets: %s", run)

    trainer = HeadTrainer(colorizer, batches, options, run, group, workers)
    if not start:
        trainer.standardise(training)
    if not options.end_to_end:
        trainer.fit(GENERAL, training, held_out)
    for index, category in enumerate(CATEGORIES):
        if counts[index] >= _FEWEST_IN_CATEGORY and (options.category_epochs or options.end_to_end):
            trainer.fit(category, *(part[labels[part] == index] for part in (training, held_out)))
    if options.end_to_end:
        # The general head was only the categories' starting point.
        colorizer.keep_heads([head for head in colorizer.config.heads if head != GENERAL])

    if group.leads:
        notes = asdict(options) | {"photos": len(training), "start": start and start.name}
        colorizer.config = replace(colorizer.config, notes=notes)
        save_weights(colorizer, output)
        last = {
            head: max(c["held_out"].items())
            for head, c in read_curves(run).items()
            if c["held_out"]
        }
        write_hub_folder(output.with_suffix(".hub"), output, colorizer.config, last)


def _starting_model(start: Path | None, options: TrainingOptions, few: bool) -> Colorizer:
    """With only the general head, since a category's would not fit the retrained decoder."""
    torch.manual_seed(options.seed)
    new = NEW_MODELS[options.arch or DEFAULT_MODEL]
    colorizer = read_weights(start) if start else build(new.for_few_photos() if few else new)
    heads = colorizer.config.heads
    if GENERAL not in heads or any(colorizer.encoder_of(h) is not colorizer.encoder for h in heads):
        raise InputError(
            f"{start} has no general decoder on the shared encoder. Choose another --start."
        )
    if options.arch and new.encoder != colorizer.config.encoder:
        raise InputError(f"{start} is no {options.arch} model. Leave out --arch.")
    chosen = {name for name in ("end_to_end", "rebalance_loss") if getattr(options, name)}
    if chosen - colorizer.training_switches:
        raise InputError(
            "--end-to-end and --rebalance-loss are for the paper's model. Add --arch densenet."
        )
    colorizer.keep_heads([GENERAL])
    return colorizer
