"""Selects the torch device and the precision."""

import torch

from qa_data import InputError
from qa_models.runtime.hardware import get_cpu_precision


def select_device(name: str = "auto") -> torch.device:
    """Return the device `name`. `auto` is CUDA if this torch build can run on the GPU, and otherwise the CPU."""
    if name == "auto":
        return torch.device("cpu" if _diagnose_device("cuda") else "cuda")
    if cause := _diagnose_device(name):
        raise InputError(f"The device '{name}' is unavailable: {cause}. Use --device cpu or --device auto.")
    return torch.device(name)


def _diagnose_device(name: str) -> str | None:
    """Return the reason why the device `name` cannot be used, or None if it can."""
    if name == "cpu":
        return None
    if name not in ("cuda", "mps"):
        return "the choices are auto, cpu, cuda and mps"
    if not getattr(torch.backends, name).is_built():
        return f"torch {torch.__version__} was built without {name.upper()}"
    if not getattr(torch, name).is_available():
        return f"torch {torch.__version__} finds no {name.upper()} GPU with a compatible driver"
    try:  # `is_available` is also true for a GPU architecture that the build has no kernels for.
        torch.ones(1, device=name).add(1).item()
    except RuntimeError as error:
        return f"torch {torch.__version__} cannot run a kernel on this GPU ({str(error).partition('\n')[0]})"
    return None


def resolve_precision(precision: str, device: torch.device) -> str:
    """Return `precision`, with `auto` resolved to `bf16` if `device` supports it natively, and else to `fp32`."""
    if precision != "auto":
        return precision
    if device.type == "cuda":
        return "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp32"
    return get_cpu_precision() if device.type == "cpu" else "fp32"


def select_dtype(precision: str, device: torch.device) -> torch.dtype:
    return torch.bfloat16 if resolve_precision(precision, device) == "bf16" else torch.float32
