"""PyTorch operators on ck_jit's kernels, and layers that use them.

Importing this registers `torch.ops.ck_jit.linear`, `matmul` and `scaled_mm`.
"""

from typing import TYPE_CHECKING

from ck_jit.torch._functions import linear, matmul, scaled_mm
from ck_jit.torch._layers import Linear, swap_linear_layers, warm
from ck_jit.torch._math import set_math

__all__ = ["Linear", "linear", "matmul", "scaled_mm", "set_math", "swap_linear_layers", "warm"]

if TYPE_CHECKING:
    from ck_jit.torch._conv1d import Conv1D as Conv1D
else:

    def __getattr__(name: str) -> object:
        """Conv1D needs transformers. Pickled models name it here."""
        if name == "Conv1D":
            from ck_jit.torch._conv1d import Conv1D

            return Conv1D
        raise AttributeError(f"module 'ck_jit.torch' has no attribute '{name}'")
