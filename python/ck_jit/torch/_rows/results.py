"""The operators' checks, and their fake kernels. A norm's first argument here is its name."""

import torch
from torch import Tensor

from ck_jit._errors import ArgumentError
from ck_jit.torch._results import check_devices, check_floats


def is_channels_last(op: str, x: Tensor) -> bool:
    """If so, results lie likewise. Otherwise they are contiguous."""
    return op == "group_norm" and not x.is_contiguous() and x.movedim(1, -1).is_contiguous()


def _like(op: str, x: Tensor, dtype: torch.dtype | None = None) -> Tensor:
    if is_channels_last(op, x):
        return x.new_empty(x.movedim(1, -1).shape, dtype=dtype).movedim(-1, 1)
    return x.new_empty(x.shape, dtype=dtype)


def check_rows(x: Tensor) -> None:
    check_floats(x=x)
    if x.ndim < 1:
        raise ArgumentError("x has the shape (), but must have an axis")


def check_norm(op: str, groups: int, x: Tensor, weight: Tensor | None, bias: Tensor | None) -> None:
    check_devices(x=x, weight=weight, bias=bias)
    check_rows(x)
    if op == "group_norm" and (x.ndim < 2 or groups < 1 or x.shape[1] % groups != 0):
        raise ArgumentError(
            f"x has the shape {tuple(x.shape)}, but must be (batch, channels, ...), "
            f"whose channels make {groups} groups"
        )
    size = x.shape[1 if op == "group_norm" else -1]
    for name, vector in (("weight", weight), ("bias", bias)):
        if vector is not None:
            check_floats(**{name: vector})
            if vector.ndim != 1 or vector.shape[0] != size:
                shape = tuple(vector.shape)
                raise ArgumentError(f"{name} has the shape {shape}, but must have ({size},)")


def norm(
    op: str,
    x: Tensor,
    dtype: torch.dtype | None,
    eps: float,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    groups: int = 1,
) -> tuple[Tensor, ...]:
    check_norm(op, groups, x, weight, bias)
    shape = (x.shape[0], groups) if op == "group_norm" else x.shape[:-1]
    wide = torch.promote_types(x.dtype, torch.float32)
    statistics = (x.new_empty(shape, dtype=wide) for _ in range(1 if op == "rms_norm" else 2))
    return _like(op, x, dtype), *statistics


def norm_backward(
    grad: Tensor,
    x: Tensor,
    weight: Tensor | None,
    mean: Tensor | None,
    rstd: Tensor,
    op: str,
    eps: float,
    groups: int,
    weight_gradient: bool,
    bias_dtype: torch.dtype | None,
) -> list[Tensor]:
    size = x.shape[1 if op == "group_norm" else -1]
    types = weight.dtype if weight is not None and weight_gradient else None, bias_dtype
    return [_like(op, x), *(x.new_empty(size, dtype=t) for t in types if t is not None)]


def softmax(x: Tensor, dtype: torch.dtype | None = None, log: bool = False) -> Tensor:
    check_rows(x)
    return x.new_empty(x.shape, dtype=dtype)


def softmax_backward(grad: Tensor, out: Tensor, dtype: torch.dtype, log: bool) -> Tensor:
    return out.new_empty(out.shape, dtype=dtype)
