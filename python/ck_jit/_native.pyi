import enum
from collections.abc import Callable, Mapping, Sequence
from typing import overload

WEIGHT_FORMATS: dict[str, int]
SCALE_DTYPES: dict[str, int]

class Platform(enum.Enum):
    cpu = 0
    hip = 1
    cuda = 2

class Device:
    def __init__(self, platform: Platform, index: int) -> None: ...

class Context:
    @overload
    def __init__(self) -> None: ...
    @overload
    def __init__(self, options: Mapping[str, str]) -> None: ...
    def counters(
        self,
    ) -> tuple[int, int, int, int, int, int, int, int, int, float, float, float, float]: ...
    def device_info(self) -> tuple[str, int, str, str, int]: ...
    def prefetch(self, problems: Sequence[str], device: Device | None) -> None: ...
    def tune(self, problem: str, seconds: float) -> tuple[int, float, float]: ...
    def wait(self) -> None: ...

class Launch:
    def __init__(
        self,
        device: Device,
        problem: str,
        parameters: Sequence[tuple[str, tuple[int, int, int, int] | None]],
        constants: Mapping[str, int],
    ) -> None: ...
    def run(
        self,
        context: Context,
        stream: int,
        allocate: Callable[[int], tuple[object, int]] | None,
        values: list[float],
    ) -> None: ...

def version() -> str: ...
def read_capsule(
    capsule: object,
) -> tuple[int, tuple[int, int, int], tuple[int, ...], tuple[int, ...] | None, bool]: ...
def scan_expression(operation: str, text: str) -> tuple[list[tuple[str, str, bool]], bool]: ...
def pack_weights(
    format: int,
    zero_dtype: int,
    k: int,
    n: int,
    group_size: int,
    qweight: int,
    qzeros: int,
    g_idx: int,
    b: int,
    b_zero: int,
) -> None: ...
def synchronize(device: Device, stream: int) -> None: ...
