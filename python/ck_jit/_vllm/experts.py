"""vLLM's unquantised experts."""

from typing import Any

import torch
from torch import Tensor
from vllm import envs
from vllm.model_executor.layers.fused_moe.unquantized_fused_moe_method import (
    UnquantizedFusedMoEMethod,
)

from ck_jit.torch import moe

_ACTIVATIONS = {
    "silu": "swiglu",
    "gelu": "geglu",
    "gelu_tanh": "gelu_tanh(gate) * up",
    "swigluoai": "min(gate, 7) * sigmoid(1.702 * min(gate, 7)) * (clamp(up, -7, 7) + 1)",
    "silu_no_mul": "silu(acc)",
    "gelu_no_mul": "gelu(acc)",
    "gelu_tanh_no_mul": "gelu_tanh(acc)",
    "relu2_no_mul": "relu(acc) * relu(acc)",
}


def _is_served(config: Any) -> bool:
    """The others need vLLM's own kernels, into which it builds adapters and exchanges."""
    return (
        config.activation.value in _ACTIVATIONS
        and (config.swiglu_limit, config.swiglu_alpha, config.swiglu_beta) == (None, None, None)
        and config.qat_activation_key is None
        and not config.is_lora_enabled
        and not config.moe_parallel_config.use_all2all_kernels
        and not envs.VLLM_BATCH_INVARIANT
    )


class Method(UnquantizedFusedMoEMethod):
    """With no `moe_kernel`, vLLM itself routes, runs the shared experts and reduces."""

    def __init__(self, moe: Any) -> None:
        self.is_served = _is_served(moe)
        if self.is_served:
            # The stock class would look for a kernel that this card may lack.
            super(UnquantizedFusedMoEMethod, self).__init__(moe)
        else:
            super().__init__(moe)

    def maybe_roundup_sizes(self, *args: Any, **kwargs: Any) -> Any:
        parent: Any = super(UnquantizedFusedMoEMethod, self) if self.is_served else super()
        return parent.maybe_roundup_sizes(*args, **kwargs)

    def process_weights_after_loading(self, layer: Any) -> None:
        if not self.is_served:
            super().process_weights_after_loading(layer)

    def apply(
        self,
        layer: Any,
        x: Tensor,
        topk_weights: Tensor,
        topk_ids: Tensor,
        *args: Any,
        **kwargs: Any,
    ) -> Any:
        if not self.is_served:
            return super().apply(layer, x, topk_weights, topk_ids, *args, **kwargs)
        if layer.apply_router_weight_on_input:  # each token then has one expert
            x, topk_weights = x * topk_weights.to(x.dtype), torch.ones_like(topk_weights)
        activation, has_bias = self.moe.activation.value, self.moe.has_bias
        return moe(
            x,
            layer.w13_weight,
            layer.w2_weight,
            topk_ids,
            topk_weights,
            activation=_ACTIVATIONS[activation],
            interleaved=activation == "swigluoai",
            w1_bias=layer.w13_bias if has_bias else None,
            w2_bias=layer.w2_bias if has_bias else None,
            expert_map=layer.expert_map,
        )


UnquantizedFusedMoEMethod.register_oot(Method)
