"""The DINOv2 models as Colorizers."""

import torch
from torch import Tensor, nn

from ...imaging.filters import resize, size_of
from ...imaging.pictures import Photo
from ...imaging.upsampling import Upsampler
from ...prediction import ColorFrame, EncodedFrame, Encoding, Features, Latents
from ..batch import Batch
from ..colorizer import Colorizer
from ..config import ModelConfig
from ..decoder import Blend
from ..devices import mixed_precision
from ..encoder import COLOR_PER_CELL
from .closeups import BUDGETS, CloseUp, choose_close_ups
from .config import DinoConfig
from .decoder import DinoDecoder, Outputs
from .decoding import choose_colors
from .encoder import BASE, SMALL, DinoEncoder
from .faces import Face, face_finder
from .losses import losses
from .muon import Muon
from .reconciling import Composite
from .seeds import draw
from .turns import PROBED, turn_probe

_PIXELS_PER_PLACE = 5


class DinoColorizer(Colorizer):
    encoders = (SMALL, BASE)
    encoder_type, config_type = DinoEncoder, DinoConfig
    learning_rate = 2.5e-3
    config: DinoConfig
    decoder: DinoDecoder

    @staticmethod
    def make_decoder(config: ModelConfig) -> DinoDecoder:
        assert isinstance(config, DinoConfig)
        summary_channels = config.encoder.summary_channels
        return DinoDecoder(
            config.channels,
            summary_channels,
            config.heads,
            config.width,
            config.depth,
            config.mask_size,
        )

    @torch.no_grad()
    def predict(
        self, frame: EncodedFrame, scene: str, detail: str, seed: int, earlier: Tensor | None
    ) -> ColorFrame:
        (cells, summary), probabilities = frame.encoding.features, frame.encoding.probabilities
        blend, decoding = (
            self.blend(scene, probabilities),
            self.config.decoding_for(scene, probabilities),
        )
        style = self.decoder.style_of(summary.to(self.where()))
        style += style.new_tensor([decoding.variety, decoding.cast])
        drawn = draw(seed, cells) if seed else None
        if drawn:
            style += drawn.style.to(style)
        outputs, faces = self._decode(frame.encoding, blend, style), self.find_faces(cells)
        ab, distribution, guessed = choose_colors(
            outputs, decoding, faces, earlier, drawn and drawn.noise
        )
        guide = _guide(frame.encoding, outputs)
        embedding = outputs.embedding.half()
        latents = Latents(cells, distribution.half(), embedding, outputs.edges, guide, tuple(faces))
        colored = ColorFrame.of(frame, Upsampler.build(outputs.edges, guide).colors(ab), latents)
        if not (close_ups := self._close_ups(frame, faces, detail)):
            return colored

        composite = Composite(colored, size_of(cells), guessed)
        for close_up in close_ups:
            lightness, encoding = self._encode_part(frame, close_up)
            # No bolder than the whole photo, since a crop cannot tell the light that it is in.
            own = self.decoder.style_of(encoding.features.summary.to(self.where()))
            outputs = self._decode(encoding, blend, own.minimum(style))
            shown = self.find_faces(encoding.features.cells)
            composite.add(close_up.box, outputs, shown, _guide(encoding, outputs), lightness)
        return composite.frame

    def find_faces(self, cells: Tensor) -> list[Face]:
        return face_finder(self.config.encoder).find(cells)

    def turn_logits(self, encoding: Encoding) -> Tensor:
        if self.config.encoder not in PROBED:
            return super().turn_logits(encoding)
        return turn_probe(self.config.encoder)(encoding.features.cells.flatten(2).mT)[0]

    def embed(self, photo: Photo) -> Tensor:
        return self.encode(photo.lightness(self.input_size(photo.size)))[0].features.cells

    def loss(
        self, head: str, batch: Batch, rare_weight: float, rebalance: bool
    ) -> dict[str, Tensor]:
        return losses(self.decoder, {head: 1.0}, batch, rare_weight)

    def optimiser(self, trained: nn.Module, rate: float) -> torch.optim.Optimizer:
        return Muon(trained.parameters(), rate)

    def _close_ups(self, frame: EncodedFrame, faces: list[Face], detail: str) -> list[CloseUp]:
        # A film has none, since only the working size moves with its picture.
        if detail not in BUDGETS or frame.shot is not None:
            return []

        def faces_in(close_up: CloseUp) -> list[Face]:
            return self.find_faces(self._encode_part(frame, close_up)[1].features.cells)

        base = size_of(frame.encoding.features.cells)
        return choose_close_ups(faces, base, frame.size, BUDGETS[detail], faces_in)

    def _encode_part(self, frame: EncodedFrame, close_up: CloseUp) -> tuple[Tensor, Encoding]:
        def encoded() -> tuple[Tensor, Encoding]:
            height, width = (side * self.config.encoder.stride for side in close_up.grid)
            lightness = frame.photo.part(close_up.box).lightness((height, width))
            return lightness, self.encode(lightness, frame.lightness)[0]

        return frame.memo.once(close_up, encoded)

    def _decode(self, encoding: Encoding, blend: Blend, style: Tensor) -> Outputs:
        device, dtype, (cells, summary) = self.where(), self.precision(), encoding.features
        rows, columns = size_of(cells)
        guide = resize(encoding.seen, (rows * COLOR_PER_CELL, columns * COLOR_PER_CELL))
        with mixed_precision(device, dtype):
            features = self.compact(Features(cells.to(device, dtype), summary.to(device)))
            outputs = self.decoder(features, blend, guide.to(device), style)
        return outputs.cpu()


def _guide(encoding: Encoding, outputs: Outputs) -> Tensor:
    """The network's view of the picture, at the working size."""
    rows, columns = size_of(outputs.edges)
    return resize(encoding.seen, (rows * _PIXELS_PER_PLACE, columns * _PIXELS_PER_PLACE))
