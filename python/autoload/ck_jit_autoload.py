"""`ck-jit run` puts this folder on PYTHONPATH, and PyTorch then calls `enable` as it is imported."""

import importlib.util
import sys


def enable() -> None:
    if importlib.util.find_spec("ck_jit") is None:
        print(
            f"ck_jit: {sys.executable} has no module ck_jit, so only PyTorch's BLAS calls are served",
            file=sys.stderr,
        )
    elif "ck_jit.torch" not in sys.modules:  # which is importing PyTorch, and then does this itself
        importlib.import_module("ck_jit.torch")
