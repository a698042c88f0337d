"""What a model is to the rest of the library. Each family's folder has a subclass."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from typing import ClassVar

import torch
from torch import Tensor, nn

from ..errors import InputError
from ..imaging.contrast import stretch
from ..imaging.filters import Size
from ..imaging.grain import degrained
from ..imaging.pictures import Photo
from ..prediction import ColorFrame, EncodedFrame, Encoding, Features
from ..settings import CATEGORIES, GENERAL
from .batch import Batch
from .config import ModelConfig
from .decoder import Blend, Decoder
from .devices import fast_dtype
from .encoder import Encoder, EncoderSpec
from .projection import Projection

# Below this probability a head changes nothing visible, so it is not run.
_NEGLIGIBLE = 0.005


class Colorizer(nn.Module, ABC):
    """Made by `load_colorizer`. Move it with `.to(device)`; the stages follow it."""

    encoders: ClassVar[tuple[EncoderSpec, ...]]  # those that a file of this family may name
    encoder_type: ClassVar[type[Encoder]]
    config_type: ClassVar[type[ModelConfig]]
    learning_rate: ClassVar[float]
    # The trainer's switches that only some families have.
    training_switches: ClassVar[frozenset[str]] = frozenset()

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.config = config
        self.fingerprint = ""  # the checksum of the file that it came from
        self.encoder = self.encoder_type(config.encoder, config.normalisation)
        self.classifier = nn.Linear(config.encoder.summary_channels, len(CATEGORIES))
        self.projection = Projection(config.encoder.channels, config.projection)
        self.decoder = self.make_decoder(config)

    @staticmethod
    @abstractmethod
    def make_decoder(config: ModelConfig) -> Decoder: ...

    @abstractmethod
    def predict(
        self, frame: EncodedFrame, scene: str, detail: str, seed: int, earlier: Tensor | None
    ) -> ColorFrame:
        """The likeliest colouring, or with a `seed` another; with the model's latents if it has any.

        In a film, `earlier` is the a*b* that the shot has had so far, moved to this frame. What the
        model must guess, it guesses as it did before.
        """

    @abstractmethod
    def embed(self, photo: Photo) -> Tensor:
        """Features (1, C, rows, columns) by which the photo is matched with a frame's latents."""

    @abstractmethod
    def loss(
        self, head: str, batch: Batch, rare_weight: float, rebalance: bool
    ) -> dict[str, Tensor]:
        """What training lowers, in named parts that are summed."""

    @abstractmethod
    def optimiser(self, trained: nn.Module, rate: float) -> torch.optim.Optimizer: ...

    def input_size(self, size: Size) -> Size:
        return self.encoder.input_size(size, self.config.scale)

    @torch.no_grad()
    def encode(self, lightness: Tensor, whole: Tensor | None = None) -> list[Encoding]:
        """L* (B, 1, H, W), at a size that the encoder takes; for a crop, with the `whole` photo's."""
        device, seen = self.where(), stretch(lightness, whole)
        if whole is None:  # in a crop, a distant hand's fingers would go with the grain
            seen = degrained(seen, self.config.degrain)
        if device.type == "cpu" and self.precision() not in (torch.float32, fast_dtype(device)):
            self.encoder.float()  # it came from a GPU, and this CPU has no such instructions
        cells, summary = self.encoder(seen.to(device))
        probabilities = self.classifier(summary).softmax(1).tolist()
        parts = (each.split(1) for each in (seen, cells.half().cpu(), summary.cpu()))
        return [
            Encoding(one, Features(*features), tuple(shares))
            for shares, one, *features in zip(probabilities, *parts, strict=True)
        ]

    def find_faces(self, cells: Tensor) -> Sequence[tuple[float, float, float]]:
        """Each face's centre (y, x) and height, in the encoder's `cells`; none if it cannot tell."""
        return ()

    def turn_logits(self, encoding: Encoding) -> Tensor:
        """Logits (4,) that the picture lies 0 to 3 quarter turns anticlockwise from upright.

        All equal, from a model that cannot tell.
        """
        return torch.zeros(4)

    def compact(self, features: Features) -> Features:
        """The encoder's features as the decoder takes them, and so as the trainer caches them."""
        return Features(self.projection(features.cells), features.summary)

    def where(self) -> torch.device:
        # Not a `device` property: ComfyUI assigns to that name.
        return self.classifier.weight.device

    def precision(self) -> torch.dtype:
        return next(self.encoder.parameters()).dtype

    def encoder_of(self, head: str) -> Encoder:
        return self.encoder

    def add_head(self, head: str, own_encoder: bool) -> nn.Module:
        """Give a category a copy of the general head. Returns what is then to be trained."""
        self.decoder.heads[head] = deepcopy(self.decoder.heads[GENERAL])
        self.config = replace(self.config, heads=(*self.config.heads, head))
        return self.decoder.heads[head]

    def keep_heads(self, heads: Sequence[str]) -> None:
        self.decoder.heads = nn.ModuleDict({name: self.decoder.heads[name] for name in heads})
        self.config = replace(self.config, heads=tuple(heads))

    def stored_tensors(self) -> dict[str, Tensor]:
        """What a weights file holds: everything but the unchanged encoder."""
        return {k: v for k, v in self.state_dict().items() if not k.startswith("encoder.")}

    def blend(self, scene: str, probabilities: Sequence[float]) -> Blend:
        """The heads to run. In `auto`, a category that the model lacks goes to the general head."""
        heads = self.config.heads
        if scene != "auto":
            if scene not in heads:
                raise InputError(
                    f"This model has no '{scene}' decoder. Use auto or one of: {', '.join(heads)}."
                )
            return {scene: 1.0}
        shares = dict.fromkeys(heads, 1e-12)
        for category, probability in zip(CATEGORIES, probabilities, strict=True):
            if (head := category if category in heads else GENERAL) in heads:
                shares[head] += probability
        floor = _NEGLIGIBLE * sum(shares.values())
        kept = {head: share for head, share in shares.items() if share > floor}
        return {head: share / sum(kept.values()) for head, share in kept.items()}
