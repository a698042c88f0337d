"""A training run's settings. Imports nothing heavy, so that `colorize-train --help` is quick."""

from dataclasses import dataclass

from ..errors import InputError
from ..settings import ARCHITECTURES, check_choice

# With fewer photos than this, a run starts from the shipped model.
SMALL_FOLDER = 10_000


@dataclass(frozen=True)
class TrainingOptions:
    arch: str | None = None  # None is the starting model's, or else the default model's
    start: str | None = None
    fresh: bool = False
    end_to_end: bool = False
    limit: int | None = None
    epochs: float = 4
    category_epochs: float = 0.5
    batch_size: int = 24
    learning_rate: float | None = None
    rare_weight: float = 0.0
    rebalance_loss: bool = False
    seed: int = 0

    def __post_init__(self) -> None:
        if self.arch:
            check_choice("arch", self.arch, ARCHITECTURES)
        if self.start and self.fresh:
            raise InputError("Give --start or --fresh, not both.")
        for name in "limit", "epochs", "batch_size", "learning_rate":
            if (value := getattr(self, name)) is not None and not 0 < value < float("inf"):
                raise InputError(f"{name} must be above 0, not {value}.")
        for name in "category_epochs", "rare_weight", "seed":
            if not 0 <= (value := getattr(self, name)) < 2**32:
                raise InputError(f"{name} must be 0 or more, not {value}.")
