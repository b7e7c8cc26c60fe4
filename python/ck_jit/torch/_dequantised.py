"""A scaled operand in plain floats, for the derivatives of scaled_mm."""

import torch
from torch import Tensor

from ck_jit._scales import GroupSizes, scaling_of
from ck_jit._spec import dtype_named

_FP4_MAGNITUDES = (0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0)


def _is_fp4(x: Tensor) -> bool:
    return dtype_named("an operand", x.dtype) == "f4e2m1"


def depth_of(x: Tensor, is_b: bool) -> int:
    packed = 2 if _is_fp4(x) else 8 if is_b and x.dtype == torch.int32 else 1
    return x.shape[-2 if is_b else -1] * packed


def scaling_in(name: str, a: Tensor, b: Tensor, scale: Tensor, is_b: bool) -> tuple[str, int]:
    shape = (depth_of(b, True), b.shape[1]) if is_b else (a.shape[0], depth_of(a, False))
    sizes = GroupSizes(dtype_named(name, scale.dtype), a.element_size() > 1)
    return scaling_of(name, tuple(scale.shape), shape, is_b, sizes)


def _values(x: Tensor) -> Tensor:
    if x.dtype == torch.int32:
        elements = torch.arange(8, dtype=torch.int32, device=x.device)
        return (x[..., None] >> (elements // 2 * 4 + elements % 2 * 16) & 15).flatten(-2).float()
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

    def __init__(
        self, a: Tensor, b: Tensor, scale: Tensor | None, is_b: bool, zero: Tensor | None = None
    ) -> None:
        self.is_b, self.scale = is_b, scale
        self.values = _values(b.mT if is_b else a)
        self.factors = self.values.new_ones(())
        if scale is not None:
            scaling, self.size = scaling_in("scale", a, b, scale, is_b)
            self.block = self.size if scaling == "block" else 1
            self.along_k = scaling in ("group", "block")
            self.factors = self.spread(scale)
        if zero is not None:
            self.values = self.values - self.spread(zero)
        elif is_b and b.dtype == torch.int32:
            self.values = self.values - 8

    def _grid(self, x: Tensor) -> Tensor:
        return (x.mT if self.is_b else x) if x.ndim == 2 else x.reshape(-1, 1)

    def spread(self, like_scale: Tensor) -> Tensor:
        """So that it broadcasts over the values."""
        each = self._grid(like_scale).to(self.values.dtype)
        if not self.along_k:
            return each
        each = each.repeat_interleave(self.size, 1)[:, : self.values.shape[1]]
        return each.repeat_interleave(self.block, 0)[: self.values.shape[0]]

    def _summed(self, each: Tensor) -> Tensor:
        """Over the elements that share a factor."""
        assert self.scale is not None
        count, parts = self._grid(self.scale).shape
        if self.along_k:
            padding = 0, parts * self.size - each.shape[1], 0, count * self.block - each.shape[0]
            each = torch.nn.functional.pad(each, padding)
            each = each.reshape(count, self.block, parts, self.size).sum((1, 3))
        each = each.sum_to_size(count, parts)
        return (each.mT if self.is_b else each).reshape(self.scale.shape)

    def dequantised(self, dtype: torch.dtype) -> Tensor:
        return (self.values * self.factors).to(dtype)

    def operand_gradient(self, grad: Tensor) -> Tensor:
        own = grad * self.factors
        return own.mT if self.is_b else own

    def scale_gradient(self, grad: Tensor) -> Tensor:
        return self._summed(grad * self.values)

    def zero_gradient(self, grad: Tensor) -> Tensor:
        return -self._summed(grad * self.factors)
