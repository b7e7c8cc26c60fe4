"""Registers the products in torch.ops.ck_jit."""

from math import prod
from typing import Any

import torch
from torch import Tensor
from torch.utils.flop_counter import register_flop_formula

from ck_jit.torch import _autocast, _autograd, _batching, _gradients, _kernels, _results, _tangents
from ck_jit.torch._library import define, implement, library
from ck_jit.torch._library import ops as ops


def _flops(first: torch.Size, *others: object, out_shape: torch.Size, **named: object) -> int:
    """In every operator, the first argument's last axis is k."""
    return 2 * prod(out_shape) * first[-1]


def _register(name: str, arguments: str) -> None:
    def fake(*args: Any, **kwargs: Any) -> Tensor:
        shape, dtype = getattr(_results, name)(*args, **kwargs)
        first: Tensor = args[0]
        return first.new_empty(shape, dtype=dtype)

    kernel = getattr(_kernels, name)
    operator = define(name, f"({arguments}) -> Tensor", kernel, fake)
    derivatives = _autograd.Derivatives(
        getattr(_gradients, f"prepare_{name}"),
        getattr(_gradients, name),
        getattr(_tangents, name),
    )
    record = _autograd.recorder(name, derivatives)
    implement(name, "Autograd", _autograd.kernel(operator, kernel, record))
    register_flop_formula(getattr(ops, name))(_flops)


_register("linear", "Tensor x, Tensor weight, Tensor? bias=None")
_register("matmul", 'Tensor a, Tensor b, str dynamic="m"')
_register(
    "scaled_mm",
    "Tensor a, Tensor b, Tensor? a_scale, Tensor? b_scale, Tensor? bias=None, "
    "ScalarType? out_dtype=None, Tensor? b_zero=None",
)

# scaled_mm's types are the caller's choice, and PyTorch maps it one member at a time.
for _name in ("linear", "matmul"):
    _operator = getattr(ops, _name).default
    torch.library.register_vmap(_operator, getattr(_batching, _name), lib=library)
    for _key in _autocast.KEYS.values():
        implement(_name, _key, _autocast.kernel(_operator))
