"""What the library says an expression reads and writes."""

from functools import lru_cache
from typing import NamedTuple

from ck_jit import _native


class Expression(NamedTuple):
    text: str
    uses: list[tuple[str, str]]  # each operand's name and its axes, as "", "n" or "mn"
    written: set[str]
    gated: bool
    field: str = "epilogue"

    @property
    def axes(self) -> dict[str, str]:
        return dict(self.uses)


def operand_label(name: str) -> str:
    """An operand's name among a call's tensors and numbers, and so in errors."""
    return f"the operand '{name}'"


@lru_cache(maxsize=256)
def scan(operation: str, text: str) -> Expression:
    operands, gated = _native.scan_expression(operation, text)
    return Expression(
        text,
        uses=[(name, axes.replace(",", "")) for name, axes, _ in operands],
        written={name for name, _, is_written in operands if is_written},
        gated=gated,
    )
