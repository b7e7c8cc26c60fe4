"""Spares the copies that a model's own layouts would cost, on the way to attention and to norms."""

from typing import Any

from torch.fx import Graph, Node
from torch.fx.node import map_arg

from ck_jit.torch._compile.elementwise import translate
from ck_jit.torch._compile.graph import (
    VIEWS,
    Builder,
    aten,
    calls,
    equal,
    is_float,
    is_packed,
    only_user,
    results_of,
    value,
)
from ck_jit.torch._library import ops

_SWAP_HEADS = [0, 2, 1, 3]


def _before_copy(x: Any) -> Any:
    """What was copied only to put the heads outside the tokens, or else x."""
    if not calls(x, aten.clone.default) or len(x.users) > 1 or value(x).ndim != 4:
        return x
    return x.args[0] if _swaps_heads(x.args[0]) and is_packed(x.args[0].args[0]) else x


def _swaps_heads(node: Any) -> bool:
    if calls(node, aten.transpose.int):
        return {axis % 4 for axis in node.args[1:]} == {1, 2}
    return calls(node, aten.permute.default) and list(node.args[1]) == _SWAP_HEADS


def _before_repeat(x: Any) -> Node | None:
    """The keys or values whose heads x repeats, each for a group of queries."""
    if not calls(x, *VIEWS):
        return None
    repeat = x.args[0].args[0] if calls(x.args[0], aten.clone.default) else x.args[0]
    if not calls(repeat, aten.expand.default) or value(repeat).ndim != 5:
        return None
    if not calls(single := repeat.args[0], aten.unsqueeze.default) or single.args[1] not in (2, -3):
        return None
    source: Node = single.args[0]
    batch, heads, group, *rest = value(repeat).shape
    is_whole = equal(value(source).shape, [batch, heads, *rest])
    return source if is_whole and equal(value(x).shape, [batch, heads * group, *rest]) else None


def _copy_back(attention: Node) -> Node | None:
    """The copy that puts the result's heads inside again, if nothing else reads the results."""
    results = results_of(attention)
    if list(results) != [0] or not _swaps_heads(swap := only_user(results[0])):
        return None
    copy: Node = only_user(swap)
    return copy if calls(copy, aten.clone.default) and is_packed(copy) else None


def attend_in_place(graph: Graph) -> None:
    """Attention shares keys among heads, reads heads inside the tokens, and stores as q lies."""
    for node in list(graph.find_nodes(op="call_function", target=ops.attention.default)):
        q, k, v, *others = node.args
        keys, values = _before_repeat(k), _before_repeat(v)
        if keys and values and equal(value(keys).shape[:2], value(values).shape[:2]):
            k, v = keys, values
        node.args = q, _before_copy(k), _before_copy(v), *others
        if _before_copy(q) is q or (copy := _copy_back(node)) is None:
            continue
        build = Builder(node)
        launch = build.call(ops.attention.default, _before_copy(q), *node.args[1:], **node.kwargs)
        out = build.call(aten.permute.default, build.result(launch, 0), _SWAP_HEADS)
        copy.replace_all_uses_with(out if is_packed(out) else build.packed_copy(out))


def pack_residuals(graph: Graph) -> None:
    """A residual that starts transposed, as after a convolution, stays so in every layer.

    Each norm would copy it, and no epilogue could store it. So it is copied once, for its first norm.
    """
    packed: dict[Node, Node] = {}
    for node in list(graph.nodes):
        build = Builder(node)
        if calls(node, aten.native_layer_norm.default, ops.rms_norm.default):
            x = node.args[0]
            if is_float(x) and not is_packed(x) and not equal(value(x).stride()[-1:], [1]):
                if x not in packed:
                    packed[x] = build.packed_copy(x)
                node.update_arg(0, packed[x])
        elif any(x in packed for x in node.all_input_nodes) and translate(node) is not None:
            args = map_arg(node.args, lambda x: packed.get(x, x))
            if not is_packed(twin := build.call(node.target, *args, **node.kwargs)):
                continue
            if is_packed(node):
                node.replace_all_uses_with(twin)
            else:
                packed[node] = twin
