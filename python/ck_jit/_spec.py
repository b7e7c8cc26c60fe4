"""What is known of a tensor but for its address."""

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

from ck_jit import _native
from ck_jit._errors import ArgumentError


class DType(NamedTuple):
    usual_name: str  # in NumPy, PyTorch, JAX and CuPy
    dlpack_code: int
    bits: int
    lanes: int = 1  # the numbers that share those bits


DTYPES = {
    "f64": DType("float64", 2, 64),
    "f32": DType("float32", 2, 32),
    "f16": DType("float16", 2, 16),
    "bf16": DType("bfloat16", 4, 16),
    "i8": DType("int8", 0, 8),
    "i32": DType("int32", 0, 32),
    "f8e4m3": DType("float8_e4m3fn", 10, 8),
    "f8e5m2": DType("float8_e5m2", 12, 8),
    "f8e4m3fnuz": DType("float8_e4m3fnuz", 11, 8),
    "f8e5m2fnuz": DType("float8_e5m2fnuz", 13, 8),
    "f8e8m0": DType("float8_e8m0fnu", 14, 8),
    "f4e2m1": DType("float4_e2m1fn_x2", 17, 8, 2),
    "bool": DType("bool", 6, 8),  # for attention's masks
}
_BY_NAME = {name: name for name in (*DTYPES, "u4")}
_BY_NAME |= {dtype.usual_name: name for name, dtype in DTYPES.items()}
_BY_CODE = {(x.dlpack_code, x.bits // x.lanes, x.lanes): name for name, x in DTYPES.items()}


def _unknown_dtype(name: str, found: object) -> ArgumentError:
    known = ", ".join(dtype.usual_name for dtype in DTYPES.values())
    return ArgumentError(f"{name} has the type {found}, but ck_jit takes only {known}")


def dtype_named(name: str, dtype: object) -> str:
    """Our name for one of ours, or for a framework's type."""
    spelt = getattr(dtype, "__name__", None) or str(dtype).removeprefix("torch.")
    if spelt not in _BY_NAME:
        raise _unknown_dtype(name, spelt)
    return _BY_NAME[spelt]


def dtype_coded(name: str, code: tuple[int, int, int], tensor: object) -> str:
    """Our name for DLPack's (code, bits, lanes)."""
    if code not in _BY_CODE:
        raise _unknown_dtype(name, getattr(tensor, "dtype", f"{code} of DLPack"))
    return _BY_CODE[code]


class Device(NamedTuple):
    platform: str  # "cpu", "hip" or "cuda"
    number: int

    def __str__(self) -> str:
        return "the CPU" if self.platform == "cpu" else f"{self.platform}:{self.number}"

    def native(self) -> _native.Device:
        return _native.Device(_native.Platform[self.platform], self.number)


CPU = Device("cpu", 0)


Shape = tuple[int, ...]


def packed_strides(shape: Shape) -> Shape:
    return tuple(prod(max(size, 1) for size in shape[axis + 1 :]) for axis in range(len(shape)))


class Spec(NamedTuple):
    dtype: str
    shape: Shape
    strides: Shape  # in elements
    device: Device

    @classmethod
    def packed(cls, dtype: str, shape: Shape, device: Device) -> "Spec":
        return cls(dtype, shape, packed_strides(shape), device)

    def is_packed(self) -> bool:
        steps = zip(self.shape, self.strides, packed_strides(self.shape), strict=True)
        return 0 in self.shape or all(size == 1 or own == packed for size, own, packed in steps)

    def permuted(self, axes: Sequence[int]) -> "Spec":
        shape, strides = (tuple(x[axis] for axis in axes) for x in (self.shape, self.strides))
        return self._replace(shape=shape, strides=strides)

    def unpacked(self, dtype: str, count: int, axis: int) -> "Spec":
        """As the `count` narrow numbers that each element holds along an axis of stride 1."""
        shape, strides = list(self.shape), [count * stride for stride in self.strides]
        shape[axis], strides[axis] = count * shape[axis], 1
        return Spec(dtype, tuple(shape), tuple(strides), self.device)

    def span(self) -> int:
        """The elements from the first to the last."""
        if 0 in self.shape:
            return 0
        return 1 + sum((size - 1) * step for size, step in self._axes())

    def _axes(self) -> list[tuple[int, int]]:
        return [axis for axis in zip(self.shape, self.strides, strict=True) if axis[0] > 1]


def one_device(devices: dict[str, Device]) -> Device:
    (first, device), *others = devices.items()
    for name, other in others:
        if other != device:
            raise ArgumentError(
                f"{name} is on {other}, but {first} is on {device}; "
                "the tensors of a call must be on one device"
            )
    return device
