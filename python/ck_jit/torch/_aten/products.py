"""mm and its relatives. They take only what PyTorch's take, so that a bad call gets its error."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import Parameter

from ck_jit import _gemm_problem
from ck_jit._errors import ArgumentError
from ck_jit._expression import operand_label
from ck_jit._launch import Description, Numbers, Specs, Tensors
from ck_jit._spec import dtype_named
from ck_jit.torch._aten.registry import serves
from ck_jit.torch._copies import launch
from ck_jit.torch._kernels import BIAS_EPILOGUE, all_dense
from ck_jit.torch._math import math_for

_BIAS = operand_label("bias")
_HALVES = "f16", "bf16"
_FLOATS = "f64", "f32", *_HALVES


def _dynamic(b: Tensor) -> str:
    """Only a weight's sizes are known to come again. Any others could compile at every call."""
    return "m" if type(b._base) is Parameter or type(b) is Parameter else "mnk"


def _check_factors(specs: Specs, ranks: tuple[int, int], types: Sequence[str]) -> None:
    a, b = specs["a"], specs["b"]
    if (len(a.shape), len(b.shape)) != ranks or a.shape[:-2] not in ((), b.shape[:-2]):
        raise ArgumentError(f"the factors have the shapes {a.shape} and {b.shape}")
    if a.dtype not in types or b.dtype not in types:
        raise ArgumentError(f"the factors have the types {a.dtype} and {b.dtype}")


def _describe(
    specs: Specs, rank: int, out_dtype: torch.dtype | None, function: str, math: str, dynamic: str
) -> Description:
    a = specs["a"].dtype
    _check_factors(specs, (rank, rank), [a] if a in _FLOATS else [])
    result = a if out_dtype is None else dtype_named("out_dtype", out_dtype)
    if result != a and (result != "f32" or a not in _HALVES):
        raise ArgumentError(f"factors of {a} give no {result}")
    if (addend := specs.get(_BIAS) or specs.get("c")) and addend.dtype not in (a, result):
        raise ArgumentError(f"the addend is {addend.dtype}, and the factors are {a}")
    if _BIAS in specs and specs[_BIAS].shape != specs["b"].shape[-1:]:
        raise ArgumentError(f"the addend has the shape {specs[_BIAS].shape}")
    epilogue = BIAS_EPILOGUE if _BIAS in specs else "acc" if function else ""
    epilogue = f"{function}({epilogue})" if function else epilogue
    return _gemm_problem.describe(specs, result, epilogue, math, dynamic)


def _dense_inputs(tensors: Tensors) -> Tensors:
    return tensors | all_dense({name: x for name, x in tensors.items() if name != "out"})


def _run(describe: Any, options: Any, tensors: Tensors, numbers: Numbers, out: Any) -> Tensor:
    if out is None:
        return launch(describe, options, tensors, numbers, None, all_dense)[0]
    a, b = tensors["a"], tensors["b"]
    if out.numel() == 0 and a.ndim > 1 and b.ndim > 1:
        out.resize_(*a.shape[:-1], b.shape[-1])
    launch(describe, options, {**tensors, "out": out}, numbers, None, _dense_inputs)
    result: Tensor = out
    return result


def _mm(
    rank: int, a: Tensor, b: Tensor, out_dtype: torch.dtype | None = None, *, out: Any = None
) -> Tensor:
    options = rank, out_dtype, "", math_for(a), _dynamic(b)
    return _run(_describe, options, {"a": a, "b": b}, {}, out)


def _broadcast(addend: Tensor, a: Tensor, b: Tensor) -> Tensor:
    try:
        return addend.expand(*a.shape[:-1], *b.shape[-1:])
    except RuntimeError:
        raise ArgumentError(f"the addend has the shape {tuple(addend.shape)}") from None


