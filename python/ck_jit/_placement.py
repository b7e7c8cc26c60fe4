"""From strides to layouts, leading dimensions and the library's two levels of batch."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from math import prod

from ck_jit._errors import ArgumentError
from ck_jit._spec import Shape, Spec, packed_strides


class StrideError(ArgumentError):
    """A tensor that would serve if it were copied."""

    def __init__(self, name: str, spec: Spec, rule: str) -> None:
        super().__init__(
            f"{name} has unusable strides, {spec.strides} for the shape {spec.shape}: {rule}. "
            "Make it contiguous"
        )
        self.arguments = name, spec, rule

    def __reduce__(self) -> tuple[type[ArgumentError], tuple[str]]:
        return ArgumentError, (str(self),)


def broadcast(a: Shape, b: Shape) -> Shape | None:
    rank = max(len(a), len(b))
    pairs = list(zip((1,) * (rank - len(a)) + a, (1,) * (rank - len(b)) + b, strict=True))
    if any(x != y and x != 1 and y != 1 for x, y in pairs):
        return None
    return tuple(y if x == 1 else x for x, y in pairs)


def merged_stride(sizes: Shape, strides: Shape) -> int | None:
    """The stride with which these axes, not all of one element, walk as one."""
    axes = [axis for axis in zip(sizes, strides, strict=True) if axis[0] != 1]
    for (_, outer), (size, inner) in pairwise(axes):
        if outer != inner * size:
            return None
    return axes[-1][1]


def likely_layout(strides: Shape, usual: str) -> str:
    """Where both fit, the strides of single rows and columns still show the layout that other sizes
    of this tensor have, and so whose kernels are warm."""
    if (strides[0] == 1) == (strides[1] == 1):
        return usual
    return "c" if strides[0] == 1 else "r"


@dataclass(frozen=True)
class Matrices:
    """A tensor of a product, seen as a batch of matrices. A vector is one row or one column."""

    name: str
    spec: Spec
    rows: int
    columns: int
    row_stride: int
    column_stride: int
    batch_strides: Shape  # 0 where it is broadcast
    has_rows_of_a: bool
    must_be_packed: bool
    usual_layout: str

    def layout(self) -> tuple[str, int]:
        """The letter, and the leading dimension."""
        found = self._find_layout()
        if found is not None:
            return found
        if self.must_be_packed:
            raise StrideError(self.name, self.spec, "it may have no gaps")
        raise StrideError(
            self.name,
            self.spec,
            "one of the last two must be 1, and the other at least a whole row or column",
        )

    def _find_layout(self) -> tuple[str, int] | None:
        first = likely_layout((self.row_stride, self.column_stride), self.usual_layout)
        if self.rows == 0 or self.columns == 0 or 0 in self.spec.shape:
            return first, 0
        lines = {
            "r": (self.rows, self.row_stride, self.columns, self.column_stride),
            "c": (self.columns, self.column_stride, self.rows, self.row_stride),
        }
        for letter in (first, "c" if first == "r" else "r"):
            count, ld, length, step = lines[letter]
            if step != 1 and length != 1:
                continue
            if count == 1 or ld == length:
                return letter, length
            if ld > length and not self.must_be_packed:
                return letter, ld
        return None

    def folded(self, batch: Shape) -> "Matrices | None":
        """The same elements, with the batch's matrices taken as more rows of one."""
        if not self.has_rows_of_a:
            return None if any(self.batch_strides) else replace(self, batch_strides=())
        stride = merged_stride((*batch, self.rows), (*self.batch_strides, self.row_stride))
        if stride is None:
            return None
        one = replace(self, rows=prod(batch) * self.rows, row_stride=stride, batch_strides=())
        return one if one._find_layout() else None


def place(
    name: str,
    spec: Spec,
    axes: str,
    sizes: Shape,
    batch: Shape,
    *,
    packed: bool = False,
    usual_layout: str = "r",
) -> Matrices:
    """Checks that the last `axes` ("mk", "n", "") have `sizes`, and that the others broadcast."""
    split = len(spec.shape) - len(axes)
    own_batch = spec.shape[: max(split, 0)]
    padded = (1,) * (len(own_batch) - len(batch)) + batch
    if split < 0 or spec.shape[split:] != sizes or broadcast(own_batch, padded) != padded:
        wanted = f"{sizes} or {batch + sizes}" if batch else f"{sizes}"
        raise ArgumentError(f"{name} has the shape {spec.shape}, but must have {wanted}")
    # An empty tensor's strides mean nothing, and a copy of it may keep them.
    own_strides = packed_strides(spec.shape) if 0 in spec.shape else spec.strides
    steps = [0 if size == 1 else step for size, step in zip(own_batch, own_strides, strict=False)]
    steps = ([0] * len(batch) + steps)[len(steps) :]
    if any(step < 0 for step in steps):
        raise StrideError(name, spec, "none may be negative")

    shape, strides = sizes, spec.strides[split:]
    if axes == "m":
        shape, strides = (*shape, 1), (*strides, 1)
    shape, strides = (1, 1, *shape)[-2:], (1, 1, *strides)[-2:]
    return Matrices(
        name,
        spec,
        shape[0],
        shape[1],
        strides[0],
        strides[1],
        tuple(steps),
        has_rows_of_a=axes.startswith("m"),
        must_be_packed=packed or len(axes) < 2,
        usual_layout=usual_layout,
    )


def merge_batch(batch: Shape, tensors: Sequence[Matrices]) -> tuple[Shape, list[Matrices]]:
    """Leaves at most two axes of batch, none of one element."""
    runs: list[list[int]] = []  # of axes that every tensor walks as one
    unmerged = tensors[0]
    for axis in (axis for axis, size in enumerate(batch) if size != 1):
        if runs:
            last = runs[-1][-1]
            apart = [
                x for x in tensors if x.batch_strides[last] != x.batch_strides[axis] * batch[axis]
            ]
            if not apart:
                runs[-1].append(axis)
                continue
            unmerged = apart[0]
        runs.append([axis])
    if len(runs) > 2:
        rule = f"with the other tensors' they make {len(runs)} levels of batch, and two is the most"
        raise StrideError(unmerged.name, unmerged.spec, rule)
    return tuple(prod(batch[axis] for axis in run) for run in runs), [
        replace(x, batch_strides=tuple(x.batch_strides[run[-1]] for run in runs)) for x in tensors
    ]
