"""Registers the norms and softmax in torch.ops.ck_jit.

Each works on the last axis, but for group_norm, and takes its result's type second.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch

from ck_jit.torch import _autocast, _autograd
from ck_jit.torch._library import Kernel, define, implement, library
from ck_jit.torch._rows import batching, formulas, gradients, kernels, results

# For each operator, its kernel and what records a call of that for autograd.
DIRECT: dict[str, tuple[Kernel, Callable[..., Any]]] = {}


def _register(
    name: str,
    signature: str,
    kernel: Kernel,
    fake: Kernel,
    mapped: Kernel,
    derivatives: _autograd.Derivatives,
) -> None:
    operator = define(name, signature, kernel, fake)
    record = _autograd.recorder(name, derivatives)
    implement(name, "Autograd", _autograd.kernel(operator, kernel, record))
    torch.library.register_vmap(operator, mapped, lib=library)
    for key in _autocast.KEYS.values():
        implement(name, key, _autocast.widening_kernel(name, operator))
    DIRECT[name] = kernel, _autograd.direct_recorder(name, kernel, derivatives)


def _register_backward(name: str, signature: str) -> None:
    formula = getattr(formulas, name)
    operator = define(name, signature, getattr(kernels, name), getattr(results, name))
    implement(name, "Autograd", _autograd.decomposing_kernel(operator, formula))
    # The second is the older vmap, which torch.autograd's vectorised functions use.
    for key in ("FuncTorchBatched", "Batched"):
        implement(name, key, formula)


for _op, _rest in (
    ("rms_norm", ") -> (Tensor, Tensor)"),
    ("layer_norm", ", Tensor? bias=None) -> (Tensor, Tensor, Tensor)"),
    ("group_norm", ", Tensor? bias=None, int groups=1) -> (Tensor, Tensor, Tensor)"),
):
    _register(
        _op,
        "(Tensor x, ScalarType? dtype, float eps, Tensor? weight=None" + _rest,
        partial(kernels.norm, _op),
        partial(results.norm, _op),
        partial(batching.norm, _op),
        _autograd.Derivatives(
            partial(gradients.prepare_norm, _op), gradients.norm, formulas.norm_tangent
        ),
    )
_register_backward(
    "norm_backward",
    "(Tensor grad, Tensor x, Tensor? weight, Tensor? mean, Tensor rstd, str op, float eps, "
    "int groups, bool weight_gradient, ScalarType? bias_dtype) -> Tensor[]",
)

_register(
    "softmax",
    "(Tensor x, ScalarType? dtype=None, bool log=False) -> Tensor",
    kernels.softmax,
    results.softmax,
    batching.softmax,
    _autograd.Derivatives(gradients.prepare_softmax, gradients.softmax, formulas.softmax_tangent),
)
_register_backward(
    "softmax_backward", "(Tensor grad, Tensor out, ScalarType dtype, bool log) -> Tensor"
)
