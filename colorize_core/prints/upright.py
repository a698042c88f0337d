"""Decides which way up a print lies."""

from collections.abc import Callable

from torch import Tensor

# In logits. A turn that leads upright by the first is worth a pass of the encoder. It is taken if it
# leads by the second once the turned picture has been seen too.
_SUSPECT, _SURE = 0.5, 3.0


def quarter_turns(logits_at: Callable[[int], Tensor]) -> int:
    """How many quarter turns anticlockwise from upright the print lies; 0 when in doubt.

    `logits_at(n)` undoes n turns, and gives the logits (4,) of the turns that then seem to be left.
    """
    scores, tried = logits_at(0).clone(), {0}
    while (best := int(scores.argmax())) not in tried and scores[best] - scores[0] > _SUSPECT:
        scores += logits_at(best).roll(best)
        tried.add(best)
    return best if best in tried and scores[best] - scores[0] > _SURE else 0
