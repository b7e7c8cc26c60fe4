"""From the tensors of a call to the library's problem. It is slow, and its results are kept."""

from dataclasses import replace
from functools import lru_cache
from math import prod
from typing import NamedTuple

from ck_jit import _epilogue, _native
from ck_jit._context import problem_text
from ck_jit._errors import ArgumentError
from ck_jit._placement import Member, Shape, StrideError, broadcast, merge_batch, place
from ck_jit._scales import scaling_of
from ck_jit._spec import DTYPES, Spec

# Calls with distinct shapes that are remembered. A server sees one for each layer and token count.
REMEMBERED = 16384

Fields = dict[str, object]


class Request(NamedTuple):
    """The arguments of gemm() that choose a kernel or place a tensor, all on one device."""

    a: Spec
    b: Spec
    out: Spec | None = None
    out_dtype: str | None = None
    c: Spec | None = None
    epilogue: str = ""
    operands: tuple[tuple[str, Spec | None], ...] = ()  # None for a number
    a_scale: Spec | None = None
    b_scale: Spec | None = None
    b_zero: Spec | None = None
    group_offsets: Spec | None = None
    math: str = "standard"
    dynamic: str | None = None


class Product(NamedTuple):
    launch: _native.Launch
    out: Spec


def operand_label(name: str) -> str:
    return f"the operand '{name}'"


def check_dynamic(dynamic: str) -> None:
    if not isinstance(dynamic, str) or not set(dynamic) <= set("mnk"):
        raise ArgumentError(f"dynamic is {dynamic!r}, but must be letters out of m, n and k")


def batch_of(a: Shape, b: Shape) -> Shape:
    batch = broadcast(a[:-2], b[:-2])
    if batch is None:
        raise ArgumentError(f"a has the shape {a} and b has {b}, whose batches do not broadcast")
    return batch


def _as_u4(b: Spec) -> Spec:
    """An i32 B holds eight 4-bit weights to a word, along k."""
    *batch, words, n = b.shape
    *batch_strides, step, ld = b.strides
    if step != 1 and words > 1:
        raise StrideError("b", b, "4-bit weights must be contiguous along k, the last axis but one")
    strides = (*(8 * stride for stride in batch_strides), 1, 8 * max(ld, words if n == 1 else 0))
    return Spec("u4", (*batch, 8 * words, n), strides, b.device)


