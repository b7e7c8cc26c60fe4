"""Makes the name "ck_jit" known to transformers and torch.compile, whichever is imported first."""

from importlib.metadata import EntryPoint
from types import ModuleType

from ck_jit.torch._after_import import after_import
from ck_jit.torch._attention import huggingface as attention
from ck_jit.torch._moe import huggingface as experts


def _with_transformers(modeling: ModuleType) -> None:
    attention.register(modeling)
    experts.register(modeling)


def _with_dynamo(registry: ModuleType) -> None:
    """As the wheel's entry point does, which a package that CMake installed lacks."""
    entry = EntryPoint("ck_jit", "ck_jit.torch._compile.backend:backend", "torch_dynamo_backends")
    registry._BACKENDS.setdefault(entry.name, entry)


def register() -> None:
    after_import("transformers.modeling_utils", _with_transformers)
    after_import("torch._dynamo.backends.registry", _with_dynamo)
