"""The operators' checks, and their results' shapes and types, for real and fake tensors alike."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ck_jit._errors import ArgumentError
from ck_jit._gemm_problem import batch_of
from ck_jit._launch import check_dynamic
from ck_jit._spec import dtype_named
from ck_jit.torch._dequantised import depth_of, scaling_in

Result = tuple[Sequence[Any], torch.dtype]

FLOATS = (torch.float64, torch.float32, torch.float16, torch.bfloat16)


def check_devices(**tensors: Tensor | None) -> None:
    (first, device), *others = ((name, x.device) for name, x in tensors.items() if x is not None)
    for name, other in others:
        if other != device:
            raise ArgumentError(f"{name} is on {other}, but {first} is on {device}")


def check_floats(**tensors: Tensor | None) -> None:
    (first, dtype), *others = ((name, x.dtype) for name, x in tensors.items() if x is not None)
    if dtype not in FLOATS:
        raise ArgumentError(
            f"{first} is {dtype}, but must be float64, float32, float16 or bfloat16. "
            "scaled_mm takes 8-bit types"
        )
    for name, other in others:
        if other != dtype:
            raise ArgumentError(f"{name} is {other}, but {first} is {dtype}")


def _check_bias(bias: Tensor | None, n: int) -> None:
    if bias is not None and (bias.ndim != 1 or bias.shape[0] != n):
        raise ArgumentError(f"bias has the shape {tuple(bias.shape)}, but must have ({n},)")


def _shape_error(rule: str, **tensors: Tensor) -> ArgumentError:
    (first, x), (second, y) = tensors.items()
    return ArgumentError(
        f"{first} has the shape {tuple(x.shape)} and {second} has {tuple(y.shape)}, "
        f"but they must be {rule}"
    )


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Result:
    check_devices(x=x, weight=weight, bias=bias)
    check_floats(x=x, weight=weight, bias=bias)
    if x.ndim < 1 or weight.ndim != 2 or x.shape[-1] != weight.shape[1]:
        raise _shape_error("(..., k) and (n, k)", x=x, weight=weight)
    _check_bias(bias, weight.shape[0])
    return (*x.shape[:-1], weight.shape[0]), x.dtype


def matmul(a: Tensor, b: Tensor, dynamic: str = "m") -> Result:
    check_devices(a=a, b=b)
    check_floats(a=a, b=b)
    check_dynamic(dynamic, "mnk")
    if a.ndim < 2 or b.ndim < 2 or a.shape[-1] != b.shape[-2]:
        raise _shape_error("(..., m, k) and (..., k, n)", a=a, b=b)
    return (*batch_of(tuple(a.shape), tuple(b.shape)), a.shape[-2], b.shape[-1]), a.dtype


def scaled_dtype(a: Tensor) -> torch.dtype:
    return a.dtype if a.dtype in FLOATS else torch.bfloat16


def scaled_mm(
    a: Tensor,
    b: Tensor,
    a_scale: Tensor | None,
    b_scale: Tensor | None,
    bias: Tensor | None = None,
    out_dtype: torch.dtype | None = None,
    b_zero: Tensor | None = None,
) -> Result:
    check_devices(a=a, b=b, a_scale=a_scale, b_scale=b_scale, bias=bias)
    dtype_named("a", a.dtype)
    dtype_named("b", b.dtype)
    if a.ndim != 2 or b.ndim != 2 or depth_of(a, False) != depth_of(b, True):
        raise _shape_error("(m, k) and (k, n)", a=a, b=b)
    for name, scale in (("a_scale", a_scale), ("b_scale", b_scale)):
        if scale is not None:
            scaling_in(name, a, b, scale, name == "b_scale")
    _check_bias(bias, b.shape[1])
    return (a.shape[0], b.shape[1]), out_dtype or scaled_dtype(a)
