"""The operators that have an epilogue."""

from abc import ABC, abstractmethod
from typing import Any

from torch.fx import Node

from ck_jit.torch._aten.convolution import settings_of
from ck_jit.torch._compile.graph import (
    Builder,
    arguments,
    aten,
    calls,
    equal,
    is_float,
    is_packed,
    lies_as,
    value,
)
from ck_jit.torch._fused import operators


class Anchor(ABC):
    channel_axis: int  # the epilogue's n
    has_views: bool  # whether its rows may be regrouped on the way

    def __init__(self, node: Node, factors: list[Node], bias: Node | None) -> None:
        self.node, self.factors, self.bias = node, factors, bias

    def axes_of(self, operand: Node, user: Node) -> str | None:
        """Those along which it varies. None if an epilogue cannot broadcast it so."""
        shape, own = list(value(user).shape), list(value(operand).shape)
        own = [1] * (len(shape) - len(own)) + own
        by_channel = [1] * len(shape)
        by_channel[self.channel_axis] = shape[self.channel_axis]
        forms = {"": [1] * len(shape), "n": by_channel, "m,n": shape}
        if self.has_views:
            forms["m"] = [*shape[:-1], 1]
        return next((axes for axes, form in forms.items() if equal(own, form)), None)

    @abstractmethod
    def can_store(self, node: Node) -> bool:
        """Whether the node lies as the kernel's results do."""

    @abstractmethod
    def shaped(self, build: Builder, operand: Node, axes: str) -> Node:
        """An operand that varies along m, as the operator takes it."""

    @abstractmethod
    def launch(self, build: Builder, *epilogue: Any) -> Node: ...


class Product(Anchor):
    channel_axis, has_views = -1, True

    def can_store(self, node: Node) -> bool:
        return is_packed(node)

    def shaped(self, build: Builder, operand: Node, axes: str) -> Node:
        shape = build.sizes(self.factors[0])[:-1]
        if axes == "m,n":
            shape.append(build.sizes(operand)[-1])
        return build.call(aten.reshape.default, operand, shape)

    def launch(self, build: Builder, *epilogue: Any) -> Node:
        k, n = value(self.factors[1]).shape[-2:]
        dynamic = "m" + "".join(x for x, size in (("n", n), ("k", k)) if not isinstance(size, int))
        return build.call(operators.gemm, *self.factors, *epilogue, dynamic)


class Convolution(Anchor):
    channel_axis, has_views = 1, False

    def can_store(self, node: Node) -> bool:
        return lies_as(value(node), value(self.node).stride())

    def shaped(self, build: Builder, operand: Node, axes: str) -> Node:
        while value(operand).ndim < value(self.node).ndim:
            operand = build.call(aten.unsqueeze.default, operand, 0)
        return operand

    def launch(self, build: Builder, *epilogue: Any) -> Node:
        geometry = arguments(self.node)[3:]
        settings = settings_of(value(self.factors[1]), geometry, not is_packed(self.node))
        return build.call(operators.conv, *self.factors, *epilogue, *settings)


def anchor_at(node: Node) -> Anchor | None:
    if not is_float(node) or equal([value(node).numel()], [0]):
        return None
    if calls(node, aten.mm.default, aten.bmm.default):
        return Product(node, arguments(node), None)
    if calls(node, aten.addmm.default, aten.baddbmm.default):
        bias, a, b, *factors = arguments(node)
        product = Product(node, [a, b], bias)
        return product if factors == [1, 1] and product.axes_of(bias, node) is not None else None
    if calls(node, aten.convolution.default):
        x, weight, bias, *_ = arguments(node)
        has_symbols = len(set(node.all_input_nodes) - {x, weight, bias}) > 0
        return None if has_symbols else Convolution(node, [x, weight], bias)
    return None
