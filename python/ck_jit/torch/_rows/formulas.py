"""The derivatives in PyTorch's own operators, which can be differentiated and mapped again.

They serve forward mode, and a backward pass that is itself differentiated or mapped. The saved
statistics have no derivatives, so a norm's are computed anew from x.
"""

from collections.abc import Sequence
from functools import reduce
from math import prod
from typing import Any

import torch
from torch import Tensor


def _widened(x: Tensor) -> Tensor:
    return x.to(torch.promote_types(x.dtype, torch.float32))


def by_channel(op: str, vector: Tensor, rank: int) -> Tensor:
    """A weight or a bias, shaped to broadcast over a tensor of that rank."""
    return vector.reshape(*vector.shape, *(1,) * (rank - 2)) if op == "group_norm" else vector


class _Normalised:
    def __init__(self, op: str, x: Tensor, eps: float, groups: int) -> None:
        self.op, self.shape = op, x.shape
        self.rows: Sequence[int] = x.shape
        if op == "group_norm":
            self.rows = x.shape[0], groups, prod(x.shape[1:]) // groups
        centred = self.centred(x)
        self.rstd = (centred.square().mean(-1, keepdim=True) + eps).rsqrt()
        self.unit = centred * self.rstd
        self.values = self.unit.reshape(self.shape)

    def centred(self, x: Tensor) -> Tensor:
        rows = _widened(x).reshape(self.rows)
        return rows if self.op == "rms_norm" else rows - rows.mean(-1, keepdim=True)

    def jacobian_times(self, vector: Tensor) -> Tensor:
        """The Jacobian is symmetric, so this serves both modes."""
        centred = self.centred(vector)
        along = (centred * self.unit).mean(-1, keepdim=True)
        return ((centred - self.unit * along) * self.rstd).reshape(self.shape)


def _sum_by_channel(op: str, x: Tensor) -> Tensor:
    if op == "group_norm":
        return x.sum([0, *range(2, x.ndim)])
    return x.sum(list(range(x.ndim - 1))) if x.ndim > 1 else x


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
    normalised, grad = _Normalised(op, x, eps, groups), _widened(grad)
    weighted = grad if weight is None else grad * by_channel(op, weight, x.ndim)
    found = [normalised.jacobian_times(weighted).to(x.dtype)]
    if weight is not None and weight_gradient:
        found.append(_sum_by_channel(op, grad * normalised.values).to(weight.dtype))
    if bias_dtype is not None:
        found.append(_sum_by_channel(op, grad).to(bias_dtype))
    return found


def norm_tangent(ctx: Any, primals: Sequence[Any], tangents: Sequence[Any]) -> Tensor:
    x, _, _, weight = primals[:4]
    x_tangent, _, _, weight_tangent, bias_tangent = (*tangents, None)[:5]
    op, normalised = ctx.op, _Normalised(ctx.op, x, ctx.eps, ctx.groups)
    terms = []
    if x_tangent is not None:
        term = normalised.jacobian_times(x_tangent)
        terms.append(term if weight is None else term * by_channel(op, weight, x.ndim))
    if weight_tangent is not None:
        terms.append(normalised.values * by_channel(op, weight_tangent, x.ndim))
    if bias_tangent is not None:
        # A copy, as the result's tangent may be changed in place.
        terms.append(by_channel(op, bias_tangent, x.ndim).expand(x.shape).clone())
    return reduce(torch.add, terms).to(ctx.out_dtype)


def softmax_backward(grad: Tensor, out: Tensor, dtype: torch.dtype, log: bool) -> Tensor:
    grad, out = _widened(grad), _widened(out)
    if log:
        return (grad - out.exp() * grad.sum(-1, keepdim=True)).to(dtype)
    return (out * (grad - (grad * out).sum(-1, keepdim=True))).to(dtype)


def softmax_tangent(ctx: Any, primals: Sequence[Any], tangents: Sequence[Any]) -> Tensor:
    tangent = _widened(tangents[0])
    shares: Tensor = torch.ops.ck_jit.softmax(primals[0], tangent.dtype)
    centred = tangent - (tangent * shares).sum(-1, keepdim=True)
    return (centred if ctx.log else centred * shares).to(ctx.out_dtype)
