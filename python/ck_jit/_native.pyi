import enum
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, overload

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
    def prefetch(self, context: Context, values: list[float]) -> None: ...

class TorchLaunch:
    def __init__(
        self,
        launch: Launch,
        element_bytes: Sequence[int],
        factories: Sequence[Callable[[], object]],
        written: Sequence[str],
        stream: Callable[[], int],
        allocate: Callable[[int], tuple[object, int]],
        note_written: Callable[[Any], None],
    ) -> None: ...
    def run(
        self, tensors: dict[str, Any], numbers: dict[str, float], context: Context, /
    ) -> list[Any]: ...

class Shortcut:
    def __init__(
        self,
        launch: TorchLaunch,
        sources: Sequence[tuple[str, int]],
        numbers: dict[str, float],
        results: Sequence[int | None],
    ) -> None: ...

class Shortcuts:
    def __init__(
        self,
        kernel: Callable[..., Any],
        learn: Callable[..., Any],
        known: dict[bytes, Shortcut | None],
        tensor_types: tuple[type, ...],
        switches: tuple[Callable[[], Hashable], ...],
        context: Callable[[], Context],
    ) -> None: ...
    @property
    def taken(self) -> int: ...
    def __call__(self, *args: Any, **kwargs: Any) -> Any: ...

def are_plain_tensors(tensors: Iterable[object], types: tuple[type, ...], /) -> bool: ...
def torch_signature(
    describe: Hashable, options: Hashable, tensors: dict[str, Any], numbers: dict[str, float], /
) -> Hashable: ...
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
