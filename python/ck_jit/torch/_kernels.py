"""The operators on real tensors, below autograd. A call like an earlier one only launches."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from math import prod
from operator import is_
from typing import NamedTuple

import torch
from torch import Tensor

from ck_jit import _context, _native
from ck_jit._errors import ArgumentError
from ck_jit._frameworks import PYTORCH, Allocator
from ck_jit._placement import StrideError, merged_stride
from ck_jit._product import REMEMBERED, Request, prepare
from ck_jit._spec import CPU, Spec, dtype_named, packed_strides
from ck_jit.torch import _results
from ck_jit.torch._math import math_for

BIAS_EPILOGUE = "acc + bias[n]"


class _Known(NamedTuple):
    """How to run an operator on tensors of certain types, shapes, strides and devices."""

    launch: _native.Launch
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: torch.dtype
    device: torch.device
    stream: Callable[[], int]
    allocate: Allocator


# For tensors that must be copied first, what is wrong with their strides.
_known: dict[Hashable, _Known | str] = {}


def _key(x: Tensor | None) -> Hashable:
    return None if x is None else (x.shape, x.stride(), x.dtype, x.device)


def _spec(name: str, x: Tensor) -> Spec:
    return Spec(dtype_named(name, x.dtype), tuple(x.shape), x.stride(), PYTORCH.device(name, x))


def _with_bias(request: Request, bias: Tensor | None) -> Request:
    if bias is None:
        return request
    return request._replace(epilogue=BIAS_EPILOGUE, operands=(("bias", _spec("bias", bias)),))


def _learn(key: Hashable, result: _results.Result, request: Callable[[], Request]) -> _Known | str:
    if len(_known) >= REMEMBERED:
        _known.clear()
    try:
        product = prepare(request())
    except StrideError as error:
        _known[key] = fault = str(error)
        return fault
    shape, device = tuple(result[0]), product.out.device
    _known[key] = known = _Known(
        product.launch,
        shape,
        packed_strides(shape),
        result[1],
        torch.device("cpu") if device == CPU else torch.device("cuda", device.number),
        int if device == CPU else partial(torch._C._cuda_getCurrentRawStream, device.number),
        PYTORCH.allocator(device),
    )
    return known


def _address(x: Tensor | None, copies: list[Tensor]) -> int:
    """Of a copy, if a checkpoint that is mapped from its file has put the tensor at an odd one."""
    if x is None:
        return 0
    address = x.data_ptr()
    if x.storage_offset():
        PYTORCH.check_allocated("a tensor", x)
    if address % x.itemsize == 0:
        return address
    span = _spec("a tensor", x).span()
    copies.append(x.as_strided((span,), (1,)).view(torch.uint8).clone())
    return copies[-1].data_ptr()


def _run(
    known: _Known, a: Tensor, b: Tensor, bias: Tensor | None, *scales: Tensor | None
) -> Tensor:
    launch, shape, strides, dtype, device, stream, allocate = known
    out = torch.empty_strided(shape, strides, dtype=dtype, device=device)
    copies: list[Tensor] = []
    operands = () if bias is None else (_address(bias, copies),)
    addresses = _address(a, copies), _address(b, copies), out.data_ptr()
    factors = [_address(x, copies) for x in scales] if scales else ()
    launch.run(_context.default, stream(), allocate, *addresses, operands, *factors)
    return out


def _dense(x: Tensor) -> Tensor:
    """Copies all but packed matrices, of either layout."""
    return x if x.ndim >= 2 and x.mT.is_contiguous() else x.contiguous()


def _optional(x: Tensor | None) -> Tensor | None:
    return None if x is None else _dense(x)


def _check_copied(
    fault: str, given: Sequence[Tensor | None], dense: Sequence[Tensor | None]
) -> None:
    if all(map(is_, given, dense)):
        raise ArgumentError(fault)


def _linear_request(x: Tensor, weight: Tensor, bias: Tensor | None, math: str) -> Request:
    a = _spec("x", x)
    rows, k = prod(a.shape[:-1]), a.shape[-1]
    stride = merged_stride(a.shape[:-1], a.strides[:-1]) if rows > 1 and k > 0 else k
    # A transposed x is copied too, so that a warmed layer has every kernel that it asks for.
    if stride is None or (a.strides[-1] != 1 and k > 1 and rows > 0):
        raise StrideError("x", a, "it must be row-major")
    a = a._replace(shape=(rows, k), strides=(stride, 1))
    request = Request(a, _spec("weight", weight).transposed(), math=math, dynamic="m")
    return _with_bias(request, bias)


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    math = math_for(x.dtype, x.is_cuda)
    key = (_key(x), _key(weight), _key(bias), math)
    try:
        known = _known[key]
    except KeyError:
        result = _results.linear(x, weight, bias)
        known = _learn(key, result, partial(_linear_request, x, weight, bias, math))
    if not isinstance(known, str):
        return _run(known, x, weight, bias)
    dense = x.contiguous(), _dense(weight), _optional(bias)
    _check_copied(known, (x, weight, bias), dense)
    return linear(*dense)


def matmul(a: Tensor, b: Tensor, dynamic: str = "m") -> Tensor:
    math = math_for(a.dtype, a.is_cuda)
    key = (_key(a), _key(b), math, dynamic, "matmul")
    try:
        known = _known[key]
    except KeyError:
        result = _results.matmul(a, b, dynamic)
        known = _learn(
            key, result, lambda: Request(_spec("a", a), _spec("b", b), math=math, dynamic=dynamic)
        )
    if not isinstance(known, str):
        return _run(known, a, b, None)
    dense_a, dense_b = _dense(a), _dense(b)
    if dense_a is a and dense_b is b:
        # They broadcast by turns, in more runs than the library has levels of batch.
        batch = torch.broadcast_shapes(a.shape[:-2], b.shape[:-2])
        dense_a, dense_b = (x.expand(*batch, -1, -1).contiguous() for x in (a, b))
    return matmul(dense_a, dense_b, dynamic)


def scaled_mm(
    a: Tensor,
    b: Tensor,
    a_scale: Tensor | None,
    b_scale: Tensor | None,
    bias: Tensor | None = None,
    out_dtype: torch.dtype | None = None,
) -> Tensor:
    math = math_for(a.dtype, a.is_cuda)
    key = (_key(a), _key(b), _key(a_scale), _key(b_scale), _key(bias), out_dtype, math)
    try:
        known = _known[key]
    except KeyError:
        result = _results.scaled_mm(a, b, a_scale, b_scale, bias, out_dtype)
        request = Request(
            _spec("a", a),
            _spec("b", b),
            out_dtype=dtype_named("out_dtype", result[1]),
            a_scale=None if a_scale is None else _spec("a_scale", a_scale),
            b_scale=None if b_scale is None else _spec("b_scale", b_scale),
            math=math,
            dynamic="m",
        )
        known = _learn(key, result, lambda: _with_bias(request, bias))
    if not isinstance(known, str):
        return _run(known, a, b, bias, a_scale, b_scale)
    dense = _dense(a), _dense(b), _optional(a_scale), _optional(b_scale), _optional(bias)
    _check_copied(known, (a, b, a_scale, b_scale, bias), dense)
    return scaled_mm(*dense, out_dtype)
