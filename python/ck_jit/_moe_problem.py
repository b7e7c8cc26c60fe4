"""From the shapes and strides of an expert layer's tensors, or a router's, to its problem."""

from math import prod

from ck_jit import _expression
from ck_jit._errors import ArgumentError
from ck_jit._launch import Description, Fields, Specs, size_field
from ck_jit._placement import StrideError, place
from ck_jit._scales import GroupSizes, scaling_of
from ck_jit._spec import Shape, Spec

_WEIGHTS = "w1", "w2"


def _check(name: str, spec: Spec, shape: Shape, dtype: str) -> None:
    if spec.shape != shape:
        raise ArgumentError(f"{name} has the shape {spec.shape}, but must have {shape}")
    if spec.dtype != dtype:
        raise ArgumentError(f"{name} has the type {spec.dtype}, but must have {dtype}")


def _check_packed(name: str, spec: Spec, shape: Shape, dtype: str) -> None:
    _check(name, spec, shape, dtype)
    if not spec.is_packed():
        raise StrideError(name, spec, "it may have no gaps")


def _check_rank(name: str, spec: Spec, *axes: str) -> None:
    if len(spec.shape) != len(axes):
        raise ArgumentError(f"{name} has the shape {spec.shape}, but must be ({', '.join(axes)})")


def _row_stride(name: str, spec: Spec) -> int:
    letter, ld = place(name, spec, "mk", spec.shape, ()).layout()
    if letter != "r":
        raise StrideError(name, spec, "each token's elements must be contiguous")
    return ld


def _pair(specs: Specs, suffix: str) -> dict[str, Spec]:
    """What both weights have, or neither."""
    names = [weight + suffix for weight in _WEIGHTS]
    if (names[0] in specs) != (names[1] in specs):
        raise ArgumentError(f"give both {names[0]} and {names[1]}, or neither")
    return {name: specs[name] for name in names if name in specs}


def _layout(tensors: Specs) -> str:
    """As the B of a product, for which (outputs, inputs) in memory is column-major."""
    fitting = ["c", "r"]
    for name, spec in tensors.items():
        views = {"c": spec, "r": spec.permuted((0, 2, 1)) if len(spec.shape) == 3 else spec}
        fitting = [letter for letter in fitting if views[letter].is_packed()]
        if not fitting:
            raise StrideError(name, spec, f"{' and '.join(tensors)} must lie alike, with no gaps")
    return fitting[0]


def _unpacked(name: str, spec: Spec) -> Spec:
    _check_rank(name, spec, "experts", "outputs", "inputs")
    if spec.dtype not in ("i32", "f4e2m1"):
        return spec
    if not spec.is_packed():
        raise StrideError(name, spec, "4-bit weights must be contiguous")
    return spec.unpacked("u4", 8, -1) if spec.dtype == "i32" else spec.unpacked("f4e2m1", 2, -1)


