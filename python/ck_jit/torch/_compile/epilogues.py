"""Folds the elementwise work after each product and convolution into its epilogue.

A region is the nodes that one launch stands for. Its last one is the result. Nothing outside may read
any other, but for the graph's outputs: those are what the backward pass needs, and they are saved.
"""

import heapq
from dataclasses import dataclass, field
from typing import Any

import torch
from torch.fx import Graph, Node

from ck_jit._spec import dtype_named
from ck_jit.torch._compile.anchors import Anchor, anchor_at
from ck_jit.torch._compile.elementwise import literal, translate
from ck_jit.torch._compile.graph import (
    VIEWS,
    Builder,
    arguments,
    aten,
    calls,
    equal,
    erase_unused,
    only_user,
    results_of,
    value,
)

# The library's limits. A value that is read twice is written twice, so the text can grow fast.
_MOST_OPERANDS, _MOST_CHARACTERS = 8, 4096
# Each node nests at most twice, in a language of 32 levels.
_MOST_DEPTH = 14
_MOST_NODES, _MOST_SAVED = 32, 2


@dataclass(frozen=True)
class _Operand:
    node: Node
    axes: str
    half: int | None = None  # of a gated layer's bias


@dataclass
class _Step:
    form: str
    inputs: dict[int, Node | _Operand | float]
    view: Node | None = None  # which gave it its shape

    def members(self) -> list[Node]:
        return [x for x in self.inputs.values() if isinstance(x, Node)]


@dataclass
class _Epilogue:
    """The text that computes one of the steps."""

    steps: dict[Node, _Step]
    saved: list[Node]
    operands: list[_Operand] = field(default_factory=list)
    stored: set[Node] = field(default_factory=set)

    def text(self, x: Node | _Operand | float) -> str:
        if isinstance(x, _Operand):
            if x not in self.operands:
                self.operands.append(x)
            return f"x{self.operands.index(x)}" + (f"[{x.axes}]" if x.axes else "")
        if not isinstance(x, Node):
            return literal(x)
        text = self.steps[x].form
        for index, argument in self.steps[x].inputs.items():
            while f"{{{index}}}" in text and len(text) <= _MOST_CHARACTERS:
                text = text.replace(f"{{{index}}}", self.text(argument), 1)
        if x in self.saved and x not in self.stored:
            self.stored.add(x)
            return f"save(s{self.saved.index(x)}[m,n], {text})"
        return text


class _Fusion:
    """What follows one anchor. `passed` are nodes that the first steps make needless."""

    def __init__(self, anchor: Anchor, steps: dict[Node, _Step], passed: list[Node]) -> None:
        self.anchor, self.steps, self.passed = anchor, steps, passed
        self.first, self.depths = list(steps), dict.fromkeys(steps, 1)
        waiting = sorted(user for node in steps for user in node.users)
        while waiting and len(steps) < _MOST_NODES:
            node = heapq.heappop(waiting)
            if node not in steps and (step := self.step_at(node)) is not None:
                nests = step.form != "{0}"
                depth = max(self.depths[x] for x in step.members()) + nests
                if depth <= _MOST_DEPTH:
                    steps[node], self.depths[node] = step, depth
                    for user in node.users:
                        heapq.heappush(waiting, user)

    def step_at(self, node: Node) -> _Step | None:
        if calls(node, *VIEWS):
            source: Any = node.args[0]
            keeps_rows = equal(value(node).shape[-1:], value(source).shape[-1:])
            return _Step("{0}", {0: source}, node) if keeps_rows and self.anchor.has_views else None
        if (found := translate(node)) is None:
            return None
        step, is_f64 = _Step(found[0], {}), value(self.anchor.node).dtype == torch.float64
        for index, x in found[1].items():
            if not isinstance(x, Node):
                step.inputs[index] = x
            elif any((value(y).dtype == torch.float64) != is_f64 for y in (x, node)):
                return None
            elif x in self.steps:
                if not equal(value(x).shape, value(node).shape):
                    return None
                step.inputs[index], step.view = x, self.steps[x].view
            elif (axes := self.anchor.axes_of(x, node)) is not None:
                step.inputs[index] = _Operand(x, axes)
            else:
                return None
        return step if step.members() else None

    def region_of(self, last: Node) -> list[Node]:
        found = {last}
        for node in reversed(self.steps):
            if node in found:
                found.update(self.steps[node].members())
        return [node for node in self.steps if node in found]

    def fold(self) -> bool:
        """Takes the largest region that it can."""
        for last in reversed(self.steps):
            region = self.region_of(last)
            outside = {x: set(x.users).difference(region) for x in region[:-1]}
            saved = [x for x, users in outside.items() if users]
            if (
                set(self.first) <= set(region)
                and len(saved) <= _MOST_SAVED
                and all(user.op == "output" for users in outside.values() for user in users)
                and all(map(self.anchor.can_store, (last, *saved)))
            ):
                epilogue = _Epilogue(self.steps, saved)
                text = epilogue.text(last)
                count = len(epilogue.operands) + len(saved)
                if count <= _MOST_OPERANDS and len(text) <= _MOST_CHARACTERS:
                    self.replace(text, epilogue.operands, [last, *saved])
                    erase_unused(self.passed + region)
                    return True
        return False

    def argument(self, build: Builder, x: _Operand) -> Node:
        if "m" in x.axes:
            return self.anchor.shaped(build, x.node, x.axes)
        flat = build.call(aten.reshape.default, x.node, [-1] if x.axes else [])
        if x.half is None:
            return flat
        n = value(flat).shape[0] // 2
        return build.call(aten.slice.Tensor, flat, 0, x.half * n, (x.half + 1) * n)

    def replace(self, text: str, operands: list[_Operand], results: list[Node]) -> None:
        build = Builder(results[0])
        names = [f"x{i}" for i in range(len(operands))] + [f"s{i}" for i in range(len(results) - 1)]
        dtypes = " ".join(dtype_named("a result", value(x).dtype) for x in results)
        given = [self.argument(build, x) for x in operands]
        launch = self.anchor.launch(
            build, "" if text == "acc" else text, " ".join(names), given, dtypes
        )
        for position, old in enumerate(results):
            new = build.result(launch, position)
            if (view := self.steps[old].view) is not None:
                shape = [*arguments(view)[1][:-1], build.sizes(new)[-1]]
                new = build.call(aten.view.default, new, shape)
            # The result's other users are all outside, and a saved value's are erased.
            old.replace_all_uses_with(new)


