"""Times expert layers beside PyTorch's sort, `_grouped_mm` and scatter, on one GPU.

    python moe.py build/lib/libck_jit.so moe.csv --jobs 5 --output times.csv

A row with no `m` is timed at each of TOKENS. Up to MXFP4_TOKENS, so are MXFP4 weights. The launches
rotate through several routings, in which some experts are far more popular than others.
"""

import statistics
from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import torch
import torch.nn.functional as F
from harness import Fields, Ours, Row, Tensors, difference, microseconds, run

TOKENS = (1, 8, 24, 64, 300, 1500, 8192)
MXFP4_TOKENS = 64
MXFP4 = {"w_dtype": "f4e2m1", "w_scale": "group:32:f8e8m0"}
E2M1 = (0, 0.5, 1, 1.5, 2, 3, 4, 6)


@lru_cache(maxsize=1)
def weights(experts: int, hidden: int, inter: int) -> tuple[Tensors, Tensors]:
    """The same values in bf16 and in MXFP4."""
    values = torch.tensor([*E2M1, *(-x for x in E2M1)], dtype=torch.bfloat16, device="cuda")
    pairs = torch.stack([values.repeat(16), values.repeat_interleave(16)], -1)
    plain: dict[str, torch.Tensor] = {}
    packed: dict[str, torch.Tensor] = {}
    for name, (n, k) in {"w1": (2 * inter, hidden), "w2": (hidden, inter)}.items():
        codes = torch.randint(256, (experts, n, k // 32, 16), dtype=torch.uint8, device="cuda")
        scales = torch.randint(119, 122, (experts, n, k // 32), dtype=torch.uint8, device="cuda")
        factors = (scales - 127.0).exp2().bfloat16()[..., None]
        plain[name] = (pairs[codes.int()].flatten(-2) * factors).flatten(-2)
        packed |= {name: codes, f"{name}_scale": scales}
    return plain, packed


class Case:
    def __init__(self, row: Fields) -> None:
        self.tokens, self.experts, self.topk, self.hidden, self.inter = (
            int(row[name]) for name in ("m", "experts", "topk", "hidden", "inter")
        )
        self.all_experts = int(row.get("global_experts", self.experts))

    def weights(self) -> tuple[Tensors, Tensors]:
        return weights(self.experts, self.hidden, self.inter)

    def launch(self) -> Tensors:
        x = torch.randn(self.tokens, self.hidden, dtype=torch.bfloat16, device="cuda")
        popularity = 0.7 * torch.randn(self.all_experts, device="cuda")
        logits = popularity + torch.randn(self.tokens, self.all_experts, device="cuda")
        best, ids = logits.topk(self.topk)
        t = {"x": x, "out": x.clone(), "topk_ids": ids.int(), "topk_weights": best.softmax(-1)}
        if self.all_experts > self.experts:
            places = torch.arange(self.all_experts, dtype=torch.int32, device="cuda")
            t["expert_map"] = places.where(places < self.experts, -1)
        return t

    def peer(self, t: Tensors) -> torch.Tensor:
        # This rank has the first experts, so the others' pairs are sorted past the last group.
        ids, order = t["topk_ids"].flatten().sort(stable=True)
        experts = torch.arange(self.experts, dtype=torch.int32, device="cuda")
        ends = torch.searchsorted(ids, experts, right=True, out_int32=True)
        tokens = order // self.topk
        gate, up = torch._grouped_mm(t["x"][tokens], t["w1"].mT, ends).chunk(2, -1)
        y = torch._grouped_mm(F.silu(gate) * up, t["w2"].mT, ends)
        y = y * t["topk_weights"].flatten()[order, None].to(y.dtype)
        if "expert_map" in t:
            y = y.where(ids[:, None] < self.experts, 0)
        return torch.zeros_like(t["x"]).index_add_(0, tokens, y)

    def work(self, t: Tensors) -> tuple[int, int]:
        """The FLOP, and the bytes of the chosen experts' weights in bf16."""
        ids = t["topk_ids"][t["topk_ids"] < self.experts]
        size = 2 * 3 * self.hidden * self.inter
        return len(ids) * size, len(ids.unique()) * size


def expand(row: Fields) -> list[Fields]:
    return [row] if "m" in row else [row | {"m": str(m)} for m in TOKENS]


def prepare(library: str, row: Fields) -> Callable[[], Row]:
    case = Case(row)
    fields = {k: v for k, v in row.items() if k != "model"}
    contenders: dict[str, tuple[Callable[[Tensors], object], int]] = {
        "ck_jit": (Ours(library, fields), 0)
    }
    if case.tokens <= MXFP4_TOKENS:
        contenders["mxfp4"] = Ours(library, fields | MXFP4), 1
    for ours, form in contenders.values():
        ours(case.launch() | case.weights()[form])

    def measure() -> Row:
        torch.manual_seed(case.tokens)
        launches = [case.launch() for _ in range(16 if case.tokens <= MXFP4_TOKENS else 2)]
        t = max(launches, key=case.work)
        expected, errors = case.peer(t | case.weights()[0]), []
        for ours, form in contenders.values():
            ours(t | case.weights()[form])
            errors.append(difference(t["out"], expected))
        calls: dict[str, list[Callable[[], Any]]] = {
            name: [partial(f, x | case.weights()[form]) for x in launches]
            for name, (f, form) in (contenders | {"pytorch": (case.peer, 0)}).items()
        }
        times = microseconds(calls, 3)
        flop, size = map(statistics.mean, zip(*map(case.work, launches), strict=True))
        rates = {"tflops": flop / 1e6, "gb_per_s": size / 1e3}
        rates = {name: round(x / times["ck_jit"]) for name, x in rates.items()}
        return {**row, "difference": max(errors), **rates, **times}

    return measure


def summarise(results: list[Row]) -> None:
    figures: dict[str, list[float]] = defaultdict(list)
    for row in results:
        figures["PyTorch's time over ours"].append(row["pytorch"] / row["ck_jit"])
        if 8 <= int(row["m"]) <= MXFP4_TOKENS:
            figures["TB/s of weights, 8 to 64 tokens"].append(row["gb_per_s"] / 1e3)
            figures["bf16's time over MXFP4's, the same"].append(row["ck_jit"] / row["mxfp4"])
    print("rows, geometric mean, lowest")
    for name, own in figures.items():
        print(f"{name:36} {len(own):3} {statistics.geometric_mean(own):6.3f} {min(own):6.3f}")


if __name__ == "__main__":
    summarise(run(__doc__, prepare, expand))
