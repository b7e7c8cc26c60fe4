"""GPT-2's linear layer. This is imported only for a model that has one."""

from torch import Tensor
from transformers import pytorch_utils

from ck_jit.torch._functions import linear


class Conv1D(pytorch_utils.Conv1D):
    """Its weight is (inputs, outputs)."""

    __module__ = "ck_jit.torch"

    def forward(self, x: Tensor) -> Tensor:
        return linear(x, self.weight.T, self.bias)

    def __repr__(self) -> str:
        return f"ck_jit.{super().__repr__()}"