class _Builder:
    """Checks every shape first, and then turns strides into the problem's fields."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.epilogue = _epilogue.scan(request.epilogue)
        self.members: dict[str, Member] = {}
        self.scalings: dict[str, str] = {}
        self.groups: Shape = ()
        self.batch: Shape = ()

        self.device = request.a.device
        self.add_factors()
        self.add_outputs()
        self.add_operands()
        self.add_scales()

    def add(self, name: str, spec: Spec, axes: str, sizes: Shape, packed: bool = False) -> None:
        # Groups have B, and whatever has no rows, to themselves.
        batch = self.groups if self.groups and not axes.startswith("m") else self.batch
        usual = "c" if axes == "kn" else "r"
        self.members[name] = place(
            name, spec, axes, sizes, batch, packed=packed, usual_layout=usual
        )

    def add_factors(self) -> None:
        a, b = self.request.a, self.request.b
        for name, spec in (("a", a), ("b", b)):
            if len(spec.shape) < 2:
                raise ArgumentError(f"{name} has the shape {spec.shape}, but must be a matrix")
        described = f"a has the shape {a.shape} and b has {b.shape}"
        if b.dtype == "i32" and a.dtype != "i32":
            b, described = _as_u4(b), described + " in words of eight 4-bit weights"
        (self.m, self.k), (rows, columns) = a.shape[-2:], b.shape[-2:]
        if rows != self.k:
            raise ArgumentError(f"{described}, but a's {self.k} columns must match b's {rows} rows")
        if self.epilogue.gated and columns % 2:
            raise ArgumentError(f"{described}, but a gated b has an even number of columns")
        self.n = columns // 2 if self.epilogue.gated else columns

        if (offsets := self.request.group_offsets) is None:
            self.batch = batch_of(a.shape, b.shape)
        elif len(a.shape) != 2 or len(b.shape) != 3 or b.shape[0] == 0:
            raise ArgumentError(f"{described}, but groups need (m, k) and (groups, k, n)")
        elif offsets.dtype != "i32":
            raise ArgumentError(f"group_offsets has the type {offsets.dtype}, but must be int32")
        else:
            self.groups = b.shape[:1]
            place("group_offsets", offsets, "n", (b.shape[0] + 1,), ()).layout()
        self.add("a", a, "mk", (self.m, self.k))
        self.add("b", b, "kn", (self.k, columns))

    def default_out_dtype(self) -> str:
        dtype = self.request.a.dtype
        if dtype == "i8" and self.request.a_scale is None and self.request.b_scale is None:
            return "i32"
        return "bf16" if DTYPES[dtype].bits == 8 else dtype

    def add_outputs(self) -> None:
        out, dtype = self.request.out, self.request.out_dtype
        shape = (*self.batch, self.m, self.n)
        if out is None:
            out = Spec.packed(dtype or self.default_out_dtype(), shape, self.device)
        elif dtype not in (None, out.dtype):
            raise ArgumentError(f"out has the type {out.dtype}, but out_dtype is {dtype}")
        self.add_written("out", out)
        if self.request.c is not None:
            self.add("c", self.request.c, "mn", shape[-2:])

    def add_written(self, name: str, spec: Spec) -> None:
        shape = (*self.batch, self.m, self.n)
        if spec.shape != shape:
            raise ArgumentError(f"{name} has the shape {spec.shape}, but must have {shape}")
        self.add(name, spec, "mn", shape[-2:])
        self.members[name].layout()

    def add_operands(self) -> None:
        for name, spec in self.request.operands:
            label, axes = operand_label(name), self.epilogue.axes.get(name)
            if axes is None:
                raise ArgumentError(f"the epilogue '{self.request.epilogue}' does not use {label}")
            if spec is None:
                if axes:
                    indices = ",".join(axes)
                    raise ArgumentError(f"{label} is a number, but is used as {name}[{indices}]")
            elif name in self.epilogue.saved:
                self.add_written(label, spec)
            else:
                self.add(label, spec, axes, tuple(getattr(self, axis) for axis in axes))

    def add_scales(self) -> None:
        b_scale, b_zero = self.request.b_scale, self.request.b_zero
        if b_zero is not None and (b_scale is None or b_zero[:2] != b_scale[:2]):
            raise ArgumentError("b_zero must have the type and the shape of b_scale")
        for name, spec in (
            ("a_scale", self.request.a_scale),
            ("b_scale", b_scale),
            ("b_zero", b_zero),
        ):
            if spec is not None:
                self.add_scale(name, spec)

    def add_scale(self, name: str, spec: Spec) -> None:
        is_b = name != "a_scale"
        operand = self.members["b" if is_b else "a"]
        shape = spec.shape[-2:]
        if is_b and self.groups:
            if spec.shape[:1] != self.groups:
                raise ArgumentError(
                    f"{name} has the shape {spec.shape}, but must start with the "
                    f"{self.groups[0]} groups"
                )
            shape = spec.shape[1:]
        scaling, size = scaling_of(name, shape, (operand.rows, operand.columns), is_b)
        self.scalings[name] = scaling if scaling in ("tensor", "channel") else f"{scaling}:{size}"
        if scaling != "tensor":
            matrix, vector = ("kn", "n") if is_b else ("mk", "m")
            self.add(name, spec, matrix if len(shape) == 2 else vector, shape, packed=True)
            return
        rank = len(self.groups) if is_b else 0
        if prod(spec.shape[rank:]) != 1:
            raise ArgumentError(
                f"{name} has the shape {spec.shape}, but a whole batch shares a tensor's scale"
            )
        self.add(name, spec._replace(shape=spec.shape[:rank], strides=spec.strides[:rank]), "", ())

    def simplify_batch(self) -> None:
        if self.groups:
            return
        if prod(self.batch) * self.m * self.n == 0:
            self.m, self.batch = 0, ()
            self.members = {name: replace(x, batch_strides=()) for name, x in self.members.items()}
            return
        # A batch with one B is one taller product, where the strides allow, and that is faster.
        if prod(self.batch) > 1 and not self.scalings.get("a_scale", "").startswith("block"):
            taller = {name: y for name, x in self.members.items() if (y := x.folded(self.batch))}
            if len(taller) == len(self.members):
                self.m, self.batch, self.members = prod(self.batch) * self.m, (), taller
        self.batch, merged = merge_batch(self.batch, list(self.members.values()))
        self.members = {x.name: x for x in merged}

    def check_consecutive(self, member: Member, follows: Member) -> None:
        """The library takes no stride between groups, or between the sets of scales."""
        letter, ld = member.layout()
        step = ld * (member.rows if letter == "r" else member.columns)
        if step == 0:
            return
        sizes = self.groups if self.groups and not member.has_rows_of_a else self.batch
        for axis in reversed(range(len(sizes))):
            distinct = sizes[axis] > 1 and (self.groups or follows.batch_strides[axis] != 0)
            if member.batch_strides[axis] != (step if distinct else 0):
                what = "group" if self.groups else f"distinct matrix of {follows.name}"
                rule = f"it needs one matrix for each {what}, with no gap between them"
                raise StrideError(member.name, member.spec, rule)
            step *= sizes[axis] if distinct else 1

    def batch_strides(self, member: Member) -> tuple[int, int]:
        """The inner and the outer."""
        outer, inner = (0, 0, *(() if self.groups else member.batch_strides))[-2:]
        return inner, outer

    def matrix_fields(self) -> Fields:
        a, b, out = (self.members[name] for name in ("a", "b", "out"))
        fields: Fields = {
            "dtype": a.spec.dtype,
            "b_dtype": b.spec.dtype,
            "out_dtype": out.spec.dtype,
            "layout": "".join(x.layout()[0] for x in (a, b, out)),
        }
        matrices = {"a": a, "b": b, "d": out}
        if (c := self.members.get("c")) is not None:
            matrices["c"] = c
            fields |= {"c_dtype": c.spec.dtype, "c_layout": c.layout()[0]}
        for letter, x in matrices.items():
            order, ld = x.layout()
            # Left out, C's would be D's.
            if letter == "c" or ld != (x.columns if order == "r" else x.rows):
                fields[f"ld{letter}"] = ld
            names = (f"stride_{letter}", f"outer_stride_{letter}")[: len(self.batch)]
            fields.update(zip(names, self.batch_strides(x), strict=False))
        fields.update(zip(("batch", "outer_batch"), reversed(self.batch), strict=False))
        if self.groups:
            self.check_consecutive(b, b)
            fields["groups"] = self.groups[0]
        return fields

    def size_fields(self) -> Fields:
        sizes = {"m": self.m, "n": self.n, "k": self.k}
        if (dynamic := self.request.dynamic) is None:
            return dict(sizes)
        check_dynamic(dynamic)
        fields: Fields = {
            x: f"{size} in 0.." if x in dynamic else size for x, size in sizes.items()
        }
        return fields | {"fixed": "".join(x for x in sizes if x not in dynamic)}

    def scale_fields(self) -> Fields:
        fields: Fields = {}
        for name, scaling in self.scalings.items():
            x = self.members[name]
            self.check_consecutive(x, self.members[name[0]] if scaling != "tensor" else x)
            if name != "b_zero":
                fields[name] = f"{scaling}:{x.spec.dtype}:{x.layout()[0]}"
            elif min(x.rows, x.columns) > 1 and x.layout() != self.members["b_scale"].layout():
                raise StrideError(name, x.spec, "it must lie like b_scale")
            else:
                fields["b_scale"] = f"{fields['b_scale']}:zeros"
        return fields

    def build(self) -> Product:
        out = self.members["out"].spec
        self.simplify_batch()
        types, operands = [], []
        for name, spec in self.request.operands:
            if spec is None:
                operands.append((name, 0, 0, 0, 0))
                continue
            x = self.members[operand_label(name)]
            letter, ld = x.layout()
            types.append(f"{name}:{spec.dtype}:{letter}")
            by_group = x.batch_strides[0] if self.groups and not x.has_rows_of_a else 0
            operands.append((name, ld, *self.batch_strides(x), by_group))
        fields = self.size_fields() | self.matrix_fields() | self.scale_fields()
        fields["math"] = self.request.math
        fields["epilogue"] = self.request.epilogue
        fields["operand_types"] = " ".join(types)
        a_count, b_count = (
            x.span() if x else 0 for x in (self.request.a_scale, self.request.b_scale)
        )
        problem = problem_text(fields)
        return Product(
            _native.Launch(self.device.native(), problem, operands, a_count, b_count), out
        )


@lru_cache(maxsize=REMEMBERED)
def prepare(request: Request) -> Product:
    return _Builder(request).build()
