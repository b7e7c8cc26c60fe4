"""The backward passes, each of which is one operator."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor

from ck_jit._torch_launch import is_direct, needs_gradient
from ck_jit.torch._gradients import Gradients
from ck_jit.torch._library import Kernel, ops
from ck_jit.torch._rows import kernels


def _is_only_launched(tensors: Sequence[Tensor | None]) -> bool:
    return is_direct(tensors) and not needs_gradient(tensors)


def prepare_norm(op: str, ctx: Any, inputs: Sequence[Any], results: Sequence[Tensor]) -> None:
    x, _, ctx.eps, weight, *others = inputs
    bias = others[0] if others else None
    ctx.op, ctx.groups = op, others[1] if op == "group_norm" else 1
    ctx.bias_dtype = None if bias is None else bias.dtype
    ctx.save_for_backward(x, weight, None if op == "rms_norm" else results[1], results[-1])


def norm(ctx: Any, grad: Tensor) -> Gradients:
    tensors = grad, *ctx.saved_tensors
    of_weight, of_bias = (*ctx.needs_input_grad, False)[3:5]
    backward: Kernel = kernels.norm_backward if _is_only_launched(tensors) else ops.norm_backward
    bias_dtype = ctx.bias_dtype if of_bias else None
    dx, *others = backward(*tensors, ctx.op, ctx.eps, ctx.groups, of_weight, bias_dtype)
    return dx, None, None, others[0] if of_weight else None, *(others[-1:] if of_bias else ())


def prepare_softmax(ctx: Any, inputs: Sequence[Any], out: Tensor) -> None:
    x, _, ctx.log = inputs
    ctx.dtype = x.dtype
    ctx.save_for_backward(out)


def softmax(ctx: Any, grad: Tensor) -> Gradients:
    tensors = grad, *ctx.saved_tensors
    backward: Kernel = (
        kernels.softmax_backward if _is_only_launched(tensors) else ops.softmax_backward
    )
    return (backward(*tensors, ctx.dtype, ctx.log),)
