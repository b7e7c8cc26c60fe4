"""Finds the calls that come to one launch on their own arguments, so that C++ can repeat them."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ck_jit import _context, _native, _torch_launch
from ck_jit._frameworks import PYTORCH
from ck_jit._launch import CACHE_SIZE, Describe, Numbers, Options, Tensors, prepare
from ck_jit.torch import _math
from ck_jit.torch._aten.registry import Family
from ck_jit.torch._library import Kernel


class _Seen(NamedTuple):
    describe: Describe
    options: Options
    tensors: Tensors
    numbers: Numbers
    made: list[Tensor]


def _place_of(x: Tensor, among: Sequence[Any]) -> int | None:
    """Of the only one that starts where x does. They are all alive, so x is a view of it."""
    places = [
        i for i, y in enumerate(among) if isinstance(y, Tensor) and y.data_ptr() == x.data_ptr()
    ]
    return places[0] if len(places) == 1 and x.numel() > 0 else None


def _shortcut(seen: _Seen, args: Sequence[Any], result: Any) -> _native.Shortcut | None:
    specs = _torch_launch.specs_of(seen.tensors)
    prepared = prepare(seen.describe, seen.options, specs, list(seen.numbers))
    sources = [(x, i) for x in specs if (i := _place_of(seen.tensors[x], args)) is not None]
    if prepared.written or len(sources) < len(specs):
        return None
    new, places = list(prepared.new.items()), list[int | None]()
    for x in result if isinstance(result, tuple) else (result,):
        places.append(place := None if x is None else _place_of(x, seen.made))
        if x is None:
            continue
        name, spec = new[place or 0][0], PYTORCH.spec("a result", x)
        if place is None or spec.span() != prepared.new[name].span():
            return None
        new[place] = name, spec
    # Dynamo would trace the allocator, in a caller that it has given up on.
    allocate = torch._disable_dynamo(PYTORCH.allocator(prepared.device))
    launch = _torch_launch.native_launch(prepared._replace(new=dict(new)), allocate)
    return _native.Shortcut(launch, sources, seen.numbers, places)


def _switches(family: Family) -> tuple[Callable[[], Hashable], ...]:
    """All the settings that the family's kernels read. None of them runs Python."""
    native: Any = torch._C
    math = (
        partial(getattr, _math, "_mode"),
        partial(native._get_fp32_precision_getter, "cuda", "matmul"),
    )
    return {
        "products": math,
        "convolution": (*math, native._get_cudnn_enabled),
        "attention": (native._get_flash_sdp_enabled, native._get_mem_efficient_sdp_enabled),
    }.get(family, ())


def with_shortcuts(kernel: Kernel, family: Family) -> _native.Shortcuts:
    """The kernel must not read its tensors' values."""
    known: dict[bytes, _native.Shortcut | None] = {}
    met: set[bytes] = set()

    def learn(signature: bytes, *args: Any, **kwargs: Any) -> Any:
        if len(met) >= CACHE_SIZE:
            met.clear()
            known.clear()
        # Many sizes come only once.
        if signature not in met or _torch_launch.is_rehearsing():
            met.add(signature)
            return kernel(*args, **kwargs)
        launches: list[_Seen] = []

        def watch(*call: Any) -> list[Tensor]:
            with _torch_launch.intercepting(None):
                made = _torch_launch.launch(*call)
            launches.append(_Seen._make((*call[:4], made)))
            return made

        with _torch_launch.intercepting(watch):
            result = kernel(*args, **kwargs)
        known[signature] = _shortcut(launches[0], args, result) if len(launches) == 1 else None
        return result

    return _native.Shortcuts(
        torch._disable_dynamo(kernel),
        torch._disable_dynamo(learn),
        known,
        _torch_launch.PLAIN,
        _switches(family),
        partial(getattr, _context, "default"),
    )
