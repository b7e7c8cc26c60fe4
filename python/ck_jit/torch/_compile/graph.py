"""What the passes ask of a graph of aten's operators, and add to it. Sizes may be symbols."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.fx import Graph, Node
from torch.fx.experimental.symbolic_shapes import statically_known_true
from torch.fx.node import map_arg

from ck_jit import _context
from ck_jit.torch._results import FLOATS

aten = torch.ops.aten
VIEWS = aten.view.default, aten._unsafe_view.default, aten.reshape.default
CASTS = aten._to_copy.default, torch.ops.prims.convert_element_type.default


def value(node: Any) -> Tensor:
    """The fake tensor that a node gave."""
    tensor: Tensor = node.meta["val"]
    return tensor


def calls(node: Any, *targets: object) -> bool:
    return isinstance(node, Node) and node.op == "call_function" and node.target in targets


def arguments(node: Any) -> list[Any]:
    """All that its schema has, in that order."""
    named = node.target._schema.arguments[len(node.args) :]
    return [*node.args, *(node.kwargs.get(x.name, x.default_value) for x in named)]


def is_on_device(tensor: object) -> bool:
    kind = "cpu" if _context.is_simulated() else "cuda"
    return isinstance(tensor, Tensor) and tensor.device.type == kind


def is_float(node: Any) -> bool:
    """Whether it is a tensor that the kernels can read or write."""
    tensor = node.meta.get("val") if isinstance(node, Node) else None
    return is_on_device(tensor) and value(node).dtype in FLOATS


def is_cast(node: Any) -> bool:
    return calls(node, *CASTS) and is_float(node) and is_float(node.args[0])


def equal(first: Sequence[Any], second: Sequence[Any]) -> bool:
    """At every size that the symbols may take."""
    return len(first) == len(second) and all(
        statically_known_true(x == y) for x, y in zip(first, second, strict=True)
    )


def lies_as(tensor: Tensor, strides: Sequence[Any]) -> bool:
    axes = zip(tensor.shape, tensor.stride(), strides, strict=True)
    return all(equal([size], [1]) or equal([own], [wanted]) for size, own, wanted in axes)


def is_packed(node: Node) -> bool:
    tensor = value(node)
    return lies_as(tensor, torch._prims_common.make_contiguous_strides_for(tensor.shape))


def only_user(node: Node) -> Any:
    return next(iter(node.users)) if len(node.users) == 1 else None


def results_of(node: Node) -> dict[Any, Node]:
    """Those of an operator with several that are used, by position."""
    return {user.args[1]: user for user in node.users if calls(user, operator.getitem)}


class Builder:
    """Adds nodes just before one."""

    def __init__(self, place: Node) -> None:
        self.graph: Graph = place.graph
        self.place = place

    def call(self, target: Callable[..., Any], *args: Any, **kwargs: Any) -> Node:
        with self.graph.inserting_before(self.place):
            node = self.graph.call_function(target, args, kwargs)
        node.meta["val"] = target(*map_arg(args, value), **kwargs)
        return node

    def result(self, node: Node, position: int) -> Node:
        return self.call(operator.getitem, node, position)

    def packed_copy(self, node: Node) -> Node:
        return self.call(aten.clone.default, node, memory_format=torch.contiguous_format)

    def sizes(self, node: Node) -> list[Any]:
        return [
            size if isinstance(size, int) else self.call(aten.sym_size.int, node, axis)
            for axis, size in enumerate(value(node).shape)
        ]


def erase_unused(nodes: Sequence[Node]) -> None:
    """They are in the graph's order. Later passes count users, so none may be left over."""
    for node in reversed(nodes):
        if not node.users:
            node.graph.erase_node(node)
