"""When a call may go round PyTorch's dispatcher, which alone costs a Python operator more than
the whole of F.linear."""

import torch
from torch import Tensor
from torch._C import (
    _are_functorch_transforms_active,
    _dispatch_keys,
    _get_tracing_state,
    _is_torch_function_mode_enabled,
    _len_torch_dispatch_stack,
)
from torch.autograd import forward_ad

from ck_jit._frameworks import PYTORCH

_PLAIN = (Tensor, torch.nn.Parameter)
_SPECIAL_KEYS = PYTORCH.special_keys


def is_possible(*tensors: Tensor | None) -> bool:
    """Whether the tensors are plain memory, and nothing traces, transforms or watches the call."""
    if (
        torch.compiler.is_compiling()
        or _len_torch_dispatch_stack()
        or _is_torch_function_mode_enabled()
        or _get_tracing_state()
        or forward_ad._current_level >= 0
    ):
        return False
    for x in tensors:
        if x is not None and (
            type(x) not in _PLAIN or _dispatch_keys(x).raw_repr() & _SPECIAL_KEYS
        ):
            return False
    return not _are_functorch_transforms_active()


def needs_gradient(*tensors: Tensor | None) -> bool:
    if torch.is_grad_enabled():
        for x in tensors:
            if x is not None and x.requires_grad:
                return True
    return False
