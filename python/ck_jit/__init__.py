"""GPU kernels that are written and compiled at run time, for any DLPack tensor.

`ck_jit.torch` has PyTorch operators and layers, and is loaded on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from ck_jit import _native
from ck_jit._attention import attention, attention_merge
from ck_jit._context import (
    Context,
    Counters,
    DeviceInfo,
    Tuning,
    counters,
    device_info,
    prefetch,
    set_default_context,
    tune,
    wait,
    warm,
)
from ck_jit._conv import conv
from ck_jit._errors import ArgumentError, Error
from ck_jit._gemm import gemm
from ck_jit._moe import moe, moe_route
from ck_jit._rows import group_norm, layer_norm, quantize, rms_norm, softmax
from ck_jit._weights import pack_weights

__version__: str = _native.version()

__all__ = [
    "ArgumentError",
    "Context",
    "Counters",
    "DeviceInfo",
    "Error",
    "Tuning",
    "attention",
    "attention_merge",
    "conv",
    "counters",
    "device_info",
    "gemm",
    "group_norm",
    "layer_norm",
    "moe",
    "moe_route",
    "pack_weights",
    "prefetch",
    "quantize",
    "rms_norm",
    "set_default_context",
    "softmax",
    "tune",
    "wait",
    "warm",
]

if TYPE_CHECKING:
    from ck_jit import torch as torch
else:

    def __getattr__(name: str) -> object:
        if name == "torch":
            return import_module("ck_jit.torch")
        raise AttributeError(f"module 'ck_jit' has no attribute '{name}'")
