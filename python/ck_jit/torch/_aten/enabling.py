"""Puts the kernels into PyTorch's dispatcher, and takes them out again."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, get_args

import torch
from torch import Tensor
from torch._C import DispatchKey, DispatchKeySet, _is_any_autocast_enabled

from ck_jit import _context
from ck_jit._errors import ArgumentError, Error
from ck_jit._torch_launch import is_direct, needs_gradient
from ck_jit.torch._aten import attention, convolution, products, rows  # noqa: F401
from ck_jit.torch._aten.registry import OVERRIDES, Family, Override
from ck_jit.torch._aten.shortcuts import with_shortcuts
from ck_jit.torch._aten.summary import Calls, Summary
from ck_jit.torch._library import Kernel

FAMILIES: tuple[Family, ...] = get_args(Family)

_scopes: list["Enabled"] = []  # the last one holds
_library: torch.library.Library | None = None


def aten_operator(name: str) -> torch._ops.OpOverload | None:
    """None if this release lacks it."""
    packet, _, overload = name.partition(".")
    return getattr(getattr(torch.ops.aten, packet, None), overload or "default", None)


def _stock_kernel(operator: torch._ops.OpOverload, key: str) -> Kernel | None:
    try:
        kernel = torch.library.get_kernel(operator, key)
    except RuntimeError:
        return None
    # Nothing is left to dispatch on but the device, and the real keys are slow to pass to Python.
    return partial(kernel.call_boxed, DispatchKeySet(getattr(DispatchKey, key)))


def _on_device(kernel: Kernel, stock: Kernel | None, calls: Calls) -> Kernel:
    def run(*args: Any, **kwargs: Any) -> Any:
        try:
            result = kernel(*args, **kwargs)
        except ArgumentError as error:
            if stock is None:
                raise
            calls.pass_on(str(error))
        else:
            calls.served += 1
            return result
        return stock(*args, **kwargs)

    return run


def _composite(served: Kernel, quick: Kernel, stock: Kernel, calls: Calls, on_cpu: bool) -> Kernel:
    """Whatever traces or transforms a call gets PyTorch's own parts, which it knows."""

    def run(*args: Any, **kwargs: Any) -> Any:
        if args[0].is_cuda or (on_cpu and args[0].is_cpu):
            tensors = [x for x in args if isinstance(x, Tensor)]
            if is_direct(tensors):
                is_plain = not needs_gradient(tensors) and not _is_any_autocast_enabled()
                return (quick if is_plain else served)(*args, **kwargs)
            if not torch.compiler.is_compiling():
                calls.pass_on("the call is traced or transformed, or its tensors are of a subclass")
        return stock(*args, **kwargs)

    # As torch.compiler.disable does, but at no cost to each call.
    frames: Any = torch._C._dynamo.eval_frame
    skip = frames._FrameAction.SKIP
    frames.set_code_exec_strategy(run.__code__, frames._FrameExecStrategy(skip, skip))
    return run


def _install(library: torch.library.Library, override: Override, calls: Calls, key: str) -> None:
    if (operator := aten_operator(override.operator)) is None:
        return
    stock = _stock_kernel(operator, key)
    served = _on_device(override.kernel, stock, calls)
    calls.use(shortcuts := with_shortcuts(served, override.family))
    kernel: Kernel = shortcuts.__call__  # which spares each call a lookup
    if override.is_composite:
        assert stock is not None
        # A kernel for the device would change how export and fake tensors treat the operator.
        kernel = _composite(served, kernel, stock, calls, key == "CPU")
        key = "CompositeImplicitAutograd"
    # PyTorch has Python kernels of its own for a few, and they come back when ours leave.
    library.impl(operator, kernel, key, allow_override=True)


@contextmanager
def overriding() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
        yield


def _update() -> None:
    global _library
    if _library is not None:
        _library._destroy()
        _library = None
    if not _scopes:
        return
    scope, key = _scopes[-1], "CPU" if _context.is_simulated() else "CUDA"
    _library = torch.library.Library("aten", "IMPL")
    with overriding():
        for override in OVERRIDES:
            if override.family in scope.families:
                _install(_library, override, scope._calls[override.operator], key)


class Enabled:
    """What `enable` returns. As a context manager it calls `disable` at the end."""

    __module__ = "ck_jit.torch"

    def __init__(self, families: frozenset[str]) -> None:
        self.families = families
        self._calls = {x.operator: Calls() for x in OVERRIDES}

    def summary(self) -> Summary:
        """What ran where while this was the last `enable` that held."""
        return Summary.of(self._calls)

    def disable(self) -> None:
        """Undoes this `enable`. An earlier one that still holds comes back."""
        if self in _scopes:
            _scopes.remove(self)
            _update()

    def __enter__(self) -> "Enabled":
        return self

    def __exit__(self, *exception: object) -> None:
        self.disable()


def enable(only: Family | Iterable[Family] = FAMILIES) -> Enabled:
    """Sends PyTorch's own operators to ck_jit, in every thread. PyTorch keeps what is not served.

    Args:
        only: Some of "products", "attention", "convolution", "norms" and "softmax".
    """
    families = frozenset([only] if isinstance(only, str) else only)
    if unknown := sorted(map(repr, families.difference(FAMILIES))):
        raise ArgumentError(f"only has {unknown[0]}, which is none of {', '.join(FAMILIES)}")
    if not hasattr(torch.library, "get_kernel"):
        raise Error(f"enable needs PyTorch 2.9 or newer, and this is {torch.__version__}")
    _scopes.append(scope := Enabled(families))
    _update()
    return scope


def disable() -> None:
    """Undoes every `enable`, that of `ck-jit run` too."""
    _scopes.clear()
    _update()
