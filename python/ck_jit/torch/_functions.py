"""The products as functions: autocast, vectors, and the direct way where there is one."""

import torch
from torch import Tensor
from torch._C import _is_any_autocast_enabled

from ck_jit._torch_launch import is_direct, needs_gradient
from ck_jit.torch import _autocast, _autograd, _gradients, _kernels, _tangents
from ck_jit.torch._operators import ops

_recorded_linear = _autograd.direct_recorder(
    "linear",
    _kernels.linear,
    _autograd.Derivatives(_gradients.prepare_linear, _gradients.linear, _tangents.linear),
)


def needs_stock_operator(*tensors: Tensor | None) -> bool:
    """Sparse and nested tensors, and those made of others as a DTensor is, know only PyTorch's."""
    return any(
        isinstance(x, Tensor)
        and (x.layout != torch.strided or x.is_nested or hasattr(type(x), "__tensor_flatten__"))
        for x in tensors
    )


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`x @ weight.T + bias`, as `torch.nn.functional.linear`, with the token count dynamic."""
    result: Tensor
    if not is_direct((x, weight, bias)):
        stock = needs_stock_operator(x, weight, bias)
        result = (torch.nn.functional.linear if stock else ops.linear)(x, weight, bias)
        return result
    if _is_any_autocast_enabled():
        x, weight, bias = _autocast.cast(x), _autocast.cast(weight), _autocast.cast(bias)
    if needs_gradient((x, weight, bias)):
        return _recorded_linear(x, weight, bias)
    return _kernels.linear(x, weight, bias)


def matmul(a: Tensor, b: Tensor, *, dynamic: str | None = None) -> Tensor:
    """`a @ b`, as `torch.matmul`.

    `dynamic` has the letters of the sizes that vary from call to call; the others are compiled
    into the kernel. By default it is "m" if `b` is one matrix, as a weight is, and else "mnk", as
    attention needs.
    """
    if needs_stock_operator(a, b):
        return torch.matmul(a, b)
    if _is_any_autocast_enabled():
        a, b = _autocast.cast(a), _autocast.cast(b)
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
    b_zero: Tensor | None = None,
) -> Tensor:
    """`(a * a_scale) @ (b * b_scale) + bias` for (m, k) and (k, n), with m dynamic.

    Both are fp8, fp4 or int8, or only `b` is and `a` is wider. A scale's shape says whether it has a
    factor for the tensor, or for each channel, group or block, as in `ck_jit.gemm`. The result is
    bfloat16 by default, or of a's type if that is wider. An int32 `b` holds the 4-bit weights of
    `ck_jit.pack_weights`, and `b_zero` their zero points.
    """
    tensors = a, b, a_scale, b_scale, bias
    if is_direct((*tensors, b_zero)) and not needs_gradient((*tensors, b_zero)):
        return _kernels.scaled_mm(*tensors, out_dtype, b_zero)
    result: Tensor = ops.scaled_mm(*tensors, out_dtype, b_zero)
    return result
