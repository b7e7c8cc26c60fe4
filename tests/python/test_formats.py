"""The MX formats and NVFP4, short last groups, groups along k, and an epilogue's amax."""

from itertools import pairwise

import pytest
import torch

import ck_jit
import ck_jit.torch
from support import DEVICE

FP4, E8M0, E4M3 = torch.float4_e2m1fn_x2, torch.float8_e8m0fnu, torch.float8_e4m3fn
MAGNITUDES = [0, 0.5, 1, 1.5, 2, 3, 4, 6]


def randn(*shape, dtype=torch.bfloat16):
    return torch.randn(*shape, device=DEVICE).to(dtype)


def restored(x, scale, size):
    """Both have k last."""
    if x.dtype == FP4:
        table = torch.tensor(MAGNITUDES + [-y for y in MAGNITUDES], device=DEVICE)
        pairs = x.view(torch.uint8).long()
        x = table[torch.stack((pairs & 15, pairs >> 4), -1).flatten(-2)]
    return x.double() * scale.double().repeat_interleave(size, -1)[..., : x.shape[-1]]


def assert_near(got, wanted, share=1e-2):
    assert (got.double() - wanted).norm() <= share * wanted.norm()


def test_experts_as_gpt_oss_stores_them():
    experts, n, k = 3, 48, 96
    blocks = torch.randint(256, (experts, n, k // 32, 16), dtype=torch.uint8, device=DEVICE)
    scales = torch.randint(120, 127, (experts, n, k // 32), dtype=torch.uint8, device=DEVICE)
    w, scale, x = blocks.flatten(-2).view(FP4), scales.view(E8M0), randn(9, k)
    offsets = torch.tensor([0, 4, 4, 9], dtype=torch.int32, device=DEVICE)
    y = ck_jit.gemm(x, w.mT, b_scale=scale.mT, group_offsets=offsets)
    plain = restored(w, scale, 32)
    assert_near(y, torch.cat((x[:4].double() @ plain[0].T, x[4:].double() @ plain[2].T)))


@pytest.mark.parametrize(
    ("name", "size", "error"), [("mxfp4", 32, 0.14), ("mxfp8", 32, 0.04), ("nvfp4", 16, 0.11)]
)
def test_gemm_takes_what_quantize_makes(name, size, error):
    x, w = randn(7, 208), randn(40, 208)
    (a, a_scale), (b, b_scale) = ck_jit.quantize(x, name), ck_jit.quantize(w, name)
    left, right = restored(a, a_scale, size), restored(b, b_scale, size)
    assert_near(left, x.double(), error)
    y = ck_jit.gemm(a, b.T, a_scale=a_scale, b_scale=b_scale.T, out_dtype="f32")
    assert_near(y, left @ right.T, 1e-5)


def test_a_norm_quantises_to_a_format():
    x, weight = randn(5, 96), randn(96)
    y, scale = ck_jit.rms_norm(x, weight, quantize="mxfp4")
    assert (y.dtype, y.shape, scale.dtype, scale.shape) == (FP4, (5, 48), E8M0, (5, 3))
    assert_near(restored(y, scale, 32), ck_jit.rms_norm(x, weight).double(), 0.16)


def test_gradients_pass_through_fp4_weights():
    x, (w, scale) = randn(6, 80).requires_grad_(), ck_jit.quantize(randn(24, 80), "mxfp4")
    dy = randn(6, 24)
    ck_jit.torch.scaled_mm(x, w.T, None, scale.T).backward(dy)
    assert_near(x.grad, dy.double() @ restored(w, scale, 32))


def test_the_last_group_may_be_short():
    a, a_scale = ck_jit.quantize(randn(5, 192), E4M3, group=128)
    b, b_scale = randn(200, 192, dtype=E4M3), torch.rand(2, 2, device=DEVICE)
    y = ck_jit.gemm(a, b.T, a_scale=a_scale, b_scale=b_scale.T)
    right = restored(b, b_scale.repeat_interleave(128, 0)[:200], 128)
    assert_near(y, restored(a, a_scale, 128) @ right.T)


def test_scales_that_fit_two_sizes_need_to_be_told():
    x, w, scale = randn(5, 192), randn(16, 192, dtype=E4M3), torch.rand(16, 2, device=DEVICE)
    with pytest.raises(ck_jit.ArgumentError, match=r"groups of 96 and of 128.*group_size"):
        ck_jit.gemm(x, w.T, b_scale=scale.T)
    for size in (96, 128):
        y = ck_jit.gemm(x, w.T, b_scale=scale.T, group_size=size)
        assert_near(y, x.double() @ restored(w, scale, size).T)


def test_groups_along_k_give_each_expert_its_gradient():
    ends, context = [0, 3, 3, 40, 41], ck_jit.Context()
    offsets = torch.tensor(ends, dtype=torch.int32, device=DEVICE)
    for tokens in (41, 47):
        dy, x = randn(tokens, 24), randn(tokens, 40)
        before = ck_jit.counters(context=context).compiles
        dw = ck_jit.gemm(dy.T, x, group_offsets=offsets, context=context)
        parts = [slice(*pair) for pair in pairwise(ends)]
        assert_near(dw, torch.stack([dy[i].double().T @ x[i].double() for i in parts]))
        assert not dw[1].any()
    assert ck_jit.counters(context=context).compiles == before


def test_an_amax_rises_over_launches():
    x, w = randn(2, 9, 32, dtype=torch.float32), randn(20, 32)
    amax = torch.zeros((), device=DEVICE)
    for factor in (1, 0.5):
        ck_jit.gemm(x * factor, w.T, epilogue="save_amax(amax, acc) / 4", operands={"amax": amax})
        assert_near(amax, (x.double() @ w.double().T).abs().max(), 1e-5)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ck_jit.quantize(randn(2, 33), "mxfp4"), "rows of 33"),
        (lambda: ck_jit.quantize(randn(2, 64), "mxfp4", group=16), "groups of 32"),
        (lambda: ck_jit.quantize(randn(2, 64), FP4), "group's size"),
        (lambda: ck_jit.rms_norm(randn(2, 64), quantize="nvfp4", out_dtype=E4M3), "this format"),
        (lambda: ck_jit.gemm(randn(2, 8), randn(8, 4), out_dtype=E8M0), "only a scale"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ck_jit.ArgumentError, match=message):
        call()
