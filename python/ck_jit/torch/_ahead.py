"""Starts the compiles of launches that are about to come, so that they run side by side."""

from ck_jit import _context
from ck_jit._launch import Describe, Launch, Numbers, Options, Specs, prepare
from ck_jit._torch_launch import is_rehearsing

_ALIGNED = 1 << 20  # stands for the address of any new tensor


def prefetch(describe: Describe, options: Options, specs: Specs, numbers: Numbers) -> Launch:
    launch = prepare(describe, options, specs, list(numbers))
    addresses = [_ALIGNED] * (len(specs) + len(launch.new))
    if not is_rehearsing():
        launch.native.prefetch(_context.default, [*addresses, *numbers.values()])
    return launch
