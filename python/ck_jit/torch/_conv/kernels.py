"""The operators below autograd, on real and on fake tensors.

Each takes two tensors, and a bias or the spatial size of its result. Then come the Geometry's
fields, and whether channels lie last.
"""

from collections.abc import Sequence
from typing import Any

from torch import Tensor

from ck_jit import _conv_problem
from ck_jit._conv_geometry import Geometry, result_shape
from ck_jit._errors import ArgumentError
from ck_jit._expression import operand_label
from ck_jit._launch import Tensors
from ck_jit.torch._copies import launch
from ck_jit.torch._math import math_for
from ck_jit.torch._results import check_devices, check_floats

_BIAS = operand_label("bias")
_TRANSPOSED, _LAST = 6, 7  # among the settings
_VECTOR = 8  # channels


def geometry_of(settings: Sequence[Any]) -> Geometry:
    return Geometry._make([*map(tuple, settings[:5]), *settings[5:7]])


def _packed(x: Tensor, last: bool) -> Tensor:
    if not last:
        return x.contiguous()
    moved = x.movedim(1, -1)
    return x if moved.is_contiguous() else moved.contiguous().movedim(-1, 1)


def _lying(x: Tensor, last: bool) -> Tensor:
    """A slice of a larger tensor is read where it lies."""
    axis = 1 if last else -1
    return x if x.stride(axis) == 1 and (last or x.shape[-1] > 1) else _packed(x, last)


def _new(like: Tensor, shape: Sequence[int], last: bool) -> Tensor:
    if not last:
        return like.new_empty(shape)
    return like.new_empty((shape[0], *shape[2:], shape[1])).movedim(-1, 1)


def _check(first: Tensor, second: Tensor, bias: Tensor | None = None) -> None:
    check_devices(input=first, weight=second, bias=bias)
    check_floats(input=first, weight=second, bias=bias)


def _run(
    op: str,
    tensors: Tensors,
    size: Sequence[int],
    settings: Sequence[Any],
    epilogue: str = "",
    dtype: str | None = None,
) -> Tensor:
    last, first = settings[_LAST], next(iter(tensors.values()))
    options = op, geometry_of(settings), last, tuple(size), epilogue, dtype, math_for(first)

    def relayout(given: Tensors) -> Tensors:
        return {
            name: x if x is None else _packed(x, last and x.ndim > 2) for name, x in given.items()
        }

    check = _check if dtype is None else None
    return launch(_conv_problem.describe, options, tensors, {}, check, relayout)[0]


def _filters(weight: Tensor, spreads: bool, settings: Sequence[Any]) -> Tensor:
    """A pass that spreads each pixel over its window reads them by channel, in either layout."""
    return _packed(weight, settings[_LAST] or (spreads and weight.shape[1] >= _VECTOR))


def fused(
    x: Tensor,
    weight: Tensor,
    epilogue: str,
    operands: Tensors,
    dtype: str | None,
    settings: Sequence[Any],
) -> Tensor:
    tensors = {
        "x": _lying(x, settings[_LAST]),
        "w": _filters(weight, settings[_TRANSPOSED], settings),
        **operands,
    }
    return _run("conv", tensors, (), settings, epilogue, dtype)


def conv(x: Tensor, weight: Tensor, bias: Tensor | None, *settings: Any) -> Tensor:
    return fused(x, weight, "" if bias is None else "acc + bias[n]", {_BIAS: bias}, None, settings)


def conv_input_grad(dy: Tensor, weight: Tensor, size: Sequence[int], *settings: Any) -> Tensor:
    tensors = {
        "dy": _lying(dy, settings[_LAST]),
        "w": _filters(weight, not settings[_TRANSPOSED], settings),
    }
    return _run("conv_input_grad", tensors, size, settings)


def conv_weight_grad(dy: Tensor, x: Tensor, size: Sequence[int], *settings: Any) -> Tensor:
    tensors = {"dy": _lying(dy, settings[_LAST]), "x": _lying(x, settings[_LAST])}
    return _run("conv_weight_grad", tensors, size, settings)


def fake_conv(x: Tensor, weight: Tensor, bias: Tensor | None, *settings: Any) -> Tensor:
    _check(x, weight, bias)
    shape = result_shape(x.shape, weight.shape, geometry_of(settings))
    if bias is not None and bias.shape != shape[1:2]:
        raise ArgumentError(f"bias has the shape {tuple(bias.shape)}, but must have {shape[1:2]}")
    return _new(x, shape, settings[_LAST])


def fake_conv_input_grad(dy: Tensor, weight: Tensor, size: Sequence[int], *settings: Any) -> Tensor:
    g = geometry_of(settings)
    channels = weight.shape[0] if g.transposed else weight.shape[1] * g.groups
    return _new(dy, (dy.shape[0], channels, *size), settings[_LAST])


def fake_conv_weight_grad(dy: Tensor, x: Tensor, size: Sequence[int], *settings: Any) -> Tensor:
    g = geometry_of(settings)
    first, second = (x, dy) if g.transposed else (dy, x)
    return _new(dy, (first.shape[1], second.shape[1] // g.groups, *size), settings[_LAST])
