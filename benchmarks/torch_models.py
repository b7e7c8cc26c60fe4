#!/usr/bin/env python3
"""Times ck_jit.torch beside stock PyTorch on a GPU, and compares their logits.

Usage: torch_models.py [gpt2] [llama] [first_step]. The models are built from their configs, with random
weights in bf16. It needs transformers, and for Llama 3 8B's reference in f32, 60 GB.
"""

import copy
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
import transformers
from torch import Tensor
from transformers.integrations.sdpa_attention import sdpa_attention_forward

import ck_jit
import ck_jit.torch

ROUNDS = 15
PROMPT, CONTEXT = 128, 512
LLAMA_3_8B = Path(__file__).parents[1] / "examples/llama3-8b"
ON_GPU: dict[str, Any] = {"device": "cuda", "dtype": torch.bfloat16}

Work = Callable[[], Any]


def in_turns(timers: list[Callable[[], float]]) -> list[float]:
    """Each one's median."""
    rounds = [[timer() for timer in timers] for _ in range(ROUNDS)]
    return [statistics.median(column) for column in zip(*rounds, strict=True)]


def captured(work: Work, reset: Work = lambda: None, replays: int = 10) -> Callable[[], float]:
    """A timer of the work's graph, in milliseconds."""
    work()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        work()
    start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))

    def timer() -> float:
        reset()
        start.record()
        for _ in range(replays):
            graph.replay()
        stop.record()
        stop.synchronize()
        return float(start.elapsed_time(stop)) / replays

    return timer


def compare_times(name: str, timers: list[Callable[[], float]]) -> None:
    stock, ours = in_turns(timers)
    print(f"  {name:44} stock {stock:.3f} ms, ours {ours:.3f} ms: {stock / ours:.2f}x")


def twins(config: Any) -> tuple[Any, Any]:
    """A stock model, and a swapped one with the same parameters."""
    with torch.device("cuda"):
        stock = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).eval()
    for name, parameter in stock.named_parameters():
        if name.endswith("bias"):  # which start as zeros
            parameter.normal_(std=0.02)
    shared = {id(parameter): parameter for parameter in stock.parameters()}
    return stock, ck_jit.torch.swap_linear_layers(copy.deepcopy(stock, shared))


def compare_logits(name: str, stock: Any, ours: Any, logits_of: Callable[[Any], Tensor]) -> None:
    def error(x: Tensor, y: Tensor) -> str:
        return f"{(x.float() - y.float()).norm() / y.float().norm():.2e}"

    theirs, own, exact = map(logits_of, (stock, ours, copy.deepcopy(stock).float()))
    print(
        f"  {name} logits, relative error: ours to stock {error(own, theirs)}, "
        f"ours to f32 {error(own, exact)}, stock to f32 {error(theirs, exact)}"
    )


def gpt2() -> None:
    print("GPT-2, 2,048 tokens")
    stock, ours = twins(transformers.GPT2Config(n_positions=2048))
    ids = torch.randint(stock.config.vocab_size, (2, 1024), device="cuda")
    compare_logits("2 x 1024", stock, ours, lambda model: model(ids).logits)
    # Under capture, "sdpa" builds a mask and so loses the causal kernel. Another name has none.
    transformers.AttentionInterface.register("unmasked", sdpa_attention_forward)
    for attention in ("sdpa", "unmasked"):
        for batch in (ids, ids.view(1, -1)):
            timers = []
            for model in (stock, ours):
                model.config._attn_implementation = attention
                timers.append(captured(partial(model, batch, use_cache=False)))
            compare_times(f"forward pass, {tuple(batch.shape)}, {attention}", timers)
    hidden = torch.randn(2048, stock.config.n_embd, **ON_GPU)
    compare_times("its last layer", [captured(partial(x.lm_head, hidden)) for x in (stock, ours)])


def decoder(model: Any, ids: Tensor) -> tuple[Work, Work]:
    """Reads all but the last token. Gives the step that decodes that one, and a way back."""
    cache: Any = transformers.StaticCache(config=model.config, max_cache_len=CONTEXT)
    model(ids[:, :-1], past_key_values=cache, logits_to_keep=1)

    def rewind() -> None:
        for layer in cache.layers:
            layer.cumulative_length.fill_(PROMPT)

    return lambda: model(ids[:, -1:], past_key_values=cache).logits, rewind


def llama() -> None:
    print(f"Llama 3 8B, decoding after {PROMPT} tokens with a static cache of {CONTEXT}")
    stock, ours = twins(transformers.AutoConfig.from_pretrained(LLAMA_3_8B))
    ids = torch.randint(stock.config.vocab_size, (32, PROMPT + 1), device="cuda")
    compare_logits("prompt", stock, ours, lambda model: model(ids[:1]).logits)
    compare_logits("decoded", stock, ours, lambda model: decoder(model, ids[:1])[0]())
    for batch in (1, 8, 32):
        steps = [decoder(model, ids[:batch]) for model in (stock, ours)]
        compare_times(f"one step, batch {batch}", [captured(*step, replays=4) for step in steps])


def first_step() -> None:
    """It compiles only if CK_JIT_CACHE names a new file."""
    with torch.no_grad():
        models = twins(transformers.GPT2Config())
    ids = torch.randint(models[0].config.vocab_size, (2, 1000), device="cuda")
    for name, model in zip(("stock", "ours"), models, strict=True):
        start = time.perf_counter()
        model(ids, labels=ids).loss.backward()
        torch.cuda.synchronize()
        print(f"GPT-2's first training step, {name}: {time.perf_counter() - start:.1f} s")


def main() -> None:
    parts = {
        "gpt2": torch.no_grad()(gpt2),
        "llama": torch.no_grad()(llama),
        "first_step": first_step,
    }
    chosen = sys.argv[1:] or list(parts)
    if not set(chosen) <= set(parts):
        sys.exit(__doc__)
    versions = f"PyTorch {torch.__version__}, transformers {transformers.__version__}"
    print(f"{ck_jit.device_info().model}, {versions}")
    torch.manual_seed(0)
    for name in chosen:
        parts[name]()


if __name__ == "__main__":
    main()
