"""The backward passes. They are differentiable products, so every order works."""

from collections.abc import Sequence
from math import prod
from typing import Any

import torch
from torch import Tensor

from ck_jit._torch_launch import is_direct, needs_gradient
from ck_jit.torch import _kernels
from ck_jit.torch._dequantised import Scaled, working_type

Gradients = tuple[Tensor | None, ...]


def _rows(x: Tensor) -> Tensor:
    return x.reshape(prod(x.shape[:-1]), x.shape[-1])


def _row_major(x: Tensor) -> Tensor:
    """As one matrix, in the layout for which a layer is warmed. Its rows may have gaps."""
    rows = _rows(x)
    if rows.stride(1) == 1 and rows.stride(0) >= rows.shape[1] > 1:
        return rows
    return rows.contiguous().view(-1).view(rows.shape)


def product(a: Tensor, b: Tensor, dynamic: str) -> Tensor:
    if is_direct((a, b)) and not needs_gradient((a, b)):
        return _kernels.matmul(a, b, dynamic)
    result: Tensor = torch.ops.ck_jit.matmul(a, b, dynamic)
    return result


def _renamed(dynamic: str, roles: str) -> str:
    """For a product whose m, n and k are the forward pass's `roles`. m stays dynamic, as it is in
    the lists that ck-jit-warm makes of a model."""
    return "".join(
        new for new, old in zip("mnk", roles, strict=True) if old in dynamic or new == "m"
    )


def _right_gradient(a: Tensor, grad: Tensor, by_columns: bool, dynamic: str) -> Tensor:
    """Of b in a @ b. It lies like b, so that autograd need not copy it."""
    if by_columns:
        return product(grad.mT, a, _renamed(dynamic, "nkm")).mT
    return product(a.mT, grad, _renamed(dynamic, "knm"))


def _is_by_columns(x: Tensor) -> bool:
    return bool(x.stride(-2) == 1 and x.stride(-1) != 1)


def _save_factors(ctx: Any, a: Tensor, b: Tensor) -> None:
    """Keeps a factor only if the other's gradient needs it, as a frozen layer's input is large."""
    ctx.save_for_backward(a if b.requires_grad else None, b if a.requires_grad else None)


def prepare_linear(ctx: Any, inputs: Sequence[Any], out: Tensor) -> None:
    x, weight = inputs[:2]
    _save_factors(ctx, x, weight)
    ctx.transposed = _is_by_columns(weight)


def linear(ctx: Any, grad: Tensor) -> Gradients:
    x, weight = ctx.saved_tensors
    needs = ctx.needs_input_grad
    rows = _row_major(grad)
    return (
        product(rows, weight, "m").view(*grad.shape[:-1], weight.shape[1]) if needs[0] else None,
        _right_gradient(_row_major(x), rows, not ctx.transposed, "m").mT if needs[1] else None,
        rows.sum(0) if needs[2] else None,
    )


def prepare_matmul(ctx: Any, inputs: Sequence[Any], out: Tensor) -> None:
    a, b, ctx.dynamic = inputs
    _save_factors(ctx, a, b)
    ctx.shapes = a.shape, b.shape
    ctx.by_columns = _is_by_columns(b)


def matmul(ctx: Any, grad: Tensor) -> Gradients:
    a, b = ctx.saved_tensors
    a_shape, b_shape = ctx.shapes
    grad_a = grad_b = None
    if ctx.needs_input_grad[0]:
        grad_a = product(grad, b.mT, _renamed(ctx.dynamic, "mkn")).sum_to_size(a_shape)
    if ctx.needs_input_grad[1]:
        if len(b_shape) == 2:
            a, grad = _rows(a), _rows(grad)
        grad_b = _right_gradient(a, grad, ctx.by_columns, ctx.dynamic).sum_to_size(b_shape)
    return grad_a, grad_b, None


def prepare_scaled_mm(ctx: Any, inputs: Sequence[Any], out: Tensor) -> None:
    ctx.save_for_backward(*inputs[:4], inputs[6])


def scaled_mm(ctx: Any, grad: Tensor) -> Gradients:
    """Those of the product of the dequantised operands."""
    a, b, a_scale, b_scale, b_zero = ctx.saved_tensors
    needs = ctx.needs_input_grad
    left, right = Scaled(a, b, a_scale, False), Scaled(a, b, b_scale, True, b_zero)
    dtype = working_type(grad.dtype)
    grad = grad.to(dtype)
    grads: list[Tensor | None] = [None] * 7
    for index, own, other, outer, dynamic in (
        (0, left, right, grad, "m"),
        (1, right, left, grad.mT, "mk"),
    ):
        of_zero = own is right and needs[6]
        if needs[index] or needs[index + 2] or of_zero:
            whole = product(outer, other.dequantised(dtype), dynamic).to(own.values.dtype)
            grads[index] = own.operand_gradient(whole) if needs[index] else None
            grads[index + 2] = own.scale_gradient(whole) if needs[index + 2] else None
            grads[6] = own.zero_gradient(whole) if of_zero else None
    grads[4] = grad.sum(0) if needs[4] else None
    return tuple(grads)
