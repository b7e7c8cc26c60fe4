"""Asks ck_jit's cost models, through the module that the target ck-jit-estimates builds."""

import argparse
import ctypes
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

ROOT = Path(__file__).resolve().parent.parent
Values = NDArray[np.float64]


def add_module_option(parser: argparse.ArgumentParser) -> None:
    default = ROOT / "build/lib/libck-jit-estimates.so"
    parser.add_argument("--module", type=Path, default=default, help="default: %(default)s")


def pointer(values: Values | None) -> ctypes.c_void_p:
    return ctypes.c_void_p(None if values is None else values.ctypes.data)


class Estimates:
    """Rows of launches, each with one kernel. A process has one set of them."""

    def __init__(self, module: Path, of_hopper: bool = False) -> None:
        self.library = ctypes.CDLL(str(module.resolve()))
        self.of_hopper = ctypes.c_bool(of_hopper)
        self.count = 0

    def add(self, target: str, compute_units: int, problem: str, tile: str = "") -> None:
        """With no tile, the row has the kernel that its launch gets."""
        if self.library.add_row(target.encode(), compute_units, problem.encode(), tile.encode()):
            raise SystemExit(1)
        self.count += 1

    def choose_best(self, costs: Values | None = None) -> None:
        """Gives the rows that came with no tile the best of the whole menu."""
        self.library.choose_best(pointer(costs), self.of_hopper)

    def seconds(self, costs: Values | None = None) -> Values:
        seconds = np.empty(self.count)
        self.library.estimate(pointer(costs), self.of_hopper, pointer(seconds))
        return seconds

    def figure(self, name: str) -> Values:
        values = np.empty(self.count)
        self.library.figure(name.encode(), pointer(values))
        return values
