"""The products on real tensors, below autograd."""

from contextlib import suppress
from dataclasses import replace
from math import prod
from typing import Any

import torch
from torch import Tensor

from ck_jit import _gemm_problem
from ck_jit._errors import ArgumentError
from ck_jit._expression import operand_label
from ck_jit._frameworks import PYTORCH
from ck_jit._launch import Description, Specs, Tensors
from ck_jit._placement import StrideError, merged_stride
from ck_jit._spec import Spec, dtype_named
from ck_jit.torch import _results
from ck_jit.torch._ahead import prefetch
from ck_jit.torch._copies import launch
from ck_jit.torch._math import math_for
from ck_jit.torch._swapped import take_layers_beside

BIAS_EPILOGUE = "acc + bias[n]"
_BIAS = operand_label("bias")


def _dense(x: Tensor) -> Tensor:
    """Copies all but packed matrices, of either layout."""
    return x if x.ndim >= 2 and x.mT.is_contiguous() else x.contiguous()


def all_dense(tensors: Tensors) -> Tensors:
    return {name: x if x is None else _dense(x) for name, x in tensors.items()}


def _describe_biased(specs: Specs, out_dtype: str | None, math: str) -> Description:
    epilogue = BIAS_EPILOGUE if _BIAS in specs else ""
    return _gemm_problem.describe(specs, out_dtype, epilogue, math, "m")


def _describe_linear(specs: Specs, math: str) -> Description:
    x, weight = specs["x"], specs["weight"]
    rows, k = prod(x.shape[:-1]), x.shape[-1]
    stride = merged_stride(x.shape[:-1], x.strides[:-1]) if rows > 1 and k > 0 else k
    # A transposed x is copied too, so that a warmed layer has every kernel that it asks for.
    if stride is None or (x.strides[-1] != 1 and k > 1 and rows > 0):
        raise StrideError("x", x, "it must be row-major")
    factors = {"a": x._replace(shape=(rows, k), strides=(stride, 1)), "b": weight.permuted((1, 0))}
    product = _describe_biased({**specs, **factors}, None, math)
    out = Spec.packed(x.dtype, (*x.shape[:-1], weight.shape[0]), x.device)
    return replace(product, outputs={"out": out}, names={**product.names, "x": "a", "weight": "b"})


def _dense_layer(tensors: Tensors) -> Tensors:
    return all_dense(tensors) | {"x": tensors["x"].contiguous()}


def _prefetch_gradients(w: Spec, rows: int, is_trained: bool, math: str) -> None:
    if 1 not in w.strides:
        return
    grad, inputs = (Spec.packed(w.dtype, (rows, size), w.device) for size in w.shape)
    prefetch(_gemm_problem.describe, (None, "", math, "m"), {"a": grad, "b": w}, {})
    if is_trained:
        a, b = (grad, inputs) if w.strides[1] == 1 else (inputs, grad)
        prefetch(
            _gemm_problem.describe, (None, "", math, "mk"), {"a": a.permuted((1, 0)), "b": b}, {}
        )


def _meet_layer(x: Tensor, weight: Tensor, bias: Tensor | None) -> None:
    """Checks a new call. The kernels of its gradients, and of a new model's other layers, are
    compiled beside its own."""
    _results.linear(x, weight, bias)
    own, rows, math = PYTORCH.spec("weight", weight), prod(x.shape[:-1]), math_for(x)
    layers = dict.fromkeys(
        (own._replace(shape=tuple(w.shape), strides=w.stride()), b is not None, w.requires_grad)
        for w, b in [(weight, bias), *take_layers_beside(weight)]
    )
    with suppress(ArgumentError):  # such a layer's own call copies it, or says what is wrong
        for w, has_bias, _ in list(layers)[1:]:
            specs = {"x": Spec.packed(w.dtype, (rows, w.shape[1]), w.device), "weight": w}
            if has_bias:
                specs[_BIAS] = Spec.packed(w.dtype, w.shape[:1], w.device)
            prefetch(_describe_linear, (math,), specs, {})
        for w, _, is_trained in reversed(layers) if x.requires_grad else ():
            _prefetch_gradients(w, rows, is_trained, math)


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    tensors = {"x": x, "weight": weight, _BIAS: bias}
    return launch(_describe_linear, (math_for(x),), tensors, {}, _meet_layer, _dense_layer)[0]


def dense_factors(tensors: Tensors) -> Tensors:
    dense = all_dense(tensors)
    if any(dense[name] is not x for name, x in tensors.items()):
        return dense
    # They broadcast by turns, in more runs than the library has levels of batch.
    batch = torch.broadcast_shapes(tensors["a"].shape[:-2], tensors["b"].shape[:-2])
    return tensors | {x: tensors[x].expand(*batch, -1, -1).contiguous() for x in "ab"}


def matmul(a: Tensor, b: Tensor, dynamic: str = "m") -> Tensor:
    options, tensors = (None, "", math_for(a), dynamic), {"a": a, "b": b}
    return launch(_gemm_problem.describe, options, tensors, {}, _results.matmul, dense_factors)[0]


def _describe_scaled(specs: Specs, out_dtype: torch.dtype, math: str) -> Description:
    return _describe_biased(specs, dtype_named("out_dtype", out_dtype), math)


def _check_scaled(*tensors: Any) -> None:
    _results.scaled_mm(*tensors[:-1])


def scaled_mm(
    a: Tensor,
    b: Tensor,
    a_scale: Tensor | None,
    b_scale: Tensor | None,
    bias: Tensor | None = None,
    out_dtype: torch.dtype | None = None,
    b_zero: Tensor | None = None,
) -> Tensor:
    options = out_dtype or _results.scaled_dtype(a), math_for(a)
    tensors = {
        "a": a,
        "b": b,
        "a_scale": a_scale,
        "b_scale": b_scale,
        _BIAS: bias,
        "b_zero": b_zero,
    }
    return launch(_describe_scaled, options, tensors, {}, _check_scaled, all_dense)[0]
