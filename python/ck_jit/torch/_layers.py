"""Layers, and whole models."""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast

import torch
from torch import Tensor, nn

from ck_jit import _context
from ck_jit._errors import ArgumentError
from ck_jit._frameworks import PYTORCH
from ck_jit._launch import Fields
from ck_jit._placement import likely_layout
from ck_jit._spec import Device
from ck_jit.torch import _kernels
from ck_jit.torch._functions import linear
from ck_jit.torch._math import math_for

Model = TypeVar("Model", bound=nn.Module)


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


def swap_linear_layers(
    model: Model, *, where: Callable[[str, nn.Module], bool] | None = None
) -> Model:
    """Makes a model's `nn.Linear` and `Conv1D` layers use ck_jit, in place, and returns the model.

    Only their class changes, so parameters, tied weights, hooks and the state dict stay.
    `where(name, layer)` can choose among them. A subclass, a layer whose `forward` was replaced
    and one whose weight is no plain parameter may compute something else, and are left alone.
    """
    replacements = _replacements()
    for name, layer in model.named_modules():
        if (
            type(layer) in replacements
            and "forward" not in vars(layer)
            and type(layer.weight) is nn.Parameter
            and (where is None or where(name, layer))
        ):
            layer.__class__ = replacements[type(layer)]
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
