"""ck_jit.gemm."""

from collections.abc import Mapping
from typing import Any, Literal

from ck_jit import _call
from ck_jit._context import Context
from ck_jit._errors import ArgumentError
from ck_jit._frameworks import DLPackTensor, Tensor
from ck_jit._gemm_problem import describe
from ck_jit._spec import dtype_named


def gemm(
    a: Tensor,
    b: DLPackTensor,
    out: Tensor | None = None,
    stream: object = None,
    *,
    c: DLPackTensor | None = None,
    alpha: float = 1.0,
    beta: float | None = None,
    out_dtype: object = None,
    epilogue: str | None = None,
    operands: Mapping[str, DLPackTensor | float] | None = None,
    a_scale: DLPackTensor | None = None,
    b_scale: DLPackTensor | None = None,
    b_zero: DLPackTensor | None = None,
    group_size: int | None = None,
    group_offsets: DLPackTensor | None = None,
    math: Literal["standard", "tf32", "flush_denormals", "keep_denormals"] = "standard",
    dynamic: str | None = None,
    context: Context | None = None,
) -> Tensor:
    """Computes epilogue(alpha * a @ b + beta * c). No tensor is copied: strides give the layouts.

    Args:
        a: (..., m, k), or in float4_e2m1fn_x2 (..., m, k / 2).
        b: (..., k, n), such as `weight.T`. The batches of the two broadcast. An int32 `b` is
            (k / 8, n), and holds the 4-bit weights of `pack_weights`. In float4_e2m1fn_x2 it
            is (k / 2, n).
        out: (..., m, n), which is written and returned. By default a new tensor of a's framework.
        stream: A framework's stream, or its handle. By default the framework's current one.
        c: Shaped like `out`, and may be `out`.
        alpha: Scales the product.
        beta: Scales `c`. By default 1 if there is a `c`.
        out_dtype: The type of a new `out`, as "f32" or the framework's own. By default a's, or
            int32 for plain int8, or bfloat16 for other 8-bit operands.
        epilogue: An expression such as "gelu(acc + bias[n])".
        operands: The epilogue's tensors and numbers, by name.
        a_scale: One value, (m, 1), (m, k / size) or (ceil(m / size), k / size).
        b_scale: One value, (1, n), (k / size, n) or (k / size, ceil(n / size)).
        b_zero: Zero points, like `b_scale`.
        group_size: That `size`, where the shapes leave it open. The last group may be short.
        group_offsets: int32, (groups + 1,). `b` is then (groups, k, n), and the rows of `a` from
            one offset up to the next are multiplied by that group's matrix. With a `b` of (k, n)
            the offsets divide k, and `out` is (groups, m, n).
        math: "tf32" may round float32 operands, and "flush_denormals" may take subnormal ones of
            16 bits for 0.
        dynamic: The sizes that are not compiled into the kernel, as in "mk". By default m, or n
            if `out` is column-major, or k if groups divide it.
        context: By default, the default context.

    Raises:
        ArgumentError: A tensor is on the wrong device, or has the wrong type, shape or strides.
        Error: There is no device or no compiler, or one of them failed.
    """
    tensors: dict[str, Any] = {"a": a, "b": b}
    numbers = {"alpha": alpha if type(alpha) is float else _call.number("alpha", alpha)}
    if out is not None:
        tensors["out"] = out
    if a_scale is not None:
        tensors["a_scale"] = a_scale
    if b_scale is not None:
        tensors["b_scale"] = b_scale
    if b_zero is not None:
        tensors["b_zero"] = b_zero
    if group_offsets is not None:
        tensors["group_offsets"] = group_offsets
    if c is not None:
        tensors["c"] = c
        numbers["beta"] = 1.0 if beta is None else _call.number("beta", beta)
    elif beta is not None and _call.number("beta", beta) != 0:
        raise ArgumentError(f"beta is {beta}, but there is no c. To add to out, pass c=out")
    if operands:
        _call.add_operands(operands, tensors, numbers)
    dtype = None if out_dtype is None else dtype_named("out_dtype", out_dtype)
    options = dtype, epilogue or "", math, dynamic, group_size
    made = _call.call(describe, options, tensors, numbers, stream, context)
    return made[0] if out is None else out
