"""Joins an operator to its derivatives, in both modes and at every level of torch.func.

torch.library.register_autograd would drop tangents in silence, and refuses torch.func. So this is
a kernel for the Autograd key, which like ATen's own records one level and then redispatches.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch._C import DispatchKeySet, _after_autograd_keyset, _are_functorch_transforms_active
from torch._functorch.utils import enable_single_level_autograd_function
from torch._library.utils import fill_defaults
from torch.autograd.forward_ad import _set_fwd_grad_enabled

from ck_jit.torch import _direct
from ck_jit.torch._gradients import Gradients

Prepare = Callable[[Any, Sequence[Any]], None]
Backward = Callable[[Any, Tensor], Gradients]
Tangent = Callable[[Any, Sequence[Any], Sequence[Any]], Tensor]


def run_backward(backward: Backward, ctx: Any, grad: Tensor) -> Gradients:
    """In the forward pass's types, even if autocast is on by now."""
    if not torch._C._is_any_autocast_enabled() or grad.is_meta:
        return backward(ctx, grad)
    with torch.autocast(grad.device.type, enabled=False):
        return backward(ctx, grad)


def single_level_apply(function: type[torch.autograd.Function]) -> Callable[..., Tensor]:
    """Function.apply, less its Python, which would send a call through torch.func's levels."""
    apply: Callable[..., Tensor] = super(torch.autograd.Function, function).apply  # type: ignore[misc]
    return apply


def _function(name: str, prepare: Prepare, gradients: Backward, tangent: Tangent) -> type:
    """Its arguments are the operator's, and then what computes the result."""

    def forward(ctx: Any, *args: Any) -> Tensor:
        *inputs, compute = args
        out: Tensor = compute(*inputs)
        ctx.set_materialize_grads(False)
        ctx.save_for_forward(*(x if isinstance(x, Tensor) else None for x in inputs))
        ctx.out_shape, ctx.out_dtype = out.shape, out.dtype
        prepare(ctx, inputs)
        return out

    def backward(ctx: Any, grad: Tensor | None) -> Gradients:
        if grad is None:
            return (None,) * len(ctx.needs_input_grad)
        return *run_backward(gradients, ctx, grad), None

    def jvp(ctx: Any, *tangents: Tensor | None) -> Tensor | None:
        if not ctx.out_dtype.is_floating_point:
            return None
        # A Function turns forward mode off here, which would zero an outer level's tangents.
        with _set_fwd_grad_enabled(True):
            primals = [x if x is None else torch._unpack_dual(x, 0)[0] for x in ctx.saved_tensors]
            return tangent(ctx, primals, tangents[:-1])

    methods = {method.__name__: staticmethod(method) for method in (forward, backward, jvp)}
    return type(name, (torch.autograd.Function,), methods)


def _has_no_derivative(tensors: Sequence[Tensor]) -> bool:
    """If so a call is spared the Function, which would more than double its cost."""
    if _direct.needs_gradient(*tensors) or not _direct.is_possible(*tensors):
        return False
    # A graph of Dynamo's enters a dual level without telling forward_ad.
    return all(torch._unpack_dual(x, 0)[1] is None for x in tensors)


def kernel(
    operator: torch._ops.OpOverload, prepare: Prepare, gradients: Backward, tangent: Tangent
) -> Callable[..., Tensor]:
    apply = single_level_apply(_function(f"ck_jit_{operator._opname}", prepare, gradients, tangent))

    def below(keys: DispatchKeySet, *inputs: Any) -> Tensor:
        with torch._C._AutoDispatchBelowAutograd():
            out: Tensor = operator.redispatch(keys & _after_autograd_keyset, *inputs)
        return out

    def through_outer_levels(
        keys: DispatchKeySet, modes: tuple[bool, bool], *inputs: Any
    ) -> Tensor:
        """They record too, in the modes that a Function's forward turns off."""
        with torch.set_grad_enabled(modes[0]), _set_fwd_grad_enabled(modes[1]):
            return below(keys, *inputs)

    def run(keys: DispatchKeySet, *args: Any) -> Tensor:
        if _has_no_derivative([x for x in args if isinstance(x, Tensor)]):
            return below(keys, *args)
        inputs, _ = fill_defaults(operator._schema, args, {})
        if not _are_functorch_transforms_active():
            return apply(*inputs, partial(below, keys))
        modes = torch.is_grad_enabled(), torch._C._is_fwd_grad_enabled()
        with enable_single_level_autograd_function():
            return apply(*inputs, partial(through_outer_levels, keys, modes))

    return run
