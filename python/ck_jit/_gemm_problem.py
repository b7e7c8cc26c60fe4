"""From the shapes and strides of a product's tensors to its problem."""

from dataclasses import replace
from math import prod

from ck_jit import _expression
from ck_jit._errors import ArgumentError
from ck_jit._expression import operand_label
from ck_jit._launch import Description, Fields, Specs, check_dynamic, size_field
from ck_jit._placement import Matrices, StrideError, broadcast, merge_batch, place
from ck_jit._scales import GroupSizes, scaling_of
from ck_jit._spec import DTYPES, Shape, Spec


def batch_of(a: Shape, b: Shape) -> Shape:
    batch = broadcast(a[:-2], b[:-2])
    if batch is None:
        raise ArgumentError(f"a has the shape {a} and b has {b}, whose batches do not broadcast")
    return batch


def _unpacked(name: str, spec: Spec, axis: int) -> Spec:
    """An int32 holds eight 4-bit integers along k, and a byte two 4-bit floats."""
    if spec.strides[axis] != 1 and spec.shape[axis] > 1:
        where = "the last axis" if axis == -1 else "the last axis but one"
        raise StrideError(name, spec, f"4-bit elements must be contiguous along k, {where}")
    return spec.unpacked("u4", 8, axis) if spec.dtype == "i32" else spec.unpacked("f4e2m1", 2, axis)


