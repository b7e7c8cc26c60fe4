"""torch.compile(model, backend="ck_jit").

The passes work on AOTAutograd's graphs, where nothing is changed in place and autocast is spelt out.
They see the backward pass as they see the forward one.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch._decomp import get_decompositions
from torch._dynamo.backends.common import aot_autograd
from torch._functorch.aot_autograd import make_boxed_func
from torch._functorch.partitioners import min_cut_rematerialization_partition
from torch.fx import GraphModule
from torch.utils._triton import has_triton

from ck_jit._errors import ArgumentError
from ck_jit.torch._aten.rows import as_stock_group_norm_lies
from ck_jit.torch._attention.functions import scaled_dot_product_attention
from ck_jit.torch._compile.ahead import compile_ahead
from ck_jit.torch._compile.attention import find_attention
from ck_jit.torch._compile.copies import attend_in_place, pack_residuals
from ck_jit.torch._compile.epilogues import fold_epilogues
from ck_jit.torch._compile.graph import aten, is_on_device
from ck_jit.torch._compile.layout import put_channels_last
from ck_jit.torch._compile.norms import find_rms_norms, fold_activations, fold_residuals
from ck_jit.torch._compile.twins import use_twins
from ck_jit.torch._results import FLOATS
from ck_jit.torch._rows.functions import group_norm, rms_norm

Compiled = Callable[..., Any]

_PASSES = (
    find_attention,
    attend_in_place,
    find_rms_norms,
    pack_residuals,
    fold_epilogues,
    fold_residuals,
    fold_activations,
    use_twins,
)

# Those of inference, whose parts an epilogue can take.
_BATCH_NORMS: list[Any] = [
    aten._native_batch_norm_legit_no_training,
    aten._native_batch_norm_legit.default,
]


def _group_norm(input: Tensor, *args: Any, **kwargs: Any) -> Tensor:
    return group_norm(as_stock_group_norm_lies(input), *args, **kwargs)


# AOTAutograd would break these up.
_COMPOSITES: dict[object, Compiled] = {
    F.scaled_dot_product_attention: scaled_dot_product_attention,
    F.rms_norm: rms_norm,
    torch.rms_norm: rms_norm,
    F.group_norm: _group_norm,
}


def _replace_composites(root: GraphModule) -> None:
    for module in root.modules():
        if isinstance(module, GraphModule):
            for node in module.graph.nodes:
                result = node.meta.get("example_value")
                if node.target in _COMPOSITES and is_on_device(result) and result.dtype in FLOATS:
                    node.target = _COMPOSITES[node.target]
            module.recompile()


def fuse(module: GraphModule, channels_last: bool = False) -> None:
    graph = module.graph
    for step in _PASSES:
        graph.eliminate_dead_code()  # the passes count readers
        step(graph)
    if channels_last:
        put_channels_last(graph)
    graph.eliminate_dead_code()
    graph.lint()
    compile_ahead(graph)
    module.recompile()


def _eagerly(module: GraphModule, inputs: Sequence[Any]) -> Compiled:
    fuse(module)
    boxed: Compiled = make_boxed_func(module.forward)
    return boxed


def backend(
    module: GraphModule, inputs: Sequence[Any], *, options: Mapping[str, Any] | None = None
) -> Compiled:
    """The option "inductor" says whether that gets the rest. By default it does if it has Triton."""
    given = dict(options or {})
    uses_inductor = given.pop("inductor", has_triton())
    if given:
        raise ArgumentError(f"ck_jit has no option '{next(iter(given))}', but only 'inductor'")
    _replace_composites(module)
    compiled: Compiled
    # That cache's key does not tell one back end from another.
    with torch._functorch.config.patch(enable_autograd_cache=False):
        if uses_inductor:
            from ck_jit.torch._compile.inductor import compile_with_inductor

            compiled = compile_with_inductor(module, inputs, fuse)
        else:
            compiled = aot_autograd(
                fw_compiler=_eagerly,
                partition_fn=min_cut_rematerialization_partition,
                decompositions=get_decompositions(_BATCH_NORMS),
                keep_inference_input_mutations=True,
            )(module, inputs)
    return compiled
