"""What the scripts share that time an operation beside PyTorch: our side, the clock and the list.

Each time is the median of a graph's replays, divided by its launches, which rotate through enough
copies of the operands to defeat the cache. Several processes compile first; then one times at once.
"""

import argparse
import csv
import ctypes
import math
import multiprocessing
import statistics
import sys
from collections.abc import Callable
from typing import Any

import torch

Fields = dict[str, str]
Tensors = dict[str, torch.Tensor]
Row = dict[str, Any]
# Compiles all that a problem needs, and gives the function that times it.
Prepare = Callable[[str, Fields], Callable[[], Row]]

DTYPES = {
    "f32": torch.float32,
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "i8": torch.int8,
    "f8e4m3": torch.float8_e4m3fn,
}
ROTATED_BYTES = 400e6

shared: dict[str, Any] = {}  # by all the processes


class Argument(ctypes.Structure):
    _fields_ = (("name", ctypes.c_char_p), ("data", ctypes.c_void_p), ("value", ctypes.c_double))


class Operand(ctypes.Structure):
    _fields_ = (*Argument._fields_, ("strides", ctypes.c_int64 * 4))


class Args(ctypes.Structure):
    _fields_ = (
        ("struct_size", ctypes.c_size_t),
        ("arguments", ctypes.POINTER(Argument)),
        ("argument_count", ctypes.c_size_t),
        ("operands", ctypes.POINTER(Operand)),
        ("operand_count", ctypes.c_size_t),
        ("workspace", ctypes.c_void_p),
        ("workspace_size", ctypes.c_size_t),
        ("allocate", ctypes.c_void_p),
        ("user_data", ctypes.c_void_p),
    )


class Ours:
    """One problem, run through the C API."""

    def __init__(self, library: str, fields: Fields) -> None:
        self.library = ctypes.CDLL(library)
        self.library.ck_jit_last_error.restype = ctypes.c_char_p
        self.problem, self.context = ctypes.c_void_p(), ctypes.c_void_p()
        text = "; ".join(f"{name}={value}" for name, value in fields.items())
        self.call("problem_parse", text.encode(), ctypes.byref(self.problem))
        self.call("context_create", None, ctypes.c_size_t(0), ctypes.byref(self.context))

    def call(self, function: str, *arguments: Any) -> None:
        if getattr(self.library, f"ck_jit_{function}")(*arguments) != 0:
            raise RuntimeError(self.library.ck_jit_last_error().decode())

    def __call__(self, t: Tensors, operands: Tensors | None = None, **numbers: int) -> None:
        named = [Argument(name.encode(), x.data_ptr(), 0) for name, x in t.items()]
        named += [Argument(name.encode(), None, x) for name, x in numbers.items()]
        vectors = [Operand(name.encode(), x.data_ptr()) for name, x in (operands or {}).items()]
        args, size = Args(ctypes.sizeof(Args)), ctypes.c_size_t()
        args.arguments, args.argument_count = (Argument * len(named))(*named), len(named)
        args.operands, args.operand_count = (Operand * len(vectors))(*vectors), len(vectors)
        launch = (self.context, self.problem, ctypes.byref(args))
        self.call("get_workspace_size", *launch, ctypes.byref(size))
        workspace = torch.empty(size.value, dtype=torch.uint8, device="cuda")
        args.workspace, args.workspace_size = workspace.data_ptr(), size.value
        self.call("run", *launch, ctypes.c_void_p(torch.cuda.current_stream().cuda_stream))


def copies_of(t: Tensors, least: int) -> list[Tensors]:
    count = min(max(math.ceil(ROTATED_BYTES / sum(x.nbytes for x in t.values())), least), 64)
    return [{name: x.clone() for name, x in t.items()} for _ in range(count)]


def microseconds(contenders: dict[str, list[Callable[[], Any]]], rounds: int) -> dict[str, float]:
    """Of one of each contender's launches. Their graphs take turns, and so meet the same clock."""
    graphs, times = {}, {name: list[float]() for name in contenders}
    for name, launches in contenders.items():
        graph = torch.cuda.CUDAGraph()
        graph.capture_begin()
        results = [launch() for launch in launches]  # kept, so that PyTorch's outputs rotate too
        graph.capture_end()
        graphs[name] = graph, results
    start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    for _ in range(rounds):
        for name, (graph, results) in graphs.items():
            graph.replay()  # hides the launch of the one that is timed
            start.record()
            graph.replay()
            end.record()
            end.synchronize()
            times[name].append(start.elapsed_time(end) * 1e3 / len(results))
    return {name: round(statistics.median(own), 2) for name, own in times.items()}


def difference(ours: torch.Tensor, theirs: torch.Tensor) -> float:
    return round(float((ours.float() - theirs.float()).norm() / theirs.float().norm()), 4)


def share(ready: Any, gpu: Any) -> None:
    shared.update(ready=ready, gpu=gpu)


def work(prepare: Prepare, library: str, problems: list[Fields]) -> list[Row]:
    torch._dynamo.config.recompile_limit = len(problems) + 1
    torch._inductor.config.compile_threads = 1
    torch.cuda.set_stream(torch.cuda.Stream())  # the default one cannot be captured
    try:
        prepared = [prepare(library, p) for p in problems]
        torch.cuda.synchronize()
        torch.cuda.empty_cache()
    finally:
        shared["ready"].wait()
    with shared["gpu"]:
        results = [measure() for measure in prepared]
        torch.cuda.empty_cache()
    return results


def read_list(path: str) -> list[Fields]:
    with open(path, newline="") as file:
        return [{k: v for k, v in row.items() if v} for row in csv.DictReader(file)]


def run(
    description: str | None,
    prepare: Prepare,
    expand: Callable[[Fields], list[Fields]] = lambda row: [row],
) -> list[Row]:
    """Times the problems of each row of the list that the command line names, and writes the times."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("library", help="the path of libck_jit.so")
    parser.add_argument("list", help="problems, as a CSV file")
    parser.add_argument("--output", type=argparse.FileType("w"), default=sys.stdout)
    parser.add_argument("--jobs", type=int, default=15, help="processes that compile")
    options = parser.parse_args()

    problems = [problem for row in read_list(options.list) for problem in expand(row)]
    jobs = min(options.jobs, len(problems))
    spawn = multiprocessing.get_context("spawn")
    with spawn.Pool(jobs, share, (spawn.Barrier(jobs), spawn.Lock())) as pool:
        shares = [(prepare, options.library, problems[i::jobs]) for i in range(jobs)]
        done = pool.starmap(work, shares, chunksize=1)
    results = [done[i % jobs][i // jobs] for i in range(len(problems))]

    writer = csv.DictWriter(options.output, list({name: 0 for x in results for name in x}))
    writer.writeheader()
    writer.writerows(results)
    options.output.flush()
    return results
