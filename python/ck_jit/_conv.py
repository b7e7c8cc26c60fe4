"""Convolution over DLPack tensors."""

from collections.abc import Mapping
from typing import Any

from ck_jit import _call, _conv_problem
from ck_jit._context import Context
from ck_jit._conv_geometry import Extents, Padding, check_ranks, read_geometry
from ck_jit._frameworks import DLPackTensor
from ck_jit._launch import Description, Numbers, Specs, Tensors
from ck_jit._spec import dtype_named


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list | tuple) else value


def _describe(specs: Specs, settings: tuple[Any, ...], *options: Any) -> Description:
    check_ranks(specs["x"].shape, specs["w"].shape)
    geometry = read_geometry(specs["w"].shape[2:], *settings)
    return _conv_problem.describe(specs, "conv", geometry, None, (), *options)


def conv(
    x: DLPackTensor,
    w: DLPackTensor,
    *,
    stride: Extents = 1,
    padding: Padding = 0,
    dilation: Extents = 1,
    groups: int = 1,
    transposed: bool = False,
    output_padding: Extents = 0,
    epilogue: str | None = None,
    operands: Mapping[str, DLPackTensor | float] | None = None,
    out_dtype: object = None,
    math: str = "standard",
    out: DLPackTensor | None = None,
    stream: object = None,
    context: Context | None = None,
) -> Any:
    """Convolves in 1, 2 or 3 dimensions. Shapes are PyTorch's, and layouts are read from strides.

    Args:
        x: (batch, in_channels, ...), with its channels first or last in memory.
        w: (out_channels, in_channels / groups, ...), or if transposed
            (in_channels, out_channels / groups, ...). It is fastest if it lies as x does.
        stride: One number, or one for each spatial axis.
        padding: Likewise, where an axis may have (before, after). Or "same" or "valid".
        dilation: Like the stride.
        groups: Of channels. It is in_channels for a depthwise convolution.
        transposed: Gives the transposed convolution.
        output_padding: What that adds to the far side of each axis.
        epilogue: An expression such as "relu(acc + bias[n]) + skip[m,n]", where `bias` is by
            output channel and `skip` is shaped like the result.
        operands: Its tensors and numbers, by name.
        out_dtype: By default x's type, but int32 for int8 and bfloat16 for fp8.
        math: "standard", "tf32", "keep_denormals" or "flush_denormals".
        out: By default a new tensor of x's framework, which lies as x does.
        stream: A framework's stream, or its handle. By default the framework's current one.
        context: By default, the default context.
    """
    tensors: Tensors = {"x": x, "w": w} if out is None else {"x": x, "w": w, "out": out}
    numbers: Numbers = {}
    if operands:
        _call.add_operands(operands, tensors, numbers)
    settings = _frozen((stride, padding, dilation, groups, transposed, output_padding))
    dtype = None if out_dtype is None else dtype_named("out_dtype", out_dtype)
    made = _call.call(
        _describe, (settings, epilogue or "", dtype, math), tensors, numbers, stream, context
    )
    return made[0] if out is None else out
