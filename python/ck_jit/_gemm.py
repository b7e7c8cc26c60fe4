"""ck_jit.gemm."""

import sys
from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any, Literal, Protocol, TypeVar, cast

from ck_jit import _jax_trace
from ck_jit._call import Call
from ck_jit._context import Context, native_of
from ck_jit._errors import ArgumentError
from ck_jit._product import operand_label
from ck_jit._spec import dtype_named


class DLPackTensor(Protocol):
    def __dlpack__(self, /, *args: Any, **kwargs: Any) -> Any: ...
    def __dlpack_device__(self, /) -> Any: ...


Tensor = TypeVar("Tensor", bound=DLPackTensor)


def _number(name: str, value: object) -> float:
    if not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, not {type(value).__name__}")
    return float(value)


_untraced_run: Callable[..., Any] | None = None


def _runner() -> Callable[..., Any]:
    """Dynamo would judge the tensors by its stand-ins, which have no addresses or tangents."""
    global _untraced_run
    if _untraced_run is None and "torch._dynamo" in sys.modules:
        _untraced_run = sys.modules["torch"].compiler.disable(Call.run)
    return _untraced_run or Call.run


def gemm(
    a: Tensor,
    b: DLPackTensor,
    out: Tensor | None = None,
    stream: object = None,
    *,
    c: DLPackTensor | None = None,
    alpha: float = 1.0,
    beta: float | None = None,
    out_dtype: object = None,
    epilogue: str | None = None,
    operands: Mapping[str, DLPackTensor | float] | None = None,
    a_scale: DLPackTensor | None = None,
    b_scale: DLPackTensor | None = None,
    b_zero: DLPackTensor | None = None,
    group_offsets: DLPackTensor | None = None,
    math: Literal["standard", "tf32", "flush_denormals", "keep_denormals"] = "standard",
    dynamic: str | None = None,
    context: Context | None = None,
) -> Tensor:
    """Computes epilogue(alpha * a @ b + beta * c). No tensor is copied: strides give the layouts.

    Args:
        a: (..., m, k).
        b: (..., k, n), such as `weight.T`. The batches of the two broadcast. An int32 `b` is
            (k / 8, n), and holds the 4-bit weights of `pack_weights`.
        out: (..., m, n), which is written and returned. By default a new tensor of a's framework.
        stream: A framework's stream, or its handle. By default the framework's current one.
        c: Shaped like `out`, and may be `out`.
        alpha: Scales the product.
        beta: Scales `c`. By default 1 if there is a `c`.
        out_dtype: The type of a new `out`, as "f32" or the framework's own. By default a's, or
            int32 for plain int8, or bfloat16 for other 8-bit operands.
        epilogue: An expression such as "gelu(acc + bias[n])".
        operands: The epilogue's tensors and numbers, by name.
        a_scale: One value, (m, 1), (m, k / size) or (ceil(m / size), k / size).
        b_scale: One value, (1, n), (k / size, n) or (k / size, ceil(n / size)).
        b_zero: Zero points, like `b_scale`.
        group_offsets: int32, (groups + 1,). `b` is then (groups, k, n), and the rows of `a` from
            one offset up to the next are multiplied by that group's matrix.
        math: "tf32" may round float32 operands, and "flush_denormals" may take subnormal ones of
            16 bits for 0.
        dynamic: The sizes that are not compiled into the kernel, as in "mk". By default m, or n
            if `out` is column-major.
        context: By default, the default context.

    Raises:
        ArgumentError: A tensor is on the wrong device, or has the wrong type, shape or strides.
        Error: There is no device or no compiler, or one of them failed.
    """
    optional = {
        "out": out,
        "c": c,
        "a_scale": a_scale,
        "b_scale": b_scale,
        "b_zero": b_zero,
        "group_offsets": group_offsets,
    }
    tensors: dict[str, Any] = {"a": a, "b": b}
    tensors |= {name: x for name, x in optional.items() if x is not None}
    numbers: dict[str, float | None] = {}
    for name, x in (operands or {}).items():
        numbers[name] = float(x) if isinstance(x, Real) else None
        if numbers[name] is None:
            tensors[operand_label(name)] = x
    beta = float(c is not None) if beta is None else _number("beta", beta)
    if beta != 0 and c is None:
        raise ArgumentError(f"beta is {beta}, but there is no c. To add to out, pass c=out")

    call = Call(
        context=native_of(context),
        alpha=_number("alpha", alpha),
        beta=beta,
        out_dtype=None if out_dtype is None else dtype_named("out_dtype", out_dtype),
        epilogue=epilogue or "",
        operands=tuple(numbers.items()),
        math=math,
        dynamic=dynamic,
    )
    if _jax_trace.is_traced(tensors):
        return cast(Tensor, _jax_trace.stage(call, tensors, stream))
    return cast(Tensor, _runner()(call, tensors, stream))
