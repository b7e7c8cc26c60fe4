"""Which math the operators ask for."""

from typing import Literal, get_args

import torch

from ck_jit._errors import ArgumentError

Math = Literal["standard", "flush_denormals", "keep_denormals"]

_mode: Math = "standard"


def set_math(mode: Math) -> Math:
    """Sets the math of products narrower than float32, and returns the mode that held before.

    "flush_denormals" is faster on gfx90a, which then takes subnormal operands for 0. Like PyTorch's
    switch for tf32, it is read at each launch: in every thread, backward pass and compiled graph.
    """
    global _mode
    if mode not in get_args(Math):
        raise ArgumentError(
            f"mode is {mode!r}, but must be one of {', '.join(get_args(Math))}; "
            "tf32 follows torch.set_float32_matmul_precision"
        )
    previous, _mode = _mode, mode
    return previous


def math_for(x: torch.Tensor, dtype: torch.dtype | None = None) -> str:
    """For x, or x as `dtype`. PyTorch's own switch says whether f32 may be rounded."""
    dtype = dtype or x.dtype
    if dtype.itemsize < 4:
        return _mode
    if dtype is not torch.float32 or not x.is_cuda:
        return "standard"
    settings = torch.backends.cuda.matmul
    # From 2.9, reading the old switch is an error once the new one was used.
    precision = getattr(settings, "fp32_precision", None)
    allowed = settings.allow_tf32 if precision is None else precision == "tf32"
    return "tf32" if allowed else "standard"
