"""The commands that pip installs. Each becomes the program of its name in this package."""

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn


def _become(name: str) -> NoReturn:
    # Python ignores these, and a program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.environ.setdefault("CK_JIT_PYTHON", sys.executable)
    os.execv(Path(__file__).parent / "bin" / name, [name, *sys.argv[1:]])


def ck_jit() -> NoReturn:
    _become("ck-jit")


def ck_jit_warm() -> NoReturn:
    _become("ck-jit-warm")
