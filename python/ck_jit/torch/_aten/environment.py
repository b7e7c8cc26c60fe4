"""What `ck-jit run` asks for."""

import atexit
import os
import sys

from ck_jit._errors import Error
from ck_jit.torch._aten.enabling import Enabled, enable


def _print_summary(scope: Enabled) -> None:
    for line in str(scope.summary()).splitlines():
        print(f"ck_jit: {line}", file=sys.stderr)


def enable_if_asked() -> None:
    if os.environ.get("CK_JIT_TORCH") != "1":
        return
    try:
        scope = enable()
    except Error as error:
        # The program is still importing PyTorch, and can do without.
        print(f"ck_jit: {error}, so only its BLAS calls are served", file=sys.stderr)
        return
    if os.environ.get("CK_JIT_SUMMARY") == "1":
        atexit.register(_print_summary, scope)
