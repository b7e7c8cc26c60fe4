"""ck_jit.torch.trace and ck-jit-warm --trace."""

import json
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from torch import nn

import ck_jit.torch
from ck_jit.torch import enable, trace
from small_models import (
    BLOCK,
    MAKERS,
    OTHER_KINDS,
    TEXT,
    llama,
    made,
    mixtral,
    resnet,
    step,
    transformers,
    unet,
    whisper,
)
from support import assert_close, default_context, needs_sim, random

pytestmark = needs_sim
needs_tool = pytest.mark.skipif(
    not shutil.which("ck-jit-warm"), reason="ck-jit-warm is not on PATH"
)


def families(problems):
    """The kernels that they need, which nothing has to compile."""
    rows = (dict(field.split("=", 1) for field in x.split("; ")) for x in problems)
    return kernels("-", input="\n".join(map(json.dumps, rows)))


def warm(*arguments, **settings):
    command = ["ck-jit-warm", "--arch", "sim:gfx942", "--dry-run", "--json", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False, **settings)


def kernels(*arguments, **settings):
    done = warm(*arguments, **settings)
    assert done.returncode == 0, done.stderr
    return {x["kernel"] for x in json.loads(done.stdout)["list"]}


def recorded(path, work):
    with default_context(record=path), enable():
        work()
    return kernels(path)


@pytest.fixture(autouse=True)
def own_python(monkeypatch):
    monkeypatch.setenv("CK_JIT_PYTHON", sys.executable)


def test_a_module_on_meta_is_traced_with_no_memory_and_left_as_it_was():
    model = nn.Sequential(*(nn.Linear(2**16, 2**16, device="meta") for _ in range(20)))
    before = ck_jit.counters()
    (problem,) = trace(model, torch.empty(3, 2**16, device="meta"))
    assert problem.startswith("m=1..; n=65536; k=65536;")
    assert "epilogue=acc + bias[n]" in problem
    assert model[0].weight.is_meta
    assert ck_jit.counters() == before


def test_other_threads_get_no_hollow_results():
    x, weight = torch.ones(3, 8), nn.Parameter(torch.ones(2**20))

    def meanwhile():
        assert (x @ x.T == 8).all() and (ck_jit.gemm(x, x.T) == 8).all()
        assert weight.half().min() == 1
        with pytest.raises(ck_jit.Error, match="another thread"):
            ck_jit.torch.linear(x, x)

    with ThreadPoolExecutor() as pool:
        trace(lambda: (x @ x.T, pool.submit(meanwhile).result()))


def test_a_trace_warms_other_sizes(tmp_path):
    model = nn.Sequential(nn.Linear(8, 8, bias=False), nn.LayerNorm(8), nn.Softmax(0))
    problems = trace(model, random(3, 8))
    assert len(problems) == 2
    with default_context(cache=tmp_path):
        ck_jit.warm(*problems)
    with default_context(cache=tmp_path, on_miss="fail"), enable():
        assert_close(model(random(70, 8)).sum(0), torch.ones(8))
    assert len(trace(model, random(3, 8, requires_grad=True), training=True)) == 5


@needs_tool
def test_a_trace_of_a_unet_has_the_kernels_of_another_size(tmp_path):
    model = made(unet)[0]
    example = random(1, 8, 8, 8), torch.tensor([1]), random(1, 7, 8)
    expected = families(trace(model, *example, training=True))
    model, run = made(unet)
    assert recorded(tmp_path / "seen.jsonl", lambda: step(model, run)) <= expected


def save_config(model, folder):
    if hasattr(model, "save_config"):
        model.save_config(folder)
    else:
        model.config.architectures = [type(model).__name__]
        model.config.save_pretrained(folder)


@needs_tool
@pytest.mark.parametrize("maker", [llama, mixtral, resnet, whisper])
def test_a_folder_has_the_kernels_of_a_run_at_other_sizes(maker, tmp_path):
    model, run = made(maker)
    save_config(model, tmp_path)
    (tmp_path / "transformers.py").write_text("raise SystemExit('the folder was imported')")
    traced = kernels("--trace", ".", "--training", "--dtype", "float", cwd=tmp_path)
    assert recorded(tmp_path / "seen.jsonl", lambda: step(model, run)) <= traced


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    return tmp_path_factory.mktemp("compiled") / "kernels.db"


@needs_tool
@pytest.mark.skipif(not os.environ.get("CK_JIT_TEST_ALL"), reason="slow; tools/test --all runs it")
@pytest.mark.parametrize("maker", [*MAKERS, *OTHER_KINDS])
def test_after_a_traced_warming_a_step_misses_nothing(maker, compiled, tmp_path):
    model, run = made(maker)
    save_config(model, tmp_path)
    arguments = ["--trace", tmp_path, "--training", "--dtype", "f32"]
    # The models share what is compiled, so each is also held against its own trace.
    command = ["ck-jit-warm", "--arch", "sim:gfx942", "--cache", compiled, *arguments]
    subprocess.run(command, check=True)
    with default_context(cache=compiled, on_miss="fail", record=tmp_path / "seen.jsonl"), enable():
        step(model, run)
    assert kernels(tmp_path / "seen.jsonl") <= kernels(*arguments)


def traced_problems(folder, *arguments, **changes):
    config = transformers.LlamaConfig(
        hidden_size=256, intermediate_size=768, num_hidden_layers=1, num_attention_heads=4,
        num_key_value_heads=2, vocab_size=1024, dtype="bfloat16",
    )  # fmt: skip
    (folder / "config.json").write_text(json.dumps(config.to_dict() | changes))
    done = warm("--trace", folder, *arguments)
    assert done.returncode == 0, done.stderr
    return "\n".join(x["problem"] for x in json.loads(done.stdout)["list"])


@needs_tool
def test_a_trace_shards_fuses_and_quantises_the_layers(tmp_path):
    scheme = {
        "quant_method": "fp8",
        "activation_scheme": "dynamic",
        "weight_block_size": [128, 128],
    }
    found = traced_problems(tmp_path, "--tp", "2", quantization_config=scheme)
    for n, k in ((128, 256), (256, 128), (384, 256), (768, 256), (256, 384)):
        assert re.search(f"n={n}; k={k}; dtype=f8e4m3fnuz;.*b_scale=block:128", found)
    assert "heads=2; kv_heads=1" in found


@needs_tool
def test_a_trace_follows_autocast(tmp_path):
    found = traced_problems(tmp_path, "--autocast", "f16", dtype="float32")
    assert "k=1..; dtype=f16" in found and "op=attention; dtype=f16" in found
    assert "k=256; dtype=f32" not in found


@needs_tool
def test_a_folders_own_code_runs_only_when_asked(tmp_path):
    changes = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}
    config = transformers.LlamaConfig(**BLOCK, **TEXT).to_dict() | changes
    (tmp_path / "config.json").write_text(json.dumps(config))
    (tmp_path / "own.py").write_text("raise ValueError('its code ran')")
    done = warm("--trace", tmp_path, "--dtype", "bf16")
    assert done.returncode == 2
    assert "--trust-remote-code" in done.stderr and "its code ran" not in done.stderr
    home = os.environ | {"HF_HOME": str(tmp_path / "home")}
    assert "its code ran" in warm("--trace", tmp_path, "--trust-remote-code", env=home).stderr
