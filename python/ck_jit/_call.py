"""One call of any operation: reading its tensors, choosing its stream, and making its outputs."""

import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import lru_cache, partial
from importlib import import_module
from numbers import Real
from types import ModuleType
from typing import Any

from ck_jit import _jax_trace, _native
from ck_jit._context import Context, native_of
from ck_jit._errors import ArgumentError
from ck_jit._expression import operand_label
from ck_jit._frameworks import JAX, PYTORCH, View, framework_of, stream_handle
from ck_jit._launch import CACHE_SIZE, Describe, Launch, Numbers, Options, Tensors, prepare
from ck_jit._spec import CPU, Spec, one_device


def number(name: str, value: object) -> float:
    if type(value) is float:
        return value
    if not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, not {type(value).__name__}")
    return float(value)


def given(**tensors: object) -> Tensors:
    return {name: x for name, x in tensors.items() if x is not None}


def add_operands(operands: Mapping[str, object], tensors: Tensors, numbers: Numbers) -> None:
    for name, x in operands.items():
        if isinstance(x, Real):
            numbers[operand_label(name)] = float(x)
        else:
            tensors[operand_label(name)] = x


@lru_cache(maxsize=CACHE_SIZE)
def _cached(
    describe: Describe, options: Options, specs: tuple[tuple[str, Spec], ...], *numbers: str
) -> Launch:
    return prepare(describe, options, dict(specs), numbers)


def _run_on_views(
    describe: Describe,
    options: Options,
    numbers: Numbers,
    context: _native.Context,
    tensors: Tensors,
    stream: object,
) -> list[Any]:
    def launch_for(views: Mapping[str, View]) -> Launch:
        return _cached(describe, options, tuple((x, y.spec) for x, y in views.items()), *numbers)

    frameworks = {name: framework_of(x) for name, x in tensors.items()}
    device = one_device({name: frameworks[name].device(name, x) for name, x in tensors.items()})
    first = next(iter(tensors))
    # The result is used next, so its framework's stream is the one to run on.
    leader = "out" if "out" in tensors else first
    host = frameworks[leader]
    if stream is not None:
        handle = stream_handle(stream)
    else:
        handle = 0 if device == CPU else host.current_stream(device)
    if device == CPU and handle != 0:
        raise ArgumentError("a stream is given, but the tensors are on the CPU")

    views = {name: frameworks[name].view(name, x, device, handle) for name, x in tensors.items()}
    launch = launch_for(views)
    written, new = launch.written, launch.new
    for name in written:
        frameworks[name].check_writable(name, views[name])

    with host.on(device, handle):
        made = [
            host.new(x, tensors[leader], "zeros" if launch.zeroed else "empty")
            for x in new.values()
        ]
        views |= {x: host.view(x, y, device, handle) for x, y in zip(new, made, strict=True)}
        # A framework may lay a new tensor out as it likes.
        if any(views[name].spec != spec for name, spec in new.items()):
            launch = launch_for(views)
        values = [*(view.address for view in views.values()), *numbers.values()]
        try:
            launch.native.run(context, handle, host.allocator(device), values)
        except ArgumentError as error:
            launch.explain(error)
            raise
    for name in written:
        frameworks[name].note_written(tensors[name])

    # Unless the caller or one framework orders what follows, a tensor could be read too early, or
    # freed too early. JAX lets no caller do that.
    used = set(frameworks.values())
    if JAX in used or (stream is None and not (host.has_streams and used == {host})):
        _native.synchronize(device.native(), handle)
    return made


_torch_launch: ModuleType | None = None


def _run(
    describe: Describe,
    options: Options,
    tensors: Tensors,
    numbers: Numbers,
    stream: object,
    context: _native.Context,
) -> list[Any]:
    global _torch_launch
    if _torch_launch is None and framework_of(next(iter(tensors.values()))) is PYTORCH:
        _torch_launch = import_module("ck_jit._torch_launch")
    if stream is None and _torch_launch is not None and _torch_launch.takes(tensors.values()):
        # A faulty call launches nothing, and the general path below words its error.
        with suppress(ArgumentError):
            return list(_torch_launch.launch(describe, options, tensors, numbers, context))
    run = partial(_run_on_views, describe, options, numbers, context)
    if _jax_trace.is_traced(tensors):
        launch = prepare(describe, options, _jax_trace.specs_of(tensors), list(numbers))
        return _jax_trace.stage(launch, run, tensors, stream)
    return run(tensors, stream)


_untraced_run: Callable[..., list[Any]] | None = None


def call(
    describe: Describe,
    options: Options,
    tensors: Tensors,
    numbers: Numbers,
    stream: object,
    context: Context | None,
) -> list[Any]:
    """Runs an operation, and returns the outputs that were not given, in the description's order."""
    global _untraced_run
    native = native_of(context)
    if stream is None and _torch_launch is not None:
        made: list[Any] | None = _torch_launch.launch_if_cached(
            describe, options, tensors, numbers, native
        )
        if made is not None:
            return made
    # Dynamo would judge the tensors by its stand-ins, which have no addresses or tangents.
    if _untraced_run is None and "torch._dynamo" in sys.modules:
        _untraced_run = sys.modules["torch"].compiler.disable(_run)
    return (_untraced_run or _run)(describe, options, tensors, numbers, stream, native)
