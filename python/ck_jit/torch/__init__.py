"""PyTorch operators on ck_jit's kernels, and layers that use them.

Importing this registers them in `torch.ops.ck_jit`, the back end with torch.compile, and attention
and experts with transformers.
"""

from typing import TYPE_CHECKING

from ck_jit.torch import _registration
from ck_jit.torch._aten import environment as _environment
from ck_jit.torch._aten.enabling import Enabled, disable, enable
from ck_jit.torch._aten.summary import Summary
from ck_jit.torch._attention.functions import attention, scaled_dot_product_attention
from ck_jit.torch._conv.functions import (
    conv1d,
    conv2d,
    conv3d,
    conv_transpose1d,
    conv_transpose2d,
    conv_transpose3d,
)
from ck_jit.torch._functions import linear, matmul, scaled_mm
from ck_jit.torch._fused.functions import gemm
from ck_jit.torch._layers import Linear, restore_linear_layers, swap_linear_layers, warm
from ck_jit.torch._math import set_math
from ck_jit.torch._moe.functions import grouped_mm, moe
from ck_jit.torch._rows.functions import group_norm, layer_norm, log_softmax, rms_norm, softmax
from ck_jit.torch._trace.rehearsal import trace

__all__ = [
    "Enabled",
    "Linear",
    "Summary",
    "attention",
    "conv1d",
    "conv2d",
    "conv3d",
    "conv_transpose1d",
    "conv_transpose2d",
    "conv_transpose3d",
    "disable",
    "enable",
    "gemm",
    "group_norm",
    "grouped_mm",
    "layer_norm",
    "linear",
    "log_softmax",
    "matmul",
    "moe",
    "restore_linear_layers",
    "rms_norm",
    "scaled_dot_product_attention",
    "scaled_mm",
    "set_math",
    "softmax",
    "swap_linear_layers",
    "trace",
    "warm",
]

_registration.register()
_environment.enable_if_asked()

if TYPE_CHECKING:
    from ck_jit.torch._conv1d import Conv1D as Conv1D
else:

    def __getattr__(name: str) -> object:
        """Conv1D needs transformers. Pickled models name it here."""
        if name == "Conv1D":
            from ck_jit.torch._conv1d import Conv1D

            return Conv1D
        raise AttributeError(f"module 'ck_jit.torch' has no attribute '{name}'")
