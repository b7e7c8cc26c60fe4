"""Joins an operator to its derivatives, in both modes and at every level of torch.func.

torch.library.register_autograd would drop tangents in silence, and refuses torch.func. So this is
a kernel for the Autograd key, which like ATen's own records one level and then redispatches.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch._C import (
    DispatchKey,
    DispatchKeySet,
    _after_autograd_keyset,
    _are_functorch_transforms_active,
)
from torch._functorch.utils import enable_single_level_autograd_function
from torch._library.utils import fill_defaults
from torch.autograd.forward_ad import _set_fwd_grad_enabled

from ck_jit._torch_launch import needs_gradient
from ck_jit.torch._gradients import Gradients

Backward = Callable[[Any, Tensor], Gradients]

_BELOW_AUTOGRAD = _after_autograd_keyset.raw_repr()
_DEVICE_ONLY = {DispatchKeySet(key).raw_repr() for key in (DispatchKey.CPU, DispatchKey.CUDA)}


class Derivatives(NamedTuple):
    """Of an operator's first result. Any others are statistics, which have none."""

    prepare: Callable[[Any, Sequence[Any], Any], None]  # takes ctx, the inputs and the results
    gradients: Backward
    tangent: Callable[[Any, Sequence[Any], Sequence[Any]], Tensor]


def _run_backward(backward: Backward, ctx: Any, grad: Tensor) -> Gradients:
    """In the forward pass's types, even if autocast is on by now."""
    if not torch._C._is_any_autocast_enabled() or grad.is_meta:
        return backward(ctx, grad)
    with torch.autocast(grad.device.type, enabled=False):
        return backward(ctx, grad)


def _function(name: str, *methods: Callable[..., Any]) -> Callable[..., Any]:
    """A Function's apply, less its Python, which would send a call through torch.func's levels."""
    members = {method.__name__: staticmethod(method) for method in methods}
    function = type(f"ck_jit_{name}", (torch.autograd.Function,), members)
    apply: Callable[..., Any] = super(torch.autograd.Function, function).apply  # type: ignore[misc]
    return apply


def _padded(ctx: Any, gradients: Gradients) -> Gradients:
    """With None for the arguments after the last that can have one."""
    return *gradients, *(None,) * (len(ctx.needs_input_grad) - len(gradients))


def direct_recorder(
    name: str, compute: Callable[..., Any], derivatives: Derivatives
) -> Callable[..., Tensor]:
    """Records a direct call, which has no tangents and no levels, and gives its first result."""
    prepare, gradients, _ = derivatives

    def forward(ctx: Any, *inputs: Any) -> Any:
        results = compute(*inputs)
        prepare(ctx, inputs, results)
        return results[0] if isinstance(results, tuple) else results

    def backward(ctx: Any, grad: Tensor) -> Gradients:
        return _padded(ctx, _run_backward(gradients, ctx, grad))

    return _function(name, forward, backward)


def recorder(name: str, derivatives: Derivatives) -> Callable[..., Any]:
    """Records a call. It takes all the operator's arguments, and then what computes the results."""
    prepare, gradients, tangent = derivatives

    def forward(ctx: Any, *args: Any) -> Any:
        *inputs, compute = args
        results = compute(*inputs)
        out, *statistics = results if isinstance(results, tuple) else (results,)
        ctx.set_materialize_grads(False)
        ctx.mark_non_differentiable(*statistics)
        ctx.save_for_forward(*(x if isinstance(x, Tensor) else None for x in inputs))
        ctx.out_shape, ctx.out_dtype, ctx.statistics = out.shape, out.dtype, len(statistics)
        prepare(ctx, inputs, results)
        return results

    def backward(ctx: Any, grad: Tensor | None, *unused: None) -> Gradients:
        return _padded(ctx, () if grad is None else _run_backward(gradients, ctx, grad))

    def jvp(ctx: Any, *tangents: Tensor | None) -> Gradients | Tensor | None:
        if not ctx.out_dtype.is_floating_point:
            return None
        # A Function turns forward mode off here, which would zero an outer level's tangents.
        with _set_fwd_grad_enabled(True):
            primals = [x if x is None else torch._unpack_dual(x, 0)[0] for x in ctx.saved_tensors]
            found = tangent(ctx, primals, tangents[:-1])
        return (found, *(None,) * ctx.statistics) if ctx.statistics else found

    return _function(name, forward, backward, jvp)


def _is_differentiated(args: Sequence[Any]) -> bool:
    flat = (y for x in args for y in (x if isinstance(x, list) else (x,)))
    tensors = [x for x in flat if isinstance(x, Tensor)]
    # A graph of Dynamo's enters a dual level without telling forward_ad, so each tensor is asked.
    return needs_gradient(tensors) or any(torch._unpack_dual(x, 0)[1] is not None for x in tensors)


def _is_device_next(keys: DispatchKeySet) -> bool:
    """Whether no mode, transform or kind of tensor waits between autograd and the device's kernel."""
    return keys.raw_repr() & _BELOW_AUTOGRAD in _DEVICE_ONLY


def _redispatch(operator: torch._ops.OpOverload, keys: DispatchKeySet, *inputs: Any) -> Any:
    with torch._C._AutoDispatchBelowAutograd():
        return operator.redispatch(keys & _after_autograd_keyset, *inputs)


def kernel(
    operator: torch._ops.OpOverload, compute: Callable[..., Any], record: Callable[..., Any]
) -> Callable[..., Any]:
    """`compute` is the device's kernel. To call it at once saves a second pass of the dispatcher."""

    def through_outer_levels(keys: DispatchKeySet, modes: tuple[bool, bool], *inputs: Any) -> Any:
        """They record too, in the modes that a Function's forward turns off."""
        with torch.set_grad_enabled(modes[0]), _set_fwd_grad_enabled(modes[1]):
            return _redispatch(operator, keys, *inputs)

    def run(keys: DispatchKeySet, *args: Any) -> Any:
        is_plain = _is_device_next(keys)
        if is_plain and not _is_differentiated(args):
            return compute(*args)
        inputs, _ = fill_defaults(operator._schema, args, {})
        if not _are_functorch_transforms_active():
            return record(*inputs, compute if is_plain else partial(_redispatch, operator, keys))
        modes = torch.is_grad_enabled(), torch._C._is_fwd_grad_enabled()
        with enable_single_level_autograd_function():
            return record(*inputs, partial(through_outer_levels, keys, modes))

    return run


def decomposing_kernel(
    operator: torch._ops.OpOverload, formula: Callable[..., Any]
) -> Callable[..., Any]:
    """For an operator whose derivatives are those of `formula`, its equal in differentiable ones."""

    def run(keys: DispatchKeySet, *args: Any) -> Any:
        return formula(*args) if _is_differentiated(args) else _redispatch(operator, keys, *args)

    return run
