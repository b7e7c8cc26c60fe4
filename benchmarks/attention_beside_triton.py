#!/usr/bin/env python3
"""Shows attention's main loop beside that of Triton's, both compiled for an AMD target.

It needs no GPU: `pip install triton`. Triton's kernel is the textbook forward pass in bf16, with no
mask and no edges, and the tightest of its tiles that does not spill counts.
"""

import argparse
import json
import math
import re
import subprocess
from itertools import product
from pathlib import Path
from typing import Any

import triton
import triton.language as tl
from beside_triton import other_per_mflop, target_of
from triton.compiler import ASTSource


@triton.jit
def attention(  # type: ignore[no-untyped-def]  # Triton reads annotations as its own types
    q, k, v, out, length, to_power, width: tl.constexpr, rows: tl.constexpr, tokens: tl.constexpr,
):  # fmt: skip
    head, columns = tl.program_id(1) * length * width, tl.arange(0, width)
    own = head + (tl.program_id(0) * rows + tl.arange(0, rows))[:, None] * width + columns[None, :]
    k += head + tl.arange(0, tokens)[None, :] * width + columns[:, None]
    v += head + tl.arange(0, tokens)[:, None] * width + columns[None, :]
    queries = tl.load(q + own)
    top, total = tl.full((rows,), -math.inf, tl.float32), tl.zeros((rows,), tl.float32)
    sums = tl.zeros((rows, width), tl.float32)
    for _ in range(0, length, tokens):
        scores = tl.dot(queries, tl.load(k))
        higher = tl.maximum(top, tl.max(scores, 1) * to_power)
        weights, fade = tl.exp2(scores * to_power - higher[:, None]), tl.exp2(top - higher)
        top, total = higher, total * fade + tl.sum(weights, 1)
        sums = tl.dot(weights.to(tl.bfloat16), tl.load(v), sums * fade[:, None])
        k += tokens * width
        v += tokens * width
    tl.store(out + own, sums / total[:, None])


def compile_in_triton(
    arch: str, width: int, rows: int, tokens: int, waves: int
) -> tuple[bool, float, str]:
    """Whether it spills, its loop's other instructions per MFLOP, and its tile."""
    constants = {"width": width, "rows": rows, "tokens": tokens}
    signature = dict.fromkeys(("q", "k", "v", "out"), "*bf16") | {
        "length": "i32",
        "to_power": "fp32",
    }
    signature |= dict.fromkeys(constants, "constexpr")
    hints = {(i,): [["tt.divisibility", 16], ["tt.pointer_range", 32]] for i in range(4)}
    source = ASTSource(attention, signature, constants, hints | {(4,): [["tt.divisibility", 16]]})
    code = triton.compile(source, target_of(arch), {"num_warps": waves}).asm["amdgcn"]
    spills = re.search(r"\.vgpr_spill_count: +[1-9]", code) is not None
    return spills, other_per_mflop(code), f"{rows}x{tokens}_w{waves}"


def inspect(program: Path, arch: str, width: int) -> dict[str, Any]:
    sizes = f"--heads 8 --q-len 512 --kv-len 512 --head-dim {width}"
    options = f"inspect --json --traffic --arch {arch} --op attention --dtype bf16 {sizes}"
    kernel: dict[str, Any] = json.loads(subprocess.check_output([program, *options.split()]))[
        "kernels"
    ][0]
    return kernel


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--arch", nargs="+", default=["gfx942", "gfx950", "gfx1100", "gfx1201"])
    parser.add_argument("--head-dim", nargs="+", type=int, default=[64, 128, 256])
    parser.add_argument(
        "--ck-jit", type=Path, default=Path(__file__).parents[1] / "build/bin/ck-jit"
    )
    args = parser.parse_args()

    print(f"{'':12} {'our tile':26} spills conflicts other/MFLOP   Triton's tile other/MFLOP")
    for arch, width in product(args.arch, args.head_dim):
        ours = inspect(args.ck_jit, arch, width)
        tiles = [(128, 64, 4), (128, 64, 8), (128, 32, 8), (64, 32, 4)]
        spills, theirs, tile = min(compile_in_triton(arch, width, *x) for x in tiles)
        print(
            f"{arch:8}{width:4} {ours['tile']:26} {ours['spills']:6} {ours['bank_conflicts']:9} "
            f"{ours['other_per_mflop']:11.0f}   {tile:13} {theirs:11.0f}{' (spills)' * spills}"
        )


if __name__ == "__main__":
    main()
