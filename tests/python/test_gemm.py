"""ck_jit.gemm against float64."""

import random as chance

import pytest
import torch
import torch.nn.functional as F

import ck_jit
from support import DEVICE, assert_close, factors, random, spread

FP8 = torch.float8_e4m3fn


def laid_out(rng, shape, letter):
    """A view with gaps and an offset, of a buffer whose batch axes are in any order."""
    order = rng.sample(range(len(shape) - 2), len(shape) - 2)
    order += [len(shape) - 2, len(shape) - 1][:: 1 if letter == "r" else -1]
    gaps = [rng.choice([0, 0, 1, 3]) for _ in shape]
    buffer = random(*(shape[axis] + gaps[axis] for axis in order))
    whole = buffer.permute(*(order.index(axis) for axis in range(len(shape))))
    return buffer, whole[tuple(slice(gap, None) for gap in gaps)]


@pytest.mark.parametrize("layout", ["rcr", "rrr", "crc"])
def test_reads_layouts_gaps_and_batches_from_strides(layout):
    rng = chance.Random(layout)
    for _ in range(40):
        m, n, k = (rng.randint(2, 8) for _ in range(3))
        batch = tuple(rng.randint(1, 3) for _ in range(rng.randint(0, 2)))
        own = [tuple(rng.choice([size, size, 1]) for size in batch) for _ in range(2)]
        _, a = laid_out(rng, (*own[0], m, k), layout[0])
        _, b = laid_out(rng, (*own[1][rng.randint(0, len(batch)) :], k, n), layout[1])
        expected = a.double() @ b.double()
        _, c = laid_out(rng, expected.shape, layout[2])
        buffer, out = laid_out(rng, expected.shape, layout[2])
        buffer.fill_(float("inf"))

        assert ck_jit.gemm(a, b, out, c=c, alpha=0.5, beta=2, dynamic="mnk") is out
        assert_close(out, 0.5 * expected + 2 * c)
        assert buffer.isfinite().sum() == out.numel()


@pytest.mark.parametrize("m, n, k", [(1, 5, 4), (5, 1, 4), (5, 4, 1), (1, 1, 1)])
def test_takes_single_rows_and_columns_with_any_stride(m, n, k):
    def spaced(rows, columns):
        x = random(2 * rows, 2 * columns)
        return x[::2, ::2] if 1 in (rows, columns) else x[:rows, :columns]

    a, b = spaced(m, k), spaced(k, n)
    assert_close(ck_jit.gemm(a, b, dynamic="mnk"), a.double() @ b.double())


@pytest.mark.parametrize("a, b", [((0, 4), (4, 5)), ((3, 4), (4, 0)), ((2, 0, 3, 4), (2, 1, 4, 5))])
def test_an_empty_result_launches_nothing(a, b):
    a, b = random(*a), random(*b)
    nothing_compiles = ck_jit.Context(on_miss="fail", cache="off")
    assert ck_jit.gemm(a, b, context=nothing_compiles).shape == (a @ b).shape


def test_an_empty_sum_is_zero():
    assert ck_jit.gemm(random(3, 0), random(0, 5), dynamic="mnk").eq(0).all()


def test_adds_in_place():
    a, b, out = random(3, 4), random(4, 5), random(3, 5)
    expected, version = a.double() @ b.double() + out, out._version
    ck_jit.gemm(a, b, out, c=out, dynamic="mnk")
    assert_close(out, expected)
    assert out._version > version


def test_neighbouring_columns_of_one_buffer_do_not_overlap():
    buffer, b = random(3, 9), random(4, 5)
    ck_jit.gemm(buffer[:, :4], b, buffer[:, 4:], dynamic="mnk")
    assert_close(buffer[:, 4:], buffer[:, :4].double() @ b.double())


def test_many_packed_batch_axes_are_one():
    a, b = random(2, 3, 2, 2, 3, 4), random(2, 3, 2, 1, 4, 5)
    assert_close(ck_jit.gemm(a, b, dynamic="mnk"), a.double() @ b.double())


