"""The DINOv2 models as Colorizers."""

import torch
from timm.optim import Muon
from torch import Tensor, nn

from ...imaging.filters import blur, resize, size_of
from ...imaging.pictures import Photo
from ...imaging.upsampling import Upsampler
from ...prediction import ColorFrame, EncodedFrame, Encoding, Features, Latents
from ..batch import Batch
from ..colorizer import Colorizer
from ..config import ModelConfig
from ..decoder import Blend
from ..devices import mixed_precision
from ..encoder import COLOR_PER_CELL
from .config import DinoConfig
from .decoder import DinoDecoder, Outputs
from .decoding import choose_colors
from .encoder import BASE, SMALL, DinoEncoder
from .losses import losses
from .people import has_small_people

_SCALES = {"high": 2.4, "highest": 3.2}
_PIXELS_PER_PLACE = 5


class DinoColorizer(Colorizer):
    encoders = (SMALL, BASE)
    encoder_type, config_type = DinoEncoder, DinoConfig
    learning_rate = 2.5e-3
    config: DinoConfig
    decoder: DinoDecoder

    @staticmethod
    def make_decoder(config: ModelConfig) -> DinoDecoder:
        summary_channels = config.encoder.summary_channels
        return DinoDecoder(
            config.channels, summary_channels, config.heads, config.width, config.depth
        )

    @torch.no_grad()
    def predict(self, frame: EncodedFrame, scene: str, detail: str) -> ColorFrame:
        encoding, (cells, summary) = frame.encoding, frame.encoding.features
        blend = self.blend(scene, encoding.probabilities)
        decoding = self.config.decoding_for(scene, encoding.probabilities)
        style = self.decoder.style_of(summary.to(self.where()))
        style += style.new_tensor([decoding.variety, decoding.cast])
        outputs = self._decode(encoding, blend, style)
        ab, probabilities = choose_colors(outputs, decoding)

        # A film is not switched between the two passes, which would show.
        if detail == "auto" and frame.shot is None and has_small_people(cells, self.classifier):
            detail = "high"
        if detail in _SCALES:
            size = self.encoder.input_size(frame.size, _SCALES[detail])
            (encoding,) = frame.memo.once(size, lambda: self.encode(frame.photo.lightness(size)))
            outputs, palette = self._decode(encoding, blend, style), ab
            ab, _ = choose_colors(outputs, decoding)
            # The base pass sees the whole photo as in training, so its broad tones stay.
            ab = ab + blur(resize(palette, size_of(ab)) - ab, min(size_of(ab)) / 10)

        rows, columns = size_of(ab)
        guide = resize(encoding.seen, (rows * _PIXELS_PER_PLACE, columns * _PIXELS_PER_PLACE))
        latents = Latents(
            cells, probabilities.half(), outputs.embedding.half(), outputs.edges, guide
        )
        return ColorFrame.of(frame, Upsampler.build(outputs.edges, guide).colors(ab), latents)

    def embed(self, photo: Photo) -> Tensor:
        return self.encode(photo.lightness(self.input_size(photo.size)))[0].features.cells

    def loss(
        self, head: str, batch: Batch, rare_weight: float, rebalance: bool
    ) -> dict[str, Tensor]:
        return losses(self.decoder, {head: 1.0}, batch, rare_weight)

    def optimiser(self, trained: nn.Module, rate: float) -> torch.optim.Optimizer:
        """Muon learns more than Adam from the few passes that a CPU affords."""
        matrices = [p for p in trained.parameters() if p.ndim > 1 and min(p.shape[:2]) >= 32]
        others = [p for p in trained.parameters() if all(p is not m for m in matrices)]
        groups = [
            {"params": matrices, "weight_decay": 0.08},
            {"params": others, "use_fallback": True, "lr": rate / 2},
        ]
        return Muon(groups, lr=rate, nesterov=True)

    def _decode(self, encoding: Encoding, blend: Blend, style: Tensor) -> Outputs:
        device, dtype, (cells, summary) = self.where(), self.precision(), encoding.features
        rows, columns = size_of(cells)
        guide = resize(encoding.seen, (rows * COLOR_PER_CELL, columns * COLOR_PER_CELL))
        with mixed_precision(device, dtype):
            features = self.compact(Features(cells.to(device, dtype), summary.to(device)))
            outputs = self.decoder(features, blend, guide.to(device), style)
        return Outputs(*(part.cpu() for part in outputs))
