"""Registers convolution and its two gradients in torch.ops.ck_jit.

Each of the three is linear in both its tensors, and its derivatives are the other two. So they serve
to any order.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from ck_jit._torch_launch import is_direct, needs_gradient
from ck_jit.torch import _autocast, _autograd
from ck_jit.torch._batching import Dims
from ck_jit.torch._conv import kernels
from ck_jit.torch._gradients import Gradients
from ck_jit.torch._library import define, implement, library, ops

SETTINGS = (
    "int[] stride, int[] before, int[] after, int[] dilation, int[] output_padding, int groups, "
    "bool transposed, bool channels_last"
)
_GROUPS = 5
_SIGNATURES = {
    "conv": "(Tensor x, Tensor weight, Tensor? bias, ",
    "conv_input_grad": "(Tensor dy, Tensor weight, SymInt[] size, ",
    "conv_weight_grad": "(Tensor dy, Tensor x, SymInt[] size, ",
}
_recorded: dict[str, Callable[..., Tensor]] = {}


def call(name: str, first: Tensor, second: Tensor, third: Any, settings: Sequence[Any]) -> Tensor:
    """Goes round the dispatcher where it can."""
    tensors = first, second, third if name == "conv" else None
    run: Callable[..., Tensor]
    if not is_direct(tensors) or torch._C._is_any_autocast_enabled():
        run = getattr(ops, name)
    else:
        run = _recorded[name] if needs_gradient(tensors) else getattr(kernels, name)
    return run(first, second, third, *settings)


def _prepare(ctx: Any, inputs: Sequence[Any], result: Tensor) -> None:
    first, second, _, *ctx.settings = inputs
    ctx.sizes = first.shape[2:], second.shape[2:]
    of_first, of_second = ctx.needs_input_grad[:2]
    ctx.save_for_backward(first if of_second else None, second if of_first else None)


def _gradients(name: str, ctx: Any, grad: Tensor) -> Gradients:
    first, second = ctx.saved_tensors
    first_size, second_size = ctx.sizes
    calls: list[tuple[str, Tensor, Tensor, Any]]
    if name == "conv":
        calls = [
            ("conv_input_grad", grad, second, first_size),
            ("conv_weight_grad", grad, first, second_size),
        ]
    elif name == "conv_input_grad":
        calls = [("conv", grad, second, None), ("conv_weight_grad", first, grad, second_size)]
    else:
        calls = [("conv", second, grad, None), ("conv_input_grad", first, grad, second_size)]
    needs = ctx.needs_input_grad
    found = [
        call(*x, ctx.settings) if need else None for x, need in zip(calls, needs, strict=False)
    ]
    has_bias = name == "conv" and needs[2]
    return *found, grad.sum((0, *range(2, grad.ndim))) if has_bias else None


def _by_channel(bias: Tensor, rank: int) -> Tensor:
    return bias.reshape(*bias.shape, *(1,) * (rank - 2))


def _tangent(name: str, ctx: Any, primals: Sequence[Any], tangents: Sequence[Any]) -> Tensor:
    size = None if name == "conv" else ctx.out_shape[2:]
    pairs = (tangents[0], primals[1]), (primals[0], tangents[1])
    terms = [
        call(name, x, y, size, ctx.settings) for x, y in pairs if x is not None and y is not None
    ]
    if name == "conv" and tangents[2] is not None:
        terms.append(_by_channel(tangents[2], len(ctx.out_shape)).expand(ctx.out_shape).clone())
    return sum(terms[1:], terms[0])


def _mapped(
    name: str, info: Any, dims: Dims, first: Tensor, second: Tensor, third: Any, *settings: Any
) -> tuple[Tensor, int]:
    """The mapped axis makes more images if the weights are shared, and else more groups."""
    count, run = info.batch_size, getattr(ops, name)

    def merged(x: Tensor, dim: int | None, axis: int) -> Tensor:
        moved = x.expand(count, *x.shape).movedim(0, axis) if dim is None else x.movedim(dim, axis)
        return moved.flatten(axis, axis + 1)

    has_mapped_bias = name == "conv" and dims[2] is not None
    if name != "conv_weight_grad" and dims[1] is None and not has_mapped_bias:
        out = run(merged(first, dims[0], 0), second, third, *settings)
        return out.unflatten(0, (count, out.shape[0] // count)), 0
    if name == "conv" and third is not None:
        third = merged(third, dims[2], 0)
    grouped = *settings[:_GROUPS], settings[_GROUPS] * count, *settings[_GROUPS + 1 :]
    axis = 0 if name == "conv_weight_grad" else 1
    out = run(merged(first, dims[0], 1), merged(second, dims[1], 1 - axis), third, *grouped)
    return out.unflatten(axis, (count, out.shape[axis] // count)), axis


for _name, _tensors in _SIGNATURES.items():
    _kernel = getattr(kernels, _name)
    _operator = define(
        _name, f"{_tensors}{SETTINGS}) -> Tensor", _kernel, getattr(kernels, f"fake_{_name}")
    )
    _derivatives = _autograd.Derivatives(
        _prepare, partial(_gradients, _name), partial(_tangent, _name)
    )
    _record = _autograd.recorder(_name, _derivatives)
    implement(_name, "Autograd", _autograd.kernel(_operator, _kernel, _record))
    torch.library.register_vmap(_operator, partial(_mapped, _name), lib=library)
    for _key in _autocast.KEYS.values():
        implement(_name, _key, _autocast.kernel(_operator))
    _recorded[_name] = _autograd.direct_recorder(_name, _kernel, _derivatives)
