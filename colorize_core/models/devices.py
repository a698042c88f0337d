"""Choosing where, and in what precision, the networks run."""

from contextlib import AbstractContextManager, nullcontext

import torch

from ..errors import InputError


def choose_device(device: str | torch.device | None = None) -> torch.device:
    """The named device, checked; with None or "auto", CUDA, else MPS, else the CPU."""
    if device is None or device == "auto":
        if torch.cuda.is_available():
            return torch.device("cuda")
        return torch.device("mps" if torch.backends.mps.is_available() else "cpu")
    try:
        return torch.zeros(1, device=device).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(
            f"The device '{device}' is not available here. Use 'cpu', or leave the device unset."
        ) from error


def fast_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 on a GPU or CPU with instructions for it; elsewhere it is slower than float32."""
    if device.type == "cuda":
        # AMD cards report capabilities on another scale, which says nothing of bfloat16.
        native = not torch.version.hip and torch.cuda.get_device_capability(device)[0] >= 8
    else:
        # torch has no public way to ask this of a CPU.
        supported = getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
        native = device.type == "cpu" and supported()
    return torch.bfloat16 if native else torch.float32


def mixed_precision(device: torch.device, dtype: torch.dtype) -> AbstractContextManager[object]:
    return nullcontext() if dtype == torch.float32 else torch.autocast(device.type, dtype)
