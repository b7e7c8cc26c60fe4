"""Registers the expert layer in torch.ops.ck_jit. Where it is differentiated it runs in steps."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

from ck_jit._errors import ArgumentError
from ck_jit._moe_problem import describe_layer
from ck_jit.torch import _autograd
from ck_jit.torch._copies import contiguous, launch
from ck_jit.torch._library import define, implement, ops
from ck_jit.torch._math import math_for
from ck_jit.torch._moe.activation import activate

_REQUIRED = "x", "w1", "w2", "topk_ids", "topk_weights"
_PLAIN = *_REQUIRED, "w1_bias", "w2_bias", "expert_map"
_NAMES = *_PLAIN, "w1_scale", "w2_scale", "w1_zero", "w2_zero", "w1_factor", "w2_factor"


def _local_experts(ids: Tensor, expert_map: Tensor | None, experts: int) -> Tensor:
    """An id that is no expert's becomes `experts`, and so sorts last."""
    if expert_map is not None:
        known = (ids >= 0) & (ids < expert_map.shape[0])
        ids = torch.where(known, expert_map[torch.where(known, ids, 0)], -1)
    return torch.where((ids >= 0) & (ids < experts), ids, experts)


def in_steps(
    activation: Callable[[Tensor], Tensor],
    x: Tensor,
    w1: Tensor,
    w2: Tensor,
    topk_ids: Tensor,
    topk_weights: Tensor,
    w1_bias: Tensor | None = None,
    w2_bias: Tensor | None = None,
    expert_map: Tensor | None = None,
) -> Tensor:
    """The layer as two grouped products among PyTorch's operators. The host never waits."""
    if topk_ids.ndim != 2 or not topk_ids.shape == topk_weights.shape == (
        len(x),
        topk_ids.shape[1],
    ):
        raise ArgumentError("topk_ids and topk_weights must both be (tokens, topk)")
    experts, (tokens, topk) = w1.shape[0], topk_ids.shape
    local = _local_experts(topk_ids, expert_map, experts)
    owners, order = local.flatten().sort(stable=True)
    firsts = torch.arange(experts + 1, dtype=owners.dtype, device=x.device)
    offsets = torch.searchsorted(owners, firsts, out_int32=True)
    is_owned = (owners < experts)[:, None]

    def product(rows: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        sums: Tensor = ops.grouped_mm(rows, weight.mT, offsets)
        if bias is None:
            return sums
        return sums + torch.where(is_owned, bias[owners.clamp(max=experts - 1)], 0).to(sums.dtype)

    results = product(activation(product(x[order // topk], w1, w1_bias)), w2, w2_bias)
    by_token = results[order.argsort()].unflatten(0, (tokens, topk))
    weights = torch.where(local < experts, topk_weights, 0).float()
    return torch.sum(by_token * weights[..., None], 1).to(results.dtype)


def _formula(*args: Any) -> Tensor:
    *tensors, activation, interleaved, _ = args
    if any(x is not None for x in tensors[len(_PLAIN) :]):
        raise ArgumentError("a layer with scales has no gradient; call it under torch.no_grad()")
    return in_steps(partial(activate, activation, interleaved), *tensors[: len(_PLAIN)])


def _kernel(*args: Any) -> Tensor:
    tensors = dict(zip(_NAMES, args, strict=False))
    options = *args[len(_NAMES) :], math_for(args[0])
    return launch(describe_layer, options, tensors, {}, None, contiguous)[0]


def _fake(x: Tensor, *others: Any) -> Tensor:
    return x.new_empty(x.shape)


_tensors = ", ".join(f"Tensor{'' if name in _REQUIRED else '?'} {name}" for name in _NAMES)
_signature = f"({_tensors}, str activation, bool interleaved, int? group_size) -> Tensor"
operator = define("moe", _signature, _kernel, _fake)
implement("moe", "Autograd", _autograd.decomposing_kernel(operator, _formula))
