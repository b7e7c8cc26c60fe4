#!/usr/bin/env python3
"""Times what one eager call costs the host, for ck_jit beside stock PyTorch on a GPU."""

import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F

import ck_jit
import ck_jit.torch

ROUNDS = 15
# Few enough that the driver's queue never fills.
CALLS = 200
ON_GPU: dict[str, Any] = {"device": "cuda", "dtype": torch.bfloat16}

Work = Callable[[], Any]
Case = tuple[str, Work, Work]


def microseconds(work: Work) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(CALLS):
        work()
    return (time.perf_counter() - start) / CALLS * 1e6


def pair(name: str, stock: Callable[..., Any], ours: Callable[..., Any], *args: Any) -> Case:
    return name, partial(stock, *args), partial(ours, *args)


def products(x: torch.Tensor, n: int) -> Iterator[Case]:
    layer = torch.nn.Linear(x.shape[-1], n, **ON_GPU)
    weight, bias = layer.weight.detach(), layer.bias.detach()
    yield pair("ck_jit.gemm, torch.matmul", torch.matmul, ck_jit.gemm, x, weight.T)
    yield pair("linear", F.linear, ck_jit.torch.linear, x, weight)
    yield pair("linear, bias", F.linear, ck_jit.torch.linear, x, weight, bias)
    yield pair("linear, bias, autograd", F.linear, ck_jit.torch.linear, x, *layer.parameters())
    yield pair("torch.ops.ck_jit.linear", F.linear, torch.ops.ck_jit.linear, x, weight, bias)


def rows(x: torch.Tensor) -> Iterator[Case]:
    shape = x.shape[-1:]
    layer = torch.nn.LayerNorm(shape, **ON_GPU)
    weight, bias = layer.weight.detach(), layer.bias.detach()
    stock_rms_norm = partial(F.rms_norm, x, shape, weight)
    yield "ck_jit.rms_norm", stock_rms_norm, partial(ck_jit.rms_norm, x, weight)
    yield pair("rms_norm", F.rms_norm, ck_jit.torch.rms_norm, x, shape, weight)
    norms = F.layer_norm, ck_jit.torch.layer_norm
    yield pair("layer_norm", *norms, x, shape, weight, bias)
    yield pair("layer_norm, autograd", *norms, x, shape, *layer.parameters())
    yield pair("softmax", F.softmax, ck_jit.torch.softmax, x, -1)


def operators() -> Iterator[tuple[str, Work]]:
    def random(*shape: int) -> torch.Tensor:
        return torch.randn(shape, **ON_GPU)

    x, weight, bias, heads = random(16, 768), random(768, 768), random(768), random(1, 12, 16, 64)
    images, filters = random(1, 64, 16, 16), random(64, 64, 3, 3)
    yield "mm", partial(torch.mm, x, weight)
    yield "linear, bias", partial(F.linear, x, weight, bias)
    yield "linear, bias, autograd", partial(torch.nn.Linear(768, 768, **ON_GPU), x)
    yield "bmm", partial(torch.bmm, heads[0], heads[0].clone().mT)
    yield "conv2d", partial(F.conv2d, images, filters, random(64), padding=1)
    yield "attention", partial(F.scaled_dot_product_attention, heads, heads + 1, heads + 2)
    yield "layer_norm", partial(F.layer_norm, x, (768,), bias, bias + 1)
    yield "rms_norm", partial(F.rms_norm, x, (768,), bias)
    yield "group_norm", partial(F.group_norm, images, 8, random(64), random(64))
    yield "softmax", partial(F.softmax, x, -1)


def print_row(name: str, rounds: Sequence[Sequence[float]]) -> None:
    stock, ours = map(statistics.median, zip(*rounds, strict=True))
    print(f"  {name:26} {stock:6.1f} {ours:6.1f} {ours / stock:5.2f}", flush=True)


def report_enabled() -> None:
    def stock_and_ours(work: Work) -> tuple[float, float]:
        stock = microseconds(work)
        with ck_jit.torch.enable():
            microseconds(work)
            return stock, microseconds(work)

    print("under enable()")
    for name, work in operators():
        print_row(name, [stock_and_ours(work) for _ in range(ROUNDS)])


def report(title: str, cases: Iterator[Case]) -> None:
    print(title)
    for name, *works in cases:
        for work in works:
            work()
        # The two take turns, so that a drift of the clock meets both.
        print_row(name, [[microseconds(work) for work in works] for _ in range(ROUNDS)])


def main() -> None:
    print(f"{ck_jit.device_info().model}, PyTorch {torch.__version__}")
    print("median microseconds a call: stock, ours, ours / stock")
    for tokens, n, k in (((16,), 768, 768), ((1, 1), 4096, 4096), ((4, 128), 3072, 768)):
        report(f"{tokens} x {n} x {k}", products(torch.randn(*tokens, k, **ON_GPU), n))
    report("16 rows of 4096", rows(torch.randn(16, 4096, **ON_GPU)))
    report_enabled()


if __name__ == "__main__":
    main()
