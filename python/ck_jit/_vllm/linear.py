"""vLLM's unquantised linear layers."""

from typing import Any

from torch import Tensor
from vllm import envs
from vllm.model_executor.layers import linear as stock

from ck_jit.torch import linear


class Method(stock.UnquantizedLinearMethod):
    def apply(self, layer: Any, x: Tensor, bias: Tensor | None = None) -> Tensor:
        return linear(x, layer.weight, bias)

    def process_weights_after_loading(self, layer: Any) -> None:
        """The stock one lays the weight out for other kernels."""


def _replace(base: Any) -> None:
    def initialise(self: Any, *args: Any, **kwargs: Any) -> None:
        base.__init__(self, *args, **kwargs)
        # The tile, and so the order of the sums, follows the batch.
        if (
            type(self.quant_method) is stock.UnquantizedLinearMethod
            and not envs.VLLM_BATCH_INVARIANT
        ):
            self.quant_method = Method()

    base.register_oot(type(f"CkJit{base.__name__}", (base,), {"__init__": initialise}))


for _kind in ("Replicated", "ColumnParallel", "MergedColumnParallel", "QKVParallel", "RowParallel"):
    _replace(getattr(stock, f"{_kind}Linear"))