def _addmm(
    rank: int,
    addend: Tensor,
    a: Tensor,
    b: Tensor,
    out_dtype: torch.dtype | None = None,
    *,
    beta: Any = 1,
    alpha: Any = 1,
    out: Any = None,
    function: str = "",
) -> Tensor:
    if isinstance(alpha, complex) or isinstance(beta, complex):
        raise ArgumentError("alpha or beta is complex")
    tensors, numbers = {"a": a, "b": b}, {"alpha": float(alpha)}
    if beta == 1 and addend.ndim == 1 and addend.numel() > 1:
        tensors[_BIAS] = addend
    elif beta == 0:
        _broadcast(addend, a, b)
    else:
        tensors["c"], numbers["beta"] = _broadcast(addend, a, b), float(beta)
    options = rank, out_dtype, function, math_for(a), _dynamic(b)
    return _run(_describe, options, tensors, numbers, out)


def _addmm_in_place(rank: int, addend: Tensor, a: Tensor, b: Tensor, **factors: Any) -> Tensor:
    if addend.numel() == 0:
        raise ArgumentError("the addend is empty")
    return _addmm(rank, addend, a, b, out=addend, **factors)


for _rank, _plain, _added in ((2, "mm", "addmm"), (3, "bmm", "baddbmm")):
    _forms = "", ".out", ".dtype", ".dtype_out"
    serves("products", *(_plain + x for x in _forms))(partial(_mm, _rank))
    serves("products", *(_added + x for x in _forms))(partial(_addmm, _rank))
    serves("products", _added + "_")(partial(_addmm_in_place, _rank))


@serves("products", "_addmm_activation", "_addmm_activation.out")
def _activated(addend: Tensor, a: Tensor, b: Tensor, use_gelu: bool = False, **rest: Any) -> Tensor:
    # PyTorch's GELU is by tanh on a GPU, as the vendors' epilogues have it.
    function = "relu" if not use_gelu else "gelu_tanh" if a.is_cuda else "gelu"
    return _addmm(2, addend, a, b, function=function, **rest)


def _describe_integers(specs: Specs, dynamic: str) -> Description:
    _check_factors(specs, (2, 2), ["i8"])
    return _gemm_problem.describe(specs, "i32", dynamic=dynamic)


@serves("products", "_int_mm", "_int_mm.out")
def _int_mm(a: Tensor, b: Tensor, *, out: Any = None) -> Tensor:
    return _run(_describe_integers, (_dynamic(b),), {"a": a, "b": b}, {}, out)


def _describe_scaled(specs: Specs, out_dtype: torch.dtype, dynamic: str) -> Description:
    ranks = 2, 3 if "group_offsets" in specs else 2
    _check_factors(specs, ranks, ["f8e4m3", "f8e5m2", "f8e4m3fnuz", "f8e5m2fnuz"])
    if {specs["a_scale"].dtype, specs["b_scale"].dtype} != {"f32"}:
        raise ArgumentError("8-bit scales lie in the vendor's own order")
    epilogue = BIAS_EPILOGUE if _BIAS in specs else ""
    result = dtype_named("out_dtype", out_dtype)
    return _gemm_problem.describe(specs, result, epilogue, dynamic=dynamic)


@serves("products", "_scaled_mm", "_scaled_mm.out")
def _scaled_mm(
    a: Tensor,
    b: Tensor,
    a_scale: Tensor,
    b_scale: Tensor,
    bias: Tensor | None = None,
    result_scale: Tensor | None = None,
    out_dtype: torch.dtype | None = None,
    fast_sums: bool = False,
    *,
    out: Any = None,
) -> Tensor:
    if result_scale is not None:
        raise ArgumentError("the result has a scale")
    tensors = {"a": a, "b": b, "a_scale": a_scale, "b_scale": b_scale, _BIAS: bias}
    return _run(_describe_scaled, (out_dtype or a.dtype, _dynamic(b)), tensors, {}, out)


