"""Autocast, whose type is known only when a call is made."""

from collections.abc import Callable
from typing import Any, TypeVar

import torch
from torch import Tensor
from torch._C import DispatchKey, DispatchKeySet, _ExcludeDispatchKeyGuard

Argument = TypeVar("Argument")

KEYS = {"cpu": "AutocastCPU", "cuda": "AutocastCUDA"}
_KEY_SET = DispatchKeySet(DispatchKey.AutocastCPU) | DispatchKeySet(DispatchKey.AutocastCUDA)


def cast(x: Argument) -> Argument | Tensor:
    if not isinstance(x, Tensor) or not x.is_floating_point() or x.dtype == torch.float64:
        return x
    kind = x.device.type
    if kind in KEYS and torch.is_autocast_enabled(kind):
        # Autocast keeps one copy of a weight for its whole region, but only for its own operators.
        # This one changes nothing else.
        if kind == "cuda" and x.requires_grad and not torch.compiler.is_compiling() and x.is_leaf:
            return torch.einsum("...->...", x)
        return x.to(torch.get_autocast_dtype(kind))
    return x


def kernel(operator: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def run(*args: Any) -> Tensor:
        lowered = [cast(x) for x in args]
        with _ExcludeDispatchKeyGuard(_KEY_SET):
            return operator(*lowered)

    return run


def _widening_devices(stock: str) -> list[str]:
    has_kernel = torch._C._dispatch_has_kernel_for_dispatch_key
    return [kind for kind, key in KEYS.items() if has_kernel(f"aten::{stock}", key)]


# Where autocast runs PyTorch's own operator in float32. That differs between releases.
WIDENING = {name: _widening_devices(name) for name in ("rms_norm", "layer_norm", "group_norm")}
WIDENING["softmax"] = _widening_devices("softmax.int")


def widened_type(name: str, x: Tensor) -> torch.dtype | None:
    """The type of the result, if autocast changes it."""
    if torch._C._is_any_autocast_enabled() and x.dtype in (torch.float16, torch.bfloat16):
        kind = x.device.type
        if kind in WIDENING[name] and torch.is_autocast_enabled(kind):
            return torch.float32
    return None


def widening_kernel(name: str, operator: Callable[..., Any]) -> Callable[..., Any]:
    def run(x: Tensor, dtype: torch.dtype | None = None, *others: Any) -> Any:
        dtype = dtype or widened_type(name, x)
        with _ExcludeDispatchKeyGuard(_KEY_SET):
            return operator(x, dtype, *others)

    return run
