"""The operators with the signatures of torch.nn.functional."""

from collections.abc import Sequence
from math import prod
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from ck_jit._errors import ArgumentError
from ck_jit._torch_launch import is_direct, needs_gradient
from ck_jit.torch import _autocast
from ck_jit.torch._functions import needs_stock_operator
from ck_jit.torch._library import ops
from ck_jit.torch._rows.operators import DIRECT

_F32_EPS, _F64_EPS = (torch.finfo(x).eps for x in (torch.float32, torch.float64))
_HALVES = torch.float16, torch.bfloat16


def _norm(op: str, direct: bool, eps: float, tensors: Sequence[Any], *groups: int) -> Tensor:
    x = tensors[0]
    args = x, _autocast.widened_type(op, x), float(eps), *tensors[1:], *groups
    out: Tensor
    if not direct:
        out = getattr(ops, op)(*args)[0]
    else:
        kernel, record = DIRECT[op]
        out = record(*args) if needs_gradient(tensors) else kernel(*args, statistics=False)[0]
    return out


def _row_norm(
    op: str, direct: bool, eps: float, tensors: Sequence[Any], normalized_shape: Sequence[int]
) -> Tensor:
    x, shape = tensors[0], tuple(normalized_shape)
    if not shape or tuple(x.shape)[-len(shape) :] != shape:
        raise ArgumentError(
            f"input has the shape {tuple(x.shape)}, which does not end in normalized_shape, {shape}"
        )
    if len(shape) == 1:
        return _norm(op, direct, eps, tensors)
    flat = [x.reshape(*x.shape[: -len(shape)], prod(shape))]
    for name, y in zip(("weight", "bias"), tensors[1:], strict=False):
        if y is not None and y.shape != shape:
            raise ArgumentError(f"{name} has the shape {tuple(y.shape)}, but must have {shape}")
        flat.append(y if y is None else y.flatten())
    return _norm(op, direct, eps, flat).view(x.shape)


def rms_norm(
    input: Tensor,
    normalized_shape: Sequence[int],
    weight: Tensor | None = None,
    eps: float | None = None,
) -> Tensor:
    """As `torch.nn.functional.rms_norm`. By default eps is float32's, or float64's for that type."""
    tensors = input, weight
    direct = is_direct(tensors)
    if not direct and needs_stock_operator(*tensors):
        return F.rms_norm(input, list(normalized_shape), weight, eps)
    if eps is None:
        eps = _F64_EPS if input.dtype == torch.float64 else _F32_EPS
    return _row_norm("rms_norm", direct, eps, tensors, normalized_shape)


def layer_norm(
    input: Tensor,
    normalized_shape: Sequence[int],
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Tensor:
    """As `torch.nn.functional.layer_norm`."""
    tensors = input, weight, bias
    direct = is_direct(tensors)
    if not direct and needs_stock_operator(*tensors):
        return F.layer_norm(input, normalized_shape, weight, bias, eps)
    return _row_norm("layer_norm", direct, eps, tensors, normalized_shape)


def group_norm(
    input: Tensor,
    num_groups: int,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Tensor:
    """As `torch.nn.functional.group_norm`. If the input has its channels last, so has the result."""
    tensors = input, weight, bias
    direct = is_direct(tensors)
    if not direct and needs_stock_operator(*tensors):
        return F.group_norm(input, num_groups, weight, bias, eps)
    return _norm("group_norm", direct, eps, tensors, num_groups)


def _softmax(
    x: Tensor, dim: int | None, stacklevel: int, dtype: torch.dtype | None, log: bool
) -> Tensor:
    direct = is_direct((x,))
    if dim is None:
        name = "log_softmax" if log else "softmax"
        dim = F._get_softmax_dim(name, x.ndim, stacklevel + 1)  # type: ignore[attr-defined]
    if not direct and needs_stock_operator(x):
        return x.log_softmax(dim, dtype=dtype) if log else x.softmax(dim, dtype=dtype)
    if dtype is None:
        dtype = _autocast.widened_type("softmax", x)
    elif dtype != torch.float32 or x.dtype not in _HALVES:  # which the kernel widens itself
        x = x.to(dtype)

    is_last = x.ndim > 0 and dim in (-1, x.ndim - 1)
    rows = x if is_last else torch.atleast_1d(x).movedim(dim, -1)
    out: Tensor
    if not direct:
        out = ops.softmax(rows, dtype, log)
    else:
        kernel, record = DIRECT["softmax"]
        out = (record if needs_gradient((x,)) else kernel)(rows, dtype, log)
    return out if is_last else out.movedim(-1, dim).contiguous().view(x.shape)


def softmax(
    input: Tensor, dim: int | None = None, _stacklevel: int = 3, dtype: torch.dtype | None = None
) -> Tensor:
    """As `torch.nn.functional.softmax`. For any `dim` but the last, input and result are copied."""
    return _softmax(input, dim, _stacklevel, dtype, False)


def log_softmax(
    input: Tensor, dim: int | None = None, _stacklevel: int = 3, dtype: torch.dtype | None = None
) -> Tensor:
    """As `torch.nn.functional.log_softmax`, with the copies of `softmax`."""
    return _softmax(input, dim, _stacklevel, dtype, True)