@serves("products", "_scaled_mm_v2", "_scaled_mm_v2.out")
def _scaled_mm_by_recipe(
    a: Tensor,
    b: Tensor,
    a_scales: Sequence[Tensor],
    a_recipe: Sequence[int],
    a_swizzle: Sequence[int],
    b_scales: Sequence[Tensor],
    b_recipe: Sequence[int],
    b_swizzle: Sequence[int],
    bias: Tensor | None,
    out_dtype: torch.dtype | None,
    contraction: Sequence[int] = (),
    fast_sums: bool = False,
    *,
    out: Any = None,
) -> Tensor:
    by_tensor, by_row = [0], [1]
    if a_recipe != b_recipe or a_recipe not in (by_tensor, by_row):
        raise ArgumentError("the scales are neither by tensor nor by row")
    if contraction or any(a_swizzle) or any(b_swizzle) or (len(a_scales), len(b_scales)) != (1, 1):
        raise ArgumentError("the scales are swizzled, or other axes are contracted")
    return _scaled_mm(a, b, a_scales[0], b_scales[0], bias, None, out_dtype, out=out)


def _offsets(ends: Tensor | None, bias: Tensor | None, b: Tensor, dtype: torch.dtype) -> Tensor:
    if ends is None or ends.ndim != 1 or ends.numel() == 0 or bias is not None:
        raise ArgumentError("the groups have a bias, or no offsets")
    if b.ndim < 2 or b.shape[-1] * dtype.itemsize % 16:
        raise ArgumentError("PyTorch would pad the result's rows")
    return torch.constant_pad_nd(ends, (1, 0))


def _describe_grouped(specs: Specs, math: str, dynamic: str) -> Description:
    a = specs["a"].dtype
    _check_factors(specs, (2, len(specs["b"].shape)), [a] if a in _FLOATS else [])
    # PyTorch too leaves the rows past the last group unwritten.
    description = _gemm_problem.describe(specs, None, "", math, dynamic)
    return replace(description, zeroed=len(specs["b"].shape) == 2)


@serves("products", "_grouped_mm")
def _grouped_mm(
    a: Tensor,
    b: Tensor,
    ends: Tensor | None = None,
    bias: Tensor | None = None,
    out_dtype: torch.dtype | None = None,
) -> Tensor:
    if out_dtype not in (None, a.dtype):
        raise ArgumentError(f"the factors are {a.dtype}, and the result is {out_dtype}")
    if a.ndim == 3 and b.ndim == 3 and ends is None and bias is None:
        return _mm(3, a, b)
    tensors = {"a": a, "b": b, "group_offsets": _offsets(ends, bias, b, a.dtype)}
    if a.ndim == 3 and b.ndim == 2:  # the groups divide b's columns
        tensors |= {"a": b.T, "b": a.mT}
        return _run(_describe_grouped, (math_for(a), "m"), tensors, {}, None).T.contiguous()
    return _run(_describe_grouped, (math_for(a), "m" if b.ndim == 3 else "mk"), tensors, {}, None)


@serves("products", "_scaled_grouped_mm")
def _scaled_grouped_mm(
    a: Tensor,
    b: Tensor,
    a_scale: Tensor,
    b_scale: Tensor,
    ends: Tensor | None = None,
    bias: Tensor | None = None,
    result_scale: Tensor | None = None,
    out_dtype: torch.dtype | None = None,
    fast_sums: bool = False,
) -> Tensor:
    if result_scale is not None or (a_scale.ndim, b_scale.ndim) != (1, 2):
        raise ArgumentError("the groups do not divide rows that each have a scale")
    dtype = out_dtype or torch.bfloat16
    tensors = {"a": a, "b": b, "a_scale": a_scale[:, None], "b_scale": b_scale[:, None]}
    tensors["group_offsets"] = _offsets(ends, bias, b, dtype)
    return _run(_describe_scaled, (dtype, "m"), tensors, {}, None)
