"""Tensors of zeros that take no memory until they are written.

Unlike meta tensors they have values, so a model's own checks of masks and lengths run.
"""

import copy
import mmap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from threading import get_ident
from typing import Any

import torch
from torch import Tensor, nn

from ck_jit.torch._aten.enabling import overriding

# Linux's. With it, a map may be larger than the machine's memory.
_MAP_NORESERVE = 0x4000
_LARGE = 1 << 20  # elements


def zeros(shape: Sequence[int], strides: Sequence[int], dtype: torch.dtype) -> Tensor:
    span = (
        0 if 0 in shape else 1 + sum((n - 1) * step for n, step in zip(shape, strides, strict=True))
    )
    if span < _LARGE // 64:
        return torch.empty_strided(shape, strides, dtype=dtype, device="cpu").zero_()
    pages = mmap.mmap(-1, span * dtype.itemsize, flags=mmap.MAP_PRIVATE | _MAP_NORESERVE)
    memory = torch.frombuffer(pages, dtype=torch.uint8).untyped_storage()
    return torch.empty(0, dtype=dtype, device="cpu").set_(memory, 0, shape, strides)


def like(x: Tensor, dtype: torch.dtype | None = None) -> Tensor:
    return zeros(x.shape, x.stride(), dtype or x.dtype)


def on_cpu(x: Tensor) -> Tensor:
    """A copy, with the values if it has any."""
    return like(x) if x.is_meta else x.detach().to("cpu", copy=True)


def copy_of(model: nn.Module) -> nn.Module:
    """On the CPU, wherever the model is. Buffers keep the values that they have."""
    made: dict[int, Any] = {
        id(x): nn.Parameter(like(x), x.requires_grad) for x in model.parameters()
    }
    for module in model.modules():
        for x in (*module.buffers(recurse=False), *vars(module).values()):
            if isinstance(x, Tensor) and id(x) not in made:
                made[id(x)] = on_cpu(x)
    return copy.deepcopy(model, made)


@contextmanager
def sparing_memory() -> Iterator[None]:
    """Autocast's copies of weights, and an embedding's gradient, are hollow too."""
    convert = torch.library.get_kernel("aten::_to_copy", "CPU").call_boxed
    scatter = torch.library.get_kernel("aten::embedding_dense_backward", "CPU").call_boxed
    thread = get_ident()

    def to_copy(keys: Any, x: Tensor | float, **options: Any) -> Any:
        if not isinstance(x, Tensor):  # a Python kernel gets a wrapped number as a number
            return torch.scalar_tensor(x, dtype=options.get("dtype"), device="cpu")
        is_weight = isinstance(x, nn.Parameter) and x.numel() >= _LARGE and get_ident() == thread
        if is_weight and options.get("memory_format") in (None, torch.preserve_format):
            return like(x, options.get("dtype"))
        return convert(keys, x, **options)

    def embedding_gradient(keys: Any, grad: Tensor, ids: Tensor, rows: int, *others: Any) -> Any:
        if get_ident() != thread:
            return scatter(keys, grad, ids, rows, *others)
        return zeros((rows, grad.shape[-1]), (grad.shape[-1], 1), grad.dtype)

    library = torch.library.Library("aten", "IMPL")
    try:
        with overriding():
            library.impl("_to_copy", to_copy, "CPU", with_keyset=True)
            library.impl("embedding_dense_backward", embedding_gradient, "CPU", with_keyset=True)
        yield
    finally:
        library._destroy()
