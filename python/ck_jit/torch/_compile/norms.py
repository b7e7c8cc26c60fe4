"""Finds RMS norms that are written out, the sums that norms read, and group norms' activations."""

from typing import Any

import torch
from torch.fx import Graph, Node

from ck_jit.torch._compile.elementwise import literal, translate
from ck_jit.torch._compile.graph import (
    Builder,
    arguments,
    aten,
    calls,
    equal,
    erase_unused,
    is_cast,
    is_float,
    is_packed,
    lies_as,
    only_user,
    results_of,
    value,
)
from ck_jit.torch._fused import operators
from ck_jit.torch._library import ops


def _other_factor(product: Any, factor: Node) -> Any:
    if not calls(product, aten.mul.Tensor):
        return None
    return product.args[1] if product.args[0] is factor else product.args[0]


def _fold_rms_norm(square: Any) -> None:
    """x * rsqrt(mean(x ** 2) + eps), with casts around it and a weight after it."""
    x, exponent = square.args
    chain = [square]
    for targets in ([aten.mean.dim], [aten.add.Tensor, aten.add.Scalar], [aten.rsqrt.default]):
        chain.append(only_user(chain[-1]))
        if not calls(chain[-1], *targets):
            return
    (_, axes, keeps_axis, dtype), (_, eps, alpha) = arguments(chain[1]), arguments(chain[2])
    chain.append(only_user(chain[-1]))
    if (
        (exponent, keeps_axis, dtype, alpha) != (2, True, None, 1)
        or axes not in ([-1], [value(x).ndim - 1])
        or not isinstance(eps, float)
        or _other_factor(chain[-1], chain[-2]) is not x
    ):
        return
    if is_cast(x) and value(x).dtype == torch.float32 and value(x.args[0]).itemsize == 2:
        chain.insert(0, x)
        x = x.args[0]
    if is_cast(user := only_user(chain[-1])):
        chain.append(user)
    weight = _other_factor(user := only_user(chain[-1]), chain[-1])
    if is_float(weight) and value(x).ndim > 1 and equal(value(weight).shape, value(x).shape[-1:]):
        chain.append(user)
    else:
        weight = None
    out = chain[-1]
    if is_packed(out) and value(out).dtype != torch.float64 != value(x).dtype:
        build = Builder(out)
        norm = build.call(ops.rms_norm.default, x, value(out).dtype, eps, weight)
        out.replace_all_uses_with(build.result(norm, 0))
        erase_unused(chain)


def find_rms_norms(graph: Graph) -> None:
    for node in list(graph.find_nodes(op="call_function", target=aten.pow.Tensor_Scalar)):
        if is_float(node) and value(node).ndim > 0:
            _fold_rms_norm(node)


def _read_norm(node: Node) -> tuple[Node, tuple[Any, ...]] | None:
    """Its input, and the last arguments of add_norm."""
    if calls(node, ops.rms_norm.default):
        x, dtype, eps, weight = arguments(node)
        return (x, ("rms_norm", eps, weight, None)) if dtype in (None, value(x).dtype) else None
    if calls(node, aten.native_layer_norm.default):
        x, shape, weight, bias, eps = arguments(node)
        return (x, ("layer_norm", eps, weight, bias)) if len(shape) == 1 else None
    return None


def fold_residuals(graph: Graph) -> None:
    """For the sums that no epilogue took."""
    for node in list(graph.nodes):
        if (found := _read_norm(node)) is None or list(results_of(node)) != [0]:
            continue
        total, rest = found
        if not calls(total, aten.add.Tensor) or not is_float(total) or not is_packed(total):
            continue
        *terms, alpha = arguments(total)
        if (
            alpha == 1
            and min(total.users) is node
            and all(
                is_float(x)
                and value(x).dtype == value(total).dtype
                and equal(value(x).shape, value(total).shape)
                for x in terms
            )
        ):
            build, out = Builder(node), results_of(node)[0]
            launch = build.call(operators.add_norm, *terms, *rest)
            out.replace_all_uses_with(build.result(launch, 0))
            total.replace_all_uses_with(build.result(launch, 1))
            erase_unused([total, node, out])


def _activation(y: Node) -> str | None:
    """The epilogue for its one reader, if that is a function of y alone and lies like it."""
    if (out := only_user(y)) is None or (found := translate(out)) is None:
        return None
    if (
        out.all_input_nodes != [y]
        or value(out).dtype != value(y).dtype
        or not lies_as(value(out), value(y).stride())
    ):
        return None
    form, inputs = found
    for index, x in inputs.items():
        form = form.replace(f"{{{index}}}", "y" if isinstance(x, Node) else literal(x))
    return form


def fold_activations(graph: Graph) -> None:
    for node in list(graph.find_nodes(op="call_function", target=ops.group_norm.default)):
        results = results_of(node)
        if list(results) == [0] and (epilogue := _activation(results[0])) is not None:
            (x, *settings), out = arguments(node), only_user(results[0])
            build = Builder(node)
            launch = build.call(operators.group_norm, x, epilogue, *settings)
            out.replace_all_uses_with(build.result(launch, 0))
            erase_unused([node, results[0], out])
