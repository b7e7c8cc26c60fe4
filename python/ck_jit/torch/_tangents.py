"""The forward-mode derivatives. Each takes an operator's arguments and their tangents, which are
None where they are zero. They are differentiable products too."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import torch
from torch import Tensor

from ck_jit.torch._dequantised import Scaled, working_type
from ck_jit.torch._gradients import product


def _total(ctx: Any, terms: list[Tensor], bias: Tensor | None = None) -> Tensor:
    if bias is not None:
        # A copy, as the result's tangent may be changed in place.
        terms = [*terms, bias.expand(ctx.out_shape).clone()]
    return reduce(torch.add, terms).to(ctx.out_dtype)


def _product_rule(primals: Sequence[Any], tangents: Sequence[Any]) -> list[tuple[Tensor, Tensor]]:
    """The factors of the terms of (a b)'."""
    pairs = (tangents[0], primals[1]), (primals[0], tangents[1])
    return [(a, b) for a, b in pairs if a is not None and b is not None]


def linear(ctx: Any, primals: Sequence[Any], tangents: Sequence[Any]) -> Tensor:
    terms = [torch.ops.ck_jit.linear(*pair) for pair in _product_rule(primals, tangents)]
    return _total(ctx, terms, tangents[2])


def matmul(ctx: Any, primals: Sequence[Any], tangents: Sequence[Any]) -> Tensor:
    return _total(ctx, [product(*pair, ctx.dynamic) for pair in _product_rule(primals, tangents)])


def scaled_mm(ctx: Any, primals: Sequence[Any], tangents: Sequence[Any]) -> Tensor:
    """That of the product of the dequantised operands."""
    dtype = working_type(ctx.out_dtype)
    terms = []
    for index, tangent in enumerate(tangents[:4]):
        if tangent is not None:
            a, b, a_scale, b_scale = (tangent if i == index else primals[i] for i in range(4))
            zero = None if index == 1 else primals[6]
            left, right = Scaled(a, b, a_scale, False), Scaled(a, b, b_scale, True, zero)
            terms.append(product(left.dequantised(dtype), right.dequantised(dtype).mT, "m"))
    if tangents[6] is not None:
        a, b, a_scale, b_scale = primals[:4]
        left, right = Scaled(a, b, a_scale, False), Scaled(a, b, b_scale, True)
        change = (-right.spread(tangents[6]) * right.factors).expand_as(right.values)
        terms.append(product(left.dequantised(dtype), change.to(dtype).mT, "m"))
    return _total(ctx, terms, None if tangents[4] is None else tangents[4].to(dtype))
