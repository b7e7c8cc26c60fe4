"""Runs convolutions, and the group norms between them, with their channels last.

Their kernels then load whole vectors. The copies on either side cost little under Inductor, which
fuses them into its own kernels and lays out the tensors between those as it likes.
"""

from typing import Any

from torch.fx import Graph, Node

from ck_jit.torch._compile.graph import (
    VIEWS,
    Builder,
    arguments,
    aten,
    calls,
    is_packed,
    results_of,
    value,
)
from ck_jit.torch._fused import operators
from ck_jit.torch._library import ops


def _with_channels_last(build: Builder, x: Any) -> Node:
    while calls(x, aten.clone.default):
        x = x.args[0]
    rank = value(x).ndim
    moved = build.call(aten.permute.default, x, [0, *range(2, rank), 1])
    if not is_packed(moved):
        moved = build.packed_copy(moved)
    return build.call(aten.permute.default, moved, [0, rank - 1, *range(1, rank - 1)])


class _Conversion:
    def __init__(self) -> None:
        # For each tensor that has one, a node of the same values with the channels last.
        self.moved: dict[Node, Node] = {}
        # Kernels' results that may still stand in for a copy. Two copies must not share memory.
        self.spare: dict[Node, Node] = {}

    def last(self, build: Builder, x: Node) -> Node:
        if x not in self.moved:
            self.moved[x] = _with_channels_last(build, x)
        return self.moved[x]

    def replace(self, node: Any, build: Builder, given: list[Any], images: int) -> None:
        """Its first results are images. Their readers still get them with the channels first."""
        new = build.call(node.target, *given)
        for position, old in results_of(node).items():
            result = build.result(new, position)
            if position < images:
                last, result = result, build.packed_copy(result)
                self.moved[result] = self.spare[result] = last
            old.replace_all_uses_with(result)

    def copy(self, node: Any) -> None:
        """One that puts the channels last again, as for a transformer's block, is needless."""
        views = [node.args[0]]
        while calls(views[-1], aten.permute.default, aten.transpose.int, *VIEWS):
            views.append(views[-1].args[0])
        if (x := self.spare.get(source := views.pop())) is None:
            return
        build = Builder(node)
        for view in reversed(views):
            target = aten.reshape.default if calls(view, *VIEWS) else view.target
            x = build.call(target, x, *view.args[1:])
        if is_packed(x):
            node.replace_all_uses_with(x)
            del self.spare[source]

    def convolution(self, node: Node) -> None:
        x, weight, epilogue, names, operands, dtypes, *geometry, _ = arguments(node)
        build = Builder(node)
        operands = [self.last(build, y) if value(y).ndim > 1 else y for y in operands]
        x, weight = self.last(build, x), self.last(build, weight)
        given = [x, weight, epilogue, names, operands, dtypes, *geometry, True]
        self.replace(node, build, given, len(dtypes.split()))

    def group_norm(self, node: Node) -> None:
        x, *others = arguments(node)
        build = Builder(node)
        self.replace(node, build, [self.last(build, x), *others], 1)


def put_channels_last(graph: Graph) -> None:
    convolutions = {x for x in graph.nodes if calls(x, operators.conv) and not arguments(x)[-1]}
    ranks = {value(x.args[0]).ndim for x in convolutions}
    conversion = _Conversion()
    for node in list(graph.nodes):
        if node in convolutions:
            conversion.convolution(node)
        elif calls(node, ops.group_norm.default, operators.group_norm):
            x = arguments(node)[0]
            if value(x).ndim in ranks and is_packed(x):
                conversion.group_norm(node)
        elif calls(node, aten.clone.default) and is_packed(node):
            conversion.copy(node)