class _Builder:
    """Checks every shape first, and then turns strides into the problem's fields."""

    def __init__(
        self, specs: Specs, out_dtype: str | None, epilogue: str, group_size: int | None
    ) -> None:
        self.specs, self.group_size = specs, group_size
        self.epilogue = _expression.scan("gemm", epilogue)
        self.outputs: dict[str, Spec] = {}
        self.tensors: dict[str, Matrices] = {}
        self.scalings: dict[str, str] = {}
        self.groups: Shape = ()  # of rows
        self.groups_divide_k = False  # they are then the batch
        self.batch: Shape = ()

        self.add_factors()
        self.add_outputs(out_dtype)
        self.add_operands()
        self.add_scales()

    def add(self, name: str, spec: Spec, axes: str, sizes: Shape, packed: bool = False) -> None:
        # Groups have B, and whatever has no rows, to themselves.
        batch = self.groups if self.groups and not axes.startswith("m") else self.batch
        usual = "c" if axes == "kn" else "r"
        self.tensors[name] = place(
            name, spec, axes, sizes, batch, packed=packed, usual_layout=usual
        )

    def add_factors(self) -> None:
        a, b = self.specs["a"], self.specs["b"]
        for name, spec in (("a", a), ("b", b)):
            if len(spec.shape) < 2:
                raise ArgumentError(f"{name} has the shape {spec.shape}, but must be a matrix")
        described = f"a has the shape {a.shape} and b has {b.shape}"
        if b.dtype == "i32" and a.dtype != "i32":
            b, described = _unpacked("b", b, -2), described + " in words of eight 4-bit weights"
        elif "f4e2m1" in (a.dtype, b.dtype):
            a = _unpacked("a", a, -1) if a.dtype == "f4e2m1" else a
            b = _unpacked("b", b, -2) if b.dtype == "f4e2m1" else b
            described += ", with two 4-bit floats in a byte"
        (self.m, self.k), (rows, columns) = a.shape[-2:], b.shape[-2:]
        if rows != self.k:
            raise ArgumentError(f"{described}, but a's {self.k} columns must match b's {rows} rows")
        if self.epilogue.gated and columns % 2:
            raise ArgumentError(f"{described}, but a gated b has an even number of columns")
        self.n = columns // 2 if self.epilogue.gated else columns

        if (offsets := self.specs.get("group_offsets")) is None:
            self.batch = batch_of(a.shape, b.shape)
        elif len(a.shape) != 2 or len(b.shape) > 3 or b.shape[:-2] == (0,):
            raise ArgumentError(
                f"{described}, but groups need (m, k), and (groups, k, n) or to divide k (k, n)"
            )
        elif offsets.dtype != "i32":
            raise ArgumentError(f"group_offsets has the type {offsets.dtype}, but must be int32")
        else:
            count = b.shape[0] if len(b.shape) == 3 else max(prod(offsets.shape) - 1, 1)
            place("group_offsets", offsets, "n", (count + 1,), ()).layout()
            self.groups_divide_k = len(b.shape) == 2
            self.batch, self.groups = ((count,), ()) if self.groups_divide_k else ((), (count,))
        self.add("a", a, "mk", (self.m, self.k))
        self.add("b", b, "kn", (self.k, columns))

    def default_out_dtype(self) -> str:
        dtype = self.specs["a"].dtype
        if dtype == "i8" and "a_scale" not in self.specs and "b_scale" not in self.specs:
            return "i32"
        return "bf16" if DTYPES[dtype].bits == 8 else dtype

    def add_outputs(self, dtype: str | None) -> None:
        out = self.specs.get("out")
        shape = (*self.batch, self.m, self.n)
        if out is None:
            out = Spec.packed(dtype or self.default_out_dtype(), shape, self.specs["a"].device)
        elif dtype not in (None, out.dtype):
            raise ArgumentError(f"out has the type {out.dtype}, but out_dtype is {dtype}")
        self.add_written("out", out)
        if "c" in self.specs:
            self.add("c", self.specs["c"], "mn", shape[-2:])

    def add_written(self, name: str, spec: Spec) -> None:
        shape = (*self.batch, self.m, self.n)
        if spec.shape != shape:
            raise ArgumentError(f"{name} has the shape {spec.shape}, but must have {shape}")
        self.add(name, spec, "mn", shape[-2:])
        self.tensors[name].layout()
        self.outputs[name] = spec

    def add_operands(self) -> None:
        for name, axes in self.epilogue.axes.items():
            label = operand_label(name)
            if (spec := self.specs.get(label)) is None:
                continue
            if name in self.epilogue.written and not axes:
                self.add(label, spec, "", ())
                self.outputs[label] = spec
            elif name in self.epilogue.written:
                self.add_written(label, spec)
            else:
                self.add(label, spec, axes, tuple(getattr(self, axis) for axis in axes))

    def add_scales(self) -> None:
        b_scale, b_zero = self.specs.get("b_scale"), self.specs.get("b_zero")
        if b_zero is not None and (b_scale is None or b_zero[:2] != b_scale[:2]):
            raise ArgumentError("b_zero must have the type and the shape of b_scale")
        for name in ("a_scale", "b_scale", "b_zero"):
            if name in self.specs:
                self.add_scale(name, self.specs[name])

    def add_scale(self, name: str, spec: Spec) -> None:
        is_b = name != "a_scale"
        operand = self.tensors["b" if is_b else "a"]
        shape = spec.shape[-2:]
        if is_b and self.groups:
            if spec.shape[:1] != self.groups:
                raise ArgumentError(
                    f"{name} has the shape {spec.shape}, but must start with the "
                    f"{self.groups[0]} groups"
                )
            shape = spec.shape[1:]
        sizes = GroupSizes(spec.dtype, DTYPES[self.specs["a"].dtype].bits > 8, self.group_size)
        scaling, size = scaling_of(name, shape, (operand.rows, operand.columns), is_b, sizes)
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
        if self.groups or self.groups_divide_k:
            return
        if prod(self.batch) * self.m * self.n == 0:
            self.m, self.batch = 0, ()
            self.tensors = {name: replace(x, batch_strides=()) for name, x in self.tensors.items()}
            return
        # A batch with one B is one taller product, where the strides allow, and that is faster.
        if prod(self.batch) > 1 and not self.scalings.get("a_scale", "").startswith("block"):
            taller = {name: y for name, x in self.tensors.items() if (y := x.folded(self.batch))}
            if len(taller) == len(self.tensors):
                self.m, self.batch, self.tensors = prod(self.batch) * self.m, (), taller
        self.batch, merged = merge_batch(self.batch, list(self.tensors.values()))
        self.tensors = {x.name: x for x in merged}

    def check_consecutive(self, x: Matrices, follows: Matrices) -> None:
        """The library takes no stride between groups, or between the sets of scales."""
        letter, ld = x.layout()
        step = ld * (x.rows if letter == "r" else x.columns)
        if step == 0:
            return
        sizes = self.groups if self.groups and not x.has_rows_of_a else self.batch
        for axis in reversed(range(len(sizes))):
            distinct = sizes[axis] > 1 and (self.groups or follows.batch_strides[axis] != 0)
            if x.batch_strides[axis] != (step if distinct else 0):
                what = "group" if self.groups else f"distinct matrix of {follows.name}"
                rule = f"it needs one matrix for each {what}, with no gap between them"
                raise StrideError(x.name, x.spec, rule)
            step *= sizes[axis] if distinct else 1

    def batch_strides(self, x: Matrices) -> tuple[int, int]:
        """The inner and the outer."""
        outer, inner = (0, 0, *(() if self.groups else x.batch_strides))[-2:]
        return inner, outer

    def matrix_fields(self) -> Fields:
        a, b, out = (self.tensors[name] for name in ("a", "b", "out"))
        fields: Fields = {
            "dtype": a.spec.dtype,
            "b_dtype": b.spec.dtype,
            "out_dtype": out.spec.dtype,
            "layout": "".join(x.layout()[0] for x in (a, b, out)),
        }
        matrices = {"a": a, "b": b, "d": out}
        if (c := self.tensors.get("c")) is not None:
            matrices["c"] = c
            fields |= {"c_dtype": c.spec.dtype, "c_layout": c.layout()[0]}
        for letter, x in matrices.items():
            order, ld = x.layout()
            # Left out, C's would be D's.
            if letter == "c" or ld != (x.columns if order == "r" else x.rows):
                fields[f"ld{letter}"] = ld
            names = (f"stride_{letter}", f"outer_stride_{letter}")[: len(self.batch)]
            fields.update(zip(names, self.batch_strides(x), strict=False))
        if self.groups_divide_k:
            del fields["stride_a"], fields["stride_b"]
            return fields | {"groups": self.batch[0], "grouping": "k"}
        fields.update(zip(("batch", "outer_batch"), reversed(self.batch), strict=False))
        if self.groups:
            self.check_consecutive(b, b)
            fields["groups"] = self.groups[0]
        return fields

    def size_fields(self, dynamic: str | None) -> Fields:
        sizes = {"m": self.m, "n": self.n, "k": self.k}
        if dynamic is None:
            return dict(sizes)
        check_dynamic(dynamic, "mnk")
        fields: Fields = {x: size_field(size, x in dynamic) for x, size in sizes.items()}
        return fields | {"fixed": "".join(x for x in sizes if x not in dynamic)}

    def scale_fields(self) -> Fields:
        fields: Fields = {}
        for name, scaling in self.scalings.items():
            x = self.tensors[name]
            self.check_consecutive(x, self.tensors[name[0]] if scaling != "tensor" else x)
            if name != "b_zero":
                fields[name] = f"{scaling}:{x.spec.dtype}:{x.layout()[0]}"
            elif min(x.rows, x.columns) > 1 and x.layout() != self.tensors["b_scale"].layout():
                raise StrideError(name, x.spec, "it must lie like b_scale")
            else:
                fields["b_scale"] = f"{fields['b_scale']}:zeros"
        return fields

    def build(self, math: str, dynamic: str | None) -> Description:
        self.simplify_batch()
        types, operands = [], {}
        for name in self.epilogue.axes:
            if (x := self.tensors.get(operand_label(name))) is not None:
                letter, ld = x.layout()
                types.append(f"{name}:{x.spec.dtype}:{letter}")
                by_group = x.batch_strides[0] if self.groups and not x.has_rows_of_a else 0
                operands[name] = (ld, *self.batch_strides(x), by_group)
        fields = self.size_fields(dynamic) | self.matrix_fields() | self.scale_fields()
        fields |= {"math": math, "epilogue": self.epilogue.text, "operand_types": " ".join(types)}
        scales = (name for name in ("a_scale", "b_scale") if name in self.specs)
        return Description(
            fields,
            self.outputs,
            names={"out": "d"},
            constants={f"{name}_count": self.specs[name].span() for name in scales},
            expression=self.epilogue,
            operand_strides=operands,
            # Only the device knows which rows are in no group.
            zeroed=bool(self.groups),
        )


def describe(
    specs: Specs,
    out_dtype: str | None = None,
    epilogue: str = "",
    math: str = "standard",
    dynamic: str | None = None,
    group_size: int | None = None,
) -> Description:
    return _Builder(specs, out_dtype, epilogue, group_size).build(math, dynamic)
