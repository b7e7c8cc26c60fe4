"""Times attention beside PyTorch's cuDNN, FlashAttention 2 and FlexAttention, on one GPU.

    python attention.py build/lib/libck_jit.so attention.csv --output times.csv

A row's `label` groups it in the summary, and its `variant` is one of VARIANTS. One token of each
sequence is also timed on shuffled pages of 16. A peer is left out where it refuses the row.
"""

import math
import statistics
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from harness import DTYPES, Fields, Ours, Row, Tensors, copies_of, difference, microseconds, run
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.attention.flex_attention import create_block_mask, flex_attention

Launch = Callable[[], Any]

PAGE, WINDOW, CAP, DOCUMENT = 16, 1024, 30, 1100
VARIANTS: dict[str, Fields] = {
    "softcap": {"score": f"{CAP} * tanh(s / {CAP})"},
    "alibi": {"score": "s - slope[h] * abs(i - j)", "operand_types": "slope:f32"},
    "window": {"window_left": str(WINDOW - 1)},
    "documents": {"mask": "doc[i] == doc[j]", "operand_types": "doc:i32"},
}
BACKENDS = {"cudnn": SDPBackend.CUDNN_ATTENTION, "flash": SDPBackend.FLASH_ATTENTION}
flex = torch.compile(flex_attention, dynamic=False)


class Case:
    def __init__(self, row: Fields) -> None:
        self.row, self.variant = row, row.get("variant", "")
        self.fields = {k: v for k, v in row.items() if k not in ("label", "model", "variant")}
        self.fields |= VARIANTS.get(self.variant, {})
        sizes = ("batch", "heads", "kv_heads", "q_len", "kv_len", "head_dim", "v_head_dim")
        self.sizes = [int(row[name]) for name in sizes]
        self.is_causal, self.is_backward = row["causal"] == "true", row["op"] != "attention"
        self.is_mla = row["label"] == "mla"
        self.operands = self.make_operands()

    def make_operands(self) -> Tensors:
        _, heads, _, q_len, *_ = self.sizes
        if self.variant == "alibi":
            return {"slope": 2 ** torch.linspace(-8 / heads, -8, heads, device="cuda")}
        if self.variant == "documents":
            starts = torch.rand(q_len, generator=torch.Generator().manual_seed(1)) < 1 / DOCUMENT
            return {"doc": starts.cumsum(0).int().cuda()}
        return {}

    def tensors(self) -> Tensors:
        batch, heads, kv_heads, q_len, kv_len, d, dv = self.sizes
        random = partial(torch.randn, batch, dtype=DTYPES[self.row["dtype"]], device="cuda")
        t = {"q": random(heads, q_len, d), "k": random(kv_heads, kv_len, d)}
        t["out"] = random(heads, q_len, dv)
        if not self.is_mla:
            t["v"] = random(kv_heads, kv_len, dv)
        if self.is_backward:
            t |= {f"d{name}": torch.randn_like(x) for name, x in t.items()}
            t["lse"], t["delta"] = (
                torch.empty(batch, heads, q_len, n, device="cuda") for n in (1, 2)
            )
        return t

    def flop(self) -> float:
        batch, heads, _, q_len, kv_len, d, dv = self.sizes
        pairs = q_len * kv_len - (q_len * (q_len - 1) / 2 if self.is_causal else 0)
        return 2 * batch * heads * pairs * (3 * d + 2 * dv if self.is_backward else d + dv)


def our_launches(library: str, case: Case) -> Callable[[Tensors], Launch]:
    ours, forward = Ours(library, case.fields), Ours(library, case.fields | {"op": "attention"})

    def launch_of(t: Tensors) -> Launch:
        if case.is_mla:
            strides = zip(("batch", "head", "token"), t["k"].stride(), strict=False)
            return partial(ours, t | {"v": t["k"]}, {}, **{f"v_{a}_stride": x for a, x in strides})
        if case.is_backward:
            forward({name: t[name] for name in ("q", "k", "v", "out", "lse")}, case.operands)
        return partial(ours, t, case.operands)

    return launch_of


def paged_launches(library: str, case: Case) -> Callable[[Tensors], Launch]:
    batch, _, _, _, kv_len, *_ = case.sizes
    ours = Ours(library, case.fields | {"page_size": str(PAGE)})
    pages = batch * kv_len // PAGE
    table = torch.randperm(pages, dtype=torch.int32, device="cuda")
    lengths = torch.full((batch,), kv_len, dtype=torch.int32, device="cuda")
    return lambda t: partial(ours, t | {"page_table": table, "kv_lens": lengths}, pages=pages)


