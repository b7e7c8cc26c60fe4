"""An operator takes any tensor, so it copies those that a kernel cannot read where they lie."""

from collections.abc import Callable

import torch
from torch import Tensor

from ck_jit import _context, _torch_launch
from ck_jit._errors import ArgumentError
from ck_jit._frameworks import PYTORCH
from ck_jit._launch import Describe, Numbers, Options, Tensors
from ck_jit._placement import StrideError


def _aligned(x: Tensor | None) -> Tensor | None:
    """A checkpoint that is mapped from its file may put a tensor at an odd address."""
    if x is None or x.data_ptr() % x.itemsize == 0:
        return x
    memory = x.as_strided((PYTORCH.spec("a tensor", x).span(),), (1,)).view(torch.uint8)
    return memory.clone().view(x.dtype).as_strided(x.shape, x.stride())


def contiguous(tensors: Tensors) -> Tensors:
    return {name: x if x is None else x.contiguous() for name, x in tensors.items()}


def launch(
    describe: Describe,
    options: Options,
    tensors: Tensors,
    numbers: Numbers,
    check: Callable[..., object] | None,
    relayout: Callable[[Tensors], Tensors],
) -> list[Tensor]:
    """A tensor may be None. `relayout` copies those whose strides were refused."""
    try:
        return _torch_launch.launch(describe, options, tensors, numbers, _context.default, check)
    except ArgumentError as error:
        if isinstance(error, StrideError):
            copies = relayout(tensors)
        else:
            copies = {name: _aligned(x) for name, x in tensors.items()}
        if all(copies[name] is x for name, x in tensors.items()):
            raise
    return launch(describe, options, copies, numbers, check, relayout)
