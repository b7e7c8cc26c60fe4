"""Gives Inductor what is left after the passes."""

from collections.abc import Callable, Sequence
from typing import Any

from torch._guards import detect_fake_mode
from torch._inductor.compile_fx import compile_fx, compile_fx_inner
from torch._inductor.decomposition import select_decomp_table
from torch._inductor.pattern_matcher import CallFunctionVarArgs
from torch._inductor.virtualized import V
from torch.fx import GraphModule
from torch.utils._pytree import tree_flatten, tree_unflatten

from ck_jit.torch._compile.elementwise import KEPT_WHOLE
from ck_jit.torch._compile.twins import TWINS

# Both would get to the products first.
_SETTINGS = {"pattern_matcher": False, "shape_padding": False}


def _is_kept_whole(operator: Any) -> bool:
    return operator in TWINS or getattr(operator, "overloadpacket", None) in KEPT_WHOLE


def _decompose(module: GraphModule) -> None:
    """Those that were kept whole in vain. Inductor knows only their parts."""
    table = select_decomp_table()
    for node in list(module.graph.nodes):
        if _is_kept_whole(node.target) and node.target in table:
            match: Any = CallFunctionVarArgs(node.target).match(node)
            leaves, structure = tree_flatten((node.args, node.kwargs))

            def call(*flat: Any, target: Any = node.target, structure: Any = structure) -> Any:
                args, kwargs = tree_unflatten(flat, structure)
                return target(*args, **kwargs)

            match.replace_by_example(call, leaves, run_functional_passes=False)
    module.recompile()


def compile_with_inductor(
    module: GraphModule, inputs: Sequence[Any], fuse: Callable[[GraphModule, bool], None]
) -> Any:
    def inner(graph: GraphModule, examples: Sequence[Any], **settings: Any) -> Any:
        # In training, the backward pass was traced for the layouts that the forward one saves.
        fuse(graph, settings.get("is_inference", False))
        with V.set_fake_mode(detect_fake_mode(examples)):
            _decompose(graph)
        return compile_fx_inner(graph, examples, **settings)

    table = {x: parts for x, parts in select_decomp_table().items() if not _is_kept_whole(x)}
    return compile_fx(module, inputs, inner, _SETTINGS, table)
