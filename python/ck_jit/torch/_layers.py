"""Layers, and whole models."""

import sys
import warnings
from collections import defaultdict
from collections.abc import Callable, Container, Iterator
from typing import Any, TypeVar, cast

import torch
from torch import Tensor, nn

from ck_jit import _context
from ck_jit._errors import ArgumentError
from ck_jit._frameworks import PYTORCH
from ck_jit._launch import Fields
from ck_jit._placement import likely_layout
from ck_jit._spec import Device
from ck_jit.torch import _kernels, _swapped
from ck_jit.torch._functions import linear
from ck_jit.torch._math import math_for

Model = TypeVar("Model", bound=nn.Module)
_MOST_NAMED = 5


class Linear(nn.Linear):
    """`torch.nn.Linear` on ck_jit's kernels."""

    __module__ = "ck_jit.torch"

    def forward(self, input: Tensor) -> Tensor:
        return linear(input, self.weight, self.bias)

    def _get_name(self) -> str:
        return f"ck_jit.{type(self).__name__}"


def _replacements() -> dict[type, type[nn.Module]]:
    if "transformers.pytorch_utils" not in sys.modules:
        return {nn.Linear: Linear}
    from ck_jit.torch._conv1d import Conv1D

    return {nn.Linear: Linear, Conv1D.__bases__[0]: Conv1D}


def _why_left(layer: nn.Module, replaceable: Container[type]) -> str | None:
    if type(layer) not in replaceable:
        return f"a {type(layer).__name__}"
    if "forward" in vars(layer):
        return "its forward was replaced"
    return None if type(layer.weight) is nn.Parameter else "its weight is no plain parameter"


def _choose_encoder_paths(model: nn.Module) -> None:
    """An encoder's fast path reads the weights and calls no layer. It needs a known activation."""
    for block in model.modules():
        if isinstance(block, nn.TransformerEncoderLayer):
            known = vars(block).pop("_stock_activation", block.activation_relu_or_gelu)
            block.activation_relu_or_gelu = known
            if isinstance(block.linear1, Linear) or isinstance(block.linear2, Linear):
                vars(block).update(_stock_activation=known, activation_relu_or_gelu=0)


def swap_linear_layers(
    model: Model, *, where: Callable[[str, nn.Module], bool] | None = None
) -> Model:
    """Makes a model's `nn.Linear` and `Conv1D` layers use ck_jit, in place, and returns the model.

    Only their class changes, so parameters, tied weights, hooks and the state dict stay.
    `where(name, layer)` can choose among them. A subclass, a layer whose `forward` was replaced
    and one whose weight is no plain parameter may compute something else. They are left alone,
    with a warning.
    """
    replacements, left = _replacements(), []
    ours = tuple(replacements.values())
    for name, layer in model.named_modules():
        if not isinstance(layer, tuple(replacements)) or isinstance(layer, ours):
            continue
        if where is not None and not where(name, layer):
            continue
        if (reason := _why_left(layer, replacements)) is None:
            layer.__class__ = replacements[type(layer)]
        else:
            left.append(f"{name or 'the model'} ({reason})")
    if left:
        more = f" and {len(left) - _MOST_NAMED} more" if len(left) > _MOST_NAMED else ""
        named = ", ".join(left[:_MOST_NAMED])
        warnings.warn(
            f"not swapped: {named}{more}. ck_jit.torch.enable() serves them", stacklevel=2
        )
    elif not any(isinstance(x, ours) for x in model.modules()):
        warnings.warn("no layer was swapped", stacklevel=2)
    _swapped.expect(x for x in model.modules() if isinstance(x, ours))
    _choose_encoder_paths(model)
    return model


def restore_linear_layers(model: Model) -> Model:
    """Undoes `swap_linear_layers`, in place, for tools that go by a layer's exact class."""
    originals = {ours: stock for stock, ours in _replacements().items()}
    for layer in model.modules():
        layer.__class__ = originals.get(type(layer), type(layer))
    _choose_encoder_paths(model)
    return model


def _problems(layer: Any, dtype: torch.dtype, tokens: str, training: bool) -> Iterator[Fields]:
    weight = layer.weight if isinstance(layer, Linear) else layer.weight.T
    n, k = weight.shape
    transposed = weight.stride(0) == 1 and weight.stride(1) != 1
    common: Fields = {"dtype": dtype, "math": math_for(weight, dtype)}
    epilogue = _kernels.BIAS_EPILOGUE if layer.bias is not None else None
    forward, backward = (f"r{likely_layout(x.stride(), 'c')}r" for x in (weight.T, weight))
    yield common | {"m": tokens, "n": n, "k": k, "layout": forward, "epilogue": epilogue}
    if not training:
        return
    yield common | {"m": tokens, "n": k, "k": n, "layout": backward}
    # Under weight_norm and the like, the weight is computed from other parameters.
    if any(x.requires_grad for x in layer.parameters() if x is not layer.bias):
        rows, columns = (k, n) if transposed else (n, k)
        layout = likely_layout((1, rows), "r") + likely_layout((columns, 1), "c") + "r"
        yield common | {"m": rows, "n": columns, "k": tokens, "layout": layout}


def warm(
    model: nn.Module, max_tokens: int, *, training: bool = False, dtype: torch.dtype | None = None
) -> None:
    """Fetches or compiles, in parallel, what a swapped model needs for 1 to `max_tokens` tokens.

    `training` adds the gradients. `dtype` is autocast's, if the model will run under it.
    """
    ours = tuple(_replacements().values())
    problems: dict[Device, set[str]] = defaultdict(set)
    for name, layer in model.named_modules():
        if isinstance(layer, ours):
            weight = cast(Tensor, layer.weight)
            device = PYTORCH.device(f"{name}.weight", weight)
            found = _problems(layer, dtype or weight.dtype, f"1..{max_tokens}", training)
            problems[device].update(map(_context.problem_text, found))
    if not problems:
        raise ArgumentError("the model has no layer of ck_jit; call swap_linear_layers first")
    for device, texts in problems.items():
        _context.default.prefetch(sorted(texts), device.native())
    _context.wait()
