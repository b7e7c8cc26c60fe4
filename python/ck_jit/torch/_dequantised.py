"""A scaled operand in plain floats, for the derivatives of scaled_mm."""

import torch
from torch import Tensor

from ck_jit._scales import GroupSizes, scaling_of
from ck_jit._spec import dtype_named

_FP4_MAGNITUDES = (0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0)


def _is_fp4(x: Tensor) -> bool:
    return dtype_named("an operand", x.dtype) == "f4e2m1"


def depth_of(x: Tensor, is_b: bool) -> int:
    return x.shape[0 if is_b else 1] * (2 if _is_fp4(x) else 1)


def scaling_in(name: str, a: Tensor, b: Tensor, scale: Tensor, is_b: bool) -> tuple[str, int]:
    shape = (depth_of(b, True), b.shape[1]) if is_b else (a.shape[0], depth_of(a, False))
    sizes = GroupSizes(dtype_named(name, scale.dtype), a.element_size() > 1)
    return scaling_of(name, tuple(scale.shape), shape, is_b, sizes)


def _values(x: Tensor) -> Tensor:
    if not _is_fp4(x):
        return x.to(x.dtype if x.element_size() == 8 else torch.float32)
    pairs = x.view(torch.uint8).long()
    table = torch.tensor(_FP4_MAGNITUDES, device=x.device)
    return torch.cat((table, -table))[torch.stack((pairs & 15, pairs >> 4), -1).flatten(-2)]


def working_type(result: torch.dtype) -> torch.dtype:
    """Scaled values may lie beyond the range of f16."""
    return result if result in (torch.bfloat16, torch.float64) else torch.float32


class Scaled:
    """An operand and its scale, oriented as (channels, k)."""

    def __init__(self, a: Tensor, b: Tensor, scale: Tensor | None, is_b: bool) -> None:
        self.is_b, self.scale = is_b, scale
        self.values = _values(b.mT if is_b else a)
        self.factors = self.values.new_ones(())
        if scale is None:
            return
        scaling, self.size = scaling_in("scale", a, b, scale, is_b)
        self.grid = (scale.mT if is_b else scale) if scale.ndim == 2 else scale.reshape(-1, 1)
        self.factors = self.grid.to(self.values.dtype)
        self.block = self.size if scaling == "block" else 1
        self.along_k = scaling in ("group", "block")
        if self.along_k:
            self.factors = self.factors.repeat_interleave(self.size, 1)[:, : self.values.shape[1]]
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
            padding = 0, parts * self.size - each.shape[1], 0, count * self.block - each.shape[0]
            each = torch.nn.functional.pad(each, padding)
            each = each.reshape(count, self.block, parts, self.size).sum((1, 3))
        each = each.sum_to_size(count, parts)
        return (each.mT if self.is_b else each).reshape(self.scale.shape)
