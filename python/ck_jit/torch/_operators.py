"""Registers torch.ops.ck_jit."""

from collections.abc import Callable
from math import prod
from typing import Any

import torch
from torch import Tensor
from torch.utils.flop_counter import register_flop_formula

from ck_jit.torch import _autocast, _autograd, _batching, _gradients, _kernels, _results, _tangents

_library = torch.library.Library("ck_jit", "DEF")
ops = torch.ops.ck_jit


def _flops(first: torch.Size, *others: object, out_shape: torch.Size, **named: object) -> int:
    """In every operator, the first argument's last axis is k."""
    return 2 * prod(out_shape) * first[-1]


def _implement(
    name: str, key: str, kernel: Callable[..., Tensor], with_keyset: bool = False
) -> None:
    # Where Dynamo gives up on a caller and runs it as it is, it would go on to trace the kernel.
    _library.impl(name, torch._disable_dynamo(kernel), key, with_keyset=with_keyset)


def _register(name: str, arguments: str) -> None:
    def fake(*args: Any, **kwargs: Any) -> Tensor:
        shape, dtype = getattr(_results, name)(*args, **kwargs)
        first: Tensor = args[0]
        return first.new_empty(shape, dtype=dtype)

    _library.define(f"{name}({arguments}) -> Tensor", tags=[torch.Tag.pt2_compliant_tag])
    # "CUDA" is ROCm's key too. On the CPU it is `sim` that computes.
    for key in ("CUDA", "CPU"):
        _implement(name, key, getattr(_kernels, name))
    operator = getattr(ops, name).default
    torch.library.register_fake(operator, fake, lib=_library)
    derivatives = (
        getattr(_gradients, f"prepare_{name}"),
        getattr(_gradients, name),
        getattr(_tangents, name),
    )
    _implement(name, "Autograd", _autograd.kernel(operator, *derivatives), with_keyset=True)
    register_flop_formula(getattr(ops, name))(_flops)


_register("linear", "Tensor x, Tensor weight, Tensor? bias=None")
_register("matmul", 'Tensor a, Tensor b, str dynamic="m"')
_register(
    "scaled_mm",
    "Tensor a, Tensor b, Tensor? a_scale, Tensor? b_scale, Tensor? bias=None, "
    "ScalarType? out_dtype=None",
)

# scaled_mm's types are the caller's choice, and PyTorch maps it one member at a time.
for _name in ("linear", "matmul"):
    _operator = getattr(ops, _name).default
    torch.library.register_vmap(_operator, getattr(_batching, _name), lib=_library)
    for _key in ("AutocastCUDA", "AutocastCPU"):
        _implement(_name, _key, _autocast.kernel(_operator))
