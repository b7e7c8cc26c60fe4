"""Unchanged models, shrunk. Each maker gives the model and a function that runs it."""

import pytest
import torch
import torch.nn.functional as F
from torch import nn

from support import DEVICE, assert_close, random

transformers = pytest.importorskip("transformers")

# Equal widths keep the kernels few.
TEXT = {"vocab_size": 32, "bos_token_id": 0, "eos_token_id": 0, "pad_token_id": 0}
BLOCK = {
    "hidden_size": 32,
    "intermediate_size": 32,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
}


def llama():
    config = transformers.LlamaConfig(num_key_value_heads=1, **BLOCK, **TEXT)
    ids = torch.randint(32, (2, 5), device=DEVICE)
    return transformers.LlamaForCausalLM(config), lambda model: model(ids, use_cache=False).logits


def mixtral():
    config = transformers.MixtralConfig(num_key_value_heads=1, num_local_experts=4, **BLOCK, **TEXT)
    ids = torch.randint(32, (2, 5), device=DEVICE)
    return transformers.MixtralForCausalLM(config), lambda model: model(ids, use_cache=False).logits


def vit():
    config, images = transformers.ViTConfig(image_size=8, patch_size=4, **BLOCK), random(2, 3, 8, 8)
    return transformers.ViTModel(config), lambda model: model(images).pooler_output


def resnet():
    config = transformers.ResNetConfig(
        embedding_size=8, hidden_sizes=[8], depths=[1], layer_type="basic"
    )
    images = random(2, 3, 16, 16)
    return transformers.ResNetModel(config), lambda model: model(images).last_hidden_state


def whisper():
    sizes = {"layers": 1, "attention_heads": 2, "ffn_dim": 32}
    halves = {f"{half}_{name}": n for half in ("encoder", "decoder") for name, n in sizes.items()}
    config = transformers.WhisperConfig(
        d_model=32,
        num_mel_bins=8,
        max_source_positions=6,
        decoder_start_token_id=0,
        **halves,
        **TEXT,
    )
    sound, ids = random(2, 8, 12), torch.randint(32, (2, 5), device=DEVICE)

    def run(model):
        return model(sound, decoder_input_ids=ids, use_cache=False).logits

    return transformers.WhisperForConditionalGeneration(config), run


def unet():
    diffusers = pytest.importorskip("diffusers")
    model = diffusers.UNet2DConditionModel(
        in_channels=8, out_channels=8, block_out_channels=[8], layers_per_block=1, norm_num_groups=2,
        down_block_types=["CrossAttnDownBlock2D"], up_block_types=["UpBlock2D"], mid_block_type=None,
        cross_attention_dim=8, attention_head_dim=1,
    )  # fmt: skip
    inputs = random(2, 8, 4, 4), torch.tensor([3, 5], device=DEVICE), random(2, 3, 8)
    return model, lambda model: model(*inputs).sample


def bert():
    config, ids = transformers.BertConfig(**BLOCK, **TEXT), torch.randint(32, (3, 7), device=DEVICE)
    return transformers.BertModel(config), lambda model: model(ids).pooler_output


def t5():
    sizes = {"d_model": 32, "d_kv": 16, "d_ff": 32, "num_layers": 1, "num_heads": 2}
    config = transformers.T5Config(decoder_start_token_id=0, **sizes, **TEXT)
    ids = torch.randint(32, (2, 7), device=DEVICE)

    def run(model):
        return model(ids, decoder_input_ids=ids[:, :3], use_cache=False).logits

    return transformers.T5ForConditionalGeneration(config), run


def convnext():
    config = transformers.ConvNextConfig(num_stages=1, hidden_sizes=[8], depths=[1])
    images = random(3, 3, 20, 28)
    return transformers.ConvNextModel(config), lambda model: model(images).pooler_output


def wav2vec2():
    config = transformers.Wav2Vec2Config(
        conv_dim=[8], conv_stride=[5], conv_kernel=[10], num_conv_pos_embeddings=4,
        num_conv_pos_embedding_groups=2, **BLOCK, **TEXT,
    )  # fmt: skip
    sound = random(2, 70)
    return transformers.Wav2Vec2Model(config), lambda model: model(sound).last_hidden_state


MAKERS = [llama, mixtral, vit, resnet, whisper, unet]
OTHER_KINDS = [bert, t5, convnext, wav2vec2]


def made(maker):
    model, run = maker()
    for parameter in model.parameters():
        nn.init.normal_(parameter, std=0.3)
    return model.to(DEVICE).eval(), run


def step(model, run):
    """The result, and all the gradients in one vector."""
    model.zero_grad()
    out = run(model)
    F.mse_loss(out, torch.linspace(-1, 1, out.numel(), device=DEVICE).view(out.shape)).backward()
    return out, torch.cat([x.grad.flatten() for x in model.parameters() if x.grad is not None])


def assert_all_close(actual, expected):
    for ours, stock in zip(actual, expected, strict=True):
        assert_close(ours, stock, torch.float16)
