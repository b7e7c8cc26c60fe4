"""attn_implementation="ck_jit" for transformers."""

from importlib.util import find_spec
from typing import Any

from torch import Tensor, nn

from ck_jit._errors import ArgumentError
from ck_jit.torch._attention.functions import attention, table_options


def forward(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    dropout: float = 0.0,
    scaling: float | None = None,
    is_causal: bool | None = None,
    softcap: float | None = None,
    s_aux: Tensor | None = None,
    position_bias: Tensor | None = None,
    **others: Any,
) -> tuple[Tensor, None]:
    """Masks are made as for PyTorch's own attention: with a window, and absent if only causal."""
    if others.get("output_attentions") or others.get("head_mask") is not None:
        raise ArgumentError("ck_jit never holds the weights; use attn_implementation='eager'")
    score, operands = "s", {}
    if softcap is not None:
        score = f"{float(softcap)} * tanh(s / {float(softcap)})"
    if position_bias is not None:
        score, operands = f"{score} + bias[b,h,i,j]", {"bias": position_bias}
    options: dict[str, Any] = {"score": score, "operands": {}}
    if attention_mask is not None:
        options = table_options(attention_mask[..., : key.shape[2]], score)
    elif query.shape[2] > 1 and (
        getattr(module, "is_causal", True) if is_causal is None else is_causal
    ):
        options["causal"] = "top_left"
    options["operands"] |= operands
    out = attention(query, key, value, scale=scaling, dropout=dropout, sinks=s_aux, **options)
    return out.transpose(1, 2).contiguous(), None


def register(modeling: Any) -> None:
    if find_spec("transformers.masking_utils") is None:
        return  # a release from before attention could be plugged in
    from transformers.masking_utils import AttentionMaskInterface, sdpa_mask

    modeling.AttentionInterface.register("ck_jit", forward)
    # Without this no mask is passed, and padding would be attended to.
    AttentionMaskInterface.register("ck_jit", sdpa_mask)
