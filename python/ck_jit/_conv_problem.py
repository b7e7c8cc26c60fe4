"""From the shapes and strides of a convolution's tensors to its problem."""

from collections.abc import Sequence

from ck_jit import _expression
from ck_jit._conv_geometry import Geometry, lies_last, result_shape
from ck_jit._errors import ArgumentError
from ck_jit._expression import Expression, operand_label
from ck_jit._launch import Description, Fields, OperandStrides, Specs
from ck_jit._placement import StrideError, merged_stride
from ck_jit._spec import Device, Shape, Spec

_RESULTS = {"conv": "y", "conv_input_grad": "dx", "conv_weight_grad": "dw"}


def packed_spec(dtype: str, shape: Shape, device: Device, last: bool) -> Spec:
    if not last:
        return Spec.packed(dtype, shape, device)
    spec = Spec.packed(dtype, (shape[0], *shape[2:], shape[1]), device)
    return spec.permuted((0, len(shape) - 1, *range(1, len(shape) - 1)))


def _check_shape(name: str, spec: Spec, *shapes: Shape) -> None:
    if spec.shape not in shapes:
        raise ArgumentError(f"{name} has the shape {spec.shape}, but must have {shapes[0]}")


def _strides(name: str, spec: Spec) -> Shape:
    """To the library, all zeros mean a packed tensor."""
    if 0 in spec.shape:
        return (0,) * len(spec.shape)
    if any(size > 1 and step < 0 for size, step in zip(spec.shape, spec.strides, strict=True)):
        raise StrideError(name, spec, "none may be negative")
    steps = tuple(
        step if size > 1 else 1 for size, step in zip(spec.shape, spec.strides, strict=True)
    )
    if not any(steps):
        raise StrideError(name, spec, "it may not repeat one element throughout")
    return steps


def _image_strides(name: str, spec: Spec) -> OperandStrides:
    """Of a tensor that is shaped like the result."""
    image, channel, *steps = _strides(name, spec)
    has_pixels = max(spec.shape[2:]) > 1 and 0 not in spec.shape
    pixel = merged_stride(spec.shape[2:], tuple(steps)) if has_pixels else 1
    if pixel is None:
        raise StrideError(name, spec, "its spatial axes must follow each other with no gaps")
    return pixel, channel, image, 0


def _operands(
    specs: Specs, expression: Expression, result: Spec
) -> tuple[str, dict[str, OperandStrides], dict[str, Spec]]:
    types, strides, written = [], {}, {}
    for name, axes in expression.axes.items():
        label = operand_label(name)
        if (spec := specs.get(label)) is None:
            continue
        types.append(f"{name}:{spec.dtype}")
        if axes == "mn":
            _check_shape(label, spec, result.shape)
            strides[name] = _image_strides(label, spec)
        elif axes != "m":  # which the library refuses
            _check_shape(label, spec, *([result.shape[1:2]] if axes else [(), (1,)]))
            if not spec.is_packed():
                raise StrideError(label, spec, "it may have no gaps")
        if name in expression.written:
            written[label] = spec
    return " ".join(types), strides, written


def _text(numbers: Sequence[int]) -> str:
    return "x".join(map(str, numbers))


def describe(
    specs: Specs,
    op: str,
    geometry: Geometry,
    last: bool | None = None,
    result_size: Shape = (),
    epilogue: str = "",
    out_dtype: str | None = None,
    math: str = "standard",
) -> Description:
    """`result_size` is the spatial size of a gradient, which its inputs do not tell."""
    g, source = geometry, specs["x" if op == "conv" else "dy"]
    if op == "conv":
        x, w = source.shape, specs["w"].shape
    elif op == "conv_input_grad":
        w = specs["w"].shape
        x = source.shape[0], w[0] if g.transposed else w[1] * g.groups, *result_size
    else:
        x = specs["x"].shape
        first, second = (x[1], source.shape[1]) if g.transposed else (source.shape[1], x[1])
        w = first, second // g.groups, *result_size
    y = result_shape(x, w, g)
    if op != "conv":
        _check_shape("dy", source, y)
    if last is None:
        last = lies_last(source.shape, source.strides)

    shape = {"conv": y, "conv_input_grad": x, "conv_weight_grad": w}[op]
    usual = "i32" if source.dtype == "i8" else "bf16" if "f8" in source.dtype else source.dtype
    result = specs.get("out") or packed_spec(out_dtype or usual, shape, source.device, last)
    _check_shape("out", result, shape)
    _image_strides("out", result)
    if out_dtype not in (None, result.dtype):
        raise ArgumentError(f"out is {result.dtype}, but out_dtype is {out_dtype}")
    expression = _expression.scan("conv", epilogue)
    types, operand_strides, written = _operands(specs, expression, result)

    filters = specs.get("w", result)
    fields: Fields = {
        "op": op,
        "dtype": source.dtype,
        "out_dtype": result.dtype,
        "batch": x[0],
        "in_channels": x[1],
        "out_channels": y[1],
        "size": _text(x[2:]),
        "kernel": _text(w[2:]),
        "stride": _text(g.stride),
        "padding": _text(g.before),
        "padding_after": _text(g.after),
        "dilation": _text(g.dilation),
        "groups": g.groups,
        "transposed": g.transposed,
        "output_padding": _text(g.output_padding),
        "channels_last": last,
        "w_layout": "last" if lies_last(filters.shape, filters.strides) else "first",
        "math": math,
        "w_dtype": filters.dtype if op == "conv" else None,
        "epilogue": epilogue or None,
        "operand_types": types or None,
    }
    names = {"out": _RESULTS[op]}
    constants = {
        f"{names.get(name, name)}_stride{axis}": step
        for name, spec in {**specs, "out": result}.items()
        if name.isidentifier()
        for axis, step in enumerate(_strides(name, spec))
    }
    return Description(
        fields, {"out": result, **written}, names, constants, expression, operand_strides
    )
