"""experts_implementation="ck_jit" for transformers."""

from typing import Any

from torch import Tensor

from ck_jit.torch._moe.functions import moe
from ck_jit.torch._moe.layer import in_steps

# By the class of the module's `act_fn`.
_FUNCTIONS = {
    "SiLU": "silu",
    "SiLUActivation": "silu",
    "GELUActivation": "gelu",
    "GELUTanh": "gelu_tanh",
    "NewGELUActivation": "gelu_tanh",
    "ReLU": "relu",
}


def _expression_of(module: Any) -> str | None:
    """None if the model has a gate of its own, which only its code knows."""
    function = _FUNCTIONS.get(type(getattr(module, "act_fn", None)).__name__)
    if function is None or module._apply_gate.__name__ != "_default_apply_gate":
        return None
    return f"{function}(gate) * up" if module.has_gate else f"{function}(acc)"


def forward(
    module: Any, hidden_states: Tensor, top_k_index: Tensor, top_k_weights: Tensor
) -> Tensor:
    names = "gate_up_proj" if module.has_gate else "up_proj", "down_proj"
    w1, w2 = (getattr(module, x).mT if module.is_transposed else getattr(module, x) for x in names)
    b1, b2 = (getattr(module, f"{x}_bias") if module.has_bias else None for x in names)
    tensors = hidden_states, w1, w2, top_k_index, top_k_weights
    if (activation := _expression_of(module)) is not None:
        out = moe(*tensors, activation=activation, w1_bias=b1, w2_bias=b2)
    else:
        out = in_steps(module._apply_gate if module.has_gate else module.act_fn, *tensors, b1, b2)
    return out.to(hidden_states.dtype)


def register(modeling: Any) -> None:
    # Earlier releases cannot have experts plugged in.
    if (known := getattr(modeling, "ALL_EXPERTS_FUNCTIONS", None)) is not None:
        known.register("ck_jit", forward)
