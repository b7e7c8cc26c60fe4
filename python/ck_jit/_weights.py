"""ck_jit.pack_weights."""

from typing import Any, Literal

from ck_jit import _native
from ck_jit._errors import ArgumentError
from ck_jit._frameworks import DLPackTensor, Tensor, framework_of
from ck_jit._placement import StrideError
from ck_jit._spec import CPU, Shape, Spec


def _matrix_shape(name: str, spec: Spec) -> Shape:
    if len(spec.shape) != 2 or 0 in spec.shape:
        raise ArgumentError(f"{name} has the shape {spec.shape}, but must be a matrix")
    return spec.shape


def pack_weights(
    format: Literal["gptq", "gptq_v2", "awq"],
    qweight: Tensor,
    scales: DLPackTensor,
    qzeros: DLPackTensor | None = None,
    g_idx: DLPackTensor | None = None,
) -> tuple[Tensor, Tensor | None]:
    """Rearranges a checkpoint's 4-bit layer, whose tensors are on the CPU, for `gemm`.

    Returns its `b` and, if there are `qzeros`, its `b_zero`. `scales` is `b_scale` as it is.
    `g_idx` is only checked: weights in activation order must be sorted first.
    """
    if format not in _native.WEIGHT_FORMATS:
        raise ArgumentError(
            f"format is {format!r}, but must be one of {', '.join(_native.WEIGHT_FORMATS)}"
        )
    given = {"qweight": qweight, "scales": scales, "qzeros": qzeros, "g_idx": g_idx}
    views = {}
    for name, tensor in given.items():
        if tensor is not None:
            framework = framework_of(tensor)
            if (device := framework.device(name, tensor)) != CPU:
                raise ArgumentError(f"{name} is on {device}, but weights are packed on the CPU")
            views[name] = framework.view(name, tensor, CPU, 0)

    rows, columns = _matrix_shape("qweight", views["qweight"].spec)
    k, n = (rows, 8 * columns) if format == "awq" else (8 * rows, columns)
    scale = views["scales"].spec
    groups, channels = _matrix_shape("scales", scale)
    if channels != n or k % groups or scale.dtype not in _native.SCALE_DTYPES:
        raise ArgumentError(
            f"scales is {scale.dtype} of the shape {scale.shape}, but {format} weights of "
            f"{(rows, columns)} need floats of ({k} / size, {n})"
        )
    for name, shape in (
        ("qweight", (rows, columns)),
        ("qzeros", (groups, n // 8)),
        ("g_idx", (k,)),
    ):
        if name not in views:
            continue
        spec = views[name].spec
        if (spec.dtype, spec.shape) != ("i32", shape):
            raise ArgumentError(
                f"{name} is {spec.dtype} of {spec.shape}, but must be i32 of {shape}"
            )
        if not spec.is_packed():
            raise StrideError(name, spec, "it may have no gaps, and its rows come first")

    host = framework_of(qweight)
    made: dict[str, Any] = {"b": host.new(Spec.packed("i32", (n, k // 8), CPU), qweight, "empty")}
    if qzeros is not None:
        made["b_zero"] = host.new(Spec.packed(scale.dtype, scale.shape, CPU), qweight, "empty")
    views |= {name: host.view(name, tensor, CPU, 0) for name, tensor in made.items()}
    _native.pack_weights(
        _native.WEIGHT_FORMATS[format],
        _native.SCALE_DTYPES[scale.dtype],
        k,
        n,
        k // groups,
        *(
            views[x].address if x in views else 0
            for x in ("qweight", "qzeros", "g_idx", "b", "b_zero")
        ),
    )
    return made["b"].T, made.get("b_zero")
