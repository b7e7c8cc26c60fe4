"""Operators in torch.ops.ck_jit that equal aten's, and run as those do under `enable`."""

from functools import partial
from typing import Any

import torch
from torch.fx import Graph

from ck_jit._errors import ArgumentError
from ck_jit.torch._aten.enabling import aten_operator
from ck_jit.torch._aten.registry import OVERRIDES
from ck_jit.torch._compile.graph import is_on_device
from ck_jit.torch._library import Kernel, define


def _run(kernel: Kernel, stock: Kernel, *args: Any, **kwargs: Any) -> Any:
    try:
        return kernel(*args, **kwargs)
    except ArgumentError:
        pass
    return stock(*args, **kwargs)


def _define_all() -> dict[torch._ops.OpOverload, torch._ops.OpOverload]:
    twins = {}
    for override in OVERRIDES:
        stock = aten_operator(override.operator)
        if stock is not None and not override.is_composite and not stock._schema.is_mutable:
            schema = str(stock._schema)
            name = "aten_" + override.operator.replace(".", "_")
            kernel = partial(_run, override.kernel, stock)
            twins[stock] = define(name, schema[schema.index("(") :], kernel, partial(stock))
    return twins


TWINS = _define_all()


def use_twins(graph: Graph) -> None:
    for node in graph.nodes:
        if node.target in TWINS and is_on_device(node.args[0].meta.get("val")):
            node.target = TWINS[node.target]
