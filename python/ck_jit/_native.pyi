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
        operands: Sequence[tuple[str, int, int, int, int]],
        a_scale_count: int,
        b_scale_count: int,
    ) -> None: ...
    def run(
        self,
        context: Context,
        stream: int,
        allocate: Callable[[int], tuple[object, int]] | None,
        a: int,
        b: int,
        d: int,
        operands: tuple[int | float, ...] = (),
        a_scale: int = 0,
        b_scale: int = 0,
        b_zero: int = 0,
        group_offsets: int = 0,
        c: int = 0,
        alpha: float = 1.0,
        beta: float = 0.0,
    ) -> None: ...

def version() -> str: ...
def read_capsule(
    capsule: object,
) -> tuple[int, tuple[int, int, int], tuple[int, ...], tuple[int, ...] | None, bool]: ...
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
