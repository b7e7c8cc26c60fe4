"""A scaled operand in plain floats, for the derivatives of scaled_mm."""

import torch
from torch import Tensor

from ck_jit._scales import scaling_of


def working_type(result: torch.dtype) -> torch.dtype:
    """Scaled values may lie beyond the range of f16."""
    return result if result in (torch.bfloat16, torch.float64) else torch.float32


class Scaled:
    """An operand and its scale, oriented as (channels, k)."""

    def __init__(self, x: Tensor, scale: Tensor | None, is_b: bool) -> None:
        self.is_b, self.scale = is_b, scale
        self.values = (x.mT if is_b else x).to(x.dtype if x.element_size() == 8 else torch.float32)
        self.factors = self.values.new_ones(())
        if scale is None:
            return
        scaling, self.size = scaling_of("scale", tuple(scale.shape), tuple(x.shape), is_b)
        self.grid = (scale.mT if is_b else scale) if scale.ndim == 2 else scale.reshape(-1, 1)
        self.factors = self.grid.to(self.values.dtype)
        self.block = self.size if scaling == "block" else 1
        self.along_k = scaling in ("group", "block")
        if self.along_k:
            self.factors = self.factors.repeat_interleave(self.size, 1)
            self.factors = self.factors.repeat_interleave(self.block, 0)[: self.values.shape[0]]

    def dequantised(self, dtype: torch.dtype) -> Tensor:
        return (self.values * self.factors).to(dtype)

    def operand_gradient(self, grad: Tensor) -> Tensor:
        own = grad * self.factors
        return own.mT if self.is_b else own

    def scale_gradient(self, grad: Tensor) -> Tensor:
        assert self.scale is not None
        each = grad * self.values
        count, parts = self.grid.shape
        if self.along_k:
            each = torch.nn.functional.pad(each, (0, 0, 0, count * self.block - each.shape[0]))
            each = each.reshape(count, self.block, parts, self.size).sum((1, 3))
        each = each.sum_to_size(count, parts)
        return (each.mT if self.is_b else each).reshape(self.scale.shape)
