"""The activation between the products, for autograd."""

from torch import Tensor

from ck_jit import _expression
from ck_jit.torch._formulas import evaluate


def activate(activation: str, interleaved: bool, sums: Tensor) -> Tensor:
    """In float32, as the kernel does."""
    text, wide = activation.strip() or "swiglu", sums.float()
    inputs = {"acc": wide}
    if _expression.scan("moe", text).gated:
        gate, up = (wide[:, ::2], wide[:, 1::2]) if interleaved else wide.chunk(2, dim=1)
        inputs = {"gate": gate, "up": up}
    return evaluate(text, inputs).to(sums.dtype)
