"""Trains a model's heads: the whole decoder through the general one, then each category's own."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from ..models.colorizer import Colorizer
from ..settings import GENERAL
from .batches import Batches, Loaded
from .distributed import ProcessGroup
from .loop import Stage, run_stage
from .monitor import draw_sheet
from .options import TrainingOptions

_END_TO_END_RATE = 2e-4
_FINE_TUNING_SHARE, _CATEGORY_SHARE = 1 / 4, 1 / 10  # of the learning rate
_ON_SHEET = 9


@dataclass(frozen=True)
class HeadTrainer:
    colorizer: Colorizer
    batches: Batches
    options: TrainingOptions
    folder: Path
    group: ProcessGroup
    workers: int

    @torch.no_grad()
    def standardise(self, training: np.ndarray) -> None:
        """Measure the features' means and deviations, for a new decoder."""
        decoder, batches = self.colorizer.decoder, self.batches
        sample = (
            batches.finish(b, self.colorizer.encoder)
            for b in batches.load(batches.plan(training[:400], 1, 32, 0))
        )
        cells = torch.cat([decoder.inputs(b.features).flatten(0, 2)[::4].float() for b in sample])
        decoder.fit_inputs(cells, torch.from_numpy(batches.summaries[training[:20_000]]).float())

    def fit(self, head: str, photos: np.ndarray, held_out: np.ndarray) -> None:
        options, colorizer = self.options, self.colorizer
        trained, epochs, rate = self._add_head(head)
        noisy = trained if options.end_to_end else colorizer.decoder

        @torch.no_grad()
        def validate() -> dict[str, float]:
            noisy.eval()
            torch.manual_seed(0)
            means: dict[str, float] = {}
            for batch in self.batches.load(self.batches.plan(held_out, 1, options.batch_size, 0)):
                for name, part in self._loss(head, batch).items():
                    means[name] = means.get(name, 0) + part.item() * len(batch["ab"]) / len(
                        held_out
                    )
            if means and all(np.isfinite(list(means.values()))):
                shown = [self.batches.cache.photos[number].path for number in held_out[:_ON_SHEET]]
                draw_sheet(self.folder / f"{head}.jpg", shown, colorizer, head)
            noisy.train()
            return means

        colorizer.eval().requires_grad_(False)
        trained.requires_grad_(True)
        noisy.train()
        plan = self.batches.plan(photos, epochs, options.batch_size, options.seed)
        optimiser = colorizer.optimiser(trained, rate)
        stage = Stage(
            head,
            trained,
            plan,
            partial(self.batches.load, workers=self.workers),
            lambda b: self._loss(head, b),
            optimiser,
            validate,
        )
        run_stage(stage, self.folder, options.seed, self.group)

    def _add_head(self, head: str) -> tuple[nn.Module, float, float]:
        """What to train for this head, for how many epochs, and at what rate."""
        options, colorizer = self.options, self.colorizer
        usual = _END_TO_END_RATE if options.end_to_end else colorizer.learning_rate
        rate = options.learning_rate or usual * (_FINE_TUNING_SHARE if options.start else 1)
        if head == GENERAL:
            return colorizer.decoder, options.epochs, rate
        trained = colorizer.add_head(head, own_encoder=options.end_to_end)
        if options.end_to_end:
            return trained, options.epochs, rate
        return trained, options.category_epochs, rate * _CATEGORY_SHARE

    def _loss(self, head: str, loaded: Loaded) -> dict[str, Tensor]:
        batch = self.batches.finish(loaded, self.colorizer.encoder_of(head))
        return self.colorizer.loss(
            head, batch, self.options.rare_weight, self.options.rebalance_loss
        )
