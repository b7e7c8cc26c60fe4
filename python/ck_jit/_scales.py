"""Which elements share a scale factor, as told by the shape of the factors."""

from typing import NamedTuple

from ck_jit._errors import ArgumentError
from ck_jit._spec import Shape


class GroupSizes(NamedTuple):
    """What decides the sizes that groups along k may have."""

    scale_dtype: str
    of_weights: bool
    stated: int | None = None

    def fitting(self, k: int, parts: int) -> list[int]:
        """Groups divide k, or else have a power of two of elements and a short last one."""
        if self.stated is not None:
            sizes = [self.stated]
        elif self.scale_dtype == "f8e4m3":
            sizes = [16]
        else:
            sizes = [32 << i for i in range(6)]
            exact = k // parts
            if (
                k % parts == 0
                and exact % (32 if self.of_weights else 128) == 0
                and exact not in sizes
            ):
                sizes.append(exact)
        return sorted(size for size in sizes if size > 0 and -(-k // size) == parts)

    def are_required(self) -> bool:
        return self.scale_dtype.startswith("f8")


def _along_k(
    name: str, channels: int, k: int, shape: Shape, sizes: GroupSizes
) -> tuple[str, int] | None:
    count, parts = shape
    found = [
        ("group" if count == channels else "block", size)
        for size in (sizes.fitting(k, parts) if parts > 0 else ())
        if count in (channels, -(-channels // size))
    ]
    if len(found) > 1 and (parts > 1 or (count not in (channels, 1))):
        raise ArgumentError(
            f"{name} fits groups of {found[0][1]} and of {found[1][1]} along k = {k}; "
            "give group_size"
        )
    return found[0] if found else None


def scaling_of(
    name: str, shape: Shape, operand: Shape, is_b: bool, sizes: GroupSizes
) -> tuple[str, int]:
    """The scaling of one matrix, and how many elements along k share a factor."""
    channels, k = operand[::-1] if is_b else operand
    if shape in ((), (1,)):
        return "tensor", k
    if shape == (channels,):
        return "channel", k
    if len(shape) == 2:
        count, parts = shape[::-1] if is_b else shape
        if parts == 1 and count in (channels, 1) and not sizes.are_required():
            return "channel" if count == channels else "tensor", k
        if found := _along_k(name, channels, k, (count, parts), sizes):
            return found
    along = f"ceil({k} / size)"
    forms = [(channels, 1), (channels, along), (f"ceil({channels} / size)", along)]
    channel, group, block = (f"({y}, {x})" if is_b else f"({x}, {y})" for x, y in forms)
    raise ArgumentError(
        f"{name} has the shape {tuple(shape)}, which does not fit a matrix of {tuple(operand)}: "
        f"give one value, {channel} for channels, {group} for groups or {block} for blocks. "
        "The size is a power of two from 32, or a multiple of 32 (128 for an 8-bit a) that divides k"
    )
