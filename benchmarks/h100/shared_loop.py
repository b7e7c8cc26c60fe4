"""Times the loop that AMD cards run beside autotuned Triton, both held to mma.sync.

    benchmarks/draw_list.py 7 --labels decode mid large > layers.csv
    python benchmarks/h100/shared_loop.py build/bin/ck-jit layers.csv

The list has bf16 layers in the layout rcr. Triton is timed as `ck-jit bench` times ck_jit, with the
fastest of its configurations for each layer.
"""

import argparse
import json
import math
import os
import statistics
import subprocess
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from typing import Any, NamedTuple

import torch
import triton
import triton.language as tl

ROTATED_BYTES = 200 << 20
GRAPH_MICROSECONDS = 2000


class Config(NamedTuple):
    tile_m: int
    tile_n: int
    tile_k: int
    num_warps: int
    num_stages: int


CONFIGS = [
    *(Config(m, n, 128, 4, 5) for m, n in product((16, 32, 64), (32, 64))),
    Config(16, 32, 256, 2, 4),
    Config(16, 64, 256, 4, 4),
    Config(16, 128, 128, 4, 4),
    Config(32, 128, 64, 4, 5),
    Config(64, 64, 64, 4, 4),
    Config(64, 128, 64, 4, 4),
    Config(64, 128, 128, 4, 4),
    Config(64, 256, 32, 4, 4),
    Config(128, 32, 128, 4, 4),
    Config(128, 64, 64, 4, 4),
    Config(128, 128, 32, 4, 4),
    Config(128, 128, 64, 4, 3),
    Config(128, 128, 64, 8, 4),
    Config(128, 256, 32, 8, 4),
    Config(128, 256, 64, 8, 3),
    Config(256, 128, 64, 8, 3),
]


@triton.jit(do_not_specialize=["m"])
def linear(  # type: ignore[no-untyped-def]  # Triton reads annotations as its own types
    x, weights, y, m, n, k,
    whole_steps: tl.constexpr, tile_m: tl.constexpr, tile_n: tl.constexpr, tile_k: tl.constexpr,
):  # fmt: skip
    # Bands of eight rows of tiles keep what runs together in L2.
    in_band = 8 * tl.cdiv(n, tile_n)
    top, within = tl.program_id(0) // in_band * 8, tl.program_id(0) % in_band
    height = min(tl.cdiv(m, tile_m) - top, 8)
    rows = (top + within % height) * tile_m + tl.arange(0, tile_m)[:, None]
    columns = within // height * tile_n + tl.arange(0, tile_n)[None, :]
    depth = tl.arange(0, tile_k)
    x += rows % m * k + depth[None, :]
    weights += columns % n * k + depth[:, None]
    sums = tl.zeros((tile_m, tile_n), tl.float32)
    for start in range(0, k, tile_k):
        if whole_steps:
            sums = tl.dot(tl.load(x), tl.load(weights), sums)
        else:
            inside = depth < k - start
            sums = tl.dot(
                tl.load(x, inside[None, :], 0), tl.load(weights, inside[:, None], 0), sums
            )
        x += tile_k
        weights += tile_k
    tl.store(y + rows * n + columns, sums, (rows < m) & (columns < n))


Layer = tuple[torch.Tensor, torch.Tensor, torch.Tensor]


def layer_of(m: int, n: int, k: int) -> Layer:
    x, weights, y = (
        torch.randn(shape, device="cuda", dtype=torch.bfloat16)
        for shape in ((m, k), (n, k), (m, n))
    )
    return x, weights, y


def launch(config: Config, layer: Layer, only_compiles: bool = False) -> None:
    (m, k), n = layer[0].shape, len(layer[1])
    grid = (math.ceil(m / config.tile_m) * math.ceil(n / config.tile_n),)
    whole_steps = k % config.tile_k == 0
    linear.run(*layer, m, n, k, whole_steps, **config._asdict(), grid=grid, warmup=only_compiles)


def microseconds(config: Config, layers: list[Layer], rounds: int) -> float:
    graph = torch.cuda.CUDAGraph()
    # Not torch.cuda.graph(), which collects garbage each time.
    with torch.cuda.stream(torch.cuda.Stream()):
        graph.capture_begin()
        for layer in layers:
            launch(config, layer)
        graph.capture_end()
    graph.replay()
    start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    times = []
    for _ in range(rounds):
        start.record()
        graph.replay()
        end.record()
        end.synchronize()
        times.append(start.elapsed_time(end) * 1e3 / len(layers))
    return statistics.median(times)


def time_triton(m: int, n: int, k: int, rounds: int) -> tuple[float, Config]:
    copies = ROTATED_BYTES // (2 * (m * k + n * k + m * n)) + 2
    layers = [layer_of(m, n, k) for _ in range(copies)]
    fitting = [x for x in CONFIGS if min(m / 16, 64) <= x.tile_m <= max(2 * m, 64)]
    rough, best = min((microseconds(x, layers, 1), x) for x in fitting)
    x, weights, y = layers[0]
    y.zero_()
    launch(best, layers[0])
    torch.testing.assert_close(y[-64:], x[-64:] @ weights.T, rtol=0.02, atol=0.02 * math.sqrt(k))
    laps = math.ceil(GRAPH_MICROSECONDS / (rough * copies))
    return microseconds(best, layers * laps, rounds), best


def compile_configs() -> None:
    layers = [layer_of(16, 256, k) for k in (256, 320)]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda x: launch(x[0], x[1], True), product(CONFIGS, layers)))


def time_ours(program: str, layers: str, rounds: int) -> list[dict[str, Any]]:
    options = ["--device", "cuda:compute_80", "--peer-choices", "0", "--rounds", str(rounds)]
    output = subprocess.check_output([program, "bench", "--json", *options, layers])
    results: list[dict[str, Any]] = json.loads(output)["results"]
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the path of ck-jit")
    parser.add_argument("list", help="layers, as a CSV file")
    parser.add_argument("--rounds", type=int, default=15)
    options = parser.parse_args()

    os.environ["DISABLE_MMA_V3"] = "1"
    compile_configs()
    speedups = defaultdict(list)
    for row in time_ours(options.program, options.list, options.rounds):
        m, n, k = (int(row[size]) for size in "mnk")
        theirs, config = time_triton(m, n, k, options.rounds)
        speedups[row["label"]].append(theirs / row["us"])
        print(f"{m}x{n}x{k}: {row['us']:.1f} by {row['tile']}, {theirs:.1f} by {tuple(config)}")
    speedups["all"] = [x for own in speedups.values() for x in own]
    print("Triton's time over ours: geometric mean, lowest")
    for label, own in speedups.items():
        print(f"{label:8} {statistics.geometric_mean(own):5.2f} {min(own):5.2f}")


if __name__ == "__main__":
    main()
