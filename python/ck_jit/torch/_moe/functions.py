"""The grouped product and the expert layer, with autograd."""

import torch
from torch import Tensor

from ck_jit._errors import ArgumentError
from ck_jit.torch._autocast import cast
from ck_jit.torch._moe import grouped, layer


def grouped_mm(a: Tensor, b: Tensor, offsets: Tensor) -> Tensor:
    """Multiplies the rows of a, from one offset up to the next, by that group's matrix.

    Args:
        a: (m, k). A row in no group gives zeros.
        b: (groups, k, n). With a b of (k, n) the offsets divide k, and the result is (groups, m, n).
        offsets: int32, (groups + 1,), on the device.
    """
    out: Tensor = grouped.operator(a, b, offsets)
    return out


def _as_int32(name: str, ids: Tensor) -> Tensor:
    """An id past int32's range stays no expert's."""
    if ids.dtype not in (torch.int32, torch.int64):
        raise ArgumentError(f"{name} is {ids.dtype}, but must be int32 or int64")
    return ids if ids.dtype == torch.int32 else ids.clamp(-1, 2**31 - 1).int()


def moe(
    x: Tensor,
    w1: Tensor,
    w2: Tensor,
    topk_ids: Tensor,
    topk_weights: Tensor,
    *,
    activation: str = "swiglu",
    interleaved: bool = False,
    w1_bias: Tensor | None = None,
    w2_bias: Tensor | None = None,
    w1_scale: Tensor | None = None,
    w2_scale: Tensor | None = None,
    w1_zero: Tensor | None = None,
    w2_zero: Tensor | None = None,
    w1_factor: Tensor | None = None,
    w2_factor: Tensor | None = None,
    group_size: int | None = None,
    expert_map: Tensor | None = None,
) -> Tensor:
    """`ck_jit.moe`, where ids may be int64 and `topk_weights` of any floating type."""
    if w1_scale is None:
        w1, w2 = cast(w1), cast(w2)
    if expert_map is not None:
        expert_map = _as_int32("expert_map", expert_map)
    routing = _as_int32("topk_ids", topk_ids), topk_weights.float()
    scales = w1_scale, w2_scale, w1_zero, w2_zero, w1_factor, w2_factor
    tensors = cast(x), w1, w2, *routing, w1_bias, w2_bias, expert_map, *scales
    out: Tensor = layer.operator(*tensors, activation, interleaved, group_size)
    return out
