"""The call path for plain PyTorch tensors on their current stream, which ck_jit.torch shares.

A call like an earlier one costs a dictionary lookup, its outputs' allocation and the launch.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from threading import get_ident
from typing import Any

import torch
from torch import Tensor, is_grad_enabled
from torch._C import (
    _are_functorch_transforms_active,
    _get_tracing_state,
    _is_torch_function_mode_enabled,
    _len_torch_dispatch_stack,
)
from torch.autograd import forward_ad
from torch.compiler import is_compiling

from ck_jit import _native
from ck_jit._errors import ArgumentError
from ck_jit._frameworks import PYTORCH, Allocator, dtype_in
from ck_jit._launch import CACHE_SIZE, Describe, Fields, Launch, Numbers, Options, Tensors, prepare
from ck_jit._native import are_plain_tensors, torch_signature
from ck_jit._placement import StrideError
from ck_jit._spec import CPU, DTYPES, Device, Spec

PLAIN = (Tensor, torch.nn.Parameter)


def is_direct(tensors: Iterable[Tensor | None]) -> bool:
    """Whether the tensors are plain memory, and nothing traces, transforms or watches the call.

    It may then go round the dispatcher, which alone costs a Python operator more than all of
    F.linear.
    """
    return not (
        is_compiling()
        or _len_torch_dispatch_stack()
        or _is_torch_function_mode_enabled()
        or _get_tracing_state()
        or forward_ad._current_level >= 0
        or _are_functorch_transforms_active()
    ) and are_plain_tensors(tensors, PLAIN)


def needs_gradient(tensors: Iterable[Tensor | None]) -> bool:
    if is_grad_enabled():
        for x in tensors:
            if x is not None and x.requires_grad:
                return True
    return False


def takes(tensors: Iterable[Any]) -> bool:
    """Whether `launch` serves a call that has no derivatives, whatever its arguments are."""
    if not is_direct(tensors):
        return False
    for x in tensors:  # noqa: SIM110, as a generator costs more than the loop
        if x is None or (x.requires_grad and is_grad_enabled()):
            return False
    return True


# It is told of each distinct call, and gives what makes that call's outputs in place of a launch.
Rehearse = Callable[[Fields, Launch], Callable[[], list[Tensor]]]


class _Rehearsed:
    """Its outputs hold no result, so only the thread that rehearses may have them."""

    def __init__(self, outputs: Callable[[], list[Tensor]]) -> None:
        self.outputs = outputs

    def run(self, *call: object) -> list[Tensor]:
        if get_ident() != _rehearsing_thread:
            raise ArgumentError(
                "another thread is in ck_jit.torch.trace, and nothing can run meanwhile"
            )
        return self.outputs()


# For tensors that must be copied first, the arguments of their StrideError.
_Entry = _native.TorchLaunch | _Rehearsed | tuple[str, Spec, str]
_cache: dict[Hashable, _Entry] = {}
_rehearse: Rehearse | None = None
_rehearsing_thread = 0


@contextmanager
def rehearsing(rehearse: Rehearse) -> Iterator[None]:
    global _cache, _rehearse, _rehearsing_thread
    before = _cache, _rehearse, _rehearsing_thread
    _cache, _rehearse, _rehearsing_thread = {}, rehearse, get_ident()
    try:
        yield
    finally:
        _cache, _rehearse, _rehearsing_thread = before


def is_rehearsing() -> bool:
    return _rehearse is not None


# It takes the arguments of `launch` in its place, in one thread.
Interceptor = Callable[..., list[Tensor]]
_interceptors: dict[int, Interceptor | None] = {}


@contextmanager
def intercepting(interceptor: Interceptor | None) -> Iterator[None]:
    thread = get_ident()
    outer, _interceptors[thread] = _interceptors.get(thread), interceptor
    try:
        yield
    finally:
        _interceptors.pop(thread, None)
        if outer is not None:
            _interceptors[thread] = outer


def specs_of(tensors: Tensors) -> dict[str, Spec]:
    return {name: PYTORCH.spec(name, x) for name, x in tensors.items() if x is not None}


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
    here = partial(inductor._empty_strided_cuda, *layout, dtype)
    if torch.cuda.device_count() == 1:
        return here
    current, number = torch._C._cuda_getDevice, device.number
    return lambda: here() if current() == number else anywhere()


def native_launch(prepared: Launch, allocate: Allocator) -> _native.TorchLaunch:
    device = prepared.device
    return _native.TorchLaunch(
        prepared.native,
        [0 if 0 in x.shape else DTYPES[x.dtype].bits // 8 for x in prepared.given.values()],
        [_factory(spec, device, prepared.zeroed) for spec in prepared.new.values()],
        prepared.written,
        int if device == CPU else partial(torch._C._cuda_getCurrentRawStream, device.number),
        allocate,
        torch.autograd.graph.increment_version,
    )


def _entry(describe: Describe, options: Options, tensors: Tensors, numbers: Numbers) -> _Entry:
    specs = specs_of(tensors)
    try:
        prepared = prepare(describe, options, specs, list(numbers))
    except StrideError as error:
        return error.arguments
    if _rehearse is not None:
        return _Rehearsed(_rehearse(describe(specs, *options).fields, prepared))
    return native_launch(prepared, PYTORCH.allocator(prepared.device))


def launch(
    describe: Describe,
    options: Options,
    tensors: Tensors,
    numbers: Numbers,
    context: _native.Context,
    check: Callable[..., object] | None = None,
) -> list[Tensor]:
    """Returns the new outputs. `check` is given the tensors, unless the call is cached."""
    if _interceptors and (interceptor := _interceptors.get(get_ident())):
        return interceptor(describe, options, tensors, numbers, context, check)
    key = torch_signature(describe, options, tensors, numbers)
    if (entry := _cache.get(key)) is None:
        if check is not None:
            check(*tensors.values())
        if len(_cache) >= CACHE_SIZE:
            _cache.clear()
        entry = _cache[key] = _entry(describe, options, tensors, numbers)
    if isinstance(entry, tuple):
        raise StrideError(*entry)
    return entry.run(tensors, numbers, context)


def launch_if_cached(
    describe: Describe,
    options: Options,
    tensors: Tensors,
    numbers: Numbers,
    context: _native.Context,
) -> list[Tensor] | None:
    """None, with nothing launched, for a new call, a faulty one, or one that Dynamo traces."""
    if takes(tensors.values()):
        entry = _cache.get(torch_signature(describe, options, tensors, numbers))
        if isinstance(entry, _native.TorchLaunch):
            try:
                return entry.run(tensors, numbers, context)
            except ArgumentError:
                return None
    return None
