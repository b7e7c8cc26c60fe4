"""From the shapes and strides of a row operation's tensors to its problem."""

from math import prod

from ck_jit import _expression
from ck_jit._errors import ArgumentError
from ck_jit._expression import operand_label
from ck_jit._launch import Description, Fields, OperandStrides, Specs, check_dynamic, size_field
from ck_jit._placement import StrideError, merged_stride
from ck_jit._spec import Shape, Spec

# The elements' type, a group's size, and the scales' type.
FORMATS = {
    "mxfp4": ("f4e2m1", 32, "f8e8m0"),
    "mxfp8": ("f8e4m3", 32, "f8e8m0"),
    "nvfp4": ("f4e2m1", 16, "f8e4m3"),
}
_NAMES = {"out": "y", "residual_out": "sum"}
_STRIDE_NAMES = {
    "x": "ldx",
    "out": "ldy",
    "residual": "ld_residual",
    "residual_out": "ld_sum",
    "dx": "ld_dx",
    "dy": "ld_dy",
}


def _check_shape(name: str, spec: Spec, shape: Shape) -> None:
    if spec.shape != shape:
        raise ArgumentError(f"{name} has the shape {spec.shape}, but must have {shape}")


def _check_packed(name: str, spec: Spec, shape: Shape) -> None:
    _check_shape(name, spec, shape)
    if not spec.is_packed():
        raise StrideError(name, spec, "it may have no gaps, and its last axis comes last")


def _row_stride(name: str, spec: Spec, row_axes: int = 1) -> int:
    """The last `row_axes` axes make a dense row, and the others walk as one. 0 stands for packed."""
    if spec.is_packed():
        return 0
    split = len(spec.shape) - row_axes
    row = spec.permuted(range(split, len(spec.shape)))
    stride = merged_stride(spec.shape[:split], spec.strides[:split]) if row.is_packed() else None
    if stride is None or stride < prod(row.shape):
        raise StrideError(name, spec, "each row must be dense, and one stride must part the rows")
    return stride


class _Rows:
    """Tensors of (..., n), each of whose rows is reduced."""

    def __init__(self, x: Spec, dynamic: str) -> None:
        if not x.shape:
            raise ArgumentError("x has the shape (), but must have an axis")
        check_dynamic(dynamic, "mn")
        self.x = x
        self.axes = {"m": x.shape[:-1], "n": x.shape[-1:]}
        self.weight_shape, self.statistics_shape = self.axes["n"], self.axes["m"]
        self.fields: Fields = {
            "m": prod(self.axes["m"]),
            "n": size_field(x.shape[-1], "n" in dynamic),
        }

    def like_x(self, dtype: str) -> Spec:
        return Spec.packed(dtype, self.x.shape, self.x.device)

    def stride(self, name: str, spec: Spec) -> int:
        return _row_stride(name, spec)


class _Images:
    """Tensors of (batch, channels, ...), whose channels lie first or last in memory."""

    def __init__(self, x: Spec, groups: int, channels_last: bool | None, axis: int = 1) -> None:
        rank = len(x.shape)
        if rank < 2:
            raise ArgumentError(f"x has the shape {x.shape}, but must have a batch and channels")
        if not -rank < axis < rank or axis == 0:
            raise ArgumentError(
                f"axis is {axis}, but x has the shape {x.shape}, with the batch first"
            )
        axis %= rank
        channels, others = x.shape[axis], [i for i in range(1, rank) if i != axis]
        if groups < 1 or channels % groups:
            raise ArgumentError(f"x has {channels} channels, which do not make {groups} groups")
        if channels_last is None:
            channels_last = not x.permuted((axis, *others)).is_packed()
        self.x, self.order = x, (0, *others, axis) if channels_last else (0, axis, *others)
        self.axes = {"m": x.shape[:1], "c": (channels,)}
        self.weight_shape, self.statistics_shape = self.axes["c"], (x.shape[0], groups)
        self.fields: Fields = {
            "m": x.shape[0],
            "n": prod(x.shape[i] for i in others),
            # The library takes at least one channel, and then finds no positions.
            "channels": channels or groups,
            "groups": groups,
            "channels_last": channels_last or None,
        }
        if channels == 0:
            self.fields["n"] = 0

    def like_x(self, dtype: str) -> Spec:
        packed = Spec.packed(dtype, self.x.permuted(self.order).shape, self.x.device)
        return packed.permuted([self.order.index(axis) for axis in range(len(self.order))])

    def stride(self, name: str, spec: Spec) -> int:
        try:
            return _row_stride(name, spec.permuted(self.order), len(self.order) - 1)
        except StrideError:
            rule = "each sample must be dense, with its channels first or last, and all alike"
            raise StrideError(name, spec, rule) from None


