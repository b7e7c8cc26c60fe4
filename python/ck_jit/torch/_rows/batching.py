"""torch.vmap's rules, by which the mapped axis makes more rows or more samples."""

import torch
from torch import Tensor

from ck_jit.torch._batching import Dims, leading, members
from ck_jit.torch._library import ops
from ck_jit.torch._rows import results
from ck_jit.torch._rows.formulas import by_channel


def norm(
    op: str,
    info: object,
    dims: Dims,
    x: Tensor,
    dtype: torch.dtype | None,
    eps: float,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    groups: int = 1,
) -> tuple[tuple[Tensor, ...], tuple[int | None, ...]]:
    x_dim, _, _, weight_dim, bias_dim = (*dims, None, None)[:5]
    one = members((x_dim, weight_dim, bias_dim), x, weight, bias)
    results.check_norm(op, groups, *one)
    rank, is_fused = one[0].ndim, weight_dim is None and bias_dim is None
    vectors = (weight, bias) if is_fused else (None, None)
    others = {"rms_norm": vectors[:1], "layer_norm": vectors, "group_norm": (*vectors, groups)}[op]
    # So that a mapped weight's product is rounded once.
    own = dtype if is_fused else torch.promote_types(x.dtype, torch.float32)

    x = leading(x, x_dim, rank)
    if x_dim is not None and op == "group_norm":
        merged = ops.group_norm(x.flatten(0, 1), own, eps, *others)
        out, *statistics = (y.unflatten(0, x.shape[:2]) for y in merged)
    else:
        out, *statistics = getattr(ops, op)(x, own, eps, *others)
    if not is_fused:
        for vector, dim, join in ((weight, weight_dim, torch.mul), (bias, bias_dim, torch.add)):
            if vector is not None:
                shaped = by_channel(op, leading(vector, dim, 1), rank)
                out = join(out, shaped if dim is None else leading(shaped, 0, rank))
        out = out.to(dtype or x.dtype)
    return (out, *statistics), (0, *(None if x_dim is None else 0 for _ in statistics))


def softmax(
    info: object, dims: Dims, x: Tensor, dtype: torch.dtype | None = None, log: bool = False
) -> tuple[Tensor, int]:
    results.check_rows(*members(dims, x))
    return ops.softmax(leading(x, dims[0], x.ndim - 1), dtype, log), 0
