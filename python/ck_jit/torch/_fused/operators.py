"""Registers them in torch.ops.ck_jit. Only `gemm` has derivatives: the others come after autograd."""

from collections.abc import Sequence

import torch
from torch import Tensor

from ck_jit import _expression
from ck_jit._errors import ArgumentError
from ck_jit._frameworks import dtype_in
from ck_jit.torch import _autograd
from ck_jit.torch._conv.operators import SETTINGS
from ck_jit.torch._formulas import evaluate
from ck_jit.torch._fused import kernels
from ck_jit.torch._library import define, implement, ops

_EPILOGUE = "str epilogue, str names, Tensor[] operands, str dtypes"


def _sums(a: Tensor, b: Tensor, dynamic: str, scale: Tensor | None, zero: Tensor | None) -> Tensor:
    sums: Tensor
    if scale is None and a.dtype == b.dtype:
        sums = ops.matmul(a, b, dynamic)
    else:
        sums = ops.scaled_mm(a.flatten(0, -2), b, None, scale, None, None, zero)
        sums = sums.unflatten(0, a.shape[:-1])
    return sums.to(torch.promote_types(sums.dtype, torch.float32))


def _formula(
    a: Tensor,
    b: Tensor,
    epilogue: str,
    names: str,
    operands: Sequence[Tensor],
    dtypes: str,
    dynamic: str,
    b_scale: Tensor | None = None,
    b_zero: Tensor | None = None,
) -> list[Tensor]:
    """The product, and then the epilogue in PyTorch's operators."""
    expression, sums = _expression.scan("gemm", epilogue), _sums(a, b, dynamic, b_scale, b_zero)
    inputs = {"acc": sums}
    if expression.gated:
        inputs["gate"], inputs["up"] = sums.chunk(2, dim=-1)
    for name, x in zip(names.split(), operands, strict=False):
        if (axes := expression.axes.get(name)) is None:
            raise ArgumentError(f"the epilogue '{epilogue}' does not use the operand '{name}'")
        shape = inputs["gate" if expression.gated else "acc"].shape
        sizes = tuple(shape["mn".index(axis) - 2] for axis in axes)
        if tuple(x.shape[max(x.ndim - len(axes), 0) :]) != sizes:
            raise ArgumentError(f"the operand '{name}' has the shape {tuple(x.shape)}, not {sizes}")
        spread = {"": x[..., None, None], "m": x[..., None], "mn": x}.get(axes)
        inputs[name] = (x.unsqueeze(-2) if spread is None else spread).to(sums.dtype)
    if missing := [name for name in expression.axes if name not in inputs]:
        raise ArgumentError(f"the epilogue uses the operand '{missing[0]}', which is not given")
    return [evaluate(epilogue.strip() or "acc", inputs).to(dtype_in(torch, dtypes))]


gemm = define(
    "gemm",
    f"(Tensor a, Tensor b, {_EPILOGUE}, str dynamic, Tensor? b_scale=None, Tensor? b_zero=None) "
    "-> Tensor[]",
    kernels.gemm,
    kernels.fake_gemm,
)
implement("gemm", "Autograd", _autograd.decomposing_kernel(gemm, _formula))
implement("gemm", "FuncTorchBatched", _formula)

conv = define(
    "fused_conv",
    f"(Tensor x, Tensor weight, {_EPILOGUE}, {SETTINGS}) -> Tensor[]",
    kernels.conv,
    kernels.fake_conv,
)
add_norm = define(
    "add_norm",
    "(Tensor x, Tensor residual, str op, float eps, Tensor? weight, Tensor? bias) -> Tensor[]",
    kernels.add_norm,
    kernels.fake_add_norm,
)
group_norm = define(
    "fused_group_norm",
    "(Tensor x, str epilogue, ScalarType? dtype, float eps, Tensor? weight, Tensor? bias, "
    "int groups) -> Tensor[]",
    kernels.group_norm,
    kernels.fake_group_norm,
)
