"""The operators below autograd, on real and on fake tensors.

Each takes two tensors, and a bias or the spatial size of its result. Then come the Geometry's
fields, and whether channels lie last.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from torch import Tensor

from ck_jit import _conv_problem
from ck_jit._conv_geometry import Geometry, result_shape
from ck_jit._errors import ArgumentError
from ck_jit._expression import operand_label
from ck_jit._frameworks import PYTORCH
from ck_jit._launch import Options, Tensors
from ck_jit._spec import Spec
from ck_jit.torch._ahead import prefetch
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


def _filters_lie_last(weight: Tensor, spreads: bool, settings: Sequence[Any]) -> bool:
    """A pass that spreads each pixel over its window reads them by channel, in either layout."""
    return bool(settings[_LAST]) or (spreads and weight.shape[1] >= _VECTOR)


def _options(
    op: str,
    like: Tensor,
    size: Sequence[int],
    settings: Sequence[Any],
    epilogue: str = "",
    dtype: str | None = None,
) -> Options:
    return op, geometry_of(settings), settings[_LAST], tuple(size), epilogue, dtype, math_for(like)


def _spec(like: Tensor, shape: Sequence[int], last: bool) -> Spec:
    own = PYTORCH.spec("input", like)
    return _conv_problem.packed_spec(own.dtype, tuple(shape), own.device, last)


def _meet_layer(x: Tensor, weight: Tensor, settings: Sequence[Any], *launched: Any) -> None:
    """Checks a new call. In training, its gradients' kernels are compiled beside its own."""
    _check(*launched)
    if not x.requires_grad or x.numel() == 0:
        return
    last = settings[_LAST]
    dy = _spec(x, result_shape(x.shape, weight.shape, geometry_of(settings)), last)
    w = _spec(weight, weight.shape, _filters_lie_last(weight, not settings[_TRANSPOSED], settings))
    passes = [("conv_input_grad", x, {"dy": dy, "w": w})]
    if weight.requires_grad:
        passes.append(("conv_weight_grad", weight, {"dy": dy, "x": _spec(x, x.shape, last)}))
    for op, result, specs in passes:
        options = _options(op, x, result.shape[2:], settings)
        prefetch(_conv_problem.describe, options, specs, {})


def _run(
    op: str,
    tensors: Tensors,
    size: Sequence[int],
    settings: Sequence[Any],
    epilogue: str = "",
    dtype: str | None = None,
    check: Callable[..., None] | None = _check,
) -> Tensor:
    last, first = settings[_LAST], next(iter(tensors.values()))
    assert first is not None
    options = _options(op, first, size, settings, epilogue, dtype)

    def relayout(given: Tensors) -> Tensors:
        return {
            name: x if x is None else _packed(x, last and x.ndim > 2) for name, x in given.items()
        }

    return launch(_conv_problem.describe, options, tensors, {}, check, relayout)[0]


def _filters(weight: Tensor, spreads: bool, settings: Sequence[Any]) -> Tensor:
    return _packed(weight, _filters_lie_last(weight, spreads, settings))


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
    check = partial(_meet_layer, x, weight, settings) if dtype is None else None
    return _run("conv", tensors, (), settings, epilogue, dtype, check)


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
