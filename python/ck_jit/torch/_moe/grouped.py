"""Registers the grouped product in torch.ops.ck_jit.

The offsets divide a's rows or, if b is one matrix, k. Each form's derivatives are of those two forms,
so they serve to any order.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ck_jit._errors import ArgumentError
from ck_jit._gemm_problem import describe
from ck_jit.torch import _autocast, _autograd
from ck_jit.torch._copies import contiguous, launch
from ck_jit.torch._gradients import Gradients
from ck_jit.torch._library import define, implement, ops
from ck_jit.torch._math import math_for
from ck_jit.torch._results import check_devices, check_floats


def _result_shape(a: Tensor, b: Tensor, offsets: Tensor) -> tuple[Any, ...]:
    check_devices(a=a, b=b, offsets=offsets)
    check_floats(a=a, b=b)
    if a.ndim != 2 or b.ndim not in (2, 3) or a.shape[1] != b.shape[-2]:
        raise ArgumentError(
            f"a has the shape {tuple(a.shape)} and b has {tuple(b.shape)}, "
            "but they must be (m, k), and (groups, k, n) or (k, n)"
        )
    groups = b.shape[0] if b.ndim == 3 else offsets.numel() - 1
    if offsets.dtype != torch.int32 or groups < 1 or offsets.shape != (groups + 1,):
        raise ArgumentError("offsets must be int32, with each group's start and the last one's end")
    return (a.shape[0], b.shape[2]) if b.ndim == 3 else (groups, a.shape[0], b.shape[1])


def _kernel(a: Tensor, b: Tensor, offsets: Tensor) -> Tensor:
    tensors = {"a": a, "b": b, "group_offsets": offsets}
    return launch(describe, (None, "", math_for(a)), tensors, {}, _result_shape, contiguous)[0]


def _fake(a: Tensor, b: Tensor, offsets: Tensor) -> Tensor:
    return a.new_empty(_result_shape(a, b, offsets))


def _prepare(ctx: Any, inputs: Sequence[Any], result: Tensor) -> None:
    a, b, offsets = inputs
    of_a, of_b = ctx.needs_input_grad[:2]
    ctx.save_for_backward(a if of_b else None, b if of_a else None, offsets)


def _gradients(ctx: Any, grad: Tensor) -> Gradients:
    a, b, offsets = ctx.saved_tensors
    of_a = of_b = None
    if b is not None and grad.ndim == 2:
        of_a = ops.grouped_mm(grad, b.mT, offsets)
    elif b is not None:
        of_a = ops.grouped_mm(b, grad.mT, offsets).T
    if a is not None and grad.ndim == 2:
        # It lies as weights of (outputs, inputs) do, so that autograd need not copy it.
        of_b = ops.grouped_mm(grad.T, a, offsets).mT
    elif a is not None:
        of_b = ops.grouped_mm(a.T, grad, offsets)
    return of_a, of_b


def _tangent(ctx: Any, primals: Sequence[Any], tangents: Sequence[Any]) -> Tensor:
    pairs = (tangents[0], primals[1]), (primals[0], tangents[1])
    terms: list[Tensor] = [
        ops.grouped_mm(x, y, primals[2]) for x, y in pairs if x is not None and y is not None
    ]
    return sum(terms[1:], terms[0])


operator = define("grouped_mm", "(Tensor a, Tensor b, Tensor offsets) -> Tensor", _kernel, _fake)
_record = _autograd.recorder("grouped_mm", _autograd.Derivatives(_prepare, _gradients, _tangent))
implement("grouped_mm", "Autograd", _autograd.kernel(operator, _kernel, _record))
for _key in _autocast.KEYS.values():
    implement("grouped_mm", _key, _autocast.kernel(operator))
