"""Has a graph's kernels compiled while Inductor works on the rest."""

from contextlib import suppress
from typing import Any

import torch
from torch import Tensor
from torch._subclasses import FakeTensorMode
from torch._subclasses.fake_tensor import unset_fake_temporarily
from torch.fx import Graph
from torch.fx.node import map_arg
from torch.utils._pytree import tree_map

from ck_jit import _torch_launch
from ck_jit._frameworks import dtype_in
from ck_jit._launch import Describe, Numbers, Options, Tensors
from ck_jit.torch._ahead import prefetch
from ck_jit.torch._compile.graph import value
from ck_jit.torch._library import KERNELS


def _example(x: Any) -> Any:
    """With the sizes of the call that is being compiled. To ask a symbol itself would fix it."""
    if isinstance(x, Tensor):
        layout = [[_example(n) for n in sizes] for sizes in (x.shape, x.stride())]
        return torch.empty_strided(*layout, dtype=x.dtype, device=x.device)
    return x.node.hint if isinstance(x, torch.SymInt | torch.SymFloat) else x


def _foresee(
    describe: Describe, options: Options, tensors: Tensors, numbers: Numbers, *others: object
) -> list[Tensor]:
    outputs = prefetch(describe, options, _torch_launch.specs_of(tensors), numbers).new.values()
    device = next(x for x in tensors.values() if x is not None).device
    return [
        torch.empty_strided(x.shape, x.strides, dtype=dtype_in(torch, x.dtype), device=device)
        for x in outputs
    ]


def compile_ahead(graph: Graph) -> None:
    with unset_fake_temporarily(), FakeTensorMode(), _torch_launch.intercepting(_foresee):
        for node in graph.nodes:
            if node.op != "call_function" or node.target not in KERNELS:
                continue
            # A size may depend on the data. A real fault is reported by the launch itself.
            with suppress(Exception):
                args, kwargs = tree_map(_example, map_arg((node.args, node.kwargs), value))
                KERNELS[node.target](*args, **kwargs)
