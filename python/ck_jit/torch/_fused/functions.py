"""A product with an epilogue, for autograd and torch.compile."""

from collections.abc import Mapping

import torch
from torch import Tensor

from ck_jit._spec import dtype_named
from ck_jit._torch_launch import is_direct, needs_gradient
from ck_jit.torch import _autocast
from ck_jit.torch._fused import kernels, operators
from ck_jit.torch._results import scaled_dtype


def gemm(
    a: Tensor,
    b: Tensor,
    *,
    epilogue: str = "",
    operands: Mapping[str, Tensor | float] | None = None,
    b_scale: Tensor | None = None,
    b_zero: Tensor | None = None,
    out_dtype: torch.dtype | None = None,
    dynamic: str | None = None,
) -> Tensor:
    """As `ck_jit.gemm`, with derivatives for `a`, the operands, `b_scale`, and a `b` of floats.

    Where one is needed, the epilogue runs after the product, in PyTorch's own operators.
    """
    if torch._C._is_any_autocast_enabled():
        a, b = _autocast.cast(a), _autocast.cast(b) if b.dtype.itemsize > 1 else b
    operands = operands or {}
    wide = torch.float64 if a.dtype == torch.float64 else torch.float32
    values = [
        x if isinstance(x, Tensor) else a.new_full((), x, dtype=wide) for x in operands.values()
    ]
    dtype = dtype_named("out_dtype", out_dtype or scaled_dtype(a))
    if dynamic is None:
        dynamic = "m" if b.ndim == 2 else "mnk"
    tensors = a, b, b_scale, b_zero, *values
    run = kernels.gemm if is_direct(tensors) and not needs_gradient(tensors) else operators.gemm
    results: list[Tensor] = run(
        a, b, epilogue, " ".join(operands), values, dtype, dynamic, b_scale, b_zero
    )
    return results[0]
