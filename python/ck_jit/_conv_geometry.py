"""A convolution's settings, and the shapes and layouts that follow from them."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, NamedTuple

from ck_jit._errors import ArgumentError
from ck_jit._spec import Shape

Extents = int | Sequence[int]
Padding = int | str | Sequence[int | Sequence[int]]


class Geometry(NamedTuple):
    """Each tuple has a number for each spatial axis."""

    stride: Shape
    before: Shape
    after: Shape
    dilation: Shape
    output_padding: Shape
    groups: int
    transposed: bool


def _whole(name: str, value: Any, least: int) -> int:
    if type(value) is not int and not isinstance(value, Integral):
        raise ArgumentError(f"{name} has {value!r}, but takes only whole numbers")
    if value < least:
        raise ArgumentError(f"{name} has {value}, but must be at least {least}")
    return int(value)


def _each(name: str, value: Any, dims: int) -> Sequence[Any]:
    values = value if isinstance(value, tuple | list) else (value,)
    if len(values) not in (1, dims):
        raise ArgumentError(f"{name} is {value}, but the convolution has {dims} spatial axes")
    return values if len(values) == dims else (values[0],) * dims


def _extents(name: str, value: Extents, dims: int, least: int) -> Shape:
    return tuple([_whole(name, x, least) for x in _each(name, value, dims)])


def read_geometry(
    kernel: Sequence[int],
    stride: Extents,
    padding: Padding,
    dilation: Extents,
    groups: int,
    transposed: bool,
    output_padding: Extents,
) -> Geometry:
    dims = len(kernel)
    strides, dilations = (
        _extents("stride", stride, dims, 1),
        _extents("dilation", dilation, dims, 1),
    )
    sides: list[Sequence[int]]
    if not isinstance(padding, str):
        sides = [_extents("padding", x, 2, 0) for x in _each("padding", padding, dims)]
    elif padding not in ("same", "valid") or transposed:
        raise ArgumentError(
            f"padding is {padding!r}; the names are 'same' and 'valid', and neither is for a "
            "transposed convolution"
        )
    elif padding == "same" and strides != (1,) * dims:
        raise ArgumentError(f"padding is 'same', which needs a stride of 1, not {strides}")
    else:
        whole = [
            (k - 1) * d if padding == "same" else 0 for k, d in zip(kernel, dilations, strict=True)
        ]
        sides = [(x // 2, x - x // 2) for x in whole]
    return Geometry(
        strides,
        tuple([x[0] for x in sides]),
        tuple([x[1] for x in sides]),
        dilations,
        _extents("output_padding", output_padding, dims, 0),
        _whole("groups", groups, 1),
        bool(transposed),
    )


def check_ranks(x: Sequence[int], w: Sequence[int]) -> None:
    if not 3 <= len(x) <= 5 or len(w) != len(x):
        raise ArgumentError(
            f"x has the shape {tuple(x)} and w has {tuple(w)}, but both must have two axes and "
            "then 1 to 3 spatial ones"
        )


def result_shape(x: Sequence[int], w: Sequence[int], g: Geometry) -> Shape:
    """The sizes may be symbolic."""
    check_ranks(x, w)
    inputs, outputs = (w[0], w[1] * g.groups) if g.transposed else (w[1] * g.groups, w[0])
    if x[1] != inputs or w[0] % g.groups != 0 or inputs == 0 or outputs == 0:
        rule = "in_channels, out_channels" if g.transposed else "out_channels, in_channels"
        raise ArgumentError(
            f"x has the shape {tuple(x)} and w has {tuple(w)}, but in {g.groups} groups w must be "
            f"({rule} / groups, ...), with some channels of each"
        )
    sizes = []
    for axis, (size, taps) in enumerate(zip(x[2:], w[2:], strict=True)):
        overhang = (taps - 1) * g.dilation[axis] + 1 - g.before[axis] - g.after[axis]
        if g.transposed:
            sizes.append((size - 1) * g.stride[axis] + overhang + g.output_padding[axis])
        else:
            sizes.append((size - overhang) // g.stride[axis] + 1)
        if size < 1 or taps < 1 or sizes[-1] < 1:
            raise ArgumentError(
                f"x has the size {tuple(x[2:])} and the kernel {tuple(w[2:])}. With a dilation of "
                f"{g.dilation}, and a padding of {g.before} before and {g.after} after, that "
                f"leaves no result along axis {axis}"
            )
    return x[0], outputs, *sizes


def lies_last(shape: Sequence[int], strides: Sequence[int]) -> bool:
    """Where both layouts fit, the strides of single places still show which one was meant."""
    steps = [step for size, step in zip(shape[2:], strides[2:], strict=True) if size > 1]
    if shape[1] == 1:
        return bool(steps) and strides[1] == 1
    return 0 < strides[1] < (steps[-1] if steps else strides[-1])
