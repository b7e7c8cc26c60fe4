"""The operators as functions: autocast, vectors, and the direct way where there is one."""

from typing import Any, TypeVar

import torch
from torch import Tensor
from torch._C import _is_any_autocast_enabled

from ck_jit.torch import _direct, _gradients, _kernels
from ck_jit.torch._operators import ops

MaybeTensor = TypeVar("MaybeTensor", Tensor, Tensor | None)


def _autocast(x: MaybeTensor) -> MaybeTensor:
    if x is None or not x.is_floating_point() or x.dtype == torch.float64:
        return x
    kind = x.device.type
    if kind in ("cuda", "cpu") and torch.is_autocast_enabled(kind):
        return x.to(torch.get_autocast_dtype(kind))
    return x


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        _gradients.prepare_linear(ctx, (x, weight), None)
        return _kernels.linear(x, weight, bias)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> _gradients.Gradients:
        return _gradients.linear(ctx, *grads)


# Function.apply's own Python serves only torch.func, under which no call is direct.
_recorded_linear = super(torch.autograd.Function, _Linear).apply


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`x @ weight.T + bias`, as `torch.nn.functional.linear`, with the token count dynamic."""
    if _is_any_autocast_enabled():
        x, weight, bias = _autocast(x), _autocast(weight), _autocast(bias)
    result: Tensor
    if not _direct.is_possible(x, weight, bias):
        result = ops.linear(x, weight, bias)
    elif _direct.needs_gradient(x, weight, bias):
        result = _recorded_linear(x, weight, bias)
    else:
        result = _kernels.linear(x, weight, bias)
    return result


def matmul(a: Tensor, b: Tensor, *, dynamic: str | None = None) -> Tensor:
    """`a @ b`, as `torch.matmul`.

    `dynamic` has the letters of the sizes that vary from call to call; the others are compiled
    into the kernel. By default it is "m" if `b` is one matrix, as a weight is, and else "mnk", as
    attention needs.
    """
    if _is_any_autocast_enabled():
        a, b = _autocast(a), _autocast(b)
    if dynamic is None:
        dynamic = "m" if b.ndim <= 2 else "mnk"
    left = a.unsqueeze(0) if a.ndim == 1 else a
    right = b.unsqueeze(1) if b.ndim == 1 else b
    result = _gradients.product(left, right, dynamic)
    if a.ndim == 1:
        result = result.squeeze(-2)
    return result.squeeze(-1) if b.ndim == 1 else result


def scaled_mm(
    a: Tensor,
    b: Tensor,
    a_scale: Tensor | None,
    b_scale: Tensor | None,
    bias: Tensor | None = None,
    out_dtype: torch.dtype | None = None,
) -> Tensor:
    """`(a * a_scale) @ (b * b_scale) + bias` for (m, k) and (k, n), with m dynamic.

    Both are fp8 or int8, or only `b` is and `a` has 16 bits. A scale's shape says whether it has a
    factor for the tensor, or for each channel, group or block, as in `ck_jit.gemm`. The result is
    bfloat16 by default, or of a's type if that has 16 bits.
    """
    tensors = a, b, a_scale, b_scale, bias
    if _direct.is_possible(*tensors) and not _direct.needs_gradient(*tensors):
        return _kernels.scaled_mm(*tensors, out_dtype)
    result: Tensor = ops.scaled_mm(*tensors, out_dtype)
    return result
