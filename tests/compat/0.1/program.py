"""A program written against release 0.1's Python module. It needs NumPy, and uses PyTorch if that
is installed."""

import dataclasses
import importlib.util
import pickle
import tempfile
from pathlib import Path

import numpy as np

import ck_jit

DEVICE = "sim:gfx942"


def ones(*shape, dtype="float32"):
    return np.ones(shape, dtype)


def products():
    a, b, out = ones(2, 8), ones(8, 3), ones(2, 3)
    assert (ck_jit.gemm(a, b) == 8).all()
    assert ck_jit.gemm(a, b, out, None) is out
    ck_jit.gemm(a=a, b=b, out=out, stream=0, c=out, alpha=2, beta=0.5, math="standard", dynamic="m")
    assert (out == 20).all()
    assert (ck_jit.gemm(ones(4, 2, 8), b, c=ones(2, 3)) == 9).all()

    operands = {"bias": ones(3), "gain": 0.5}
    out = ck_jit.gemm(a, b, out_dtype="f16", epilogue="(acc + bias[n]) * gain", operands=operands)
    assert out.dtype == np.float16 and (out == 4.5).all()

    out = ck_jit.gemm(
        ones(2, 16, dtype="int8"),
        ones(2, 16, 3, dtype="int8"),
        out_dtype=np.float32,
        a_scale=2 * ones(2, 1),
        b_scale=np.array([1, 10], "float32"),
        group_offsets=np.array([0, 1, 2], "int32"),
    )
    assert out.tolist() == [[32] * 3, [320] * 3]

    scales = ones(2, 8, dtype="float16")
    b, b_zero = ck_jit.pack_weights(
        format="gptq_v2",
        qweight=0x33333333 * ones(8, 8, dtype="int32"),
        scales=scales,
        qzeros=0x11111111 * ones(2, 1, dtype="int32"),
        g_idx=np.arange(64, dtype="int32") // 32,
    )
    assert (b.shape, b.dtype, b_zero.shape) == ((8, 8), np.int32, (2, 8))
    out = ck_jit.gemm(ones(1, 64, dtype="float16"), b, b_scale=scales, b_zero=b_zero)
    assert (out == 128).all()


def contexts(folder):
    strict = ck_jit.Context(device=DEVICE, cache=folder / "kernels.db", on_miss="fail", log=None)
    for b, kind, status in (
        (ones(8, 3), RuntimeError, "cache_miss"),
        (ones(9, 3), ck_jit.ArgumentError, "invalid_argument"),
        (ones(9, 3), ValueError, "invalid_argument"),
    ):
        try:
            ck_jit.gemm(ones(2, 8), b, context=strict)
        except ck_jit.Error as error:
            assert isinstance(error, kind) and error.status == status
        else:
            raise AssertionError(f"there was no {status}")

    context = ck_jit.Context(device=DEVICE, cache=folder / "kernels.db")
    text = "m=1..8; n=3; k=8; dtype=f32; layout=rrr"
    ck_jit.prefetch(text, context=context)
    ck_jit.wait(context=context)
    ck_jit.warm(text, {"m": 2, "n": 3, "k": 8, "dtype": "f32", "layout": "rrr"}, context=context)
    counters = ck_jit.counters(context=context)
    assert isinstance(counters, ck_jit.Counters) and counters.compiles > 0
    names = """memory_hits system_cache_hits user_cache_hits misses compiles failed_compiles
        fallbacks loaded_kernels warnings compile_seconds cache_seconds wait_seconds load_seconds"""
    assert set(names.split()) <= set(dataclasses.asdict(counters))

    tuning = ck_jit.tune(problem="m=4; n=32; k=128; dtype=f16", seconds=0.01, context=context)
    assert isinstance(tuning, ck_jit.Tuning) and tuning.candidates > 0
    assert tuning.tuned_seconds <= tuning.untuned_seconds
    info = ck_jit.device_info(context=context)
    assert isinstance(info, ck_jit.DeviceInfo) and info.model and info.compute_units > 0
    assert (info.platform, info.index, info.target) == ("sim", 0, DEVICE)


def pytorch():
    import torch

    x, weight, bias = torch.ones(2, 8, requires_grad=True), torch.ones(3, 8), torch.ones(3)
    ck_jit.torch.linear(x, weight, bias).sum().backward()
    assert x.grad.eq(3).all()
    for space in (ck_jit.torch, torch.ops.ck_jit):
        assert space.linear(x, weight).eq(8).all()
        assert space.linear(x=x, weight=weight, bias=bias).eq(9).all()
        assert space.matmul(x, weight.T).eq(8).all()
        assert space.matmul(a=x, b=weight.T, dynamic="m").eq(8).all()
        a, b, two = x.detach().char(), weight.char().T, torch.tensor(2.0)
        assert space.scaled_mm(a, b, two, two, bias, torch.float32).eq(33).all()
        out = space.scaled_mm(a=a, b=b, a_scale=two, b_scale=None, bias=None, out_dtype=None)
        assert out.dtype == torch.bfloat16 and out.eq(16).all()

    model = torch.nn.Sequential(torch.nn.Linear(8, 3), torch.nn.Linear(3, 3))
    expected = model(x)
    assert ck_jit.torch.swap_linear_layers(model, where=lambda name, layer: name == "0") is model
    assert [type(layer) for layer in model] == [ck_jit.torch.Linear, torch.nn.Linear]
    ck_jit.torch.warm(model, max_tokens=8, training=False, dtype=None)
    torch.testing.assert_close(model(x), expected)

    # The names by which saved models know their layers.
    assert pickle.loads(b"cck_jit.torch\nLinear\n.") is ck_jit.torch.Linear
    if importlib.util.find_spec("transformers"):
        assert pickle.loads(b"cck_jit.torch\nConv1D\n.")(3, 8)(x).shape == (2, 3)


def main():
    assert ck_jit.__version__.split(".")[0].isdigit()
    ck_jit.set_default_context(ck_jit.Context(device=DEVICE))
    products()
    with tempfile.TemporaryDirectory() as folder:
        contexts(Path(folder))
    if importlib.util.find_spec("torch"):
        pytorch()
    ck_jit.set_default_context(context=None)


if __name__ == "__main__":
    main()
