"""scaled_dot_product_attention as a whole, since PyTorch chooses its kernel before it dispatches."""

import torch
from torch import Tensor
from torch._C import _get_flash_sdp_enabled, _get_mem_efficient_sdp_enabled

from ck_jit._errors import ArgumentError
from ck_jit.torch._aten.registry import serves
from ck_jit.torch._attention.functions import is_within_limits, served_attention


@serves("attention", "scaled_dot_product_attention", composite=True)
def _attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    mask: Tensor | None = None,
    dropout: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Tensor:
    # A program that does so may need the second derivatives.
    if not _get_flash_sdp_enabled() and not _get_mem_efficient_sdp_enabled():
        raise ArgumentError("the program has turned the fused kernels off")
    if not is_within_limits(q, k, v):
        raise ArgumentError("the tensors are float64 or empty, or a head is over 576")
    if not q.dtype == k.dtype == v.dtype:
        raise ArgumentError("the tensors' types differ")
    if mask is not None and (is_causal or mask.dtype not in (torch.bool, torch.float32, q.dtype)):
        raise ArgumentError("the mask has another type, or comes with is_causal")
    return served_attention(q, k, v, mask, dropout, is_causal, scale, enable_gqa)
