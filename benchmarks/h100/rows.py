"""Times the row operations beside PyTorch's own kernels and torch.compile's, on one GPU.

    python rows.py build/lib/libck_jit.so rows.csv --output times.csv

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
import torch.nn.functional as F

Fields = dict[str, str]
Tensors = dict[str, torch.Tensor]

DTYPES = {
    "f32": torch.float32,
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "i8": torch.int8,
    "f8e4m3": torch.float8_e4m3fn,
}
EPILOGUES: dict[str, Callable[[torch.Tensor], torch.Tensor]] = {"": lambda y: y, "silu(y)": F.silu}
EPS = 1e-5
PEAK = 3.0e12  # bytes a second
ROTATED_BYTES = 400e6


class Argument(ctypes.Structure):
    _fields_ = (("name", ctypes.c_char_p), ("data", ctypes.c_void_p), ("value", ctypes.c_double))


class Args(ctypes.Structure):
    _fields_ = (
        ("struct_size", ctypes.c_size_t),
        ("arguments", ctypes.POINTER(Argument)),
        ("argument_count", ctypes.c_size_t),
        ("operands", ctypes.c_void_p),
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

    def __call__(self, t: Tensors) -> torch.Tensor:
        named = (Argument * len(t))(*(Argument(k.encode(), v.data_ptr(), 0) for k, v in t.items()))
        args, size = Args(ctypes.sizeof(Args), named, len(t)), ctypes.c_size_t()
        launch = (self.context, self.problem, ctypes.byref(args))
        self.call("get_workspace_size", *launch, ctypes.byref(size))
        workspace = torch.empty(size.value, dtype=torch.uint8, device="cuda")
        args.workspace, args.workspace_size = workspace.data_ptr(), size.value
        self.call("run", *launch, ctypes.c_void_p(torch.cuda.current_stream().cuda_stream))
        return t["dx"] if "dx" in t else t["y"]


def tensors_of(p: Fields) -> Tensors:
    """Every operand, by its name in the C API."""
    m, n, dtype = int(p["m"]), int(p["n"]), DTYPES[p["dtype"]]
    columns = int(p.get("channels", n))

    def matrix() -> torch.Tensor:
        if "channels_last" in p:
            return torch.randn(m, n, 1, columns, dtype=dtype, device="cuda").permute(0, 3, 1, 2)
        shape = (m, columns, n, 1) if "channels" in p else (m, n)
        return torch.randn(shape, dtype=dtype, device="cuda")

    t = {"x": matrix()}
    for name in ("weight", "bias"):
        if name in p:
            t[name] = torch.randn(columns, dtype=dtype, device="cuda")
    if "backward" not in p:
        t["y"] = matrix().to(DTYPES[p.get("y_dtype", p["dtype"])])
        if "residual" in p:
            t["residual"], t["sum"] = matrix(), matrix()
        if "quantize" in p:
            scales = 1 if p["quantize"] == "row" else n // int(p["quantize"])
            t["scale"] = torch.empty(m, scales, device="cuda")
        return t

    t["dy"], t["dx"] = matrix(), matrix()
    if p["op"] == "softmax":
        t["y"] = (F.log_softmax if "log" in p else F.softmax)(t.pop("x"), -1)
        return t
    groups = int(p.get("groups", 1))
    t["rstd"] = 1 + torch.rand(m, groups, device="cuda")
    if p["op"] != "rms_norm":
        t["mean"] = torch.randn(m, groups, device="cuda") / 8
    t.update({f"d{name}": torch.empty_like(t[name]) for name in ("weight", "bias") if name in t})
    return t


def forward_in_torch(p: Fields, t: Tensors) -> Any:
    x = t["x"] + t["residual"] if "residual" in t else t["x"]
    y = x
    if p["op"] == "rms_norm":
        y = F.rms_norm(x, x.shape[1:], t["weight"], EPS)
    elif p["op"] == "layer_norm":
        y = F.layer_norm(x, x.shape[1:], t["weight"], t["bias"], EPS)
    elif p["op"] == "group_norm":
        y = F.group_norm(x, int(p["groups"]), t["weight"], t["bias"], EPS)
    elif p["op"] == "softmax":
        y = (F.log_softmax if "log" in p else F.softmax)(x, -1)
    results = [EPILOGUES[p.get("epilogue", "")](y)]
    if "scale" in t:
        groups = results[0].float().view(*t["scale"].shape, -1)
        is_i8 = t["y"].dtype == torch.int8
        scale = groups.abs().amax(-1, keepdim=True) / (127 if is_i8 else 448)
        scaled = (groups / scale).view(x.shape)
        results = [(scaled.round() if is_i8 else scaled).to(t["y"].dtype), scale]
    return [*results, x] if "residual" in t else results


def backward_in_torch(p: Fields, t: Tensors) -> Any:
    aten, dy = torch.ops.aten, t["dy"]
    if p["op"] == "softmax":
        kernel = aten._log_softmax_backward_data if "log" in p else aten._softmax_backward_data
        return [kernel(dy, t["y"], -1, dy.dtype)]
    x, weight = t["x"], t["weight"]
    if p["op"] == "rms_norm":
        return aten._fused_rms_norm_backward(dy, x, x.shape[1:], t["rstd"], weight, [True] * 2)
    if p["op"] == "layer_norm":
        saved = (t["mean"], t["rstd"], weight, t["bias"])
        return aten.native_layer_norm_backward(dy, x, x.shape[1:], *saved, [True] * 3)
    # Its kernel takes only channels first, and autograd copies as this does.
    narrowed = (t["mean"].to(x.dtype), t["rstd"].to(x.dtype), weight)
    sizes = (*x.shape[:3], int(p["groups"]))
    return aten.native_group_norm_backward(
        dy.contiguous(), x.contiguous(), *narrowed, *sizes, [True] * 3
    )


def contenders_of(library: str, p: Fields) -> dict[str, Callable[[Tensors], Any]]:
    function = backward_in_torch if "backward" in p else forward_in_torch
    compiled = torch.compile(function, dynamic=False, fullgraph=True)
    return {
        "ck_jit": Ours(library, p),
        "pytorch": lambda t: function(p, t),
        "compiled": lambda t: compiled(p, t),
    }


def microseconds(run: Callable[[Tensors], Any], copies: list[Tensors]) -> float:
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        results = [run(t) for t in copies]  # kept, so that PyTorch's outputs rotate too
    start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    times = []
    for _ in range(9):
        graph.replay()  # hides the launch of the one that is timed
        start.record()
        graph.replay()
        end.record()
        end.synchronize()
        times.append(start.elapsed_time(end) * 1e3 / len(results))
    return statistics.median(times)


def measure(p: Fields, contenders: dict[str, Callable[[Tensors], Any]]) -> dict[str, Any]:
    t = tensors_of(p)
    function = backward_in_torch if "backward" in p else forward_in_torch
    ours, theirs = contenders["ck_jit"](t).float(), function(p, t)[0].float()
    error = float((ours - theirs).norm() / theirs.norm())
    size = sum(x.nbytes for x in t.values())
    count = min(max(math.ceil(ROTATED_BYTES / size), 4), 64)
    copies = [{name: x.clone() for name, x in t.items()} for _ in range(count)]
    times = {name: round(microseconds(run, copies), 2) for name, run in contenders.items()}
    return {
        **p,
        "megabytes": round(ours.numel() * DTYPES[p["dtype"]].itemsize / 1e6, 2),
        "share": round(size / (times["ck_jit"] * 1e-6) / PEAK, 3),
        "difference": round(error, 4),
        **times,
    }


def work(library: str, problems: list[Fields], ready: Any, gpu: Any) -> list[dict[str, Any]]:
    torch._dynamo.config.recompile_limit = len(problems) + 1
    torch._inductor.config.compile_threads = 1
    try:
        prepared = [(p, contenders_of(library, p)) for p in problems]
        for p, contenders in prepared:
            for run in contenders.values():
                run(tensors_of(p))
        torch.cuda.synchronize()
        torch.cuda.empty_cache()
    finally:
        ready.wait()
    with gpu:
        results = [measure(p, contenders) for p, contenders in prepared]
        torch.cuda.empty_cache()
    return results


def summarise(results: list[dict[str, Any]]) -> None:
    """For each operation: the mean share of the peak over 50 MB, and the others' times over ours."""
    print(f"{'':20} share  PyTorch: least, mean  compiled: least, mean")
    for op, is_backward in sorted({(x["op"], "backward" in x) for x in results}):
        own = [x for x in results if x["op"] == op and ("backward" in x) == is_backward]
        shares = [x["share"] for x in own if x["megabytes"] > 50] or [math.nan]
        line = f"{op + ' backward' * is_backward:20} {statistics.mean(shares):5.0%}"
        for peer in ("pytorch", "compiled"):
            ratios = [x[peer] / x["ck_jit"] for x in own]
            line += f" {min(ratios):15.2f} {statistics.geometric_mean(ratios):5.2f}"
        print(line)


def read_list(path: str) -> list[Fields]:
    with open(path, newline="") as file:
        return [{k: v for k, v in row.items() if v} for row in csv.DictReader(file)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", help="the path of libck_jit.so")
    parser.add_argument("list", help="problems, as a CSV file")
    parser.add_argument("--output", type=argparse.FileType("w"), default=sys.stdout)
    parser.add_argument("--jobs", type=int, default=15, help="processes that compile")
    options = parser.parse_args()

    problems = read_list(options.list)
    jobs = min(options.jobs, len(problems))
    spawn = multiprocessing.get_context("spawn")
    with spawn.Manager() as manager, spawn.Pool(jobs) as pool:
        shared = (manager.Barrier(jobs), manager.Lock())
        shares = [(options.library, problems[i::jobs], *shared) for i in range(jobs)]
        done = pool.starmap(work, shares, chunksize=1)
    results = [done[i % jobs][i // jobs] for i in range(len(problems))]

    writer = csv.DictWriter(options.output, list({name: 0 for x in results for name in x}))
    writer.writeheader()
    writer.writerows(results)
    summarise(results)


if __name__ == "__main__":
    main()
