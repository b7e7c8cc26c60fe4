"""Attention over DLPack tensors."""

from collections.abc import Mapping
from numbers import Real
from operator import index
from typing import Any, Literal

from ck_jit import _call
from ck_jit._attention_problem import Settings, describe, describe_merge
from ck_jit._context import Context
from ck_jit._errors import ArgumentError
from ck_jit._frameworks import DLPackTensor
from ck_jit._launch import Numbers, Tensors

Causal = bool | Literal["bottom_right", "top_left"]
Window = tuple[int | None, int | None] | None

# To the library 0 means the default, and this is 0 too once it is a float32.
_ALMOST_ZERO = 1e-300


def scale_number(name: str, value: object) -> float:
    return _call.number(name, value) or _ALMOST_ZERO


def read_masking(causal: Causal, window: Window) -> tuple[bool, bool, int, int]:
    """The first four of the Settings."""
    if causal not in (False, True, "bottom_right", "top_left"):
        raise ArgumentError(
            f"causal is {causal!r}, but must be a bool, 'bottom_right' or 'top_left'"
        )
    if window is None:
        return bool(causal), causal == "top_left", -1, -1
    if not isinstance(window, tuple | list) or len(window) != 2:
        raise ArgumentError(f"window is {window!r}, but must be (left, right)")
    left, right = (-1 if side is None else index(side) for side in window)
    return bool(causal), causal == "top_left", left, right


def attention(
    q: DLPackTensor,
    k: DLPackTensor,
    v: DLPackTensor,
    *,
    causal: Causal = False,
    window: Window = None,
    scale: float | None = None,
    score: str | None = None,
    mask: str | None = None,
    operands: Mapping[str, DLPackTensor | float] | None = None,
    sinks: DLPackTensor | None = None,
    kv_lens: DLPackTensor | None = None,
    page_table: DLPackTensor | None = None,
    q_offsets: DLPackTensor | None = None,
    kv_offsets: DLPackTensor | None = None,
    k_scale: DLPackTensor | float | None = None,
    v_scale: DLPackTensor | float | None = None,
    dropout: float = 0.0,
    seed: DLPackTensor | int | None = None,
    batch_invariant: bool = False,
    flush_denormals: bool = False,
    return_lse: bool = False,
    out: DLPackTensor | None = None,
    stream: object = None,
    context: Context | None = None,
) -> Any:
    """Computes softmax(score(q @ k.T * scale)) @ v over the keys that each query sees.

    Args:
        q: (batch, heads, q_len, d).
        k: (batch, kv_heads, kv_len, d), or with a page table (pages, kv_heads, page, d).
        v: As k, with a last axis of its own.
        causal: Hides later keys. True counts from the bottom right.
        window: The keys seen before and after a query's place. None or -1 is no limit.
        scale: By default 1 / sqrt(d).
        score: An expression over s, b, h, i and j, such as "30 * tanh(s / 30)".
        mask: A condition that is true where the key is seen, such as "doc[i] == doc[j]".
        operands: Their tensors and numbers, by name.
        sinks: float32 (heads,): logits that join each softmax and have no value.
        kv_lens: int32 (batch,): the keys in use.
        page_table: int32 (batch, pages), or one axis that `kv_offsets` cut.
        q_offsets: int32 (batch + 1,): where each sequence starts in a q whose batch is 1.
        kv_offsets: The same for k and v.
        k_scale: For an 8-bit k: a number, or float32 with one element or one for each KV head.
        v_scale: Likewise.
        dropout: The share of weights to drop.
        seed: Dropout's: an integer under 2**53, or two int32 on the device.
        batch_invariant: Gives a sequence the same bits whatever else is in the batch.
        flush_denormals: Lets gfx90a take float16 subnormals for 0, to be faster.
        return_lse: Also returns the log-sum-exp, as float32 (batch, heads, q_len).
        out: By default a new tensor of q's framework, which lies as q does.
        stream: A framework's stream, or its handle. By default the framework's current one.
        context: By default, the default context.
    """
    tensors: Tensors = {"q": q, "k": k, "v": v} | _call.given(
        out=out, sinks=sinks, kv_lens=kv_lens, page_table=page_table,
        q_offsets=q_offsets, kv_offsets=kv_offsets,
    )  # fmt: skip
    numbers: Numbers = {} if scale is None else {"scale": scale_number("scale", scale)}
    for name, factor in (("k_scale", k_scale), ("v_scale", v_scale)):
        if isinstance(factor, Real):
            numbers[f"{name}_value"] = scale_number(name, factor)
        elif factor is not None:
            tensors[name] = factor
    if dropout and seed is None:
        raise ArgumentError("dropout needs a seed, and a new one for each step")
    if isinstance(seed, Real):
        if not 0 <= index(seed) < 2**53:
            raise ArgumentError(f"seed is {seed}, but must be from 0 to 2**53 - 1")
        numbers["seed"] = float(seed)
    elif seed is not None:
        tensors["device_seed"] = seed
    if operands:
        _call.add_operands(operands, tensors, numbers)

    settings = Settings(
        *read_masking(causal, window), score or "", mask or "", _call.number("dropout", dropout),
        bool(batch_invariant), bool(flush_denormals),
    )  # fmt: skip
    made = _call.call(describe, (settings, bool(return_lse)), tensors, numbers, stream, context)
    results = made if out is None else [out, *made]
    return tuple(results) if return_lse else results[0]


def attention_merge(
    first: DLPackTensor,
    first_lse: DLPackTensor,
    second: DLPackTensor,
    second_lse: DLPackTensor,
    *,
    out: DLPackTensor | None = None,
    lse: DLPackTensor | None = None,
    stream: object = None,
    context: Context | None = None,
) -> tuple[Any, Any]:
    """Gives the result and the log-sum-exp over the keys of both. They may replace either pair."""
    parts = {"first": first, "first_lse": first_lse, "second": second, "second_lse": second_lse}
    made = iter(
        _call.call(describe_merge, (), parts | _call.given(out=out, lse=lse), {}, stream, context)
    )
    return next(made) if out is None else out, next(made) if lse is None else lse
