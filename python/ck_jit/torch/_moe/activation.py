"""An activation's expression in PyTorch's own operators, which autograd can follow."""

import ast
import operator
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from ck_jit import _expression
from ck_jit._errors import ArgumentError

_SHORT_FORMS = {"": "silu(gate) * up", "swiglu": "silu(gate) * up", "geglu": "gelu(gate) * up"}
_OPERATORS: dict[type, Callable[..., Tensor]] = {
    ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv,
    ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge,
    ast.Eq: operator.eq, ast.NotEq: operator.ne, ast.USub: operator.neg, ast.UAdd: operator.pos,
}  # fmt: skip
_FUNCTIONS: dict[str, Callable[..., Tensor]] = {
    "relu": F.relu, "gelu": F.gelu, "gelu_tanh": partial(F.gelu, approximate="tanh"), "silu": F.silu,
    "sigmoid": torch.sigmoid, "tanh": torch.tanh, "exp": torch.exp, "abs": torch.abs,
    "min": torch.fmin, "max": torch.fmax, "clamp": torch.clamp, "select": torch.where,
}  # fmt: skip


def _evaluate(node: Any, inputs: Mapping[str, Tensor]) -> Tensor:
    def apply(function: Callable[..., Tensor], *arguments: Any) -> Tensor:
        return function(*(_evaluate(x, inputs) for x in arguments))

    match node:
        case ast.Constant(value=int() | float() as number):
            return next(iter(inputs.values())).new_full((), number)
        case ast.Name(id=name) if name in inputs:
            return inputs[name]
        case ast.Name(id=name) if name in _SHORT_FORMS:
            return _evaluate(ast.parse(_SHORT_FORMS[name], mode="eval").body, inputs)
        case ast.UnaryOp(op=op, operand=x):
            return apply(_OPERATORS[type(op)], x)
        case ast.BinOp(op=op, left=x, right=y) | ast.Compare(ops=[op], left=x, comparators=[y]):
            return apply(_OPERATORS[type(op)], x, y)
        case ast.Call(func=ast.Name(id=name), args=arguments) if name in _FUNCTIONS:
            return apply(_FUNCTIONS[name], *arguments)
    raise ArgumentError(f"the activation's '{ast.unparse(node)}' has no gradient")


def activate(activation: str, interleaved: bool, sums: Tensor) -> Tensor:
    """In float32, as the kernel does."""
    text, wide = " ".join(activation.split()) or "swiglu", sums.float()
    inputs = {"acc": wide}
    if _expression.scan("moe", text).gated:
        gate, up = (wide[:, ::2], wide[:, 1::2]) if interleaved else wide.chunk(2, dim=1)
        inputs = {"gate": gate, "up": up}
    try:
        tree = ast.parse(text, mode="eval").body
    except SyntaxError:
        raise ArgumentError(
            f"the activation '{text}' has no gradient as written; for c ? a : b write select(c, a, b)"
        ) from None
    return _evaluate(tree, inputs).to(sums.dtype)