@pytest.mark.parametrize(
    "dtype, result",
    [
        (torch.float64, torch.float64),
        (torch.float16, torch.float16),
        (torch.int8, torch.int32),
        (torch.float8_e5m2, torch.bfloat16),
        (torch.float8_e4m3fnuz, torch.bfloat16),
    ],
)
def test_types(dtype, result):
    a, weight = random(7, 48, dtype=dtype), random(19, 48, dtype=dtype)
    out = ck_jit.gemm(a, weight.T)
    assert out.dtype == result
    assert_close(out, a.double() @ weight.double().T)


def test_a_deep_product_gets_its_workspace_from_the_framework(monkeypatch):
    sizes, empty = [], torch.empty

    def spy(size, **options):
        sizes.extend([size] if options["dtype"] == torch.uint8 else [])
        return empty(size, **options)

    a, weight = random(2, 40001, dtype=torch.float16), random(16, 40001, dtype=torch.float16)
    monkeypatch.setattr(torch, "empty", spy)
    out = ck_jit.gemm(a, weight.T, out_dtype="f32")
    assert len(sizes) == 1
    assert_close(out, a.double() @ weight.double().T, torch.float16)


@pytest.mark.parametrize("batched", [(), ("bias",), ("b", "bias", "gain")])
def test_epilogue_operands_of_every_kind(batched):
    def shape(name, *own):
        return (2, *own) if name in batched else own

    half = torch.bfloat16
    a, b = random(2, 3, 16, dtype=half), random(*shape("b", 16, 10), dtype=half)
    operands = {
        "bias": random(*shape("bias", 10)),
        "row": random(2, 3),
        "gain": factors(*shape("gain")),
        "shift": 0.001,
        "residual": random(2, 3, 12, dtype=torch.float16)[..., 2:],
        "before": torch.empty(2, 3, 10, device=DEVICE),
    }
    epilogue = (
        "gelu(save(before[m,n], acc + bias[n] + shift*1e3)) * row [ m ] * gain + residual[m, n]"
    )
    out = ck_jit.gemm(a, b, epilogue=epilogue, operands=operands)

    before = a.double() @ b.double() + operands["bias"].unsqueeze(-2) + 1
    scaled = F.gelu(before) * operands["row"][..., None] * operands["gain"][..., None, None]
    assert_close(operands["before"], before)
    assert_close(out, scaled + operands["residual"])


@pytest.mark.parametrize("layout", "rc")
def test_scales_and_operands_follow_any_batch(layout):
    rng = chance.Random(layout)

    def some_of(batch):
        return tuple(rng.choice([size, size, 1]) for size in batch)[rng.randint(0, len(batch)) :]

    for _ in range(150):
        m, n, k = rng.randint(1, 3), rng.randint(2, 4), 4
        most = tuple(rng.randint(1, 3) for _ in range(2))
        a, b = (laid_out(rng, (*some_of(most), *x), y)[1] for *x, y in ((m, k, "r"), (k, n, "c")))
        a_scale, b_scale = factors(*a.shape[:-1], 1), factors(*b.shape[:-2], 1, n)
        product = (a.double() * a_scale) @ (b.double() * b_scale)
        batch = product.shape[:-2]
        row, column, one = (random(*some_of(batch), *x) for x in ((m,), (n,), ()))
        whole = laid_out(rng, (*some_of(batch), m, n), "r")[1]
        out = ck_jit.gemm(
            a,
            b,
            laid_out(rng, product.shape, layout)[1],
            epilogue="acc * one + row[m] + column[n] + whole[m,n]",
            operands={"row": row, "column": column, "one": one, "whole": whole},
            a_scale=a_scale,
            b_scale=b_scale,
            dynamic="mnk",
        )
        added = row[..., None] + column[..., None, :] + whole
        assert_close(out, product * one[..., None, None] + added)


def test_a_gated_product_has_half_the_columns():
    a, weight = random(5, 32, dtype=torch.bfloat16), random(24, 32, dtype=torch.bfloat16)
    gate, up = (a.double() @ weight.double().T).chunk(2, -1)
    assert_close(ck_jit.gemm(a, weight.T, epilogue="swiglu"), F.silu(gate) * up)


