"""torch.vmap's rules. An argument's `dims` entry is its mapped axis, or None."""

from collections.abc import Sequence
from math import prod
from typing import Any

import torch
from torch import Tensor

from ck_jit.torch import _results

Dims = Sequence[int | None]


def members(dims: Dims, *tensors: Any) -> list[Any]:
    """Stand-ins for one member of each, to check: a mapped axis must not pass for a missing one."""
    return [
        x if dim is None else x.new_empty(()).expand(x.shape[:dim] + x.shape[dim + 1 :])
        for x, dim in zip(tensors, dims, strict=False)
    ]


def leading(x: Tensor, dim: int | None, rank: int) -> Tensor:
    """With the mapped axis before `rank` others, so that it broadcasts with no other."""
    if dim is None:
        return x
    return x.movedim(dim, 0)[(slice(None), *(None,) * (rank + 1 - x.ndim))]


def matmul(
    info: object, dims: Dims, a: Tensor, b: Tensor, dynamic: str = "m"
) -> tuple[Tensor, int]:
    shape, _ = _results.matmul(*members(dims, a, b))
    a, b = leading(a, dims[0], len(shape)), leading(b, dims[1], len(shape))
    return torch.ops.ck_jit.matmul(a, b, dynamic), 0


def linear(
    info: object, dims: Dims, x: Tensor, weight: Tensor, bias: Tensor | None = None
) -> tuple[Tensor, int]:
    x_dim, weight_dim, bias_dim = (*dims, None)[:3]
    shape, _ = _results.linear(*members(dims, x, weight, bias))
    x = leading(x, x_dim, len(shape))
    if weight_dim is None and bias_dim is None:
        return torch.ops.ck_jit.linear(x, weight, bias), 0
    if weight_dim is None:
        out = torch.ops.ck_jit.linear(x, weight)
    else:
        rows = x.reshape(*x.shape[: x.ndim - len(shape)], prod(shape[:-1]), x.shape[-1])
        out = torch.ops.ck_jit.matmul(rows, weight.movedim(weight_dim, 0).mT)
        out = out.reshape(out.shape[0], *shape)
    return out if bias is None else out + leading(bias, bias_dim, len(shape)), 0
