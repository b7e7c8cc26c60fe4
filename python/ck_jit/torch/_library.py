"""The library that holds torch.ops.ck_jit."""

from collections.abc import Callable
from typing import Any

import torch

Kernel = Callable[..., Any]

library = torch.library.Library("ck_jit", "DEF")
ops = torch.ops.ck_jit
KERNELS: dict[object, Kernel] = {}  # by operator


def implement(name: str, key: str, kernel: Kernel) -> None:
    # Where Dynamo gives up on a caller and runs it as it is, it would go on to trace the kernel.
    library.impl(name, torch._disable_dynamo(kernel), key, with_keyset=key == "Autograd")


def define(name: str, signature: str, kernel: Kernel, fake: Kernel) -> torch._ops.OpOverload:
    library.define(name + signature, tags=[torch.Tag.pt2_compliant_tag])
    # "CUDA" is ROCm's key too. On the CPU it is `sim` that computes.
    for key in ("CUDA", "CPU"):
        implement(name, key, kernel)
    operator: torch._ops.OpOverload = getattr(ops, name).default
    torch.library.register_fake(operator, fake, lib=library)
    KERNELS[operator] = kernel
    return operator
