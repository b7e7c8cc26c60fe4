#!/usr/bin/env python3
"""Times fused, scaled, quantised and grouped layers beside the vendor's route to the same result.

Usage: features.py CK_JIT [RESULTS.json]. The grouped cases need PyTorch.
"""

import json
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

Row = dict[str, Any]

TOKENS = (1, 16, 256, 4096)
# (n, k) of Llama 3 8B's layers, then of DeepSeek-V3's.
LAYERS = [(6144, 4096), (4096, 4096), (28672, 4096), (4096, 14336)]
LAYERS += [(2112, 7168), (24576, 1536), (32768, 512), (7168, 16384), (4096, 7168), (7168, 2048)]
GATED_LAYERS = [(28672, 4096), (4096, 7168)]
EXPERT_LAYERS = [(4096, 4096), (4096, 14336), (4096, 7168), (7168, 2048)]
ROTATION_BYTES = 200 << 20

FP8_SCALES = {
    "fp8, tensor scales": ("tensor", "tensor"),
    "fp8, row and column scales": ("channel", "channel"),
    "fp8, block scales": ("group:128:c", "block:128"),
}
FOUR_BITS = {
    "4-bit weights": ("u4", "group:128:bf16"),
    "4-bit weights with zero points": ("u4", "group:128:bf16:zeros"),
    "MXFP4 weights": ("f4e2m1", "group:32:f8e8m0"),
}


def feature_problems() -> Iterator[Row]:
    for m in TOKENS:
        for n, k in LAYERS:
            layer = {"m": m, "n": n, "k": k, "dtype": "bf16"}
            yield layer | {"label": "plain"}
            fused = "gelu_tanh(acc + bias[n]) + residual[m,n]"
            yield layer | {"label": "bias, gelu, residual", "epilogue": fused}
            if (n, k) in GATED_LAYERS:
                yield layer | {"label": "SwiGLU", "n": n // 2, "epilogue": "silu(gate) * up"}
            for label, (a, b) in FP8_SCALES.items():
                yield layer | {"label": label, "dtype": "f8e4m3", "a_scale": a, "b_scale": b}
            for label, (dtype, scale) in FOUR_BITS.items() if m <= 16 else ():
                yield layer | {"label": label, "b_dtype": dtype, "b_scale": scale}
            for groups in (8, 64) if (n, k) in EXPERT_LAYERS else ():
                yield layer | {"label": f"{groups} groups", "groups": groups}


def bench(program: str, problems: list[Row]) -> list[Row]:
    with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
        json.dump({"problems": problems}, file)
        file.flush()
        command = [program, "bench", "--json", "--peer-choices", "1", "--rounds", "7", file.name]
        output = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
    return json.loads(output)["results"]


def torch_grouped_us(row: Row) -> float:
    """PyTorch's time on the same groups, by the method of `ck-jit bench`."""
    import torch

    m, n, k, offsets = row["m"], row["n"], row["k"], row["group_offsets"]
    ends = torch.tensor(offsets[1:], dtype=torch.int32, device="cuda")
    bytes_read = (len(set(offsets)) - 1) * n * k * 2
    copies = [
        [torch.randn(*shape, dtype=torch.bfloat16, device="cuda") for shape in shapes]
        for shapes in [((m, k), (len(ends), n, k))] * (ROTATION_BYTES // bytes_read + 2)
    ]
    launches = len(copies) * int(2000 / row["us"] / len(copies) + 1)

    def run() -> None:
        for i in range(launches):
            a, b = copies[i % len(copies)]
            torch._grouped_mm(a, b.transpose(1, 2), ends)

    run()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        run()
    times = []
    for _ in range(8):
        start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        start.record()
        graph.replay()
        stop.record()
        stop.synchronize()
        times.append(start.elapsed_time(stop) * 1000 / launches)
    return statistics.median(times[1:])


def ratios(rows: list[Row]) -> dict[str, list[float]]:
    plain = {(r["m"], r["n"], r["k"]): r["us"] for r in rows if r["label"] == "plain"}
    found = defaultdict(list)
    for row in rows:
        label = row["label"]
        if row.get("peer_us"):
            found[label].append(row["peer_us"] / row["us"])
        if label in ("bias, gelu, residual", "SwiGLU"):
            columns = row["n"] * (2 if label == "SwiGLU" else 1)
            own = plain[row["m"], columns, row["k"]]
            found[f"{label}, against our plain product"].append(own / row["us"])
    return found


def main(program: str, results: str | None = None) -> None:
    rows = bench(program, list(feature_problems()))
    for row in rows:
        if "group_offsets" in row:
            row["peer_us"] = torch_grouped_us(row)
    if results:
        with open(results, "w") as file:
            json.dump(rows, file)
    print(f"{'case':50} problems  speedup  lowest")
    for case, values in ratios(rows).items():
        mean = statistics.geometric_mean(values)
        print(f"{case:50} {len(values):8} {mean:8.3f} {min(values):7.3f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
