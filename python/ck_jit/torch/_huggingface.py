"""Registers attention and experts with transformers, whichever of the two is imported first."""

import sys
from collections.abc import Sequence
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType

from ck_jit.torch._attention import huggingface as attention
from ck_jit.torch._moe import huggingface as experts

_MODULE = "transformers.modeling_utils"


def _register(modeling: ModuleType) -> None:
    attention.register(modeling)
    experts.register(modeling)


class _AfterImport(MetaPathFinder):
    """Importing transformers takes seconds, so this waits until the program does."""

    is_searching = False

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name != _MODULE or self.is_searching:
            return None
        self.is_searching = True
        try:
            spec = find_spec(name)
        finally:
            self.is_searching = False
        if spec is not None and spec.loader is not None:
            execute = spec.loader.exec_module

            def execute_and_register(module: ModuleType) -> None:
                execute(module)
                _register(module)

            spec.loader.exec_module = execute_and_register  # type: ignore[method-assign]
        return spec


def register() -> None:
    if _MODULE in sys.modules:
        _register(sys.modules[_MODULE])
    else:
        sys.meta_path.insert(0, _AfterImport())
