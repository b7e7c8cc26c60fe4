"""The operators below autograd, on real and on fake tensors.

`names` has those of the operands and then of what the epilogue saves. `dtypes` has the result's type
and then the saved values'. The results come in that order too.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ck_jit import _expression, _gemm_problem, _rows_problem
from ck_jit._errors import ArgumentError
from ck_jit._expression import operand_label
from ck_jit._frameworks import dtype_in
from ck_jit._launch import Tensors
from ck_jit.torch._conv import kernels as conv_kernels
from ck_jit.torch._copies import contiguous, launch
from ck_jit.torch._dequantised import depth_of
from ck_jit.torch._kernels import dense_factors
from ck_jit.torch._math import math_for
from ck_jit.torch._rows import kernels as row_kernels
from ck_jit.torch._rows import results as row_results


def _like(result: Tensor, dtypes: Sequence[str]) -> list[Tensor]:
    layout = result.shape, result.stride()
    return [result.new_empty_strided(*layout, dtype=dtype_in(torch, x)) for x in dtypes]


def _labelled(names: str, tensors: Sequence[Tensor]) -> Tensors:
    return dict(zip(map(operand_label, names.split()), tensors, strict=True))


def fake_gemm(
    a: Tensor, b: Tensor, epilogue: str, names: str, operands: object, dtypes: str, *others: Any
) -> list[Tensor]:
    if a.ndim < 2 or b.ndim < 2 or depth_of(a, False) != depth_of(b, True):
        raise ArgumentError(
            f"a has the shape {tuple(a.shape)} and b has {tuple(b.shape)}, "
            "but they must be (..., m, k) and (..., k, n)"
        )
    n = b.shape[-1] // 2 if _expression.scan("gemm", epilogue).gated else b.shape[-1]
    shape = *_gemm_problem.batch_of(tuple(a.shape), tuple(b.shape)), a.shape[-2], n
    return [a.new_empty(shape, dtype=dtype_in(torch, x)) for x in dtypes.split()]


def gemm(
    a: Tensor,
    b: Tensor,
    epilogue: str,
    names: str,
    operands: Sequence[Tensor],
    dtypes: str,
    dynamic: str,
    b_scale: Tensor | None = None,
    b_zero: Tensor | None = None,
) -> list[Tensor]:
    dtype, _, of_saved = dtypes.partition(" ")
    if not of_saved and _expression.scan("gemm", epilogue).written:
        raise ArgumentError("an operator changes no operand, so only ck_jit.gemm can save to one")
    saved = fake_gemm(a, b, epilogue, names, operands, of_saved) if of_saved else []
    tensors = {"a": a, "b": b, "b_scale": b_scale, "b_zero": b_zero}
    tensors |= _labelled(names, [*operands, *saved])
    options = dtype, epilogue, math_for(a), dynamic
    return launch(_gemm_problem.describe, options, tensors, {}, None, dense_factors) + saved


def fake_conv(
    x: Tensor, weight: Tensor, epilogue: str, names: str, operands: object, dtypes: str, *rest: Any
) -> list[Tensor]:
    return _like(conv_kernels.fake_conv(x, weight, None, *rest), dtypes.split())


def conv(
    x: Tensor,
    weight: Tensor,
    epilogue: str,
    names: str,
    operands: Sequence[Tensor],
    dtypes: str,
    *settings: Any,
) -> list[Tensor]:
    dtype, _, of_saved = dtypes.partition(" ")
    saved = fake_conv(x, weight, epilogue, names, operands, of_saved, *settings) if of_saved else []
    labelled = _labelled(names, [*operands, *saved])
    return [conv_kernels.fused(x, weight, epilogue, labelled, dtype, settings), *saved]


def fake_add_norm(x: Tensor, *others: Any) -> list[Tensor]:
    return [x.new_empty(x.shape), x.new_empty(x.shape)]


def add_norm(
    x: Tensor, residual: Tensor, op: str, eps: float, weight: Tensor | None, bias: Tensor | None
) -> list[Tensor]:
    """The norm of x + residual, and that sum."""
    tensors = {"x": x, "residual": residual, "weight": weight, "bias": bias}
    return launch(_rows_problem.describe, (op, "m"), tensors, {"eps": eps}, None, contiguous)


def fake_group_norm(x: Tensor, epilogue: str, *others: Any) -> list[Tensor]:
    return [row_results.norm("group_norm", x, *others)[0]]


def group_norm(
    x: Tensor,
    epilogue: str,
    dtype: torch.dtype | None,
    eps: float,
    weight: Tensor | None,
    bias: Tensor | None,
    groups: int,
) -> list[Tensor]:
    settings = dtype, eps, weight, bias, groups
    return list(row_kernels.norm("group_norm", x, *settings, statistics=False, epilogue=epilogue))
