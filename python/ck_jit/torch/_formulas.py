"""An expression in PyTorch's own operators, which autograd can follow."""

import ast
import operator
import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from ck_jit._errors import ArgumentError

_SHORT_FORMS = {"swiglu": "silu(gate) * up", "geglu": "gelu(gate) * up"}
_OPERATORS: dict[type, Callable[..., Tensor]] = {
    ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv,
    ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge,
    ast.Eq: operator.eq, ast.NotEq: operator.ne, ast.USub: operator.neg, ast.UAdd: operator.pos,
}  # fmt: skip
_FUNCTIONS: dict[str, Callable[..., Tensor]] = {
    "relu": F.relu, "gelu": F.gelu, "gelu_tanh": partial(F.gelu, approximate="tanh"), "silu": F.silu,
    "sigmoid": torch.sigmoid, "tanh": torch.tanh, "exp": torch.exp, "abs": torch.abs,
    "min": torch.fmin, "max": torch.fmax, "clamp": torch.clamp, "select": torch.where,
    "f16": lambda x: x.half().to(x.dtype), "bf16": lambda x: x.bfloat16().to(x.dtype),
}  # fmt: skip


def _parse(text: str) -> ast.expr:
    """Each name gains an underscore, so that none is a keyword. c ? a : b reads `c if a else b`."""
    marked = re.sub(r"(?<![\w.])[A-Za-z_]", r"_\g<0>", " ".join(text.split()))
    return ast.parse(marked.replace("?", " if (").replace(":", ") else "), mode="eval").body


def _evaluate(node: Any, inputs: Mapping[str, Tensor]) -> Tensor:
    def apply(function: Callable[..., Tensor], *arguments: Any) -> Tensor:
        return function(*(_evaluate(x, inputs) for x in arguments))

    match node:
        case ast.Constant(value=int() | float() as number):
            return next(iter(inputs.values())).new_full((), number)
        case ast.Name(id=name) | ast.Subscript(value=ast.Name(id=name)) if name[1:] in inputs:
            return inputs[name[1:]]
        case ast.Name(id=name) if name[1:] in _SHORT_FORMS:
            return _evaluate(_parse(_SHORT_FORMS[name[1:]]), inputs)
        case ast.UnaryOp(op=op, operand=x):
            return apply(_OPERATORS[type(op)], x)
        case ast.BinOp(op=op, left=x, right=y) | ast.Compare(ops=[op], left=x, comparators=[y]):
            return apply(_OPERATORS[type(op)], x, y)
        case ast.IfExp(body=condition, test=x, orelse=y):
            return apply(torch.where, condition, x, y)
        case ast.Call(func=ast.Name(id=name), args=arguments) if name[1:] in _FUNCTIONS:
            return apply(_FUNCTIONS[name[1:]], *arguments)
    what = ast.unparse(node.func if isinstance(node, ast.Call) else node)[1:]
    raise ArgumentError(f"the expression's '{what}' has no gradient")


def evaluate(text: str, inputs: Mapping[str, Tensor]) -> Tensor:
    """The library has checked the text. The inputs broadcast, and numbers take the first's type."""
    return _evaluate(_parse(text), inputs)