class _Builder:
    def __init__(self, op: str, specs: Specs, layout: _Rows | _Images) -> None:
        self.op, self.specs, self.layout = op, specs, layout
        self.fields: Fields = {"op": op, **layout.fields}
        self.outputs: dict[str, Spec] = {}
        self.constants: dict[str, int] = {}
        for name in ("weight", "bias"):
            if name in specs:
                _check_packed(name, specs[name], layout.weight_shape)
                self.fields[name] = specs[name].dtype

    def add_input(self, name: str, spec: Spec) -> None:
        _check_shape(name, spec, self.layout.x.shape)
        if stride := self.layout.stride(name, spec):
            self.constants[_STRIDE_NAMES[name]] = stride

    def add_output(self, name: str, dtype: str) -> None:
        spec = self.outputs[name] = self.typed(name, self.layout.like_x(dtype))
        self.add_input(name, spec)

    def add_packed_output(self, name: str, dtype: str, shape: Shape) -> None:
        spec = self.outputs[name] = self.typed(
            name, Spec.packed(dtype, shape, self.layout.x.device)
        )
        _check_packed(name, spec, shape)

    def typed(self, name: str, new: Spec) -> Spec:
        spec = self.specs.get(name, new)
        if spec.dtype != new.dtype:
            raise ArgumentError(f"{name} has the type {spec.dtype}, but must have {new.dtype}")
        return spec

    def add_fp4_output(self) -> None:
        *rows, n = self.layout.x.shape
        if n % 2:
            raise ArgumentError(f"x has rows of {n}, but two 4-bit floats share a byte")
        new = Spec.packed("f4e2m1", (*rows, n // 2), self.layout.x.device)
        spec = self.outputs["out"] = self.typed("out", new)
        _check_shape("out", spec, new.shape)
        self.constants["ldy"] = 2 * self.layout.stride("out", spec)

    def add_scale(self, quantize: str | int, dtype: str) -> None:
        *rows, n = self.layout.x.shape
        self.fields |= {"quantize": quantize, "scale_dtype": dtype}
        if quantize != "row" and (not isinstance(quantize, int) or quantize < 1):
            raise ArgumentError(
                f"quantize is {quantize!r}, but must be 'row', a group's size, or one of "
                + ", ".join(map(repr, FORMATS))
            )
        groups = -(-n // quantize) if isinstance(quantize, int) else 1
        self.add_packed_output("scale", dtype, (*rows, max(groups, 1)))

    def add_statistics(self) -> None:
        dtype = "f64" if self.layout.x.dtype == "f64" else "f32"
        for name in ("rstd",) if self.op == "rms_norm" else ("mean", "rstd"):
            self.add_packed_output(name, dtype, self.layout.statistics_shape)

    def add_operand(self, label: str, axes: str) -> OperandStrides:
        spec = self.specs[label]
        shape = tuple(size for axis in axes for size in self.layout.axes[axis])
        if len(axes) < 2:
            _check_packed(label, spec, shape)
            return 0, 0, 0, 0
        _check_shape(label, spec, shape)
        return _row_stride(label, spec), 0, 0, 0

    def forward(
        self, out_dtype: str | None, epilogue: str, quantize: str | int | None, statistics: bool
    ) -> Description:
        x = self.layout.x
        self.add_input("x", x)
        dtype = out_dtype or self.specs.get("out", x).dtype
        scale_dtype = self.specs["scale"].dtype if "scale" in self.specs else "f32"
        if isinstance(quantize, str) and quantize in FORMATS:
            usual, quantize, scale_dtype = FORMATS[quantize]
            if out_dtype is None and "out" not in self.specs:
                dtype = usual
            elif dtype[:2] != usual[:2]:  # MXFP8 has either kind of fp8
                raise ArgumentError(f"out has the type {dtype}, but this format has {usual}")
        if dtype == "f4e2m1":
            self.add_fp4_output()
        else:
            self.add_output("out", dtype)
        self.fields |= {"dtype": x.dtype, "y_dtype": dtype}
        if quantize is not None:
            self.add_scale(quantize, scale_dtype)
        if (residual := self.specs.get("residual")) is not None:
            self.add_input("residual", residual)
            self.add_output("residual_out", residual.dtype)
            self.fields["residual"] = residual.dtype
        if statistics:
            self.add_statistics()

        expression = _expression.scan(self.op, epilogue)
        types, strides = [], {}
        for name, axes in expression.axes.items():
            if (label := operand_label(name)) in self.specs:
                strides[name] = self.add_operand(label, axes)
                types.append(f"{name}:{self.specs[label].dtype}")
        self.fields |= {"epilogue": epilogue or None, "operand_types": " ".join(types) or None}
        # Rows with no elements still have scales and statistics.
        zeroed = 0 in x.shape
        return Description(
            self.fields, self.outputs, _NAMES, self.constants, expression, strides, zeroed
        )

    def backward(self, dtype: str, weight_gradient: bool, bias_dtype: str | None) -> Description:
        for name in ("x", "out", "dy"):
            if name in self.specs:
                self.add_input(name, self.specs[name])
        for name in ("mean", "rstd"):
            if name in self.specs:
                _check_packed(name, self.specs[name], self.layout.statistics_shape)
        self.add_output("dx", dtype)
        if weight_gradient:
            self.add_packed_output("dweight", self.specs["weight"].dtype, self.layout.weight_shape)
        if bias_dtype is not None:
            self.add_packed_output("dbias", bias_dtype, self.layout.weight_shape)
            self.fields["bias"] = bias_dtype
        self.fields |= {"backward": True, "dtype": dtype, "y_dtype": self.specs["dy"].dtype}
        return Description(self.fields, self.outputs, _NAMES, self.constants)


def describe(
    specs: Specs,
    op: str,
    dynamic: str,
    out_dtype: str | None = None,
    epilogue: str = "",
    quantize: str | int | None = None,
    statistics: bool = False,
) -> Description:
    """`op` is the library's, or "log_softmax"."""
    builder = _Builder(op.removeprefix("log_"), specs, _Rows(specs["x"], dynamic))
    builder.fields["log"] = op == "log_softmax" or None
    return builder.forward(out_dtype, epilogue, quantize, statistics)


def describe_group_norm(
    specs: Specs,
    groups: int,
    channels_last: bool | None,
    out_dtype: str | None = None,
    epilogue: str = "",
    axis: int = 1,
    statistics: bool = False,
) -> Description:
    layout = _Images(specs["x"], groups, channels_last, axis)
    return _Builder("group_norm", specs, layout).forward(out_dtype, epilogue, None, statistics)


def describe_norm_backward(
    specs: Specs,
    op: str,
    groups: int,
    channels_last: bool,
    weight_gradient: bool,
    bias_dtype: str | None,
) -> Description:
    x = specs["x"]
    layout = _Images(x, groups, channels_last) if op == "group_norm" else _Rows(x, "m")
    return _Builder(op, specs, layout).backward(x.dtype, weight_gradient, bias_dtype)


def describe_softmax_backward(specs: Specs, log: bool, dtype: str) -> Description:
    builder = _Builder("softmax", specs, _Rows(specs["out"], "mn"))
    builder.fields["log"] = log or None
    return builder.backward(dtype, False, None)
