"""Fits the probe that tells which way is up for one encoder, and writes it into weights/turns.

    python fit_turn_probe.py PHOTOS ARCH

PHOTOS is what gather.py made, and ARCH is dinov2 or dinov2-base. The photos are taken to be upright,
and each is turned at random and perhaps aged.
"""

import sys
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from safetensors.torch import save_file
from torch import Tensor
from tqdm import tqdm

from colorize_core.models.dino.turns import TurnProbe, file_name
from colorize_core.models.encoder import Encoder
from colorize_core.models.families import NEW_MODELS, build
from colorize_core.training.cache import encode_examples
from colorize_core.training.examples import make_example

PHOTOS = {"human": 250, "indoor": 150, "outdoor": 200, "mixed": 500}
KEPT_CELLS, SHOWN_CELLS, HELD_OUT, EPOCHS, BATCH = 96, 12, 100, 40, 32
DROPPED = 0.4  # the share of the channels


def encode(photos: Path, encoder: Encoder) -> tuple[Tensor, Tensor]:
    """Some cells (photos, KEPT_CELLS, C) of each photo, and its quarter turns."""
    rng, examples, turns = np.random.default_rng(0), [], []
    for category, count in PHOTOS.items():
        for path in rng.permutation(sorted((photos / category).iterdir()))[:count]:
            if example := make_example(path, encoder.input_size):
                turns.append(rng.integers(4))
                seen = np.rot90(example.seen, turns[-1]).copy()
                examples.append(example._replace(seen=seen, ab=np.zeros(0)))
    cells = torch.zeros(len(examples), KEPT_CELLS, encoder.spec.channels, dtype=torch.half)
    for row, _, features in tqdm(encode_examples(examples, encoder), "encoding", len(examples)):
        every = features.cells[0].flatten(1).T
        cells[row] = every[rng.permutation(len(every))[:KEPT_CELLS]]
    order = rng.permutation(len(cells))
    return cells[order], torch.tensor(turns)[order]


def fit(cells: Tensor, turns: Tensor) -> TurnProbe:
    torch.manual_seed(0)
    probe, steps = TurnProbe(cells.shape[2]), EPOCHS * len(cells) // BATCH
    optimiser = torch.optim.AdamW(probe.parameters(), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 2e-3, total_steps=steps)
    sample = cells[:100].float().flatten(0, 1)
    mean, deviation = sample.mean(0), sample.std(0)
    for batch in torch.randint(len(cells), (steps, BATCH)):
        shown = cells[batch[:, None], torch.randint(KEPT_CELLS, (BATCH, SHOWN_CELLS))]
        # With so few photos, dropout and a loss on each cell keep it from learning them by heart.
        kept = F.dropout(torch.ones(BATCH, 1, cells.shape[2]), DROPPED)
        votes = probe.votes((shown - mean) * (kept / deviation))
        loss = F.cross_entropy(votes.mT, turns[batch, None].expand(-1, SHOWN_CELLS))
        loss += 0.3 * F.cross_entropy(votes.mean(1), turns[batch])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    weight, bias, *_ = probe.requires_grad_(False).parameters()
    bias -= weight.div_(deviation) @ mean  # so that it takes the cells as they come
    return probe.eval()


def main(photos: Path, arch: str) -> None:
    encoder = build(NEW_MODELS[arch]).encoder.eval()
    cells, turns = encode(photos, encoder)
    probe = fit(cells[HELD_OUT:], turns[HELD_OUT:])
    target = Path(__file__).parents[2] / "weights" / f"{file_name(encoder.spec)}.safetensors"
    target.parent.mkdir(exist_ok=True)
    save_file({k: v.half().contiguous() for k, v in probe.state_dict().items()}, target)
    right = (probe(cells[:HELD_OUT]).argmax(1) == turns[:HELD_OUT]).sum()
    print(f"{len(cells)} photos. Held out: {right} of {HELD_OUT} right.")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), sys.argv[2])
