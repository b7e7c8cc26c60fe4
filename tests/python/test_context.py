"""Options, warm-up, tuning and counters."""

import json
import pickle
import shutil
import subprocess
import sys

import pytest
import torch

import ck_jit
from support import HAS_GPU, assert_close, default_context, random

LAYER = {"label": "mlp", "m": "1..8", "n": 24, "k": 40, "dtype": torch.float16}


def run_layer(m, **options):
    a, weight = random(m, 40, dtype=torch.float16), random(24, 40, dtype=torch.float16)
    assert_close(ck_jit.gemm(a, weight.T, **options), a.double() @ weight.double().T)


def test_a_warmed_problem_never_compiles(tmp_path):
    cold = ck_jit.Context(cache=tmp_path, on_miss="fail")
    with pytest.raises(ck_jit.Error, match="n=24") as raised:
        run_layer(3, context=cold)
    assert pickle.loads(pickle.dumps(raised.value)).status == "cache_miss"

    warmer = ck_jit.Context(cache=tmp_path)
    ck_jit.warm(LAYER, context=warmer)
    assert 2 <= ck_jit.counters(context=warmer).compiles <= 6  # the band's, and the generic one
    with default_context(cache=tmp_path, on_miss="fail"):
        for m in (1, 5, 8):
            run_layer(m)
        counters = ck_jit.counters()
    assert (counters.compiles, counters.user_cache_hits, counters.memory_hits) == (0, 1, 2)


def test_wait_raises_the_failure_of_a_prefetch(tmp_path):
    context = ck_jit.Context(cache="off", helper=tmp_path / "missing")
    ck_jit.prefetch("m=4; n=24; k=40; dtype=f16", context=context)
    with pytest.raises(ck_jit.Error, match="helper is missing") as raised:
        ck_jit.wait(context=context)
    assert raised.value.status == "no_compiler"


def test_tuning_times_candidates(tmp_path):
    context = ck_jit.Context(cache=tmp_path)
    tuning = ck_jit.tune(LAYER | {"m": 4}, 0.1, context=context)
    assert tuning.candidates >= 1
    assert 0 < tuning.tuned_seconds <= tuning.untuned_seconds
    run_layer(4, context=context)


def test_a_batch_with_one_weight_is_recorded_as_its_tokens(tmp_path):
    context = ck_jit.Context(record=tmp_path / "seen.jsonl")
    a, weight = random(2, 3, 40, dtype=torch.float16), random(24, 40, dtype=torch.float16)
    ck_jit.gemm(a, weight.T, context=context)
    (seen,) = map(json.loads, (tmp_path / "seen.jsonl").read_text().splitlines())
    assert (int(seen["m"]), seen["layout"], seen.get("batch")) == (6, "rcr", None)


def test_a_record_does_not_grow_with_sizes_that_need_no_other_kernel(tmp_path):
    weight = random(24, 40, dtype=torch.float16)
    for _ in range(2):
        context = ck_jit.Context(record=tmp_path / "seen.jsonl")
        for tokens in range(1, 9):
            a = random(tokens, 40 + tokens, dtype=torch.float16)[:, :40]
            ck_jit.gemm(a, weight.T, context=context)
    assert len((tmp_path / "seen.jsonl").read_text().splitlines()) == 1


def test_device_info():
    gpu = "hip" if torch.version.hip else "cuda"
    assert ck_jit.device_info().platform == (gpu if HAS_GPU else "sim")


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda: ck_jit.Context(on_mis="fail"), "there is no option 'on_mis'"),
        (lambda: ck_jit.Context(max_kernels=-1), "max_kernels is '-1'"),
        (lambda: ck_jit.warm({"m": 1, "n": 1, "k": 1}), "dtype is missing"),
        (lambda: ck_jit.warm(LAYER | {"layout": "rcr; batch=2"}), "no field may hold"),
        (lambda: ck_jit.warm("m=1; n=1; k=1; dtype=x" + "é" * 60), "is not a type"),
    ],
)
def test_bad_options_and_problems(call, message):
    with pytest.raises(ck_jit.ArgumentError, match=message):
        call()


def test_importing_loads_no_framework_and_exit_does_not_wait():
    program = (
        "import sys, ck_jit\n"
        "assert not {'torch', 'numpy', 'jax', 'cupy'} & set(sys.modules)\n"
        "kept = ck_jit.Context(cache='off')\n"
        "ck_jit.prefetch('m=1..; n=4096; k=4096; dtype=f16', context=kept)\n"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.skipif(not shutil.which("ck-jit-warm"), reason="ck-jit-warm is not on PATH")
@pytest.mark.parametrize(
    "call",
    [
        lambda x, **y: ck_jit.gemm(x[0], x[0].T, epilogue="-acc > 1 ? 2 : acc", dynamic="mn", **y),
        lambda x, **y: ck_jit.softmax(x, **y),
        lambda x, **y: ck_jit.conv(x, x, padding=1, **y),
        lambda x, **y: ck_jit.attention(x[None], x[None], x[None], window=(None, 1), **y),
    ],
)
def test_a_miss_gives_the_command_that_warms_it(call, tmp_path, monkeypatch):
    monkeypatch.setenv("CK_JIT_CACHE", str(tmp_path))
    x = random(2, 8, 16)
    with pytest.raises(ck_jit.Error) as miss:
        call(x, context=ck_jit.Context(on_miss="fail"))
    subprocess.run(str(miss.value).partition("run: ")[2], shell=True, check=True)
    assert call(x, context=ck_jit.Context(on_miss="fail")).isfinite().all()


@pytest.mark.skipif(not shutil.which("ck-jit-warm"), reason="ck-jit-warm is not on PATH")
def test_runs_of_every_operation_share_a_record_that_warms_them(tmp_path):
    x, record = random(2, 8, 16), tmp_path / "seen.jsonl"
    calls = [
        lambda **y: ck_jit.rms_norm(x, **y),
        lambda **y: ck_jit.conv(x, x, **y),
        lambda **y: ck_jit.attention(x[None], x[None], x[None], **y),
        lambda **y: ck_jit.moe_route(x[0], 2, **y),
        lambda **y: ck_jit.gemm(x[0], x[0].T, **y),
    ]
    for call in calls:
        call(context=ck_jit.Context(record=record))
    command = ["ck-jit-warm", "--arch", "gfx942", "--dry-run", "--json", record]
    assert json.loads(subprocess.check_output(command))["problems"] == len(calls)
