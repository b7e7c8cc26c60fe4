"""What `ck-jit-warm --trace` runs. It prints a line with the layers, and then a list."""

import argparse
import contextlib
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
import transformers

from ck_jit._errors import ArgumentError
from ck_jit._frameworks import dtype_in
from ck_jit._spec import dtype_named
from ck_jit.torch._trace import hollow, layers, models, sharding

_CHUNK = 8


def build(config: Any, dtype: torch.dtype, trusts_code: bool = False) -> Any:
    # A state-space model pads to a chunk, and its scan takes gigabytes for a whole one.
    for part in (config, config.get_text_config()):
        if any(x.endswith(("_state", "state_size")) for x in vars(part)):
            vars(part).update({x: _CHUNK for x in vars(part) if x.endswith("chunk_size")})
    # These may name kernels to download, and a config's own choice could be any code.
    config._attn_implementation = config._experts_implementation = None
    kind = getattr(transformers, next(iter(config.architectures or []), ""), None)
    with torch.device("meta"):
        if isinstance(kind, type) and issubclass(kind, transformers.PreTrainedModel):
            model = kind._from_config(config, dtype=dtype)
        else:
            is_causal = "AutoModelForCausalLM" in (getattr(config, "auto_map", None) or {})
            auto: Any = transformers.AutoModelForCausalLM if is_causal else transformers.AutoModel
            model = auto.from_config(config, dtype=dtype, trust_remote_code=trusts_code)
    return hollow.copy_of(model)


def _type_of(stored: object) -> torch.dtype:
    if not stored:
        raise ArgumentError("it has no torch_dtype; --dtype supplies it")
    dtype: torch.dtype = dtype_in(torch, dtype_named("the type", stored))
    return dtype


def _of_transformers(path: Path, fields: dict[str, Any], options: argparse.Namespace) -> Any:
    if (kind := fields.pop("model_type", None)) in transformers.CONFIG_MAPPING:
        # The layers are built as they were before, and ck-jit-warm adds their quantised forms.
        for part in (fields, fields.get("text_config") or {}):
            part.pop("quantization_config", None)
        config = transformers.CONFIG_MAPPING[kind].from_dict(fields)
    elif options.trust_remote_code:
        config = transformers.AutoConfig.from_pretrained(path.parent, trust_remote_code=True)
    else:
        raise ArgumentError(
            f"transformers has no model_type {kind!r}, and no code of the folder is run without "
            "--trust-remote-code"
        )
    stored = options.dtype or config.dtype or config.get_text_config().dtype
    return build(config, _type_of(stored), options.trust_remote_code)


def _of_diffusers(fields: dict[str, Any], options: argparse.Namespace) -> Any:
    import diffusers

    kind = getattr(diffusers, str(fields["_class_name"]), None)
    if not (isinstance(kind, type) and issubclass(kind, diffusers.ModelMixin)):
        raise ArgumentError(f"diffusers has no model {fields['_class_name']!r}")
    with torch.device("meta"):
        model: Any = kind.from_config(fields)
    return hollow.copy_of(torch.nn.Module.to(model, _type_of(options.dtype)))


def _configs_in(folder: Path) -> Iterator[Path]:
    """A pipeline has a folder for each of its models."""
    if (index := folder / "model_index.json").is_file():
        for name, part in json.loads(index.read_bytes()).items():
            if isinstance(part, list) and part[0] and (folder / name / "config.json").is_file():
                yield folder / name / "config.json"
    elif (path := folder / "config.json" if folder.is_dir() else folder).is_file():
        yield path


def _trace_folder(options: argparse.Namespace) -> tuple[models.Trace, dict[str, Any]]:
    trace = models.Trace(options.training, _type_of(options.autocast) if options.autocast else None)
    found: list[layers.Layer] = []
    if not (paths := list(_configs_in(options.folder))):
        raise ArgumentError("there is no config.json or model_index.json")
    dtype, failures = trace.autocast, []
    for path in paths:
        try:
            fields = json.loads(path.read_bytes())
            is_diffusers = "_class_name" in fields
            model = (
                _of_diffusers(fields, options)
                if is_diffusers
                else _of_transformers(path, fields, options)
            )
            if options.tp > 1:
                sharding.shard(model, options.tp)
            models.add_to(trace, model)
        except ArgumentError as error:
            failures.append(error)
            trace.remarks.append(f"{path.parent.name} was left out: {error}")
        else:
            found += layers.layers_of(model, options.tp)
            dtype = dtype or model.dtype
    if len(failures) == len(paths):
        raise failures[0]
    return trace, {"dtype": dtype_named("dtype", dtype), "layers": [x._asdict() for x in found]}


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--dtype", default="")
    parser.add_argument("--autocast", default="")
    parser.add_argument("--tp", type=int, default=1)
    parser.add_argument("--training", action="store_true")
    parser.add_argument("--trust-remote-code", action="store_true")
    parser.add_argument("folder", type=Path)
    options = parser.parse_args()
    try:
        with contextlib.redirect_stdout(sys.stderr):
            trace, header = _trace_folder(options)
    except Exception as error:
        cause = error if isinstance(error, ArgumentError) else models.cause_of(error)
        sys.exit(f"{options.folder}: {cause}")
    for remark in dict.fromkeys(trace.remarks):
        print(f"{options.folder}: {remark}", file=sys.stderr)
    print(json.dumps(header))
    for text in trace.problems:
        print(json.dumps(dict(field.split("=", 1) for field in text.split("; "))))
