"""Which elements share a scale factor, as told by the shape of the factors."""

from ck_jit._errors import ArgumentError
from ck_jit._spec import Shape


def scaling_of(name: str, shape: Shape, operand: Shape, is_b: bool) -> tuple[str, int]:
    """The scaling of one matrix, and how many elements along k share a factor."""
    channels, k = operand[::-1] if is_b else operand
    if shape in ((), (1,)):
        return "tensor", k
    if shape == (channels,):
        return "channel", k
    if len(shape) == 2:
        count, parts = shape[::-1] if is_b else shape
        if parts == 1 and count in (channels, 1):
            return "channel" if count == channels else "tensor", k
        if 0 < parts <= k and k % parts == 0:
            size = k // parts
            if count == channels:
                return "group", size
            if count == -(-channels // size):
                return "block", size
    forms = [(channels, 1), (channels, f"{k} / size"), (f"ceil({channels} / size)", f"{k} / size")]
    channel, group, block = (f"({y}, {x})" if is_b else f"({x}, {y})" for x, y in forms)
    raise ArgumentError(
        f"{name} has the shape {tuple(shape)}, which does not fit a matrix of {tuple(operand)}: "
        f"give one value, {channel} for channels, {group} for groups or {block} for blocks"
    )
