"""Spreads colours known in a few places over the objects that they lie on."""

import torch
from torch import Tensor

from ..imaging import kernel
from ..imaging.filters import smoothstep

# A known colour that is this far from the predicted one (a*b* units) starts to overrule the model
# on the whole object, and does so fully at the second figure.
_OVERRULE = (12.0, 36.0)
# Likewise, the change that keeps to its own object.
_LOCAL = (8.0, 20.0)
# The kernel's reach at which an object starts, and is wholly covered.
_OBJECT = (0.32, 0.58)


def spread(
    ab: Tensor,
    points: Tensor,
    known: Tensor,
    predicted: Tensor,
    wanted: Tensor,
    noise: Tensor | float,
) -> Tensor:
    """Change `ab` so that the places `known` (M, C) go from `predicted` to `wanted` (M, 2)."""
    change = wanted - predicted
    size = change.norm(dim=1, keepdim=True)
    overrule, local = smoothstep(size, *_OVERRULE), smoothstep(size, *_LOCAL)
    values = torch.cat([change, wanted, overrule, local, torch.ones_like(local)], 1)
    fields = kernel.regress(points[None], known[None], values[None], noise).mT.unflatten(
        2, ab.shape[2:]
    )
    shift, color, overruled, localised, reach = fields.split([2, 2, 1, 1, 1], 1)
    total, inside = reach.clamp(min=0.05), smoothstep(reach, *_OBJECT)
    # A small change says something of the light, and so of the whole photo. A large one does not.
    shift = shift * (1 - (localised / total).clamp(0, 1) * (1 - inside))
    # Regression alone would leave a red coat with a green dab muddy away from the dab.
    share = (overruled / total).clamp(0, 1) * inside
    return torch.lerp(ab + shift, color / total, share)