@pytest.mark.parametrize(
    "a_shape, a_sizes, b_shape, b_sizes",
    [
        ((1, 1), (3, 256), (1, 1), (256, 130)),
        ((2, 3, 1), (1, 256), (1, 130), (256, 1)),
        ((2, 3, 2), (1, 128), (2, 2), (128, 128)),
    ],
    ids=["tensor", "channel", "block"],
)
def test_the_shape_of_a_scale_tells_its_kind(a_shape, a_sizes, b_shape, b_sizes):
    a, b = random(2, 3, 256, dtype=FP8), random(130, 256, dtype=FP8).T
    a_scale, b_scale = factors(*a_shape), factors(*b_shape[::-1]).T
    left = a.double() * spread(a_scale, 3, 256, *a_sizes)
    right = b.double() * spread(b_scale, 256, 130, *b_sizes)
    assert_close(ck_jit.gemm(a, b, a_scale=a_scale, b_scale=b_scale), left @ right)


def test_each_matrix_of_a_batch_has_its_scales():
    a, b = random(2, 1, 3, 256, dtype=FP8), random(2, 130, 256, dtype=FP8).mT
    a_scale, b_scale = factors(2, 1, 3, 1), factors(2, 1, 130)
    expected = (a.double() * a_scale) @ (b.double() * b_scale)
    assert_close(ck_jit.gemm(a, b, a_scale=a_scale, b_scale=b_scale), expected)


def test_groups_have_their_own_weights_scales_and_biases():
    a, weights = random(8, 32, dtype=torch.int8), random(3, 10, 32, dtype=torch.int8)
    b_scale, bias = factors(3), random(3, 12)[:, :10] * 1000
    offsets = torch.tensor([0, 5, 5, 7], dtype=torch.int32, device=DEVICE)
    out = torch.full((8, 10), 7.0, device=DEVICE)
    options = {"epilogue": "acc + bias[n]", "operands": {"bias": bias}}
    ck_jit.gemm(a, weights.mT, out, b_scale=b_scale, group_offsets=offsets, **options)

    for group, rows in ((0, slice(0, 5)), (2, slice(5, 7))):
        product = a[rows].double() @ weights[group].double().T
        assert_close(out[rows], product * b_scale[group] + bias[group])
    assert out[7].eq(7).all()


def in_words(values, axis, nibbles):
    eights = values.movedim(axis, -1).unflatten(-1, (-1, 8))
    words = sum(eights[..., i] << 4 * nibble for i, nibble in enumerate(nibbles))
    return words.to(torch.int32).movedim(-1, axis).contiguous()


@pytest.mark.parametrize("format", ["gptq", "gptq_v2", "awq"])
def test_four_bit_weights_from_a_checkpoint(format):
    values, zeros = torch.randint(0, 16, (128, 24)), torch.randint(1, 16, (2, 24))
    scales = factors(2, 24, dtype=torch.float16)
    nibbles = [0, 4, 1, 5, 2, 6, 3, 7] if format == "awq" else range(8)
    qweight = in_words(values, 1 if format == "awq" else 0, nibbles)
    qzeros = in_words(zeros - int(format == "gptq"), 1, nibbles)
    b, b_zero = ck_jit.pack_weights(format, qweight, scales.cpu(), qzeros)

    a = random(3, 128, dtype=torch.float16)
    out = ck_jit.gemm(a, b.to(DEVICE), b_scale=scales, b_zero=b_zero.to(DEVICE))
    centred = (values - zeros.repeat_interleave(64, 0)).to(DEVICE)
    expected = a.double() @ (centred * spread(scales, 128, 24, 64, 1))
    assert_close(out, expected)

    # As two experts, the second with twice the scales.
    offsets = torch.tensor([0, 1, 3], dtype=torch.int32, device=DEVICE)
    experts, zeros = torch.stack([b.T, b.T]).to(DEVICE).mT, torch.stack([b_zero] * 2).to(DEVICE)
    scales = torch.stack([scales, 2 * scales])
    out = ck_jit.gemm(a, experts, b_scale=scales, b_zero=zeros, group_offsets=offsets)
    assert_close(out, torch.cat([expected[:1], 2 * expected[1:]]))
