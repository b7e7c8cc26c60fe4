"""Inputs for a model of transformers, made from its config and the names of its parameters."""

import inspect
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

Inputs = dict[str, Tensor]

# Batches and tokens. One token takes other paths through attention.
SIZES = (2, 12), (1, 9), (2, 1), (1, 1)


def _setting(config: Any, parts: tuple[str, ...], *names: str) -> Any:
    """The first that the config, or one of these parts of it, has."""
    holders = [getattr(config, x, None) for x in parts] + [config]
    values = (getattr(holder, name, None) for holder in holders for name in names)
    return next((x for x in values if x is not None), None)


def _images(config: Any, batch: int) -> Iterator[Tensor]:
    parts = "vision_config", "backbone_config", "encoder"
    size = _setting(config, parts, "image_size", "crop_size") or 256
    height, width = (size, size) if isinstance(size, int) else tuple(size)[-2:]
    channels = _setting(config, parts, "num_channels", "in_channels") or 3
    yield torch.zeros(batch, channels, height, width)
    if frames := _setting(config, parts, "num_frames"):
        yield torch.zeros(batch, frames, channels, height, width)


def _sounds(name: str, config: Any, batch: int) -> Iterator[Tensor]:
    parts = "audio_config", "encoder_config", "encoder"
    names = "num_mel_bins", "input_feat_per_channel", "feature_projection_input_dim", "feature_size"
    bins = _setting(config, parts, *names) or 80
    if name == "input_values":
        yield from (torch.zeros(batch, 4000), torch.zeros(batch, 1, 4000))
        if length := _setting(config, parts, "max_length"):
            yield torch.zeros(batch, length, bins)
    else:
        yield torch.zeros(batch, bins, 2 * (_setting(config, parts, "max_source_positions") or 50))
        yield torch.zeros(batch, 100, bins)


def candidates(model: Any, batch: int, tokens: int) -> list[Inputs]:
    """The fullest come first. At every size there are as many, in the same order."""
    names, config = inspect.signature(model.forward).parameters, model.config
    ids = torch.ones(batch, tokens, dtype=torch.long)
    decoder = {"decoder_input_ids": ids} if "decoder_input_ids" in names else {}
    media = [
        {name: x.to(model.dtype)}
        for name in ("pixel_values", "pixel_values_videos", "input_features", "input_values")
        if name in names
        for x in (_images(config, batch) if "pixel" in name else _sounds(name, config, batch))
    ]
    texts = [{"input_ids": ids}] if "input_ids" in names else []
    return [x | decoder for x in (*(x | y for x in texts for y in media), *texts, *media)]


def padded(model: Any, inputs: Inputs) -> Inputs | None:
    """With a mask, which attention compiles in."""
    if (
        "input_ids" not in inputs
        or "attention_mask" not in inspect.signature(model.forward).parameters
    ):
        return None
    mask = torch.ones_like(inputs["input_ids"])
    mask[0, -1] = 0
    return inputs | {"attention_mask": mask}
