"""Times the row operations beside PyTorch's own kernels and torch.compile's, on one GPU.

python rows.py build/lib/libck_jit.so rows.csv --output times.csv
"""

import math
import statistics
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from harness import DTYPES, Fields, Ours, Row, Tensors, copies_of, difference, microseconds, run

EPILOGUES: dict[str, Callable[[torch.Tensor], torch.Tensor]] = {"": lambda y: y, "silu(y)": F.silu}
EPS = 1e-5
PEAK = 3.0e12  # bytes a second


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


def prepare(library: str, p: Fields) -> Callable[[], Row]:
    function = backward_in_torch if "backward" in p else forward_in_torch
    compiled = torch.compile(function, dynamic=False, fullgraph=True)
    contenders: dict[str, Callable[[Tensors], Any]] = {
        "ck_jit": Ours(library, p),
        "pytorch": partial(function, p),
        "compiled": partial(compiled, p),
    }
    t = tensors_of(p)
    outputs = {name: contender(t) for name, contender in contenders.items()}
    ours = t["dx" if "dx" in t else "y"]
    facts = {
        "megabytes": round(ours.numel() * DTYPES[p["dtype"]].itemsize / 1e6, 2),
        "difference": difference(ours, outputs["pytorch"][0]),
    }

    def measure() -> Row:
        copies = copies_of(tensors_of(p), 4)
        size = sum(x.nbytes for x in copies[0].values())
        times = microseconds({k: [partial(f, x) for x in copies] for k, f in contenders.items()}, 9)
        return {**p, **facts, "share": round(size / (times["ck_jit"] * 1e-6) / PEAK, 3), **times}

    return measure


def summarise(results: list[Row]) -> None:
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


if __name__ == "__main__":
    summarise(run(__doc__, prepare))
