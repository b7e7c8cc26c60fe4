"""The convolutions with the signatures of torch.nn.functional."""

from collections.abc import Callable
from typing import Any

import torch.nn.functional as F
from torch import Tensor

from ck_jit._conv_geometry import Extents, Padding, lies_last, read_geometry
from ck_jit._errors import ArgumentError
from ck_jit.torch._conv.operators import call
from ck_jit.torch._functions import needs_stock_operator

Function = Callable[..., Tensor]


def _conv(dims: int, x: Tensor, weight: Tensor, bias: Tensor | None, *settings: Any) -> Tensor:
    if weight.ndim != dims + 2 or x.ndim not in (dims + 1, dims + 2):
        raise ArgumentError(
            f"input has the shape {tuple(x.shape)} and weight has {tuple(weight.shape)}, but in "
            f"{dims} dimensions they must have {dims + 2} axes, or the input one fewer"
        )
    if x.ndim == dims + 1:
        return _conv(dims, x.unsqueeze(0), weight, bias, *settings).squeeze(0)
    geometry = read_geometry(weight.shape[2:], *settings)
    # As PyTorch has it, which knows no such layout in one dimension.
    last = dims > 1 and (lies_last(x.shape, x.stride()) or lies_last(weight.shape, weight.stride()))
    return call("conv", x, weight, bias, (*geometry, last))


def _plain(dims: int) -> Function:
    name = f"conv{dims}d"

    def function(
        input: Tensor,
        weight: Tensor,
        bias: Tensor | None = None,
        stride: Extents = 1,
        padding: Padding = 0,
        dilation: Extents = 1,
        groups: int = 1,
    ) -> Tensor:
        if needs_stock_operator(input, weight, bias):
            out: Tensor = getattr(F, name)(input, weight, bias, stride, padding, dilation, groups)
            return out
        return _conv(dims, input, weight, bias, stride, padding, dilation, groups, False, 0)

    return _named(function, name)


def _transposed(dims: int) -> Function:
    name = f"conv_transpose{dims}d"

    def function(
        input: Tensor,
        weight: Tensor,
        bias: Tensor | None = None,
        stride: Extents = 1,
        padding: Padding = 0,
        output_padding: Extents = 0,
        groups: int = 1,
        dilation: Extents = 1,
    ) -> Tensor:
        if needs_stock_operator(input, weight, bias):
            stock = getattr(F, name)
            out: Tensor = stock(
                input, weight, bias, stride, padding, output_padding, groups, dilation
            )
            return out
        return _conv(
            dims, input, weight, bias, stride, padding, dilation, groups, True, output_padding
        )

    return _named(function, name)


def _named(function: Function, name: str) -> Function:
    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"As `torch.nn.functional.{name}`. An axis's padding may be (before, after)."
    return function


conv1d, conv2d, conv3d = _plain(1), _plain(2), _plain(3)
conv_transpose1d, conv_transpose2d, conv_transpose3d = (
    _transposed(1),
    _transposed(2),
    _transposed(3),
)
