"""When a call may go round PyTorch's dispatcher, which alone costs a Python operator more than
the whole of F.linear."""

import torch
from torch import Tensor
from torch._C import (
    _are_functorch_transforms_active,
    _get_tracing_state,
    _has_storage,
    _is_torch_function_mode_enabled,
    _len_torch_dispatch_stack,
)
from torch.autograd import forward_ad

_PLAIN = (Tensor, torch.nn.Parameter)


def _refuse_tangents(tensors: tuple[Tensor | None, ...]) -> None:
    """The dispatcher would drop them in silence."""
    if any(x is not None and forward_ad.unpack_dual(x).tangent is not None for x in tensors):
        raise NotImplementedError("ck_jit's operators have no forward-mode derivative")


def is_possible(*tensors: Tensor | None) -> bool:
    """Whether the tensors are plain memory, and nothing traces, transforms or watches the call."""
    if (
        torch.compiler.is_compiling()
        or _len_torch_dispatch_stack()
        or _is_torch_function_mode_enabled()
        or _get_tracing_state()
    ):
        return False
    if forward_ad._current_level >= 0:
        _refuse_tangents(tensors)
    for x in tensors:
        if x is not None and (
            type(x) not in _PLAIN or x.is_meta or x.is_neg() or not _has_storage(x)
        ):
            return False
    return not _are_functorch_transforms_active()


def needs_gradient(*tensors: Tensor | None) -> bool:
    if torch.is_grad_enabled():
        for x in tensors:
            if x is not None and x.requires_grad:
                return True
    return False
