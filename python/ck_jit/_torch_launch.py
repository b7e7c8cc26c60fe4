"""The call path for plain PyTorch tensors on their current stream, which ck_jit.torch shares.

A call like an earlier one costs a dictionary lookup, its outputs' allocation and the launch.
"""

from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor, is_grad_enabled
from torch._C import (
    _are_functorch_transforms_active,
    _dispatch_keys,
    _get_tracing_state,
    _is_torch_function_mode_enabled,
    _len_torch_dispatch_stack,
)
from torch.autograd import forward_ad
from torch.compiler import is_compiling

from ck_jit import _native
from ck_jit._errors import ArgumentError
from ck_jit._frameworks import PYTORCH, Allocator, dtype_in
from ck_jit._launch import CACHE_SIZE, Describe, Launch, Options, prepare
from ck_jit._placement import StrideError
from ck_jit._spec import CPU, Device, Spec

_PLAIN = (Tensor, torch.nn.Parameter)
_SPECIAL_KEYS = PYTORCH.special_keys


def is_direct(tensors: Iterable[Tensor | None]) -> bool:
    """Whether the tensors are plain memory, and nothing traces, transforms or watches the call.

    It may then go round the dispatcher, which alone costs a Python operator more than all of
    F.linear.
    """
    if (
        is_compiling()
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


def needs_gradient(tensors: Iterable[Tensor | None]) -> bool:
    if is_grad_enabled():
        for x in tensors:
            if x is not None and x.requires_grad:
                return True
    return False


def takes(tensors: Iterable[Any]) -> bool:
    """Whether `launch` serves a call that has no derivatives, whatever its arguments are."""
    for x in tensors:
        if type(x) not in _PLAIN or (x.requires_grad and is_grad_enabled()):
            return False
    return is_direct(tensors)


class _Entry(NamedTuple):
    launch: Launch
    run: Callable[..., None]
    factories: list[Callable[[], Tensor]]  # of the new outputs
    stream: Callable[[], int]
    allocate: Allocator


# For tensors that must be copied first, the arguments of their StrideError.
_cache: dict[Hashable, _Entry | tuple[str, Spec, str]] = {}


def _factory(spec: Spec, device: Device, zeroed: bool) -> Callable[[], Tensor]:
    layout, dtype = (spec.shape, spec.strides), dtype_in(torch, spec.dtype)
    where = torch.device("cpu") if device == CPU else torch.device("cuda", device.number)
    anywhere = partial(torch.empty_strided, *layout, dtype=dtype, device=where)
    if zeroed:
        return lambda: anywhere().zero_()
    # Inductor's allocators skip the dispatcher, which is half the cost, but take no device.
    inductor: Any = torch._C._dynamo.guards
    if device == CPU:
        return partial(inductor._empty_strided_cpu, *layout, dtype)
    here, current = partial(inductor._empty_strided_cuda, *layout, dtype), torch._C._cuda_getDevice
    number = device.number
    return lambda: here() if current() == number else anywhere()


def _entry(
    describe: Describe, options: Options, tensors: Mapping[str, Tensor | None], numbers: list[str]
) -> _Entry | tuple[str, Spec, str]:
    specs = {name: PYTORCH.spec(name, x) for name, x in tensors.items() if x is not None}
    try:
        prepared = prepare(describe, options, specs, numbers)
    except StrideError as error:
        return error.arguments
    device = prepared.device
    return _Entry(
        prepared,
        prepared.native.run,
        [_factory(spec, device, prepared.zeroed) for spec in prepared.new.values()],
        int if device == CPU else partial(torch._C._cuda_getCurrentRawStream, device.number),
        PYTORCH.allocator(device),
    )


def launch(
    describe: Describe,
    options: Options,
    tensors: Mapping[str, Tensor | None],
    numbers: Mapping[str, float],
    context: _native.Context,
    check: Callable[..., object] | None = None,
) -> list[Tensor]:
    """Returns the new outputs. `check` is given the tensors, unless the call is cached."""
    parts: list[Hashable] = [describe, options, *numbers]
    values: list[float] = []
    for name, x in tensors.items():
        if x is not None:
            parts += name, x.shape, x.stride(), x.dtype, x.device
            values.append(x.data_ptr())
            if x.storage_offset():
                PYTORCH.check_allocated(name, x)
    key = tuple(parts)
    if (entry := _cache.get(key)) is None:
        if check is not None:
            check(*tensors.values())
        if len(_cache) >= CACHE_SIZE:
            _cache.clear()
        entry = _cache[key] = _entry(describe, options, tensors, list(numbers))
    if not isinstance(entry, _Entry):
        raise StrideError(*entry)

    prepared, run, factories, stream, allocate = entry
    made = []
    for factory in factories:
        made.append(out := factory())
        values.append(out.data_ptr())
    values += numbers.values()
    try:
        run(context, stream(), allocate, values)
    except ArgumentError as error:
        prepared.explain(error)
        raise
    for name in prepared.written:
        PYTORCH.note_written(tensors[name])
    return made
