"""PyTorch operators on ck_jit's kernels, and layers that use them.

Importing this registers `torch.ops.ck_jit.linear`, `matmul` and `scaled_mm`.
"""

from ck_jit.torch._functions import linear, matmul, scaled_mm
from ck_jit.torch._layers import Linear, swap_linear_layers, warm

__all__ = ["Linear", "linear", "matmul", "scaled_mm", "swap_linear_layers", "warm"]
