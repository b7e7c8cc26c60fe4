#!/usr/bin/env python3
"""Compiles a list of problems for an AMD target with ck_jit and with Triton, and compares them.

It needs no GPU: `pip install triton`, then `beside_triton.py LIST`. Both compilers run on one
core with their caches off, and neither's first compile counts. Triton gets our tile, rounded to
powers of two, and the same edge handling; it is spared the second kernel of split-K.
"""

import argparse
import json
import math
import os
import re
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

POINTER_TYPES = {"f16": "*fp16", "bf16": "*bf16", "f32": "*fp32"}


@dataclass(frozen=True)
class Tile:
    m: int
    n: int
    k: int
    waves: int


# With --best, these too: Triton's usual ones for large products.
LARGE_TILES = [
    Tile(256, 256, 64, 8),
    Tile(256, 128, 64, 8),
    Tile(128, 128, 64, 4),
    Tile(128, 128, 32, 4),
]


@triton.jit
def gemm(  # type: ignore[no-untyped-def]  # Triton reads annotations as its own types
    a, b, c, d, m, lda, ldb, ldd, alpha, beta,
    n: tl.constexpr, k: tl.constexpr, a_by_rows: tl.constexpr, b_by_rows: tl.constexpr,
    tile_m: tl.constexpr, tile_n: tl.constexpr, tile_k: tl.constexpr,
):  # fmt: skip
    rows = tl.program_id(0) * tile_m + tl.arange(0, tile_m)[:, None]
    columns = tl.program_id(1) * tile_n + tl.arange(0, tile_n)[None, :]
    depth = tl.arange(0, tile_k)
    a += rows * lda + depth[None, :] if a_by_rows else rows + depth[None, :] * lda
    b += depth[:, None] * ldb + columns if b_by_rows else depth[:, None] + columns * ldb
    in_m = rows < m
    in_n = (columns < n) | (n % tile_n == 0)
    sums = tl.zeros((tile_m, tile_n), tl.float32)
    for start in range(0, k, tile_k):
        in_k = (depth < k - start) | (k % tile_k == 0)
        x = tl.load(a, in_m & in_k[None, :], 0.0)
        y = tl.load(b, in_n & in_k[:, None], 0.0)
        sums = tl.dot(x, y, sums, input_precision="ieee")
        a += tile_k if a_by_rows else tile_k * lda
        b += tile_k * ldb if b_by_rows else tile_k
    sums *= alpha
    if beta != 0:
        sums += beta * tl.load(c + rows * ldd + columns, in_m & in_n)
    tl.store(d + rows * ldd + columns, sums, in_m & in_n)


def target_of(arch: str) -> GPUTarget:
    return GPUTarget("hip", arch, 64 if arch.startswith("gfx9") else 32)


def nearest_tile(name: str) -> Tile:
    m, n, k, waves_m, waves_n = (int(x) for x in re.findall(r"\d+", name)[:5])
    return Tile(*(2 ** round(math.log2(x)) for x in (m, n, k, waves_m * waves_n)))


def other_per_mflop(assembly: str) -> float:
    """Counts the loop with the most matrix instructions, as `ck-jit inspect` does."""
    labels: dict[str, int] = {}
    mnemonics: list[str] = []
    loops = [(0.0, 0)]
    for line in assembly.splitlines():
        if label := re.match(r"(\.LBB\w+):", line):
            labels[label[1]] = len(mnemonics)
        elif instruction := re.match(r"\t([a-z]\w+)\s*(\S*)", line):
            mnemonics.append(instruction[1])
            if instruction[2] in labels:
                body = mnemonics[labels[instruction[2]] :]
                shapes = re.findall(r"v_[mw][fm]ma\w*?_(\d+)x(\d+)x(\d+)", " ".join(body))
                mflop = sum(2e-6 * math.prod(map(int, shape)) for shape in shapes)
                loops.append((mflop, len(shapes) - len(body)))
    mflop, negated_others = max(loops)
    return -negated_others / mflop if mflop else math.nan


def compile_in_triton(ours: dict[str, Any], tile: Tile) -> tuple[float, float]:
    """Gives the seconds that it took, and the main loop's other instructions per MFLOP."""
    m, n, k = (int(ours[size]) for size in "mnk")
    a_by_rows, b_by_rows, _ = (letter == "r" for letter in ours["layout"])
    constants = {"n": n, "k": k, "a_by_rows": a_by_rows, "b_by_rows": b_by_rows}
    constants |= {"tile_m": tile.m, "tile_n": tile.n, "tile_k": tile.k}
    integers = {"m": m, "lda": k if a_by_rows else m, "ldb": n if b_by_rows else k, "ldd": n}
    signature = dict.fromkeys("abcd", POINTER_TYPES[ours["dtype"]]) | dict.fromkeys(integers, "i32")
    signature |= {"alpha": "fp32", "beta": "fp32"} | dict.fromkeys(constants, "constexpr")
    # What Triton's launcher would learn from the arguments.
    divisible = ["tt.divisibility", 16]
    hints = {(i,): [divisible, ["tt.pointer_range", 32]] for i in range(4)}
    hints |= {(4 + i,): [divisible] for i, x in enumerate(integers.values()) if x % 16 == 0}

    start = time.perf_counter()
    kernel = triton.compile(
        ASTSource(gemm, signature, constants, hints),
        target_of(ours["arch"]),
        {"num_warps": tile.waves},
    )
    return time.perf_counter() - start, other_per_mflop(kernel.asm["amdgcn"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("list", help="f16, bf16 or f32 problems with a row-major D")
    parser.add_argument("--arch", default="gfx942")
    parser.add_argument("--best", action="store_true", help="count the best of five Triton tiles")
    parser.add_argument("--ck-jit", default=Path(__file__).parents[1] / "build/bin/ck-jit")
    args = parser.parse_args()

    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    with tempfile.TemporaryDirectory() as cache:
        os.environ.update(AMD_COMGR_CACHE="0", TRITON_ALWAYS_COMPILE="1", TRITON_CACHE_DIR=cache)
        command = [args.ck_jit, "inspect", "--json", "--arch", args.arch, args.list]
        kernels = json.loads(subprocess.check_output(command))["kernels"]
        compile_in_triton(kernels[0], Tile(32, 32, 32, 1))

        print(f"{'':22} {'our tile':32} seconds: ours Triton   other/MFLOP: ours Triton")
        times = []
        for ours in kernels:
            seconds, theirs = compile_in_triton(ours, nearest_tile(ours["tile"]))
            if args.best:
                theirs = min(theirs, *(compile_in_triton(ours, x)[1] for x in LARGE_TILES))
            times.append((ours["compile_seconds"], seconds))
            problem = "{m}x{n}x{k} {layout}".format(**ours)
            print(
                f"{problem:22} {ours['tile']:40} {times[-1][0]:5.2f} {seconds:6.2f}"
                f" {ours['other_per_mflop'] or math.nan:19.0f} {theirs:6.0f}"
            )

    our_times, their_times = zip(*times[1:] or times, strict=True)
    ratios = [theirs / ours for ours, theirs in zip(our_times, their_times, strict=True)]
    print(
        f"median seconds: ours {statistics.median(our_times):.3f}, "
        f"Triton {statistics.median(their_times):.3f}; median Triton / ours "
        f"{statistics.median(ratios):.2f}; our longest {max(x[0] for x in times):.2f}"
    )


if __name__ == "__main__":
    main()
