"""The operators on real tensors, below autograd. A norm's first argument here is its name."""

from collections.abc import Callable
from functools import cache, partial

import torch
from torch import Tensor

from ck_jit import _rows_problem
from ck_jit._launch import Tensors
from ck_jit._spec import dtype_named
from ck_jit.torch._copies import contiguous, launch
from ck_jit.torch._rows import results


@cache
def _name(dtype: torch.dtype | None) -> str | None:
    return None if dtype is None else dtype_named("dtype", dtype)


@cache
def _check(op: str, groups: int) -> Callable[..., None]:
    return partial(results.check_norm, op, groups)


def _channels_last(tensors: Tensors) -> Tensors:
    """For a call whose x lies so already."""
    copies = contiguous({name: x for name, x in tensors.items() if name not in ("x", "dy")})
    if "dy" in tensors and not tensors["dy"].movedim(1, -1).is_contiguous():
        copies["dy"] = tensors["dy"].movedim(1, -1).contiguous().movedim(-1, 1)
    return tensors | copies


def norm(
    op: str,
    x: Tensor,
    dtype: torch.dtype | None,
    eps: float,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    groups: int = 1,
    statistics: bool = True,
    epilogue: str = "",
) -> tuple[Tensor, ...]:
    """Gives the result and then, as the backward pass needs them, the mean (not of RMS) and rstd."""
    tensors, numbers = {"x": x, "weight": weight, "bias": bias}, {"eps": eps}
    check = _check(op, groups)
    if op != "group_norm":
        options = op, "m", _name(dtype), epilogue, None, statistics
        return tuple(launch(_rows_problem.describe, options, tensors, numbers, check, contiguous))
    last = x.ndim > 2 and results.is_channels_last(op, x)
    describe, relayout = _rows_problem.describe_group_norm, _channels_last if last else contiguous
    image_options = groups, last, _name(dtype), epilogue, 1, statistics
    return tuple(launch(describe, image_options, tensors, numbers, check, relayout))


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
    last = results.is_channels_last(op, x)
    options = op, groups, last, weight_gradient, _name(bias_dtype)
    tensors = {"x": x, "dy": grad, "weight": weight, "mean": mean, "rstd": rstd}
    relayout = _channels_last if last else contiguous
    return launch(_rows_problem.describe_norm_backward, options, tensors, {}, None, relayout)


def softmax(x: Tensor, dtype: torch.dtype | None = None, log: bool = False) -> Tensor:
    options = "log_softmax" if log else "softmax", "mn", _name(dtype)
    return launch(_rows_problem.describe, options, {"x": x}, {}, results.check_rows, contiguous)[0]


def softmax_backward(grad: Tensor, out: Tensor, dtype: torch.dtype, log: bool) -> Tensor:
    describe, tensors = _rows_problem.describe_softmax_backward, {"out": out, "dy": grad}
    return launch(describe, (log, _name(dtype)), tensors, {}, None, contiguous)[0]
