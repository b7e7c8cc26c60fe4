"""A traced model's linear layers, from which ck-jit-warm makes their fused and quantised forms."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

_CONVOLUTIONS = nn.modules.conv._ConvNd
_FUSED = re.compile(r"(q|k|v|q_a|kv_a|gate|up)_proj.*|query|key|value|to_[qkv]|w[13]")
_UNQUANTISED = re.compile(r"lm_head|output|gate|router|shared_expert_gate|classifier|score")


class Layer(NamedTuple):
    """As tools/lists/model.hpp has it."""

    name: str
    inputs: int
    outputs: int
    bias: bool
    quantisable: bool = True
    inputs_first: bool = False
    experts: int = 0
    is_expert: bool = False
    is_traced: bool = True


def _linear(name: str, module: Any) -> Layer | None:
    is_turned = type(module).__name__ == "Conv1D"  # GPT-2's
    if not is_turned and not isinstance(module, nn.Linear):
        return None
    inputs, outputs = module.weight.shape[:: 1 if is_turned else -1]
    has_bias = module.bias is not None
    return Layer(name, inputs, outputs, has_bias, not _UNQUANTISED.fullmatch(name), is_turned)


def _experts(module: Any) -> Iterator[Layer]:
    for name in ("gate_up_proj", "up_proj", "down_proj"):
        if isinstance(weight := getattr(module, name, None), Tensor) and weight.ndim == 3:
            outputs, inputs = weight.shape[1:][:: -1 if getattr(module, "is_transposed", 0) else 1]
            has_bias = hasattr(module, f"{name}_bias")
            yield Layer(
                f"grouped_{name}", inputs, outputs, has_bias, experts=len(weight), is_expert=True
            )


def _fused(siblings: Sequence[Layer]) -> Iterator[Layer]:
    """Serving engines join the layers that read one input."""
    groups = defaultdict(list)
    for x in siblings:
        if _FUSED.fullmatch(x.name):
            groups[x.inputs, x.bias, bool(re.match("gate|up|w", x.name))].append(x)
    for first, *others in groups.values():
        if others:
            name = "+".join(x.name for x in (first, *others))
            outputs = sum(x.outputs for x in (first, *others))
            yield first._replace(name=name, outputs=outputs, is_traced=False)


def layers_of(model: nn.Module, ranks: int) -> list[Layer]:
    found: list[Layer] = []
    for parent in model.modules():
        own = [x for name, child in parent.named_children() if (x := _linear(name, child))]
        found += *own, *_fused(own), *_experts(parent)
    for x in list(found):
        # Ranks add the bias once, after their sum. Engines pad the vocabulary before they split it.
        if ranks > 1 and x.bias and x.name in ("o_proj", "down_proj", "dense", "fc2"):
            found.append(x._replace(bias=False, is_traced=False))
        if x.name == "lm_head" and (padded := -(-x.outputs * ranks // 64) * 64) % ranks == 0:
            found.append(x._replace(outputs=padded // ranks, is_traced=False))
    return list(dict.fromkeys(found))


def sized_by_themselves(model: nn.Module) -> dict[nn.Module, str]:
    """The layers whose problems follow from their own attributes, with their names."""
    kinds = nn.Linear, nn.LayerNorm, _CONVOLUTIONS
    return {
        x: name
        for name, x in model.named_modules()
        if isinstance(x, kinds) and type(x).__module__.startswith("torch.nn")
    }


def example_for(layer: Any, dtype: torch.dtype) -> Tensor:
    if isinstance(layer, _CONVOLUTIONS):
        extents = zip(layer.kernel_size, layer.dilation, strict=True)
        shape = [layer.in_channels, *(2 * taps * step for taps, step in extents)]
    else:
        shape = [3, *(getattr(layer, "normalized_shape", None) or [layer.in_features])]
    return torch.zeros(2, *shape, dtype=dtype, requires_grad=True)