def sdpa_launch(backend: SDPBackend, case: Case, t: Tensors) -> Launch:
    _, _, _, q_len, kv_len, d, dv = case.sizes
    inputs = [t["q"], t["k"], t["v"]]
    # FlashAttention 2 has one head size. cuDNN's causal mask starts at the top left, so on a cached
    # prefix it sees a few more keys.
    is_flash = backend == SDPBackend.FLASH_ATTENTION
    if is_flash and dv < d:
        inputs[2] = F.pad(inputs[2], (0, d - dv))
    on_prefix = case.is_causal and is_flash and 1 < q_len < kv_len
    inputs = [x.detach().requires_grad_(case.is_backward) for x in inputs]

    def forward() -> torch.Tensor:
        with sdpa_kernel(backend):
            if on_prefix:
                return torch.ops.aten._scaled_dot_product_flash_attention(*inputs, 0, True)[0]
            is_causal = case.is_causal and q_len == kv_len
            q, k, v = inputs
            return F.scaled_dot_product_attention(q, k, v, is_causal=is_causal, enable_gqa=True)

    if not case.is_backward:
        return forward
    out = forward()
    dout = F.pad(t["dout"], (0, out.shape[-1] - dv))
    return lambda: torch.autograd.grad(out, inputs, dout, retain_graph=True)[0]


def flex_launches(case: Case) -> Callable[[Tensors], Launch]:
    """The block mask is made beforehand, and not timed."""
    _, _, _, q_len, kv_len, *_ = case.sizes
    x = case.operands
    scores: dict[str, Any] = {
        "softcap": lambda s, b, h, i, j: CAP * torch.tanh(s / CAP),
        "alibi": lambda s, b, h, i, j: s - x["slope"][h] * (i - j).abs(),
    }
    masks: dict[str, Any] = {
        "window": lambda b, h, i, j: (j <= i) & (i - j < WINDOW),
        "documents": lambda b, h, i, j: (j <= i) & (x["doc"][i] == x["doc"][j]),
    }
    mask = masks.get(case.variant, lambda b, h, i, j: j <= i)
    options = (scores.get(case.variant), create_block_mask(mask, None, None, q_len, kv_len))
    return lambda t: partial(flex, t["q"], t["k"], t["v"], *options, enable_gqa=True)


def peers_of(case: Case, t: Tensors) -> dict[str, Callable[[Tensors], Launch]]:
    if case.is_mla:
        return {}
    if case.variant:
        return {"flex": flex_launches(case)}
    peers: dict[str, Callable[[Tensors], Launch]] = {}
    for name, backend in BACKENDS.items():
        try:
            sdpa_launch(backend, case, t)()
            peers[name] = partial(sdpa_launch, backend, case)
        except RuntimeError:
            continue
    return peers


def prepare(library: str, row: Fields) -> Callable[[], Row]:
    case = Case(row)
    t = case.tensors()
    peers = peers_of(case, t)
    contenders = {"ck_jit": our_launches(library, case), **peers}
    if row["label"] == "decode" and case.sizes[4] % PAGE == 0:
        contenders["paged"] = paged_launches(library, case)
    result = t["dq" if case.is_backward else "out"]
    outputs = {name: launch_of(t)() for name, launch_of in reversed(contenders.items())}
    errors = [difference(result, outputs[name][..., : result.shape[-1]]) for name in peers]

    def measure() -> Row:
        copies = copies_of(case.tensors(), 1)
        size = sum(x.nbytes for x in copies[0].values())
        launches = {name: [f(x) for x in copies] for name, f in contenders.items()}
        times = microseconds(launches, 5)
        rates = {"tflops": case.flop() / 1e6, "gb_per_s": size / 1e3}
        rates = {name: round(x / times["ck_jit"]) for name, x in rates.items()}
        return {**row, "difference": min(errors, default=""), **rates, **times}

    return measure


def summarise(results: list[Row]) -> None:
    ratios: dict[tuple[str, str], list[float]] = defaultdict(list)
    for row in results:
        peers = {name: row[name] for name in (*BACKENDS, "flex") if name in row}
        others = peers | {"best": min(peers.values(), default=0), "paged": row.get("paged", 0)}
        for name, time in others.items():
            ratios[row["label"], name] += [time / row["ck_jit"]] if time else []
    print("The other's time over ours: rows, geometric mean, lowest")
    for (label, name), own in ratios.items():
        mean = statistics.geometric_mean(own) if own else math.nan
        print(f"{label:9} {name:6} {len(own):3} {mean:6.3f} {min(own, default=math.nan):6.3f}")


if __name__ == "__main__":
    summarise(run(__doc__, prepare))
