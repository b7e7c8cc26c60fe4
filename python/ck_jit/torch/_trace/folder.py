"""What `ck-jit-warm --trace` runs. It prints a list, and its remarks on standard error."""

import argparse
import contextlib
import json
import sys
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import nn

from ck_jit._errors import ArgumentError
from ck_jit._frameworks import dtype_in
from ck_jit._spec import dtype_named
from ck_jit.torch._trace import examples, hollow
from ck_jit.torch._trace.rehearsal import Problems, rehearsing, step

_LAYERS = nn.Linear, nn.Conv1d, nn.Conv2d, nn.Conv3d
_MOST_NAMED, _CHUNK = 3, 8


def _cause(error: Exception) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"


def build(config: Any, dtype: torch.dtype) -> Any:
    import transformers

    # A state-space model pads to a chunk, and its scan takes gigabytes for a whole one.
    for part in (config, config.get_text_config()):
        if any(x.endswith(("_state", "state_size")) for x in vars(part)):
            vars(part).update({x: _CHUNK for x in vars(part) if x.endswith("chunk_size")})
    name = next(iter(config.architectures or []), "")
    kind = getattr(transformers, name, None)
    with torch.device("meta"):
        if isinstance(kind, type) and issubclass(kind, transformers.PreTrainedModel):
            model = kind._from_config(config, dtype=dtype)
        else:
            model = transformers.AutoModel.from_config(config, dtype=dtype, trust_remote_code=False)
    return hollow.copy_of(model)


def _first_that_runs(model: Any) -> int:
    """One that fails has often run a part that the others leave out, such as a vision tower."""
    causes = []
    for position, inputs in enumerate(examples.candidates(model, *examples.SIZES[0])):
        try:
            step(partial(model, **inputs), False)
        except Exception as error:
            causes.append(_cause(error))
        else:
            return position
    cause = next(iter(causes), "none of its inputs is text, an image or sound")
    raise ArgumentError(f"{cause}. From Python, ck_jit.torch.trace takes inputs of your own")


def trace_model(model: Any, training: bool) -> tuple[Problems, list[str]]:
    """Gives remarks too."""
    unused = {x: name for name, x in model.named_modules() if type(x) in _LAYERS}
    for layer in unused:
        layer.register_forward_pre_hook(lambda layer, _: unused.pop(layer, None) and None)
    remarks = []
    with rehearsing() as problems:
        position = _first_that_runs(model.eval())
        for is_training in (False, True)[: 1 + training]:
            for batch, tokens in examples.SIZES:
                plain = examples.candidates(model, batch, tokens)[position]
                for inputs in filter(None, (plain, examples.padded(model, plain))):
                    try:
                        step(partial(model.train(is_training), **inputs), is_training)
                    except Exception as error:
                        remarks.append(f"{batch} x {tokens} tokens were left out: {_cause(error)}")
                    model.zero_grad()
    if unused:
        named = ", ".join(list(unused.values())[:_MOST_NAMED])
        remarks.append(
            f"{len(unused)} layers were never called and may be missing, such as {named}"
        )
    return problems, list(dict.fromkeys(remarks))


def _trace_folder(folder: Path, dtype: str, training: bool) -> tuple[Problems, list[str]]:
    import transformers

    path = folder / "config.json" if folder.is_dir() else folder
    if not path.is_file():  # transformers would take it for a name to download
        raise ArgumentError("there is no such config.json")
    fields = json.loads(path.read_bytes())
    if (kind := fields.pop("model_type", None)) not in transformers.CONFIG_MAPPING:
        raise ArgumentError(
            f"transformers has no model_type {kind!r}, and no code of the folder is run"
        )
    config = transformers.CONFIG_MAPPING[kind].from_dict(fields)
    # These may name kernels to download, and a config's own choice could be any code.
    config._attn_implementation = config._experts_implementation = None
    if getattr(config, "quantization_config", None) or (folder / "hf_quant_config.json").exists():
        raise ArgumentError("a quantised checkpoint cannot be traced; give it without --trace")
    if not (stored := dtype or config.dtype):
        raise ArgumentError("it has no torch_dtype; --dtype supplies it")
    return trace_model(build(config, dtype_in(torch, dtype_named("the type", stored))), training)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--dtype", default="")
    parser.add_argument("--training", action="store_true")
    parser.add_argument("folder", type=Path)
    options = parser.parse_args()
    try:
        with contextlib.redirect_stdout(sys.stderr):
            problems, remarks = _trace_folder(options.folder, options.dtype, options.training)
    except Exception as error:
        sys.exit(
            f"{options.folder}: {error if isinstance(error, ArgumentError) else _cause(error)}"
        )
    for remark in remarks:
        print(f"{options.folder}: {remark}", file=sys.stderr)
    for text in problems:
        print(json.dumps(dict(field.split("=", 1) for field in text.split("; "))))
