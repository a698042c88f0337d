"""The paper's model as a Colorizer."""

from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor, nn

from ...errors import InputError
from ...imaging.filters import guided_filter
from ...imaging.pictures import Photo
from ...imaging.rebalancing import rebalancer
from ...prediction import ColorFrame, EncodedFrame, Features
from ..batch import Batch, rarity
from ..colorizer import Colorizer
from ..config import ModelConfig
from ..encoder import Encoder
from .networks import DENSENET_121, DenseNetDecoder, DenseNetEncoder


@dataclass(frozen=True, kw_only=True)
class DenseNetConfig(ModelConfig):
    # Heads that were trained end to end, and so bring their own encoder tensors.
    own_encoders: tuple[str, ...] = ()

    def rules(self) -> dict[str, bool]:
        own = self.own_encoders
        return super().rules() | {
            "own_encoders": len(own) == len(set(own) & set(self.heads)),
            "projection": self.projection == 0,
        }

    @classmethod
    def parse(cls, values: dict[str, Any]) -> dict[str, Any]:
        return super().parse(values) | {"own_encoders": tuple(values["own_encoders"])}


class DenseNetColorizer(Colorizer):
    encoders = (DENSENET_121,)
    encoder_type, config_type = DenseNetEncoder, DenseNetConfig
    learning_rate = 8e-4
    training_switches = frozenset({"end_to_end", "rebalance_loss"})
    config: DenseNetConfig

    def __init__(self, config: DenseNetConfig) -> None:
        super().__init__(config)
        self.own_encoders = nn.ModuleDict({n: self._new_encoder() for n in config.own_encoders})

    @staticmethod
    def make_decoder(config: ModelConfig) -> DenseNetDecoder:
        return DenseNetDecoder(config.channels, config.heads, config.width, config.depth)

    def encoder_of(self, head: str) -> Encoder:
        return getattr(self.own_encoders, head, self.encoder)

    @torch.no_grad()
    def predict(
        self, frame: EncodedFrame, scene: str, detail: str, seed: int, earlier: Tensor | None
    ) -> ColorFrame:
        if detail not in ("auto", "low"):
            raise InputError(
                "Finer detail needs the default model, dinov2. Load that, or set detail to auto."
            )
        device, (seen, shared, probabilities) = self.where(), frame.encoding
        parts = []
        for head, share in self.blend(scene, probabilities).items():
            encoder = self.encoder_of(head)
            features = shared if encoder is self.encoder else encoder(seen.to(device))
            features = Features(*(part.to(device, torch.float32) for part in features))
            parts.append(self.decoder(features, {head: share}).cpu())
        # The decoder sees nothing finer than 32 pixels, so the photo's own edges must place the colour.
        ab = guided_filter(torch.stack(parts).sum(0), frame.lightness, sigma=4, noise=2.5)
        return ColorFrame.of(frame, ab)

    def embed(self, photo: Photo) -> Tensor:
        raise InputError(
            "References need the default model, dinov2. Load that instead of densenet."
        )

    def loss(
        self, head: str, batch: Batch, rare_weight: float, rebalance: bool
    ) -> dict[str, Tensor]:
        """The paper's equation 1, in units of 32; with `rebalance`, after that stage."""
        with batch.mixed_precision():
            ab = self.decoder(batch.features, {head: 1.0})
        if rebalance:
            photos = zip(batch.seen.cpu().split(1), ab.cpu().split(1), strict=True)
            settings = self.config.rebalance
            ab = torch.cat([rebalancer(seen * 100, settings)(one) for seen, one in photos]).to(ab)
        error = (ab - batch.ab).square().mean(1) / 32**2
        return {"mse": (error * rarity(batch.ab, rare_weight)).mean()}

    def optimiser(self, trained: nn.Module, rate: float) -> torch.optim.Optimizer:
        for layer in trained.modules():
            if isinstance(layer, nn.Conv2d):
                layer.to(memory_format=torch.channels_last)
        return torch.optim.Adam(trained.parameters(), rate)  # as in the paper

    def add_head(self, head: str, own_encoder: bool) -> nn.Module:
        trained = super().add_head(head, own_encoder)
        if not own_encoder:
            return trained
        self.own_encoders[head] = self._new_encoder().to(self.where())
        self.config = replace(self.config, own_encoders=(*self.config.own_encoders, head))
        return nn.ModuleList([self.own_encoders[head], trained])

    def _new_encoder(self) -> Encoder:
        return DenseNetEncoder(self.config.encoder, self.config.normalisation)
