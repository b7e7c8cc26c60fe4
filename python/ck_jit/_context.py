"""Contexts, and what is asked of one besides launches: warm-up, tuning and counters."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from ck_jit import _native
from ck_jit._errors import ArgumentError
from ck_jit._spec import dtype_named

Problem = str | Mapping[str, object]


class Context:
    """Options, counters and known kernels. An option overrides its variable, as `on_miss` does
    CK_JIT_ON_MISS; None leaves it to the variable."""

    def __init__(self, **options: str | float | os.PathLike[str] | None) -> None:
        texts = {
            name: os.fspath(value) if isinstance(value, os.PathLike) else str(value)
            for name, value in options.items()
            if value is not None
        }
        self._native = _native.Context(texts)
        self._device = texts.get("device")


_PROCESS_DEFAULT = _native.Context()
default = _PROCESS_DEFAULT
_default_device: str | None = None


def set_default_context(context: Context | None) -> None:
    """Makes `ck_jit.torch`, and calls that name no context, use this one in every thread.

    None restores the process's own, which reads the environment.
    """
    global default, _default_device
    default = _PROCESS_DEFAULT if context is None else native_of(context)
    _default_device = None if context is None else context._device


@contextmanager
def simulating() -> Iterator[None]:
    global default, _default_device
    before = default, _default_device
    set_default_context(Context(device="sim:gfx942", cache="off"))
    try:
        yield
    finally:
        default, _default_device = before


def is_simulated() -> bool:
    """Whether the default context is on `sim`. To ask the library would start the GPU's runtime."""
    return (_default_device or os.environ.get("CK_JIT_DEVICE", "")).strip().startswith("sim")


def native_of(context: Context | None) -> _native.Context:
    if context is None:
        return default
    if not isinstance(context, Context):
        raise TypeError(f"context must be a ck_jit.Context, not {type(context).__name__}")
    return context._native


@dataclass(frozen=True)
class Counters:
    """Totals since a context was made."""

    memory_hits: int
    system_cache_hits: int
    user_cache_hits: int
    misses: int
    compiles: int
    failed_compiles: int
    fallbacks: int
    loaded_kernels: int
    warnings: int
    compile_seconds: float
    cache_seconds: float
    wait_seconds: float
    load_seconds: float


@dataclass(frozen=True)
class DeviceInfo:
    """A device, whose `platform` is "hip", "cuda" or "sim"."""

    platform: str
    index: int
    target: str
    model: str
    compute_units: int


@dataclass(frozen=True)
class Tuning:
    """The kernels that were timed, and one launch's time at each tuned size, summed."""

    candidates: int
    untuned_seconds: float
    tuned_seconds: float


def problem_text(problem: Problem) -> str:
    if isinstance(problem, str):
        return problem
    if not isinstance(problem, Mapping):
        raise TypeError(f"a problem is text or a mapping of fields, not {type(problem).__name__}")
    fields = []
    for name, value in problem.items():
        if value is None or name == "label":
            continue
        if name.endswith("dtype") or name in ("weight", "bias", "residual"):
            value = dtype_named(name, value)
        elif isinstance(value, bool):
            value = int(value)
        fields.append(f"{name}={value}")
        if ";" in fields[-1]:
            raise ArgumentError(f"{name} is {value!r}, but no field may hold a ';'")
    return "; ".join(fields)


def prefetch(*problems: Problem, context: Context | None = None) -> None:
    """Starts to fetch or compile the problems' kernels for the current device, and returns.

    A problem is text such as "m=1..8192; n=6144; k=4096; dtype=bf16", or a mapping of those fields.
    """
    native_of(context).prefetch([problem_text(problem) for problem in problems], None)


def wait(*, context: Context | None = None) -> None:
    """Waits for prefetches and background compiles, and raises their first failure."""
    native_of(context).wait()


def warm(*problems: Problem, context: Context | None = None) -> None:
    """`prefetch`, then `wait`: afterwards no call within the problems' ranges compiles."""
    prefetch(*problems, context=context)
    wait(context=context)


def tune(problem: Problem, seconds: float, *, context: Context | None = None) -> Tuning:
    """Times kernels on the current device for about `seconds`, and stores the fastest."""
    return Tuning(*native_of(context).tune(problem_text(problem), seconds))


def counters(*, context: Context | None = None) -> Counters:
    """The context's hits, misses, compiles and times so far."""
    return Counters(*native_of(context).counters())


def device_info(*, context: Context | None = None) -> DeviceInfo:
    """The context's platform, and this thread's current device of it."""
    return DeviceInfo(*native_of(context).device_info())
