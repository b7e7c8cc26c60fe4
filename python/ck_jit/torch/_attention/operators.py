"""Registers attention and its backward pass in torch.ops.ck_jit.

Both end in the same arguments: six optional tensors, the scale, the operands' names, and Settings.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad

from ck_jit._attention import scale_number
from ck_jit._attention_problem import Settings, describe, describe_backward, has_heads_inside
from ck_jit._errors import ArgumentError
from ck_jit._expression import operand_label, scan
from ck_jit._launch import Numbers, Tensors
from ck_jit.torch._copies import launch
from ck_jit.torch._library import define, library, ops

_OPTIONAL = "sinks", "kv_lens", "q_offsets", "kv_offsets", "page_table", "device_seed"
_SHARED = (
    f"Tensor q, Tensor k, Tensor v, Tensor[] operands, {', '.join(f'Tensor? {x}' for x in _OPTIONAL)}, "
    "float? scale, str names, bool causal, bool top_left, int window_left, int window_right, "
    "str score, str mask, float dropout, bool batch_invariant"
)


def _read(args: Sequence[Any]) -> tuple[Tensors, Numbers, Settings]:
    # register_autograd would drop a tangent in silence.
    if forward_ad._current_level >= 0:
        raise ArgumentError("attention has no rule for forward mode")
    q, k, v, operands, *optional, scale, names = args[:12]
    tensors = {"q": q, "k": k, "v": v, **dict(zip(_OPTIONAL, optional, strict=True))}
    tensors |= zip(map(operand_label, names.split()), operands, strict=True)
    numbers = {} if scale is None else {"scale": scale_number("scale", scale)}
    return tensors, numbers, Settings(*args[12:])


def _relayout(tensors: Tensors) -> Tensors:
    def is_refused(name: str, x: Tensor | None) -> bool:
        return x is not None and name.isidentifier() and (x.ndim < 3 or x.stride(-1) == 0)

    return {name: x.contiguous() if is_refused(name, x) else x for name, x in tensors.items()}


def _like(x: Tensor, width: int) -> Tensor:
    batch, heads, tokens, _ = x.shape
    if has_heads_inside(x.shape, x.stride()):
        return x.new_empty(batch, tokens, heads, width).transpose(1, 2)
    return x.new_empty(batch, heads, tokens, width)


def forward(*args: Any, has_lse: bool = True) -> tuple[Tensor, ...]:
    tensors, numbers, settings = _read(args)
    return tuple(launch(describe, (settings, has_lse), tensors, numbers, None, _relayout))


def _fake_forward(q: Tensor, k: Tensor, v: Tensor, *_: Any) -> tuple[Tensor, Tensor]:
    width = v.shape[2 if k.ndim == 5 else 3]
    return _like(q, width), q.new_empty(q.shape[:3], dtype=torch.float32)


def _backward(
    dout: Tensor, dlse: Tensor | None, out: Tensor, lse: Tensor, gradient_of: str, *args: Any
) -> list[Tensor]:
    tensors, numbers, settings = _read(args)
    tensors |= {"dout": dout, "dlse": dlse, "out": out, "lse": lse}
    made = launch(describe_backward, (settings, gradient_of), tensors, numbers, None, _relayout)
    return made[:3] + made[4:]


def _fake_backward(
    dout: Tensor, dlse: Tensor | None, out: Tensor, lse: Tensor, gradient_of: str, *args: Any
) -> list[Tensor]:
    q, k, v, _, sinks = args[:5]
    made = [_like(x, x.shape[3]) for x in (q, k, v)]
    if sinks is not None:
        made.append(lse.new_empty(sinks.shape))
    if gradient_of:
        made.append(lse.new_empty(*lse.shape, k.shape[2]))
    return made


def _prepare(ctx: Any, inputs: Sequence[Any], output: Sequence[Tensor]) -> None:
    q, k, v, operands, *others = inputs
    ctx.constants = others[len(_OPTIONAL) :]
    ctx.wanted = [x.requires_grad for x in operands]
    ctx.save_for_backward(*output, q, k, v, *others[: len(_OPTIONAL)], *operands)
    ctx.set_materialize_grads(False)


def _sum_to_operand(gradient: Tensor, axes: str, operand: Tensor, is_packed: bool) -> Tensor:
    if is_packed and "b" in axes:
        raise ArgumentError("an operand that b indexes has no gradient where sequences are packed")
    if absent := [i for i, axis in enumerate("bhij") if axis not in axes]:
        gradient = gradient.sum(absent)
    return gradient.sum_to_size(operand.shape).to(operand.dtype)


def _gradients(ctx: Any, dout: Tensor | None, dlse: Tensor | None) -> tuple[Any, ...]:
    out, lse, q, k, v, *rest = ctx.saved_tensors
    optional, operands = rest[: len(_OPTIONAL)], rest[len(_OPTIONAL) :]
    sinks, _, q_offsets, _, page_table, _ = optional
    if page_table is not None:
        raise ArgumentError("attention over a paged cache has no backward pass")
    dout = torch.zeros_like(out) if dout is None else dout
    args = q, k, v, operands, *optional, *ctx.constants
    names, axes = (
        ctx.constants[1].split(),
        scan("attention", Settings(*ctx.constants[2:]).score).axes,
    )

    # A pass gives the gradient of one operand. One that only the mask reads has none.
    made, of_operands = None, list[Tensor | None]()
    for name, x, is_wanted in zip(names, operands, ctx.wanted, strict=True):
        of_operands.append(None)
        if is_wanted and name in axes:
            made = ops.attention_backward(dout, dlse, out, lse, name, *args)
            of_operands[-1] = _sum_to_operand(made[-1], axes[name], x, q_offsets is not None)
    made = made or ops.attention_backward(dout, dlse, out, lse, "", *args)
    of_sinks = None if sinks is None else made[3]
    return *made[:3], of_operands, of_sinks, *[None] * (len(args) - 5)


def _no_gradients(ctx: Any, *gradients: Any) -> None:
    raise ArgumentError("attention has no second derivative")


torch.library.register_autograd(
    define("attention", f"({_SHARED}) -> (Tensor, Tensor)", forward, _fake_forward),
    _gradients,
    setup_context=_prepare,
    lib=library,
)
torch.library.register_autograd(
    define(
        "attention_backward",
        f"(Tensor dout, Tensor? dlse, Tensor out, Tensor lse, str gradient_of, {_SHARED}) -> Tensor[]",
        _backward,
        _fake_backward,
    ),
    _no_gradients,
    lib=library,
)