def _scale_field(specs: Specs, weights: Specs, group_size: int | None) -> str:
    scales, zeros = _pair(specs, "_scale"), _pair(specs, "_zero")
    if not scales:
        if zeros:
            raise ArgumentError("there are zero points, but no scales")
        return ""
    # The one with more inputs says more about the size of a group.
    leader = max(weights, key=lambda name: weights[name].shape[2])
    first = scales[f"{leader}_scale"]
    sizes = GroupSizes(first.dtype, True, group_size)
    matrix = weights[leader].shape[1:]
    scaling, size = scaling_of(f"{leader}_scale", first.shape[1:], matrix, False, sizes)
    for name, spec in (scales | zeros).items():
        experts, outputs, inputs = weights[name[:2]].shape
        rows = {"tensor": 1, "block": -(-outputs // size)}.get(scaling, outputs)
        parts = 1 if scaling in ("tensor", "channel") else -(-inputs // size)
        shape = (experts, rows, parts)
        is_squeezed = prod(shape[len(spec.shape) :]) == 1
        _check(name, spec, shape[: len(spec.shape)] if is_squeezed else shape, first.dtype)
    kind = scaling if scaling in ("tensor", "channel") else f"{scaling}:{size}"
    return f"{kind}:{first.dtype}:{_layout(scales | zeros)}" + (":zeros" if zeros else "")


def describe_layer(
    specs: Specs, activation: str, interleaved: bool, group_size: int | None, math: str
) -> Description:
    x, ids = specs["x"], specs["topk_ids"]
    _check_rank("x", x, "tokens", "hidden")
    _check_rank("topk_ids", ids, "tokens", "topk")
    (tokens, hidden), topk = x.shape, ids.shape[1]
    _check_packed("topk_ids", ids, (tokens, topk), "i32")
    _check_packed("topk_weights", specs["topk_weights"], (tokens, topk), "f32")
    out = specs.get("out", Spec.packed(x.dtype, x.shape, x.device))
    _check("out", out, x.shape, x.dtype)

    weights = {name: _unpacked(name, specs[name]) for name in _WEIGHTS}
    (experts, _, inter), w_dtype = weights["w2"].shape, weights["w2"].dtype
    is_gated = _expression.scan("moe", activation or "swiglu").gated
    _check("w2", weights["w2"], (experts, hidden, inter), w_dtype)
    _check("w1", weights["w1"], (experts, 2 * inter if is_gated else inter, hidden), w_dtype)

    fields: Fields = {"op": "moe", "m": size_field(tokens, True), "dtype": x.dtype}
    fields |= {"experts": experts, "topk": topk, "hidden": hidden, "inter": inter, "math": math}
    fields |= {"activation": activation, "interleaved": interleaved, "w_dtype": w_dtype}
    fields |= {"w_layout": _layout(weights), "w_scale": _scale_field(specs, weights, group_size)}
    for name, bias in _pair(specs, "_bias").items():
        _check_packed(name, bias, weights[name[:2]].shape[:2], specs["w1_bias"].dtype)
        fields["bias"] = bias.dtype
    for name, factor in _pair(specs, "_factor").items():
        _check_packed(name, factor, (experts,), "f32")
        fields["has_factors"] = True
    if (expert_map := specs.get("expert_map")) is not None:
        fields["global_experts"] = count = max(prod(expert_map.shape), 1)
        _check_packed("expert_map", expert_map, (count,), "i32")
    constants = {"ldx": _row_stride("x", x), "ld_out": _row_stride("out", out)}
    return Description(fields, {"out": out}, names={}, constants=constants)


def describe_route(
    specs: Specs, topk: int, scoring: str, renormalize: bool, groups: int, topk_groups: int
) -> Description:
    logits = specs["logits"]
    _check_rank("logits", logits, "tokens", "experts")
    if scoring not in ("softmax", "sigmoid"):
        raise ArgumentError(f"scoring is {scoring!r}, but must be 'softmax' or 'sigmoid'")
    tokens, experts = logits.shape
    fields: Fields = {"op": "moe_route", "m": size_field(tokens, True), "dtype": logits.dtype}
    fields |= {"experts": experts, "topk": topk, "groups": groups, "topk_groups": topk_groups}
    fields |= {"sigmoid": scoring == "sigmoid", "renormalize": renormalize}
    if "choice_bias" in specs:
        _check_packed("choice_bias", specs["choice_bias"], (experts,), "f32")
        fields["has_choice_bias"] = True
    outputs = {}
    for name, dtype in (("topk_ids", "i32"), ("topk_weights", "f32")):
        outputs[name] = specs.get(name, Spec.packed(dtype, (tokens, topk), logits.device))
        _check_packed(name, outputs[name], (tokens, topk), dtype)
    constants = {"ldx": _row_stride("logits", logits)}
    return Description(fields, outputs, names={"logits": "x"}, constants=constants)
