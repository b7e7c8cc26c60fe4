"""Norms, softmax and quantisation of DLPack tensors.

Each function returns its result or, if it writes more, a tuple: the result, then the scales if it
quantises, then the sum if it adds a residual.
"""

from collections.abc import Mapping
from operator import index
from typing import Any, Literal

from ck_jit import _call
from ck_jit._context import Context
from ck_jit._errors import ArgumentError
from ck_jit._frameworks import DLPackTensor
from ck_jit._launch import Describe, Numbers, Options, Tensors
from ck_jit._rows_problem import FORMATS, describe, describe_group_norm
from ck_jit._spec import dtype_named

Operands = Mapping[str, DLPackTensor | float]
Quantize = Literal["row", "mxfp4", "mxfp8", "nvfp4"] | int | None


def _dtype(out_dtype: object) -> str | None:
    return None if out_dtype is None else dtype_named("out_dtype", out_dtype)


def _run(
    describe: Describe,
    options: Options,
    numbers: Numbers,
    operands: Operands | None,
    stream: object,
    context: Context | None,
    quantizes: bool,
    x: DLPackTensor,
    **optional: DLPackTensor | None,
) -> Any:
    tensors: Tensors = {"x": x}
    for name, tensor in optional.items():
        if tensor is not None:
            tensors[name] = tensor
    outputs = ["out"]
    for name, is_written, needs in (
        ("scale", quantizes, "quantize"),
        ("residual_out", "residual" in tensors, "residual"),
    ):
        if is_written:
            outputs.append(name)
        elif name in tensors:
            raise ArgumentError(f"{name} is given, but there is no {needs}")
    if operands:
        _call.add_operands(operands, tensors, numbers)
    made = iter(_call.call(describe, options, tensors, numbers, stream, context))
    results = [tensors[name] if name in tensors else next(made) for name in outputs]
    return results[0] if len(results) == 1 else tuple(results)


def layer_norm(
    x: DLPackTensor,
    weight: DLPackTensor | None = None,
    bias: DLPackTensor | None = None,
    out: DLPackTensor | None = None,
    stream: object = None,
    *,
    eps: float = 1e-5,
    residual: DLPackTensor | None = None,
    residual_out: DLPackTensor | None = None,
    epilogue: str | None = None,
    operands: Operands | None = None,
    quantize: Quantize = None,
    scale: DLPackTensor | None = None,
    out_dtype: object = None,
    dynamic: str = "m",
    context: Context | None = None,
) -> Any:
    """Computes (x - mean) / sqrt(variance + eps) * weight + bias along the last axis.

    Args:
        x: (..., n). Rows are dense, and one stride parts them.
        weight: (n,), of any float type.
        bias: Likewise.
        out: Shaped like `x`, and may be `x`. By default a new tensor of x's framework.
        stream: A framework's stream, or its handle. By default the framework's current one.
        eps: Is added to the variance.
        residual: Shaped like `x`, and added to it first. The sum has its type, and is returned too.
        residual_out: Takes that sum, and may be `residual` or `x`. By default a new tensor.
        epilogue: An expression of the result `y`, such as "silu(y)".
        operands: The epilogue's tensors and numbers, by name.
        quantize: "row", or the size of a group along the row. The result is then fp8 or int8, and
            its scales are returned too, as `gemm` takes them for `a_scale`. "mxfp4", "mxfp8" and
            "nvfp4" settle the size and both types.
        scale: Takes those scales: (..., 1) or (..., ceil(n / size)), in float32, or for groups in
            float8_e8m0fnu. By default a new tensor.
        out_dtype: The type of a new `out`. By default x's.
        dynamic: "mn" keeps n out of the kernel, so that a new length needs no compile.
        context: By default, the default context.

    Returns:
        `out`, or a tuple of `out`, then `scale` and `residual_out` where there are any.
    """
    options = "layer_norm", dynamic, _dtype(out_dtype), epilogue or "", quantize
    numbers = {"eps": _call.number("eps", eps)}
    return _run(
        describe, options, numbers, operands, stream, context, quantize is not None, x,
        weight=weight, bias=bias, out=out, residual=residual, residual_out=residual_out, scale=scale,
    )  # fmt: skip


