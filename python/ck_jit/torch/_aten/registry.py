"""The kernels that can stand in for PyTorch's.

Each takes its operator's arguments. For a call that it does not serve it raises an ArgumentError,
before it has written anything.
"""

from collections.abc import Callable
from typing import Literal, NamedTuple, TypeVar

from ck_jit.torch._library import Kernel

Family = Literal["products", "attention", "convolution", "norms", "softmax"]
AnyKernel = TypeVar("AnyKernel", bound=Kernel)


class Override(NamedTuple):
    operator: str  # in aten, with its overload
    family: Family
    kernel: Kernel
    # PyTorch makes such an operator of others, above autograd. Its kernel must record itself.
    is_composite: bool


OVERRIDES: list[Override] = []


def serves(
    family: Family, *operators: str, composite: bool = False
) -> Callable[[AnyKernel], AnyKernel]:
    def add(kernel: AnyKernel) -> AnyKernel:
        OVERRIDES.extend(Override(name, family, kernel, composite) for name in operators)
        return kernel

    return add
