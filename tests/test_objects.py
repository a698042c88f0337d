"""The object model, and what is kept of it for a photo."""

import gc
import weakref

import numpy as np
import torch
from skimage import data

import colorize_core as cc
from colorize_core.guidance.matching import Matches
from colorize_core.guidance.pairing import Cast, cast_of, pairs
from colorize_core.guidance.reference import encode_reference
from colorize_core.guidance.selection import selector_for
from colorize_core.models.objects.decoder import MaskDecoder
from colorize_core.models.objects.loading import load_segmenter


def test_the_quick_mask_decoder_equals_that_of_transformers():
    decoder, generator = load_segmenter().sam.mask_decoder, torch.Generator().manual_seed(0)
    cells, positions, fine, middle, prompts = (
        torch.randn(1, *shape, generator=generator)
        for shape in ((256, 5, 7), (256, 5, 7), (32, 20, 28), (64, 10, 14), (1, 4, 256))
    )
    theirs, *_ = decoder(cells, positions, prompts, torch.zeros(()), True, [fine, middle])
    ours = MaskDecoder(decoder, cells, positions, [fine, middle])(prompts[0, 0])
    assert ours.std() > 0.1
    torch.testing.assert_close(ours, theirs[0, 0], atol=1e-3, rtol=1e-3)


def test_a_scene_does_not_keep_the_selectors_of_its_old_predictions(tiny):
    photo = torch.rand(1, 64, 64, 3)
    scene = cc.scene_category(photo, tiny)
    (frame,) = cc.predict_ab(photo, tiny, scene).frames
    selector = weakref.ref(selector_for(frame, "Points", load_segmenter))
    assert selector_for(frame, "Points", load_segmenter) is selector()
    del frame
    gc.collect()
    assert selector() is None


def test_a_person_is_paired_with_their_like_in_a_batch_of_references(astronaut, prediction, dinov2):
    (frame,) = prediction.frames
    pictures = np.stack([data.coffee()[:400, :400], astronaut[:400, 399::-1]])
    reference = encode_reference(pictures, dinov2)
    matches, theirs = Matches(frame.latents, reference), cast_of(reference, load_segmenter)
    ours = Cast.of(selector_for(frame, "References", load_segmenter).people, matches.grid)
    assert pairs(ours, theirs, matches).tolist() == [[1]]
    in_coffee, on_astronaut = theirs.bodies.view(2, -1).mean(1)
    assert in_coffee == 0 and 0.15 < on_astronaut < 0.6
    assert not pairs(
        ours, Cast(*(part.roll(part.shape[1] // 2, 1) for part in theirs)), matches
    ).any()
