#!/usr/bin/env python3
"""Times unchanged models on a GPU under graph replay, stock and on ck_jit.

Usage: unchanged_models.py {enable,training,backend,compiling} [MODEL...]. The models are built from
their configs, with random weights in bf16. Llama and Mixtral keep their widths and have fewer layers.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
import transformers
from torch import Tensor, nn
from torch._inductor.utils import fresh_cache
from torch_models import LLAMA_3_8B, captured, in_turns

import ck_jit
import ck_jit.torch

Case = tuple[nn.Module, Callable[[Any], Tensor]]


def language_model(config: Any) -> Case:
    ids = torch.randint(config.vocab_size, (2, 1000))
    model = transformers.AutoModelForCausalLM.from_config(config)
    return model, lambda model: model(ids, use_cache=False).logits


def llama() -> Case:
    return language_model(transformers.AutoConfig.from_pretrained(LLAMA_3_8B, num_hidden_layers=8))


def mixtral() -> Case:
    return language_model(transformers.MixtralConfig(num_hidden_layers=2))


def vit() -> Case:
    images = torch.randn(48, 3, 224, 224)
    model = transformers.AutoModel.from_config(transformers.ViTConfig())
    return model, lambda model: model(images).pooler_output


def resnet() -> Case:
    images = torch.randn(48, 3, 224, 224)
    model = transformers.AutoModel.from_config(transformers.ResNetConfig())
    # With each block at full strength, rounding alone changes the first layer's gradient by 100%.
    for name, parameter in model.named_parameters():
        if name.endswith("layer.2.normalization.weight"):
            nn.init.constant_(parameter, 0.02)
    return model, lambda model: model(images).pooler_output


def whisper() -> Case:
    """The size that is called small."""
    sizes = {"layers": 12, "attention_heads": 12, "ffn_dim": 3072}
    fields = {f"{half}_{name}": n for half in ("encoder", "decoder") for name, n in sizes.items()}
    config = transformers.AutoConfig.for_model("whisper", d_model=768, **fields)
    sound, ids = torch.randn(6, 80, 3000), torch.randint(config.vocab_size, (6, 100))
    model = transformers.AutoModelForSpeechSeq2Seq.from_config(config)
    return model, lambda model: model(sound, decoder_input_ids=ids, use_cache=False).logits


def unet() -> Case:
    """Stable Diffusion 1.5's."""
    from diffusers import UNet2DConditionModel

    inputs = torch.randn(2, 4, 64, 64), torch.tensor([500, 500]), torch.randn(2, 77, 768)
    model: Any = UNet2DConditionModel(cross_attention_dim=768)
    return model, lambda model: model(*inputs).sample


MODELS = {make.__name__: make for make in (llama, mixtral, vit, resnet, whisper, unet)}


def enabled_beside_stock(work: Callable[[], Tensor]) -> tuple[list[float], str]:
    stock, expected = captured(work, replays=2), work().float()
    with ck_jit.torch.enable() as scope:
        ours, error = captured(work, replays=2), (work() - expected).norm() / expected.norm()
    return in_turns([stock, ours]), f"error {error:.1e}, passed on {scope.summary().passed_on}"


@torch.no_grad()
def enable(model: nn.Module, run: Callable[[Any], Tensor]) -> tuple[list[float], str]:
    return enabled_beside_stock(partial(run, model.eval()))


def training(model: nn.Module, run: Callable[[Any], Tensor]) -> tuple[list[float], str]:
    parameters = [x for x in model.train().parameters() if x.requires_grad]

    def step() -> Tensor:
        loss = run(model).square().mean()
        return torch.autograd.grad(loss, parameters, materialize_grads=True)[0]

    return enabled_beside_stock(step)


@torch.no_grad()
def backend(model: nn.Module, run: Callable[[Any], Tensor]) -> tuple[list[float], str]:
    timers = []
    for name in ("inductor", "ck_jit"):
        torch._dynamo.reset()
        timers.append(captured(partial(run, torch.compile(model.eval(), backend=name)), replays=2))
    return in_turns(timers), ""


@torch.no_grad()
def compiling(model: nn.Module, run: Callable[[Any], Tensor]) -> tuple[list[float], str]:
    """Until the first result. It is cold only if CK_JIT_CACHE names a new file."""
    torch.compile(torch.sin)(torch.ones(1, device="cuda"))  # starts Inductor's workers
    times = []
    for name, mode in (("ck_jit", None), ("inductor", "max-autotune-no-cudagraphs")):
        torch._dynamo.reset()
        with fresh_cache():
            start = time.perf_counter()
            run(torch.compile(model.eval(), backend=name, mode=mode))
            torch.cuda.synchronize()
            times.append(1e3 * (time.perf_counter() - start))
    return times[::-1], "beside max-autotune"


def main() -> None:
    parts = {"enable": enable, "training": training, "backend": backend, "compiling": compiling}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("models", nargs="*", choices=MODELS)
    options = parser.parse_args()
    print(f"{ck_jit.device_info().model}, PyTorch {torch.__version__}")
    torch.set_default_dtype(torch.bfloat16)
    gains = []
    for name in options.models or MODELS:
        with torch.device("cuda"):
            model, run = MODELS[name]()
        (stock, ours), remark = parts[options.part](model.bfloat16(), run)
        gains.append(stock / ours)
        print(f"{name:8} {stock:8.3f} ms {ours:8.3f} ms {gains[-1]:5.2f}x  {remark}", flush=True)
    print(f"geometric mean {statistics.geometric_mean(gains):.2f}x")


if __name__ == "__main__":
    main()
