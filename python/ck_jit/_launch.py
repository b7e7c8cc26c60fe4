"""What an operation gives the call path, and the launch that is made of it.

An operation is one function, `describe(specs, *options)`, from its tensors' types, shapes and
strides to a `Description`. It may be slow, as its results are cached.
"""

import re
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ck_jit import _native
from ck_jit._context import problem_text
from ck_jit._errors import ArgumentError
from ck_jit._expression import Expression, operand_label
from ck_jit._placement import StrideError
from ck_jit._spec import Device, Spec, one_device

# Calls with distinct shapes that are cached. A server sees one for each layer and token count.
CACHE_SIZE = 16384

Fields = dict[str, object]
Specs = Mapping[str, Spec]
Tensors = dict[str, Any]
Numbers = dict[str, float]
Options = tuple[Hashable, ...]
# An operand's ld, stride, outer_stride and group_stride.
OperandStrides = tuple[int, int, int, int]

_OVERLAP = re.compile(r"(\w+) overlaps (\w+)")


@dataclass(frozen=True)
class Description:
    fields: Fields
    outputs: Specs  # all that is written; the call makes those that the caller did not give
    names: Mapping[str, str]  # the launch's arguments, where they differ from the call's
    constants: Mapping[str, int]  # the launch's arguments that shapes and strides settle
    expression: Expression | None = None
    operand_strides: Mapping[str, OperandStrides] = field(default_factory=dict)
    zeroed: bool = False  # whether the launch may leave part of a new output unwritten


Describe = Callable[..., Description]


def check_dynamic(dynamic: str, sizes: str) -> None:
    if not isinstance(dynamic, str) or not set(dynamic) <= set(sizes):
        letters = f"{', '.join(sizes[:-1])} and {sizes[-1]}"
        raise ArgumentError(f"dynamic is {dynamic!r}, but must be letters out of {letters}")


def size_field(size: int, is_dynamic: bool) -> object:
    return f"{size} in 0.." if is_dynamic else size


class Launch(NamedTuple):
    """`native.run` takes the addresses of the given tensors, those of `new`, and the numbers."""

    native: _native.Launch
    device: Device
    given: Specs
    written: tuple[str, ...]  # of the given
    new: Specs
    zeroed: bool
    labels: Mapping[str, str]  # the call's name for each of the launch's

    def explain(self, error: ArgumentError) -> None:
        """Raises an overlap in the call's own names, as the library knows only the launch's."""
        if (found := _OVERLAP.match(str(error))) is None:
            return
        written, other = (
            self.labels.get(x) or self.labels.get(x.lower(), x) for x in found.groups()
        )
        if other == "itself":
            rule = "its elements overlap, and it is written"
            raise StrideError(written, self.given[written], rule) from None
        raise ArgumentError(f"{written} is written, but shares memory with {other}") from None


def _parameter(
    description: Description, label: str, is_number: bool
) -> tuple[str, OperandStrides | None]:
    if label.isidentifier():
        return description.names.get(label, label), None
    assert description.expression is not None
    for name, axes in description.expression.axes.items():
        if operand_label(name) == label:
            if is_number and axes:
                raise ArgumentError(f"{label} is a number, but is used as {name}[{','.join(axes)}]")
            return name, description.operand_strides.get(name, (0, 0, 0, 0))
    expression = description.expression
    raise ArgumentError(f"the {expression.field} '{expression.text}' does not use {label}")


def prepare(describe: Describe, options: Options, specs: Specs, numbers: Sequence[str]) -> Launch:
    device = one_device({name: spec.device for name, spec in specs.items()})
    description = describe(specs, *options)
    new = {name: spec for name, spec in description.outputs.items() if name not in specs}
    parameters = {x: _parameter(description, x, x in numbers) for x in (*specs, *new, *numbers)}
    problem = problem_text(description.fields)
    return Launch(
        _native.Launch(device.native(), problem, list(parameters.values()), description.constants),
        device,
        specs,
        tuple(name for name in description.outputs if name in specs),
        new,
        description.zeroed,
        {name: label for label, (name, _) in parameters.items()},
    )
