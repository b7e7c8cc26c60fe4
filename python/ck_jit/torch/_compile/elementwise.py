"""aten's elementwise operators in the epilogues' language."""

from math import isfinite
from typing import Any

import torch
from torch.fx import Node

from ck_jit.torch._compile.graph import arguments, aten, is_cast, is_float, value

# {0}, {1} and {2} are the operator's arguments.
_FORMS = {
    aten.add: "({0} + {1})",
    aten.sub: "({0} - {1})",
    aten.rsub: "({1} - {0})",
    aten.mul: "({0} * {1})",
    aten.div: "({0} / {1})",
    aten.neg: "(-{0})",
    aten.reciprocal: "(1 / {0})",
    aten.abs: "abs({0})",
    aten.exp: "exp({0})",
    aten.tanh: "tanh({0})",
    aten.sigmoid: "sigmoid({0})",
    aten.relu: "relu({0})",
    aten.silu: "silu({0})",
    aten.hardtanh: "clamp({0}, {1}, {2})",
    aten.hardswish: "({0} * clamp({0} + 3, 0, 6) / 6)",
    aten.leaky_relu: "({0} > 0 ? {0} : {0} * {1})",
    # min and max would drop a NaN.
    aten.clamp_min: "({0} < {1} ? {1} : {0})",
    aten.clamp_max: "({0} > {1} ? {1} : {0})",
    aten.threshold_backward: "({1} <= {2} ? 0 : {0})",
}
_OVERLOADS = "default", "Tensor", "Scalar"
_ROUNDINGS = {torch.float16: "f16({0})", torch.bfloat16: "bf16({0})"}

# Inductor would break these up before the passes see them.
KEPT_WHOLE = aten.gelu, aten.silu, aten.hardtanh, aten.hardswish, aten.leaky_relu


def _is_number(x: object) -> bool:
    return isinstance(x, int | float) and isfinite(x) and abs(x) <= torch.finfo(torch.float32).max


def _clamp(low: Any, high: Any) -> str | None:
    if high is None:
        return _FORMS[aten.clamp_min]
    if low is None:
        return _FORMS[aten.clamp_max].replace("{1}", "{2}")
    return _FORMS[aten.hardtanh] if _is_number(low) and _is_number(high) and low <= high else None


def _form(node: Any, given: list[Any]) -> str | None:
    packet = node.target.overloadpacket
    if is_cast(node):
        return _ROUNDINGS.get(value(node).dtype, "{0}")
    if packet is aten.clone:
        return "{0}"
    if packet is aten.gelu:
        return "gelu_tanh({0})" if given[1] == "tanh" else "gelu({0})"
    if node.target is aten.pow.Tensor_Scalar and given[1] in (2, 3):
        return f"({' * '.join(['{0}'] * int(given[1]))})"
    if node.target is aten.clamp.default:
        return _clamp(*given[1:])
    if packet in (aten.add, aten.sub, aten.rsub) and given[2:] != [1]:
        return None
    if packet in (aten.clamp_min, aten.clamp_max) and not _is_number(given[1]):
        return None
    return _FORMS.get(packet) if node.target._overloadname in _OVERLOADS else None


def literal(x: float) -> str:
    return f"({float(x)!r})" if x < 0 else repr(float(x))


def translate(node: Node) -> tuple[str, dict[int, Node | float]] | None:
    """Its form, and the arguments that this names. None if an epilogue cannot compute it."""
    if not isinstance(node.target, torch._ops.OpOverload) or not is_float(node):
        return None
    given = arguments(node)
    if (form := _form(node, given)) is None:
        return None
    used = {i: x for i, x in enumerate(given) if f"{{{i}}}" in form}
    return (form, used) if all(is_float(x) or _is_number(x) for x in used.values()) else None
