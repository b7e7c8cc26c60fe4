"""NumPy, JAX, CuPy and unknown frameworks, and their streams."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import ck_jit
from support import Foreign, assert_close, needs_gpu, needs_sim, random

# About a tenth of a second.
DELAY_CYCLES = 200_000_000


def host_operands():
    rng = np.random.default_rng(0)
    return rng.normal(size=(3, 4)).astype("f"), rng.normal(size=(4, 5)).astype("f")


@needs_sim
def test_numpy():
    a, b = host_operands()
    a.flags.writeable = False
    references = sys.getrefcount(a)
    out = ck_jit.gemm(a, b, dynamic="mnk")
    assert type(out) is np.ndarray
    np.testing.assert_allclose(out, a @ b, atol=1e-5)
    assert sys.getrefcount(a) == references


def test_an_unknown_framework_needs_out():
    a, b, out = random(3, 4), random(4, 5), random(3, 5)
    with pytest.raises(TypeError, match="cannot make a Foreign; pass one as out"):
        ck_jit.gemm(Foreign(a), Foreign(b))
    ck_jit.gemm(Foreign(a), Foreign(b), Foreign(out), dynamic="mnk")
    assert_close(out, a.double() @ b.double())


@pytest.mark.parametrize("dtype", ["bfloat16", "float8_e4m3fn", "float8_e5m2fnuz"])
def test_types_that_only_dlpack_names(dtype):
    a, weight = (random(rows, 48, dtype=getattr(torch, dtype)) for rows in (7, 19))
    try:
        a.__dlpack__()
    except (BufferError, RuntimeError):
        pytest.skip("this PyTorch does not export the type")
    assert torch.equal(ck_jit.gemm(a, Foreign(weight.T)), ck_jit.gemm(a, weight.T))


def test_a_producer_from_before_dlpack_1():
    a, b = random(3, 4), random(4, 5)
    old = Foreign(b)
    old.__dlpack__ = lambda stream=None: b.__dlpack__(stream=stream)
    assert_close(ck_jit.gemm(a, old, dynamic="mnk"), a.double() @ b.double())


def test_jax():
    jax = pytest.importorskip("jax")
    a, b = host_operands()
    first, second = (
        ck_jit.gemm(jax.numpy.array(x), jax.numpy.array(b), dynamic="mnk") for x in (a, -a)
    )
    assert isinstance(first, jax.Array)
    np.testing.assert_allclose(first + 1, a @ b + 1, atol=1e-5)
    np.testing.assert_allclose(second, -a @ b, atol=1e-5)
    with pytest.raises(ck_jit.ArgumentError, match="out is a JAX array"):
        ck_jit.gemm(jax.numpy.array(a), jax.numpy.array(b), first)


def test_jax_jit():
    jax = pytest.importorskip("jax")
    a, b = host_operands()
    fixed = jax.numpy.array(b)
    layer = jax.jit(lambda x: ck_jit.gemm(2 * x, fixed, dynamic="mnk") + 1)
    for x in (a, -a):
        np.testing.assert_allclose(layer(x), 2 * x @ b + 1, atol=1e-5)
    np.testing.assert_allclose(jax.vmap(layer)(np.stack([a, a]))[1], layer(a))
    with pytest.raises(ck_jit.ArgumentError, match=r"a has the shape \(4, 5\)"):
        layer(b)


@needs_sim
@pytest.mark.parametrize("framework", ["numpy", "torch", "jax", "jit", "vmap"])
def test_rows_in_no_group_are_zero_in_a_new_result(framework):
    def grouped(a, b, offsets):
        return ck_jit.gemm(a, b, group_offsets=offsets)

    convert = {"numpy": np.asarray, "torch": torch.as_tensor}.get(framework)
    if convert is None:
        jax = pytest.importorskip("jax")
        convert = jax.numpy.asarray
        if framework == "jit":
            grouped = jax.jit(grouped)
        if framework == "vmap":
            mapped = jax.vmap(grouped, (0, None, None))

            def grouped(a, *others):
                return mapped(jax.numpy.stack([a, a]), *others)[1]

    a, b = convert(np.ones((6, 8), "f")), convert(np.ones((2, 8, 4), "f"))
    whole, part = (convert(np.array(x, "i")) for x in ([0, 3, 6], [1, 2, 4]))
    for _ in range(8):
        # Its memory is likely to be the next result's.
        assert np.asarray(grouped(a, b, whole)).min() == 8
        assert grouped(a, b, part).tolist() == [[x] * 4 for x in (0, 8, 8, 8, 0, 0)]


def test_other_threads_run_during_a_compile(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    helper = tmp_path / "helper"
    helper.write_text(f"#!/bin/sh\nread word <'{tmp_path}/pipe'\necho $word >'{tmp_path}/heard'\n")
    helper.chmod(0o755)
    context = ck_jit.Context(helper=helper, cache="off", compile_timeout=30)
    with ThreadPoolExecutor() as pool:
        call = pool.submit(ck_jit.gemm, random(3, 4), random(4, 5), context=context)
        # The helper is waiting within the call, and only Python code lets it go on.
        with open(tmp_path / "pipe", "w") as pipe:
            pipe.write("released\n")
        helper.unlink()
        assert isinstance(call.exception(), ck_jit.Error)
    assert (tmp_path / "heard").read_text() == "released\n"


def test_threads_share_a_context():
    pairs = [(random(m, 4), random(4, 5)) for m in range(1, 9)] * 4
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda pair: ck_jit.gemm(*pair, dynamic="mnk"), pairs))
    for (a, b), out in zip(pairs, results, strict=True):
        assert_close(out, a.double() @ b.double())


def late_copy(x):
    """Holds NaN until the current stream has slept."""
    copy = torch.full_like(x, float("nan"))
    torch.cuda.synchronize()
    torch.cuda._sleep(DELAY_CYCLES)
    return copy.copy_(x)


@needs_gpu
@pytest.mark.parametrize("given", ["current", "stream", "handle", "default"])
def test_streams_of_pytorch(given):
    a, b = random(3, 4), random(4, 5)
    ck_jit.gemm(a, b)
    own, other = torch.cuda.Stream(), torch.cuda.Stream()
    stream = {"current": None, "stream": other, "handle": other.cuda_stream, "default": 0}[given]
    used = {"current": own, "default": torch.cuda.default_stream()}.get(given, other)
    with torch.cuda.stream(own):
        out = ck_jit.gemm(late_copy(a), b, stream=stream)
        assert not used.query()
        assert torch.cuda.current_stream() == own
    used.synchronize()
    assert_close(out, a.double() @ b.double())


@needs_gpu
def test_streams_of_cupy():
    cupy = pytest.importorskip("cupy")
    a, b = random(3, 40001), random(40001, 5)
    weight = cupy.from_dlpack(b)
    assert isinstance(ck_jit.gemm(cupy.from_dlpack(a), weight), cupy.ndarray)
    own, other = cupy.cuda.Stream(non_blocking=True), cupy.cuda.Stream(non_blocking=True)
    for stream in (None, other):
        with own, torch.cuda.stream(torch.cuda.ExternalStream(own.ptr)):
            out = ck_jit.gemm(cupy.from_dlpack(late_copy(a)), weight, stream=stream)
            assert not (stream or own).done
        (stream or own).synchronize()
        assert_close(torch.from_dlpack(out), a.double() @ b.double())


@needs_gpu
def test_mixed_frameworks_are_ordered():
    cupy = pytest.importorskip("cupy")
    a, b, out = random(3, 4), random(4, 5), cupy.empty((3, 5), "f")
    ck_jit.gemm(a, b)
    with torch.cuda.stream(torch.cuda.Stream()):
        ck_jit.gemm(late_copy(a), b, out)
    assert_close(torch.from_dlpack(out), a.double() @ b.double())


@needs_gpu
def test_a_graph_captures_a_product_and_its_workspace():
    a, b = random(3, 40000, dtype=torch.float16), random(5, 40000, dtype=torch.float16).T
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        out = ck_jit.gemm(a, b)
    for _ in range(2):
        a.normal_()
        graph.replay()
        assert_close(out, a.double() @ b.double())


@needs_gpu
def test_host_tensors_are_refused_on_a_gpu():
    with pytest.raises(ck_jit.ArgumentError, match="on the CPU, but ck_jit's device is"):
        ck_jit.gemm(*host_operands())
    with pytest.raises(ck_jit.ArgumentError, match=r"b is on the CPU, but a is on (hip|cuda):0"):
        ck_jit.gemm(random(3, 4), torch.zeros(4, 5))


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="it needs two GPUs")
def test_a_gpu_that_is_not_the_current_one():
    a, b = random(3, 4).to(1), random(4, 5).to(1)
    assert_close(ck_jit.gemm(a, b), a.double() @ b.double())
    assert torch.cuda.current_device() == 0


def test_a_product_runs_when_the_framework_has_no_workspace(monkeypatch):
    a, b = random(3, 40000, dtype=torch.float16), random(5, 40000, dtype=torch.float16).T
    requests = []

    def exhausted(size, **options):
        requests.append(size)
        raise torch.cuda.OutOfMemoryError

    with monkeypatch.context() as patch:
        patch.setattr(torch, "empty", exhausted)
        out = ck_jit.gemm(a, b)
    assert len(requests) == 1
    assert_close(out, a.double() @ b.double())
