"""Inputs for a model of transformers, made from its config and the names of its parameters."""

import inspect
from collections.abc import Iterator, Mapping
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_map_only

Inputs = dict[str, Any]

# Batches and tokens. One token takes other paths through attention.
SIZES = (2, 12), (1, 9), (2, 1), (1, 1)

_VISION = "vision_config", "backbone_config", "encoder"
_AUDIO = "audio_config", "encoder_config", "encoder"
_SMALL_IMAGE, _GRID = 448, 4


def setting(config: Any, parts: tuple[str, ...], *names: str) -> Any:
    """The first that the config, or one of these parts of it, has."""
    holders = [getattr(config, x, None) for x in parts] + [config]
    values = (getattr(holder, name, None) for holder in holders for name in names)
    return next((x for x in values if x is not None), None)


def _pair(size: Any) -> tuple[int, int]:
    return (size, size) if isinstance(size, int) else tuple(size)[-2:]


def _images(config: Any, batch: int) -> Iterator[Tensor]:
    height, width = _pair(setting(config, _VISION, "image_size", "crop_size") or 256)
    channels = setting(config, _VISION, "num_channels", "in_channels") or 3
    # A large image takes minutes on the CPU, and a smaller one asks for the same kernels.
    if height > 2 * _SMALL_IMAGE:
        yield torch.zeros(batch, channels, _SMALL_IMAGE, _SMALL_IMAGE)
    yield torch.zeros(batch, channels, height, width)
    # A video, a pair of images, or a prompt's few.
    yield torch.zeros(batch, setting(config, _VISION, "num_frames") or 2, channels, height, width)


def _sounds(name: str, config: Any, batch: int) -> Iterator[Tensor]:
    names = "num_mel_bins", "input_feat_per_channel", "feature_projection_input_dim", "feature_size"
    bins = setting(config, _AUDIO, *names, "input_feat_size", "input_size") or 80
    if name == "input_values":
        yield from (torch.zeros(batch, 4000), torch.zeros(batch, 1, 4000))
        if length := setting(config, _AUDIO, "max_length"):
            yield torch.zeros(batch, length, bins)
        return
    yield torch.zeros(batch, bins, 2 * (setting(config, _AUDIO, "max_source_positions") or 50))
    for stacked in (bins, 2 * bins, 4 * bins, 128):
        yield torch.zeros(batch, 100, stacked)
    yield torch.zeros(batch, 1, 1001, bins)


def _patches(names: Mapping[str, Any], config: Any, batch: int) -> Iterator[Inputs]:
    """For a tower that takes its images cut up."""
    patch = setting(config, _VISION, "patch_size")
    name = next((x for x in ("hidden_states", "pixel_values") if x in names), None)
    if name is None or not isinstance(patch, int):
        return
    frames = setting(config, _VISION, "temporal_patch_size") or 1
    if "grid_thw" in names:
        grid, count = torch.tensor([[1, _GRID, _GRID]] * batch), batch * _GRID**2
        for shape in ((3 * frames * patch**2,), (3, patch, patch)):
            yield {name: torch.zeros(count, *shape), "grid_thw": grid}
    if "pixel_position_ids" in names:
        side = torch.arange(2 * (setting(config, _VISION, "pooling_kernel_size") or 2))
        places = torch.cartesian_prod(side, side).expand(batch, -1, -1)
        yield {name: torch.zeros(*places.shape[:2], 3 * patch**2), "pixel_position_ids": places}


def _media(names: Mapping[str, Any], config: Any, batch: int) -> Iterator[Inputs]:
    yield from _patches(names, config, batch)
    for name in ("pixel_values", "pixel_values_videos"):
        if name in names and "grid_thw" not in names and "image_grid_thw" not in names:
            yield from ({name: x} for x in _images(config, batch))
    for name in ("input_features", "input_values", "audio_mel"):
        if name in names:
            yield from ({name: x} for x in _sounds(name, config, batch))


def _texts(names: Mapping[str, Any], config: Any, ids: Tensor) -> Iterator[Inputs]:
    if "input_ids" in names:
        yield {"input_ids": ids}
        if codebooks := setting(config, (), "num_codebooks"):
            yield {"input_ids": ids[..., None].expand(-1, -1, 1 + codebooks)}
    elif "query_embeds" in names and hasattr(config, "encoder_hidden_size"):
        widths = {
            "query_embeds": config.hidden_size,
            "encoder_hidden_states": config.encoder_hidden_size,
        }
        yield {name: torch.zeros(*ids.shape, width) for name, width in widths.items()}


def _companions(names: Mapping[str, Any], config: Any, ids: Tensor, inputs: Inputs) -> Inputs:
    """What some models need beside their main inputs."""
    channels = setting(config, ("decoder_config",), "num_channels")
    has_streams = hasattr(config, "delay_pattern") and channels
    made: Inputs = {
        "decoder_input_ids": ids[..., None].expand(-1, -1, channels) if has_streams else ids,
        "qformer_input_ids": ids,
        "task_inputs": torch.zeros(len(ids), setting(config, (), "task_seq_len") or 1),
        "bbox": torch.zeros(*ids.shape, setting(config, (), "dim_bbox") or 4, dtype=torch.long),
        "visual_feats": torch.zeros(*ids.shape, setting(config, (), "visual_feat_dim") or 1),
        "visual_pos": torch.zeros(*ids.shape, 4),
    }
    sound = next((inputs[x] for x in ("input_features", "audio_mel") if x in inputs), None)
    if sound is not None:
        frames = sound.shape[-1 if sound.shape[1] != 100 else 1]
        made["input_features_mask"] = torch.ones(len(sound), frames, dtype=torch.long)
        made["audio_mel_mask"] = torch.zeros(len(sound), frames, dtype=torch.bool)
    return {name: x for name, x in made.items() if name in names}


def candidates(model: Any, batch: int, tokens: int) -> list[Inputs]:
    """The fullest come first. At every size there are as many, in the same order."""
    names, config = inspect.signature(model.forward).parameters, model.config
    ids = torch.ones(batch, tokens, dtype=torch.long)
    texts, media = list(_texts(names, config, ids)), list(_media(names, config, batch))
    main = *(x | y for x in texts for y in media), *texts, *media
    found = [x | _companions(names, config, ids, x) for x in main]
    if "use_cache" in names:
        found += [x | {"use_cache": False} for x in found if "input_ids" in x]
    return [typed(x, model.dtype) for x in found]


def typed(inputs: Inputs, dtype: torch.dtype) -> Inputs:
    cast: Inputs = tree_map_only(
        Tensor, lambda x: x.to(dtype) if x.is_floating_point() else x, inputs
    )
    return cast


def padded(model: Any, inputs: Inputs) -> Inputs | None:
    """With a mask, which attention compiles in."""
    if (
        "input_ids" not in inputs
        or "attention_mask" not in inspect.signature(model.forward).parameters
    ):
        return None
    mask = torch.ones(inputs["input_ids"].shape[:2], dtype=torch.long)
    mask[0, -1] = 0
    return inputs | {"attention_mask": mask}
