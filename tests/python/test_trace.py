"""ck_jit.torch.trace and ck-jit-warm --trace."""

import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from torch import nn

import ck_jit.torch
from ck_jit.torch import enable, trace
from small_models import BLOCK, TEXT, llama, made, mixtral, resnet, step, transformers, unet, vit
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


@needs_tool
@pytest.mark.parametrize("maker", [llama, mixtral, vit, resnet])
def test_a_folder_has_the_kernels_of_a_run_at_other_sizes(maker, tmp_path):
    model, run = made(maker)
    model.config.architectures = [type(model).__name__]
    model.config.save_pretrained(tmp_path)
    (tmp_path / "transformers.py").write_text("raise SystemExit('the folder was imported')")
    traced = kernels("--trace", ".", "--training", "--dtype", "float", cwd=tmp_path)
    assert recorded(tmp_path / "seen.jsonl", lambda: step(model, run)) <= traced


@needs_tool
@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}, "no code of the folder"),
        ({"quantization_config": {"quant_method": "fp8"}}, "without --trace"),
    ],
)
def test_what_cannot_be_traced_says_why(changes, message, tmp_path):
    config = transformers.LlamaConfig(**BLOCK, **TEXT).to_dict() | changes
    (tmp_path / "config.json").write_text(json.dumps(config))
    done = warm("--trace", tmp_path, "--dtype", "bf16")
    assert done.returncode == 2
    assert message in done.stderr
