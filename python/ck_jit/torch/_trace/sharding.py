"""Makes a hollow model one rank's part of itself, by transformers' plan for tensor parallelism."""

import re
from typing import Any

from torch import Tensor, nn

from ck_jit._errors import ArgumentError
from ck_jit._spec import packed_strides
from ck_jit.torch._trace import hollow


def _resize(module: nn.Module, name: str, axis: int, size: int) -> None:
    if (old := getattr(module, name, None)) is not None:
        shape = list(old.shape)
        shape[axis] = size
        new = hollow.zeros(shape, packed_strides(tuple(shape)), old.dtype)
        setattr(module, name, nn.Parameter(new, old.requires_grad))


def _share(name: str, size: int, ranks: int, unit: int = 1) -> int:
    """With more ranks than units, as key heads may be, several ranks hold a copy of one."""
    if size % (ranks * unit) == 0 or (size % unit == 0 and ranks % (size // unit) == 0):
        return max(size // ranks, unit)
    raise ArgumentError(f"--tp {ranks} does not divide the {size // unit} parts of {name}")


def _split_layer(name: str, layer: nn.Linear, parent: Any, style: str, ranks: int) -> None:
    if "rowwise" in style:
        size = layer.in_features = _share(name, layer.in_features, ranks)
        _resize(layer, "weight", 1, size)
        if style.endswith("split_input"):
            layer.register_forward_pre_hook(lambda _, args: args[0][..., :size].contiguous())
        return
    whole = layer.out_features
    if style.endswith("gather_output"):
        size = -(-whole // ranks)

        def gather(layer: nn.Module, args: object, out: Tensor) -> Tensor:
            return out.tile(ranks)[..., :whole].contiguous()

        layer.register_forward_hook(gather)
    else:
        is_heads = name.endswith(("q_proj", "k_proj", "v_proj")) and hasattr(parent, "head_dim")
        size = _share(name, whole, ranks, parent.head_dim if is_heads else 1)
    layer.out_features = size
    _resize(layer, "weight", 0, size)
    _resize(layer, "bias", 0, size)


def shard(model: Any, ranks: int) -> None:
    if not (plan := getattr(model, "tp_plan", None)):
        raise ArgumentError(
            f"{type(model).__name__} has no plan for tensor parallelism; leave out --tp"
        )

    def style_of(name: str) -> str:
        style = plan.get(re.sub(r"\b\d+\b", "*", name), "")
        return style if "wise" in style and not style.startswith("embedding") else ""

    for path, parent in model.named_modules():
        prefix = f"{path}." if path else ""
        for name, child in parent.named_children():
            if isinstance(child, nn.Linear) and (style := style_of(prefix + name)):
                _split_layer(prefix + name, child, parent, style, ranks)
        for name, x in list(parent.named_parameters(recurse=False)):
            if style := style_of(prefix + name):
                axis = -2 if x.ndim > 1 and "colwise" in style else -1
                _resize(parent, name, axis, _share(prefix + name, x.shape[axis], ranks))
        if all(hasattr(parent, x) for x in ("num_key_value_groups", "q_proj", "k_proj")):
            groups = parent.q_proj.out_features // parent.k_proj.out_features
            parent.num_key_value_groups = min(parent.num_key_value_groups, groups)
