"""A whole model with a tiny random encoder: quick, and needing no download."""

from dataclasses import replace

import torch
from timm.models import VisionTransformer

from colorize_core.models.dino.encoder import DinoEncoder
from colorize_core.models.dino.model import DinoColorizer
from colorize_core.models.encoder import EncoderSpec
from colorize_core.models.families import NEW_MODELS
from colorize_core.settings import SCENES

_WIDTH = 16


class _TinyEncoder(DinoEncoder):
    def _pretrained(self):
        return VisionTransformer(518, 14, embed_dim=_WIDTH, num_heads=1, init_values=1.0)


class _TinyColorizer(DinoColorizer):
    encoder_type = _TinyEncoder

    def find_faces(self, cells):
        return []


@torch.no_grad()
def tiny_model(seed=0, **config):
    """Its colours are vivid and meaningless, and its heads differ."""
    spec = EncoderSpec("tiny", "random", 14, 3 * _WIDTH, 2 * _WIDTH)
    sizes = {"encoder": spec, "width": 8, "depth": 1, "scale": 0.6, "heads": SCENES[1:]}
    with torch.random.fork_rng([]):
        torch.manual_seed(seed)
        model = _TinyColorizer(replace(NEW_MODELS["dinov2"], **sizes | config))
    for head in model.decoder.heads.values():
        head[-1].weight *= 40
    model.fingerprint = f"tiny-{seed}"
    return model.eval().requires_grad_(False)
