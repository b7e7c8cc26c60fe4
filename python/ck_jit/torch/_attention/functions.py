"""Attention with autograd: with all its options, and as torch.nn.functional has it."""

from collections.abc import Mapping
from math import prod
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.autograd import forward_ad
from torch.nn.attention import SDPBackend, sdpa_kernel

from ck_jit._attention import Causal, Window, read_masking
from ck_jit._errors import ArgumentError
from ck_jit._torch_launch import is_direct, needs_gradient
from ck_jit.torch import _autocast
from ck_jit.torch._attention import operators
from ck_jit.torch._functions import needs_stock_operator
from ck_jit.torch._library import ops

MAX_HEAD_DIM = 576


def _is_transformed() -> bool:
    if torch.compiler.is_compiling():
        return False
    return forward_ad._current_level >= 0 or torch._C._are_functorch_transforms_active()


def attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    *,
    causal: Causal = False,
    window: Window = None,
    scale: float | None = None,
    score: str | None = None,
    mask: str | None = None,
    operands: Mapping[str, Tensor | float] | None = None,
    sinks: Tensor | None = None,
    kv_lens: Tensor | None = None,
    page_table: Tensor | None = None,
    q_offsets: Tensor | None = None,
    kv_offsets: Tensor | None = None,
    dropout: float = 0.0,
    batch_invariant: bool = False,
    return_lse: bool = False,
) -> Any:
    """As `ck_jit.attention`, with gradients to q, k, v, the sinks and the score's operands.

    Dropout's seed comes from PyTorch's generator.
    """
    if _is_transformed():
        raise ArgumentError("attention has no rule for forward mode or for torch.func")
    if torch._C._is_any_autocast_enabled():
        q, k, v = _autocast.cast(q), _autocast.cast(k), _autocast.cast(v)
    operands = operands or {}
    values = [
        x if isinstance(x, Tensor) else q.new_full((), x, dtype=torch.float32)
        for x in operands.values()
    ]
    seed = torch.randint(2**31, (2,), dtype=torch.int32, device=q.device) if dropout else None
    optional = (
        None if sinks is None else sinks.float(),
        kv_lens,
        q_offsets,
        kv_offsets,
        page_table,
        seed,
    )
    args = (
        q, k, v, values, *optional, scale, " ".join(operands), *read_masking(causal, window),
        score or "", mask or "", float(dropout), batch_invariant,
    )  # fmt: skip
    tensors = q, k, v, *values, *optional
    if is_direct(tensors) and not needs_gradient(tensors):
        results = operators.forward(*args, has_lse=return_lse)
    else:
        results = ops.attention(*args)
    return results if return_lse else results[0]


def _as_four_axes(x: Tensor, batch: torch.Size, heads: int) -> Tensor:
    if x.ndim == 4 and x.shape[:2] == (*batch, heads):
        return x
    return x.expand(*batch, heads, *x.shape[-2:]).reshape(prod(batch), heads, *x.shape[-2:])


def _kv_heads(heads: int, key: Tensor, value: Tensor, enable_gqa: bool) -> int:
    counts = [x.shape[-3] if x.ndim > 2 else 1 for x in (key, value)]
    for name, count in zip(("key", "value"), counts, strict=True):
        if count not in (1, heads) and not (enable_gqa and count > 0 and heads % count == 0):
            rule = "divide" if enable_gqa else "equal, without enable_gqa,"
            raise ArgumentError(f"{name} has {count} heads, which must {rule} the query's {heads}")
    return max(counts) if counts[0] == counts[1] or min(counts) == 1 else heads


def scaled_dot_product_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Tensor:
    """As `torch.nn.functional.scaled_dot_product_attention`.

    That function itself serves float64, heads over 576, forward mode and torch.func.
    """
    args = query, key, value, attn_mask, dropout_p, is_causal
    if _is_transformed():
        with sdpa_kernel(SDPBackend.MATH):
            return F.scaled_dot_product_attention(*args, scale=scale, enable_gqa=enable_gqa)
    if (
        needs_stock_operator(query, key, value, attn_mask)
        or (attn_mask is not None and type(attn_mask).__name__ == "CausalBias")
        or not is_within_limits(query, key, value)
    ):
        return F.scaled_dot_product_attention(*args, scale=scale, enable_gqa=enable_gqa)
    return served_attention(*args, scale, enable_gqa)


def is_within_limits(query: Tensor, key: Tensor, value: Tensor) -> bool:
    return (
        query.dtype != torch.float64
        and min(query.ndim, key.ndim, value.ndim) >= 2
        and query.numel() > 0
        and 0 < value.shape[-1] <= MAX_HEAD_DIM
        and query.shape[-1] <= MAX_HEAD_DIM
    )


def _batch_of(query: Tensor, key: Tensor, value: Tensor) -> torch.Size:
    batch = query.shape[:-3]
    if batch == key.shape[:-3] == value.shape[:-3]:  # broadcast_shapes costs more than a launch
        return batch
    return torch.Size(torch.broadcast_shapes(batch, key.shape[:-3], value.shape[:-3]))


def served_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None,
    dropout_p: float,
    is_causal: bool,
    scale: float | None,
    enable_gqa: bool,
) -> Tensor:
    heads = max(x.shape[-3] if x.ndim > 2 else 1 for x in (query, key, value))
    kv_heads = _kv_heads(heads, key, value, enable_gqa)
    batch = _batch_of(query, key, value)
    k, v = (
        _as_four_axes(
            x.repeat_interleave(kv_heads // x.shape[-3], -3)
            if x.ndim > 2 and 1 < x.shape[-3] < kv_heads
            else x,
            batch,
            kv_heads,
        )
        for x in (key, value)
    )
    options: dict[str, Any] = {}
    if attn_mask is not None:
        table = attn_mask[(None,) * max(4 - attn_mask.ndim, 0)]
        if len(batch) > 1:
            table = _as_four_axes(table, batch, table.shape[-3])
        options = table_options(table)
    out: Tensor = attention(
        _as_four_axes(query, batch, heads), k, v, causal="top_left" if is_causal else False,
        scale=scale, dropout=dropout_p, **options,
    )  # fmt: skip
    rank = max(query.ndim, key.ndim, value.ndim)
    return out if rank == 4 else out.reshape((*batch, heads, *out.shape[2:])[-rank:])


def table_options(table: Tensor, score: str = "s") -> dict[str, Any]:
    """Those for a mask of four axes. One that all queries share can skip whole tiles of keys."""
    is_shared = table.shape[2] == 1
    use = "table[b,h,j]" if is_shared else "table[b,h,i,j]"
    operands = {"table": table[:, :, 0] if is_shared else table}
    if table.dtype == torch.bool:
        return {"score": score, "mask": use, "operands": operands}
    if not table.is_floating_point():
        raise ArgumentError(f"the mask has the type {table.dtype}, but must be bool or a float")
    return {"score": f"{score} + {use}", "operands": operands}
