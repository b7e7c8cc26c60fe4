"""Norms and softmax."""

from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor

from ck_jit._errors import ArgumentError
from ck_jit.torch._aten.registry import serves
from ck_jit.torch._rows import functions, kernels


def _check_alike(x: Tensor, *others: Tensor | None) -> None:
    """What a mix of types gives differs among PyTorch's devices and releases."""
    for y in others:
        if y is not None and y.dtype != x.dtype:
            raise ArgumentError(f"the tensors mix {x.dtype} and {y.dtype}")
    if x.numel() == 0:
        raise ArgumentError("the input is empty")


def _as_rows(shape: Sequence[int], *tensors: Tensor | None) -> Sequence[Tensor | None]:
    """The first is the input, and all end in the normalised axes, which become one."""
    count = len(shape)
    for x in tensors:
        if x is not None and (count == 0 or list(x.shape[-count:]) != shape):
            raise ArgumentError(f"a tensor of {tuple(x.shape)} does not end in {tuple(shape)}")
    return tensors if count == 1 else [x if x is None else x.flatten(-count) for x in tensors]


@serves("norms", "native_layer_norm")
def _layer_norm(
    x: Tensor, shape: Sequence[int], weight: Tensor | None, bias: Tensor | None, eps: float
) -> tuple[Tensor, ...]:
    _check_alike(x, weight, bias)
    rows, weight, bias = _as_rows(shape, x, weight, bias)
    assert rows is not None
    out, mean, rstd = kernels.norm("layer_norm", rows, None, eps, weight, bias)
    if x.is_cpu:  # where PyTorch's statistics have the input's type
        mean, rstd = mean.to(x.dtype), rstd.to(x.dtype)
    kept = (*mean.shape, *(1,) * len(shape))
    return out if rows is x else out.view(x.shape), mean.view(kept), rstd.view(kept)


@serves("norms", "native_layer_norm_backward")
def _layer_norm_backward(
    grad: Tensor,
    x: Tensor,
    shape: Sequence[int],
    mean: Tensor,
    rstd: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    wanted: Sequence[bool],
) -> tuple[Tensor | None, ...]:
    _check_alike(x, grad, weight, bias)
    rows, dy, weight = _as_rows(shape, x, grad, weight)
    assert rows is not None and dy is not None
    wide = torch.promote_types(x.dtype, torch.float32)
    mean, rstd = (y.reshape(rows.shape[:-1]).to(wide) for y in (mean, rstd))
    of_weight, of_bias = wanted[1] and weight is not None, wanted[2] and bias is not None
    dx, *others = kernels.norm_backward(
        dy, rows, weight, mean, rstd, "layer_norm", 0.0, 1, of_weight, x.dtype if of_bias else None
    )
    return (
        dx.view(x.shape) if wanted[0] else None,
        others[0].view(shape) if of_weight else None,
        others[-1].view(shape) if of_bias else None,
    )


@serves("norms", "rms_norm", composite=True)
def _rms_norm(
    x: Tensor, shape: Sequence[int], weight: Tensor | None = None, eps: float | None = None
) -> Tensor:
    _check_alike(x, weight)
    if x.ndim > 3 and not x.is_contiguous():
        raise ArgumentError("PyTorch's result may have its channels last")
    return functions.rms_norm(x, shape, weight, eps)


def as_stock_group_norm_lies(x: Tensor) -> Tensor:
    """PyTorch keeps channels last only on the CPU, and only in 2 and 3 dimensions."""
    return x if x.is_cpu and x.ndim in (4, 5) else x.contiguous()


# As a whole, since native_group_norm has its statistics in 16 bits.
@serves("norms", "group_norm", composite=True)
def _group_norm(
    x: Tensor,
    groups: int,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
    cudnn_enabled: bool = True,
) -> Tensor:
    _check_alike(x, weight, bias)
    return functions.group_norm(as_stock_group_norm_lies(x), groups, weight, bias, eps)


def _check_axis(x: Tensor, dim: int) -> None:
    if x.ndim == 0 or dim not in (-1, x.ndim - 1):
        raise ArgumentError("the axis is not the last")


def _softmax(log: bool, x: Tensor, dim: int, widens: bool) -> Tensor:
    _check_axis(x, dim)
    return kernels.softmax(x, torch.float32 if widens else None, log)


def _softmax_backward(log: bool, grad: Tensor, out: Tensor, dim: int, dtype: torch.dtype) -> Tensor:
    _check_axis(out, dim)
    return kernels.softmax_backward(grad, out, dtype, log)


for _name, _log in (("_softmax", False), ("_log_softmax", True)):
    serves("softmax", _name)(partial(_softmax, _log))
    serves("softmax", f"{_name}_backward_data")(partial(_softmax_backward, _log))
