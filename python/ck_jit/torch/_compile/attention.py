"""Finds softmax(q @ k.mT * scale + mask) @ v that is written out, where nothing reads the scores."""

from typing import Any

from torch.fx import Graph, Node

from ck_jit._attention import read_masking
from ck_jit.torch._attention.functions import is_within_limits
from ck_jit.torch._compile.graph import (
    VIEWS,
    Builder,
    arguments,
    aten,
    calls,
    equal,
    erase_unused,
    is_cast,
    is_float,
    value,
)
from ck_jit.torch._library import ops

_SCALINGS = aten.mul.Tensor, aten.mul.Scalar, aten.div.Tensor, aten.div.Scalar


def _changes_nothing(node: Any) -> bool:
    is_copy = calls(node, aten.clone.default, aten.expand.default, *VIEWS)
    return is_copy and equal(value(node).shape, value(node.args[0]).shape)


def _merges_batch(node: Any) -> bool:
    """Or splits it."""
    return calls(node, *VIEWS) and equal(value(node).shape[-2:], value(node.args[0]).shape[-2:])


class _Walk:
    """From a node towards its first inputs, while each has no other reader."""

    def __init__(self, start: Node) -> None:
        self.nodes: list[Any] = [start]

    @property
    def next(self) -> Any:
        node = self.nodes[-1].args[0]
        return node if isinstance(node, Node) and len(node.users) == 1 else None

    def take(self, *targets: object) -> Any:
        """Passes over casts and copies first."""
        while is_cast(self.next) or _changes_nothing(self.next) or _merges_batch(self.next):
            self.nodes.append(self.next)
        if not calls(self.next, *targets):
            return None
        self.nodes.append(self.next)
        return self.nodes[-1]


def _with_heads(build: Builder, x: Any, batch: list[Any]) -> Node:
    """One of bmm's factors as (batch, heads, ., .), from before it was copied if it can be."""
    source = x.args[0] if _merges_batch(x) else x
    if not equal(value(source).shape[:-2], [value(n) if isinstance(n, Node) else n for n in batch]):
        return build.call(aten.reshape.default, x, [*batch, *build.sizes(x)[1:]])
    while _changes_nothing(source):
        source = source.args[0]
    found: Node = source
    return found


def _fold(weighted: Any) -> None:
    walk = _Walk(weighted)
    if (softmax := walk.take(aten._softmax.default)) is None:
        return
    masked, scaled, scores = (
        walk.take(aten.add.Tensor),
        walk.take(*_SCALINGS),
        walk.take(aten.bmm.default),
    )
    shape = value(softmax).shape
    if scores is None or softmax.args[1] not in (-1, len(shape) - 1) or len(shape) not in (3, 4):
        return
    (q, keys), v = scores.args, weighted.args[1]
    scale = 1.0 if scaled is None else scaled.args[1]
    if not isinstance(scale, int | float) or not 0 < scale < float("inf"):
        return
    if calls(scaled, aten.div.Tensor, aten.div.Scalar):
        scale = 1 / scale
    if value(q).dtype != value(v).dtype or not is_within_limits(value(q), value(q), value(v)):
        return
    if masked is not None:
        _, mask, alpha = arguments(masked)
        shapes = (value(x).shape for x in (masked, masked.args[0]))
        if alpha != 1 or not is_float(mask) or not all(equal(x, shape) for x in shapes):
            return

    # The softmax is about to go, so the sizes of its batch are read from the view that made it.
    views = [x for x in walk.nodes if calls(x, *VIEWS) and equal(value(x).shape, shape)]
    build = Builder(weighted)
    batch = [1, build.sizes(q)[0]] if len(shape) == 3 else list(views[-1].args[1][:2])
    q4, keys4, v4 = (_with_heads(build, x, batch) for x in (q, keys, v))
    tables = [] if masked is None else [mask]
    while tables and value(tables[0]).ndim < 4:
        tables[0] = build.call(aten.unsqueeze.default, tables[0], 0)
    launch = build.call(
        ops.attention.default, q4, build.call(aten.permute.default, keys4, [0, 1, 3, 2]), v4,
        tables, *[None] * 6, float(scale), "table" if tables else "", *read_masking(False, None),
        "s + table[b,h,i,j]" if tables else "", "", 0.0, False,
    )  # fmt: skip
    out = build.result(launch, 0)
    if not value(out).is_contiguous():
        out = build.packed_copy(out)
    sizes = [*build.sizes(q)[:2], build.sizes(v)[2]]
    weighted.replace_all_uses_with(build.call(aten.view.default, out, sizes))
    erase_unused(walk.nodes[::-1])


def find_attention(graph: Graph) -> None:
    for node in list(graph.find_nodes(op="call_function", target=aten.bmm.default)):
        if is_float(node) and node.users:
            _fold(node)
