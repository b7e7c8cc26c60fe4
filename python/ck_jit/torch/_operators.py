"""Registers torch.ops.ck_jit."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from ck_jit.torch import _gradients, _kernels, _results

_library = torch.library.Library("ck_jit", "DEF")


def _register(name: str, arguments: str, prepare: Callable[..., None]) -> None:
    def fake(*args: Any, **kwargs: Any) -> Tensor:
        shape, dtype = getattr(_results, name)(*args, **kwargs)
        first: Tensor = args[0]
        return first.new_empty(shape, dtype=dtype)

    _library.define(f"{name}({arguments}) -> Tensor", tags=[torch.Tag.pt2_compliant_tag])
    # "CUDA" is ROCm's key too. On the CPU it is `sim` that computes.
    for key in ("CUDA", "CPU"):
        _library.impl(name, getattr(_kernels, name), key)
    whole = f"ck_jit::{name}"
    torch.library.register_fake(whole, fake, lib=_library)
    backward = getattr(_gradients, name)
    torch.library.register_autograd(whole, backward, setup_context=prepare, lib=_library)


_register("linear", "Tensor x, Tensor weight, Tensor? bias=None", _gradients.prepare_linear)
_register("matmul", 'Tensor a, Tensor b, str dynamic="m"', _gradients.prepare_matmul)
_register(
    "scaled_mm",
    "Tensor a, Tensor b, Tensor? a_scale, Tensor? b_scale, Tensor? bias=None, "
    "ScalarType? out_dtype=None",
    _gradients.prepare_scaled_mm,
)

ops = torch.ops.ck_jit
