"""A mixture-of-experts layer and its routing, over DLPack tensors."""

from typing import Any, Literal

from ck_jit import _call
from ck_jit._context import Context
from ck_jit._frameworks import DLPackTensor, Tensor
from ck_jit._moe_problem import describe_layer, describe_route


def moe(
    x: Tensor,
    w1: DLPackTensor,
    w2: DLPackTensor,
    topk_ids: DLPackTensor,
    topk_weights: DLPackTensor,
    *,
    activation: str = "swiglu",
    interleaved: bool = False,
    w1_bias: DLPackTensor | None = None,
    w2_bias: DLPackTensor | None = None,
    w1_scale: DLPackTensor | None = None,
    w2_scale: DLPackTensor | None = None,
    w1_zero: DLPackTensor | None = None,
    w2_zero: DLPackTensor | None = None,
    w1_factor: DLPackTensor | None = None,
    w2_factor: DLPackTensor | None = None,
    group_size: int | None = None,
    expert_map: DLPackTensor | None = None,
    math: str = "standard",
    out: Tensor | None = None,
    stream: object = None,
    context: Context | None = None,
) -> Tensor:
    """Sends each token through its experts, and adds up their weighted results.

    Args:
        x: (tokens, hidden).
        w1: (experts, 2 * inter, hidden) with the gate first, or with no gate (experts, inter,
            hidden). In float4_e2m1fn_x2 the last axis is half as long, and in int32, which holds
            the 4-bit weights of `pack_weights`, an eighth.
        w2: (experts, hidden, inter), likewise. Both may be transposed views.
        topk_ids: int32, (tokens, topk). An id that is no expert's adds nothing.
        topk_weights: float32, (tokens, topk).
        activation: "swiglu", "geglu", an expression over `gate` and `up`, or one over `acc`.
        interleaved: w1's rows of gate and up alternate, as do its bias and scales.
        w1_bias: (experts, outputs). Each of these pairs is given whole or not at all.
        w2_bias: Likewise.
        w1_scale: (experts,), (experts, outputs), (experts, outputs, ceil(inputs / size)), or for
            blocks (experts, ceil(outputs / size), ceil(inputs / size)).
        w2_scale: Likewise.
        w1_zero: Zero points, like the scales.
        w2_zero: Likewise.
        w1_factor: float32, (experts,): NVFP4's second scale.
        w2_factor: Likewise.
        group_size: That `size`, where the shapes leave it open. The last group may be short.
        expert_map: int32. For each id, its expert in w1 and w2, or -1 if another rank has it.
        math: "standard", "tf32", "keep_denormals" or "flush_denormals".
        out: Like x, and may be x. By default a new tensor of x's framework.
        stream: A framework's stream, or its handle. By default the framework's current one.
        context: By default, the default context.
    """
    tensors = {"x": x, "w1": w1, "w2": w2, "topk_ids": topk_ids, "topk_weights": topk_weights}
    tensors |= _call.given(w1_bias=w1_bias, w1_scale=w1_scale, w1_zero=w1_zero, w1_factor=w1_factor)
    tensors |= _call.given(w2_bias=w2_bias, w2_scale=w2_scale, w2_zero=w2_zero, w2_factor=w2_factor)
    tensors |= _call.given(expert_map=expert_map, out=out)
    options = activation, interleaved, group_size, math
    made = _call.call(describe_layer, options, tensors, {}, stream, context)
    return made[0] if out is None else out


def moe_route(
    logits: DLPackTensor,
    topk: int,
    *,
    scoring: Literal["softmax", "sigmoid"] = "softmax",
    renormalize: bool = False,
    scale: float = 1.0,
    choice_bias: DLPackTensor | None = None,
    groups: int = 0,
    topk_groups: int = 0,
    out: tuple[DLPackTensor, DLPackTensor] | None = None,
    stream: object = None,
    context: Context | None = None,
) -> tuple[Any, Any]:
    """Chooses each token's experts, best first, and returns `topk_ids` and `topk_weights`.

    Args:
        logits: (tokens, experts). Of equal ones the lower expert wins, and a NaN counts as -inf.
        topk: How many are chosen.
        scoring: What makes scores of the logits. The weights are the chosen scores.
        renormalize: A token's weights add up to 1, before `scale`.
        scale: Multiplies the weights.
        choice_bias: float32, (experts,). It is added to the scores for choosing alone.
        groups: The experts form so many groups, of consecutive ones.
        topk_groups: Only the best groups are chosen from. A group counts as its best score, or
            with a `choice_bias` as the sum of its best two.
        out: int32 and float32, both (tokens, topk). By default new tensors.
        stream: A framework's stream, or its handle. By default the framework's current one.
        context: By default, the default context.
    """
    ids, weights = out or (None, None)
    tensors = _call.given(
        logits=logits, choice_bias=choice_bias, topk_ids=ids, topk_weights=weights
    )
    options = topk, scoring, renormalize, groups, topk_groups
    numbers = {"scale": _call.number("scale", scale)}
    made = _call.call(describe_route, options, tensors, numbers, stream, context)
    return out or (made[0], made[1])
