"""ck_jit.torch.gemm, and the derivatives of 4-bit weights."""

import pytest
import torch
import torch.nn.functional as F

import ck_jit
from ck_jit.torch import gemm, linear, scaled_mm
from support import DEVICE, assert_close, factors, needs_gpu, random, spread

CASES = {
    "gelu(acc + in[n]) * s - r[m,n]": (
        {"in": (8,), "s": (), "r": (2, 3, 8)},
        lambda y, bias, s, r: F.gelu(y + bias) * s - r,
    ),
    "acc > 0 ? (acc < 1.e0 ? w[m] : 2) : acc > -1 ? acc : 0": (
        {"w": (2, 3)},
        lambda y, w: torch.where(y > 0, torch.where(y < 1, w[..., None], 2), y * (y > -1)),
    ),
    "swiglu": ({}, lambda y: F.silu(y[..., :4]) * y[..., 4:]),
}


@pytest.mark.parametrize("epilogue", CASES)
def test_results_and_gradients(epilogue):
    shapes, formula = CASES[epilogue]
    a, b, *others = leaves = [
        random(*shape, requires_grad=True) for shape in ((2, 3, 4), (4, 8), *shapes.values())
    ]

    def run(a):
        return gemm(a, b, epilogue=epilogue, operands=dict(zip(shapes, others, strict=True)))

    exact, traced = formula(a @ b, *others), torch.compile(run, backend="aot_eager", fullgraph=True)
    expected = torch.autograd.grad(exact.square().sum(), leaves)
    for function in (run, traced):
        with torch.no_grad():
            assert_close(function(a), exact)
        found = torch.autograd.grad(function(a).square().sum(), leaves)
        for pair in zip(found, expected, strict=True):
            assert_close(*pair)


@pytest.mark.parametrize("gradient", [False, True])
def test_bad_operands_are_named(gradient):
    a, b = random(3, 4, requires_grad=gradient), random(4, 8)
    for epilogue, operands, message in (
        ("acc + v[n]", {"v": random(3)}, "'v' has the shape"),
        ("acc + v[n]", {}, "'v'"),
        ("acc", {"v": 2.0}, "does not use the operand 'v'"),
        ("save(h[m,n], acc)", {"h": random(3, 8)}, "save"),
    ):
        with pytest.raises(ck_jit.ArgumentError, match=message):
            gemm(a, b, epilogue=epilogue, operands=operands)


@pytest.mark.parametrize("has_zeros", [False, True])
def test_four_bit_weights(has_zeros):
    nibbles = torch.randint(16, (64, 8), dtype=torch.int32)
    words = (nibbles.view(8, 8, 8) << 4 * torch.arange(8, dtype=torch.int32)[:, None]).sum(1).int()
    b = ck_jit.pack_weights("gptq_v2", words, torch.ones(2, 8))[0].to(DEVICE)
    leaves = [random(3, 64), factors(2, 8), *[7 * factors(2, 8)] * has_zeros]

    def ours(a, scale, zero=None):
        return gemm(a, b, epilogue="silu(acc)", b_scale=scale, b_zero=zero)

    def exact(a, scale, zero=None):
        weights = nibbles.to(DEVICE) - (8 if zero is None else spread(zero, 64, 8, 32, 1))
        return F.silu(a @ (weights * spread(scale, 64, 8, 32, 1)).float())

    assert_close(ours(*leaves), exact(*leaves))
    tangents = tuple(map(torch.randn_like, leaves))
    assert_close(*(torch.func.jvp(f, tuple(leaves), tangents)[1] for f in (ours, exact)))
    results = (f(*(x.requires_grad_() for x in leaves)).square().sum() for f in (ours, exact))
    for pair in zip(*(torch.autograd.grad(y, leaves) for y in results), strict=True):
        assert_close(*pair)
    assert scaled_mm(leaves[0], b, None, leaves[1]).shape == (3, 8)


@needs_gpu
def test_autocast_keeps_one_copy_of_a_weight():
    saved, weight = [], random(8, 4, requires_grad=True)
    with torch.autocast(DEVICE), torch.autograd.graph.saved_tensors_hooks(saved.append, id):
        for _ in range(3):
            linear(random(3, 4, requires_grad=True), weight)
    copies = [x for x in saved if x.shape == (8, 4)]
    assert (len(copies), len({x.data_ptr() for x in copies})) == (3, 1)
