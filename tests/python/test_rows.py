"""Norms, softmax and quantisation of DLPack tensors, against PyTorch's in float64.

Most share one row length, and so their kernels.
"""

import numpy as np
import pytest
import torch
import torch.nn.functional as F

import ck_jit
from support import Foreign, assert_close, needs_gpu, needs_sim, random, spread

N = 40
HALF, FP8 = torch.bfloat16, torch.float8_e4m3fn


def exact(*tensors):
    return [x.double() for x in tensors]


def rms(x, weight=None, eps=1e-5):
    return F.rms_norm(x.double(), x.shape[-1:], None if weight is None else weight.double(), eps)


LAYOUTS = {
    "matrix": lambda: random(3, N),
    "vector": lambda: random(N),
    "batch": lambda: random(2, 1, 3, N),
    "gaps": lambda: random(2, 3, 2 * N)[..., :N],
    "odd_start": lambda: random(3, N + 1)[:, 1:],
    "no_rows": lambda: random(2, 0, N),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_are_read_from_strides(layout):
    x, weight, bias = LAYOUTS[layout](), random(N), random(N)
    assert_close(ck_jit.rms_norm(x, weight, eps=0.5), rms(x, weight, 0.5))
    expected = F.layer_norm(x.double(), (N,), *exact(weight, bias))
    assert_close(ck_jit.layer_norm(x, weight, bias), expected)
    assert_close(ck_jit.softmax(x), x.double().softmax(-1))
    assert_close(ck_jit.softmax(x, log=True), x.double().log_softmax(-1))


def test_out_may_have_gaps_or_be_x():
    x, weight, wide = random(3, N), random(N), random(3, 2 * N)
    expected, others, version = rms(x, weight), wide[:, N:].clone(), x._version
    ck_jit.rms_norm(Foreign(x), Foreign(weight), Foreign(wide[:, :N]))
    assert_close(wide[:, :N], expected)
    assert torch.equal(wide[:, N:], others)
    assert ck_jit.rms_norm(x, weight, x) is x
    assert_close(x, expected)
    assert x._version > version


def test_a_residual_is_added_and_stored():
    x, weight, residual = random(3, N, dtype=HALF), random(N, dtype=HALF), random(3, N)
    total = x + residual
    out, stored = ck_jit.rms_norm(x, weight, residual=residual)
    assert torch.equal(stored, total)
    assert out.dtype == HALF
    assert_close(out, rms(total, weight))
    again, stored = ck_jit.rms_norm(x, weight, residual=residual, residual_out=residual)
    assert stored is residual
    assert torch.equal(residual, total) and torch.equal(again, out)


def test_an_epilogue_takes_operands_of_every_shape():
    x, w, by_row = random(2, 3, N), random(N, dtype=HALF), random(2, 3)
    gate = random(2, 3, 2 * N)[..., N:]
    for s in (0.5, random()):
        operands = {"s": s, "gate": gate, "w": w, "r": by_row}
        out = ck_jit.rms_norm(
            x, epilogue="y * (1 + w[n]) * silu(gate[m,n]) + s * r[m]", operands=operands
        )
        assert_close(out, rms(x) * (1 + w.double()) * F.silu(gate) + s * by_row[..., None])


@pytest.mark.parametrize("dtype, group", [(torch.int8, None), (FP8, 128)])
def test_scales_feed_gemm_as_they_are(dtype, group):
    x, weight = random(2, 3, 256, dtype=HALF), random(5, 256, dtype=HALF)
    x[0, 1] = 0
    (a, a_scale), (b, b_scale) = (ck_jit.quantize(y, dtype, group=group) for y in (x, weight))
    assert a.dtype == dtype and a_scale.shape == (2, 3, 256 // (group or 256))
    assert_close(a.double() * spread(a_scale, 3, 256, 1, group or 256), x, FP8)
    out = ck_jit.gemm(a, b.T, a_scale=a_scale, b_scale=b_scale.T)
    assert_close(out, x.double() @ weight.double().T, FP8)
    assert not out[0, 1].any()


def test_one_pass_adds_normalises_and_quantises():
    x, residual, weight = random(3, N), random(3, N), random(N)
    options = {"residual": residual, "quantize": "row", "epilogue": "silu(y)"}
    out, scale, total = ck_jit.rms_norm(x, weight, out_dtype="i8", **options)
    assert torch.equal(total, x + residual)
    assert ((out * scale - F.silu(rms(total, weight))).abs() <= 0.501 * scale).all()
    given = torch.empty_like(out), torch.empty_like(scale)
    found = ck_jit.rms_norm(x, weight, given[0], scale=given[1], **options)
    assert found[0] is given[0] and found[1] is given[1]
    assert torch.equal(found[0], out) and torch.equal(found[1], scale)


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
def test_group_norm_lies_as_x_does(layout):
    x, weight, bias = random(4, 6, 3, 5).contiguous(memory_format=layout), random(6), random(6)
    expected = F.group_norm(x.double(), 2, *exact(weight, bias))
    out = ck_jit.group_norm(x, 2, weight, bias)
    assert out.stride() == x.stride()
    assert_close(out, expected)
    assert_close(ck_jit.group_norm(x[::2], 2, weight, bias), expected[::2])
    last = ck_jit.group_norm(x.movedim(1, -1), 2, weight, bias, axis=-1)
    assert_close(last.movedim(-1, 1), expected)


def test_group_norm_takes_operands_by_sample_and_channel():
    x, shift = random(4, 6, 5), random(4, 6)
    out = ck_jit.group_norm(x, 2, epilogue="silu(y + shift[m,c])", operands={"shift": shift})
    assert_close(out, F.silu(F.group_norm(x.double(), 2) + shift[..., None]))


@needs_sim
def test_numpy():
    x, weight, bias = random(4, 3, 5, 6).movedim(-1, 1), random(6), random(6)
    out = ck_jit.group_norm(x.numpy(), 2, weight.numpy(), bias.numpy())
    assert out.strides == x.numpy().strides
    assert_close(torch.from_numpy(out), F.group_norm(x.double(), 2, *exact(weight, bias)))


def test_jax_is_given_every_result():
    jax = pytest.importorskip("jax")
    tensors = random(3, N), random(3, N), random(N)

    def block(x, residual, weight):
        options = {"quantize": "row", "epilogue": "silu(y)", "out_dtype": "i8"}
        return ck_jit.rms_norm(x, weight, residual=residual, **options)

    arrays = [jax.numpy.array(x.cpu().numpy()) for x in tensors]
    for function in (block, jax.jit(block)):
        for found, expected in zip(function(*arrays), block(*tensors), strict=True):
            np.testing.assert_array_equal(found, expected.cpu())


def test_a_warmed_range_compiles_nothing_more():
    context = ck_jit.Context(cache="off")
    ck_jit.warm(
        {"op": "rms_norm", "m": "1..8", "n": N, "dtype": torch.float32, "weight": torch.float32},
        "op=softmax; m=1..8; n=1..8; dtype=f32",
        context=context,
    )
    compiles = ck_jit.counters(context=context).compiles
    for size in (1, 3, 8):
        ck_jit.rms_norm(random(size, N), random(N), context=context)
        ck_jit.softmax(random(size, size), context=context)
    assert ck_jit.counters(context=context).compiles == compiles > 0


@needs_gpu
def test_a_given_stream_waits_for_x():
    x, other = random(3, N), torch.cuda.Stream()
    ck_jit.softmax(x)
    torch.cuda._sleep(100_000_000)
    out = ck_jit.softmax(x.mul_(2), stream=other)
    other.synchronize()
    assert_close(out, x.double().softmax(-1))


def zeros(*shape, dtype=np.float32):
    return np.zeros(shape, dtype)


X, IMAGES = zeros(3, 4), zeros(2, 4, 3)


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda: ck_jit.softmax(zeros()), r"x has the shape \(\)"),
        (lambda: ck_jit.softmax(X.T), "x has unusable strides.*each row must be dense"),
        (lambda: ck_jit.softmax(X[::-1]), "x has unusable strides"),
        (lambda: ck_jit.softmax(IMAGES[:, :3]), "one stride must part the rows"),
        (lambda: ck_jit.softmax(X, zeros(4, 3)), r"out has the shape \(4, 3\)"),
        (lambda: ck_jit.softmax(X, zeros(3, 4), out_dtype="f16"), "out has the type f32"),
        (lambda: ck_jit.softmax(X, dynamic="k"), "letters out of m and n"),
        (lambda: ck_jit.softmax(X.astype("i")), "i32"),
        (lambda: ck_jit.softmax(torch.zeros(3, requires_grad=True)), "use ck_jit.torch"),
        (
            lambda: ck_jit.rms_norm(X, zeros(3)),
            r"weight has the shape \(3,\), but must have \(4,\)",
        ),
        (lambda: ck_jit.rms_norm(X, zeros(8)[::2]), "weight has unusable strides"),
        (lambda: ck_jit.rms_norm(X, residual=zeros(4)), "residual has the shape"),
        (lambda: ck_jit.rms_norm(X, residual_out=zeros(3, 4)), "there is no residual"),
        (lambda: ck_jit.rms_norm(X, scale=zeros(3, 1)), "there is no quantize"),
        (lambda: ck_jit.rms_norm(X, quantize="tensor"), "quantize is 'tensor'"),
        (lambda: ck_jit.rms_norm(X, quantize="row"), "i8"),
        (lambda: ck_jit.rms_norm(X, operands={"w": zeros(4)}), "does not use the operand 'w'"),
        (lambda: ck_jit.rms_norm(X, epilogue="y * w[n]", operands={"w": X}), "'w' has the shape"),
        (lambda: ck_jit.quantize(X), "give out_dtype or out"),
        (lambda: ck_jit.quantize(X, "i8", scale=zeros(3)), r"scale has the shape \(3,\)"),
        (lambda: ck_jit.group_norm(zeros(4), 2), "must have a batch and channels"),
        (lambda: ck_jit.group_norm(IMAGES, 3), "4 channels, which do not make 3 groups"),
        (lambda: ck_jit.group_norm(IMAGES, 2, axis=3), "axis is 3"),
        (lambda: ck_jit.group_norm(IMAGES[..., :2], 2), "each sample must be dense"),
        (lambda: ck_jit.group_norm(IMAGES, 2, out=zeros(2, 3, 4).swapaxes(1, 2)), "all alike"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ck_jit.ArgumentError, match=message):
        call()


def test_a_shifted_out_is_refused():
    memory = random(4, N)
    with pytest.raises(ck_jit.ArgumentError, match="out is written, but shares memory with x"):
        ck_jit.softmax(memory[:3], memory[1:])
