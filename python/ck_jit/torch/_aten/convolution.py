"""Convolution and its backward pass, whose results lie as PyTorch's would."""

from collections.abc import Hashable, Sequence
from typing import Any

import torch
from torch import Tensor

from ck_jit._conv_geometry import read_geometry
from ck_jit._errors import ArgumentError
from ck_jit._launch import CACHE_SIZE
from ck_jit.torch._aten.registry import serves
from ck_jit.torch._conv import kernels
from ck_jit.torch._results import check_floats

_settings: dict[Hashable, tuple[Any, ...]] = {}


def _stock_lies_last(x: Tensor, weight: Tensor, *geometry: Any) -> bool:
    """A program's `view` counts on the layout, which depends on the library that PyTorch chooses."""
    native: Any = torch._C
    try:
        backend = native._select_conv_backend(x, weight, None, *geometry)
    except RuntimeError as error:
        raise ArgumentError(str(error)) from None
    layout = native._conv_determine_backend_memory_format(x, weight, backend)
    return x.ndim > 3 and layout != torch.contiguous_format


def settings_of(weight: Tensor, geometry: Sequence[Any], last: bool) -> tuple[Any, ...]:
    """From aten::convolution's arguments after the bias to those of ck_jit's operators."""
    *extents, transposed, extra, groups = geometry
    stride, padding, dilation, extra = (x[0] if len(x) == 1 else x for x in (*extents, extra))
    given = stride, padding, dilation, groups, transposed, extra if transposed else 0
    return *read_geometry(weight.shape[2:], *given), last


def _cached_settings(x: Tensor, weight: Tensor, geometry: Sequence[Any]) -> tuple[Any, ...]:
    key = (
        x.shape, x.stride(), x.dtype, weight.shape, weight.stride(), weight.dtype, str(geometry),
        torch._C._get_cudnn_enabled(),
    )  # fmt: skip
    if (settings := _settings.get(key)) is None:
        check_floats(input=x, weight=weight)
        if x.ndim != weight.ndim or not 3 <= x.ndim <= 5 or x.numel() == 0:
            raise ArgumentError(f"the input has the shape {tuple(x.shape)}")
        if len(_settings) >= CACHE_SIZE:
            _settings.clear()
        settings = _settings[key] = settings_of(
            weight, geometry, _stock_lies_last(x, weight, *geometry)
        )
    return settings


@serves("convolution", "convolution")
def _forward(x: Tensor, weight: Tensor, bias: Tensor | None, *geometry: Any) -> Tensor:
    return kernels.conv(x, weight, bias, *_cached_settings(x, weight, geometry))


@serves("convolution", "convolution_backward")
def _backward(
    grad: Tensor, x: Tensor, weight: Tensor, bias_shape: object, *others: Any
) -> tuple[Tensor | None, ...]:
    *geometry, (of_input, of_weight, of_bias) = others
    settings = _cached_settings(x, weight, geometry)
    if grad.dtype != x.dtype:
        raise ArgumentError(f"the gradient is {grad.dtype}, and the input is {x.dtype}")
    return (
        kernels.conv_input_grad(grad, weight, x.shape[2:], *settings) if of_input else None,
        kernels.conv_weight_grad(grad, x, weight.shape[2:], *settings) if of_weight else None,
        grad.sum((0, *range(2, grad.ndim))) if of_bias else None,
    )
