"""Inputs for a model of diffusers, made from its config and the names of its parameters."""

import inspect
from typing import Any

import torch

from ck_jit.torch._trace.examples import Inputs, setting, typed

_SIDE = 16  # of the latents, which three levels may halve
_TEXT_WIDTHS = "caption_channels joint_attention_dim encoder_hid_dim text_dim text_embed_dim cross_attention_dim"


def _conditions(config: Any, batch: int, tokens: int) -> Inputs:
    def zeros(*shape: int, width: Any) -> torch.Tensor | None:
        first = width[0] if isinstance(width, list | tuple) else width
        return torch.zeros(*shape, first) if first else None

    def given(name: str) -> Any:
        return setting(config, (), *name.split())

    added = {"resolution": torch.zeros(batch, 2), "aspect_ratio": torch.zeros(batch, 1)}
    if given("addition_embed_type") == "text_time":
        width = config.projection_class_embeddings_input_dim - 6 * config.addition_time_embed_dim
        added = {"text_embeds": torch.zeros(batch, width), "time_ids": torch.zeros(batch, 6)}
    has_classes = given("num_class_embeds") or given("norm_type") == "ada_norm_zero"
    steps = torch.ones(batch, dtype=torch.long)
    return {
        "timestep": steps,
        "guidance": steps if given("guidance_embeds") else None,
        "class_labels": steps - 1 if has_classes else None,
        "encoder_hidden_states": zeros(batch, tokens, width=given(_TEXT_WIDTHS)),
        "pooled_projections": zeros(batch, width=given("pooled_projection_dim")),
        "added_cond_kwargs": added,
        "controlnet_cond": torch.zeros(batch, 3, 8 * _SIDE, 8 * _SIDE),
        "img_ids": torch.zeros(_SIDE**2, 3),
        "txt_ids": torch.zeros(tokens, 3),
    }


def candidates(model: Any, batch: int, tokens: int) -> list[Inputs]:
    """An image, a video in either order, and a sequence of patches."""
    names = inspect.signature(model.forward).parameters
    channels = setting(model.config, (), "in_channels") or 3
    # An autoencoder starts from pixels.
    side = _SIDE if "timestep" in names else 4 * _SIDE
    shapes = (
        (channels, side, side),
        (channels, 5, side, side),
        (5, channels, side, side),
        (side**2, channels),
    )
    conditions = _conditions(model.config, batch, tokens).items()
    rest = {name: x for name, x in conditions if name in names and x is not None}
    return [typed({next(iter(names)): torch.zeros(batch, *x)} | rest, model.dtype) for x in shapes]