def rms_norm(
    x: DLPackTensor,
    weight: DLPackTensor | None = None,
    out: DLPackTensor | None = None,
    stream: object = None,
    *,
    eps: float = 1e-5,
    residual: DLPackTensor | None = None,
    residual_out: DLPackTensor | None = None,
    epilogue: str | None = None,
    operands: Operands | None = None,
    quantize: Quantize = None,
    scale: DLPackTensor | None = None,
    out_dtype: object = None,
    dynamic: str = "m",
    context: Context | None = None,
) -> Any:
    """Computes x / sqrt(mean(x * x) + eps) * weight along the last axis. See `layer_norm`."""
    options = "rms_norm", dynamic, _dtype(out_dtype), epilogue or "", quantize
    numbers = {"eps": _call.number("eps", eps)}
    return _run(
        describe, options, numbers, operands, stream, context, quantize is not None, x,
        weight=weight, out=out, residual=residual, residual_out=residual_out, scale=scale,
    )  # fmt: skip


def group_norm(
    x: DLPackTensor,
    groups: int,
    weight: DLPackTensor | None = None,
    bias: DLPackTensor | None = None,
    out: DLPackTensor | None = None,
    stream: object = None,
    *,
    eps: float = 1e-5,
    axis: int = 1,
    epilogue: str | None = None,
    operands: Operands | None = None,
    out_dtype: object = None,
    context: Context | None = None,
) -> Any:
    """Normalises each of `groups` groups of channels in each sample of x. See `layer_norm`.

    x has the batch first, and its channels at `axis`. The strides tell whether they lie first or
    last in memory, and the result lies likewise. `weight` and `bias` have one value a channel.
    """
    options = index(groups), None, _dtype(out_dtype), epilogue or "", index(axis)
    numbers = {"eps": _call.number("eps", eps)}
    return _run(
        describe_group_norm, options, numbers, operands, stream, context, False, x,
        weight=weight, bias=bias, out=out,
    )  # fmt: skip


def softmax(
    x: DLPackTensor,
    out: DLPackTensor | None = None,
    stream: object = None,
    *,
    log: bool = False,
    epilogue: str | None = None,
    operands: Operands | None = None,
    quantize: Quantize = None,
    scale: DLPackTensor | None = None,
    out_dtype: object = None,
    dynamic: str = "mn",
    context: Context | None = None,
) -> Any:
    """Computes softmax, or with `log` its logarithm, along the last axis. See `layer_norm`.

    The length of a row is dynamic, as attention's is; `dynamic="m"` compiles it in.
    """
    op = "log_softmax" if log else "softmax"
    options = op, dynamic, _dtype(out_dtype), epilogue or "", quantize
    quantizes = quantize is not None
    return _run(
        describe, options, {}, operands, stream, context, quantizes, x, out=out, scale=scale
    )


def quantize(
    x: DLPackTensor,
    out_dtype: object = None,
    out: DLPackTensor | None = None,
    stream: object = None,
    *,
    group: int | None = None,
    scale: DLPackTensor | None = None,
    epilogue: str | None = None,
    operands: Operands | None = None,
    dynamic: str = "m",
    context: Context | None = None,
) -> Any:
    """Returns x as fp8 or int8, and the scales by which `gemm` restores it. See `layer_norm`.

    There is a scale for each row, or for each `group` elements of one. An epilogue comes first.
    `out_dtype` may also name a format: "mxfp4", "mxfp8" or "nvfp4".
    """
    if out is None and out_dtype is None:
        raise ArgumentError("give out_dtype or out, of an fp8 type or int8")
    by: str | int = "row" if group is None else index(group)
    if isinstance(out_dtype, str) and out_dtype in FORMATS:
        if group not in (None, size := FORMATS[out_dtype][1]):
            raise ArgumentError(f"group is {group}, but {out_dtype} has groups of {size}")
        by, out_dtype = out_dtype, None
    options = "quantize", dynamic, _dtype(out_dtype), epilogue or "", by
    return _run(describe, options, {}, operands, stream, context, True, x, out=out, scale=scale)