def _halves(whole: Node) -> tuple[list[Node], list[Node]] | None:
    """The two halves of its last axis, if nothing else reads it, and the nodes on the way to them."""
    users, rank, width = list(whole.users), value(whole).ndim, value(whole).shape[-1]
    if not isinstance(width, int) or width % 2:
        return None
    n, last_axis = width // 2, (-1, rank - 1)
    if calls(split := only_user(whole), aten.split.Tensor, aten.split_with_sizes.default):
        (_, sizes, axis), parts = arguments(split), results_of(split)
        if axis in last_axis and sizes in (n, [n, n]) and len(parts) == len(split.users) == 2:
            return [parts[0], parts[1]], users
    if len(users) == 2 and all(calls(x, aten.slice.Tensor) for x in users):
        cuts = {}
        for user in users:
            _, axis, *ends = arguments(user)
            if axis in last_axis and len(user.all_input_nodes) == 1:
                cuts[slice(*ends).indices(width)] = user
        if set(cuts) == {(0, n, 1), (n, width, 1)}:
            return [cuts[0, n, 1], cuts[n, width, 1]], []
    return None


def _gated(anchor: Anchor) -> _Fusion | None:
    """A layer whose weight holds the gate's columns and then the others."""
    passed, bias = [anchor.node], anchor.bias
    if not anchor.has_views or (bias is not None and anchor.axes_of(bias, anchor.node) != "n"):
        return None
    if calls(view := only_user(anchor.node), *VIEWS):
        if not equal(value(view).shape[-1:], value(anchor.node).shape[-1:]):
            return None
        passed.append(view)
    if (found := _halves(passed[-1])) is None:
        return None
    steps = {}
    for half, (node, name) in enumerate(zip(found[0], ("gate", "up"), strict=True)):
        step = (
            _Step(name, {})
            if bias is None
            else _Step(f"({name} + {{0}})", {0: _Operand(bias, "n", half)})
        )
        step.view = passed[1] if len(passed) > 1 else None
        steps[node] = step
    return _Fusion(anchor, steps, passed + found[1])


def _plain(anchor: Anchor) -> _Fusion:
    step = _Step("acc", {})
    if anchor.bias is not None:
        axes = anchor.axes_of(anchor.bias, anchor.node) if anchor.has_views else "n"
        step = _Step("(acc + {0})", {0: _Operand(anchor.bias, axes or "")})
    return _Fusion(anchor, {anchor.node: step}, [])


def fold_epilogues(graph: Graph) -> None:
    for node in [x for x in graph.nodes if anchor_at(x) is not None]:
        # An earlier fusion may have replaced its inputs.
        anchor = anchor_at(node)
        assert anchor is not None
        gated = _gated(anchor)
        if gated is None or not gated.fold():
            _plain(anchor).fold()
