"""PyTorch's own operators under enable(), against their stock selves."""

import subprocess
import sys

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

import ck_jit
from ck_jit.torch import disable, enable
from small_models import MAKERS, assert_all_close, made, step
from support import DEVICE, assert_close, factors, needs_sim, random

FP8 = torch.float8_e4m3fn


@pytest.fixture(autouse=True)
def exact_convolutions():
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        yield


def served(call, *leaves):
    """Holds results, their layouts and gradients against the stock ones, and gives the counts."""

    def outputs():
        out = call(*leaves)
        wanted = [x for x in leaves if x.requires_grad]
        return out, *(torch.autograd.grad(out, wanted, out.detach().cos()) if wanted else ())

    expected = outputs()
    with enable() as scope:
        actual = outputs()
    for ours, stock in zip(actual, expected, strict=True):
        assert ours.dtype == stock.dtype
        assert_close(ours, stock)
    assert actual[0].stride() == expected[0].stride()
    assert scope.summary().passed_on == {}
    return scope.summary().served


def leaves(*shapes, dtype=torch.float32):
    return [random(*shape, dtype=dtype, requires_grad=True) for shape in shapes]


@pytest.mark.parametrize("addend", [(7,), (5, 7), (5, 1), (1,), ()])
def test_addmm_broadcasts_its_addend(addend):
    def call(c, a, b):
        return torch.addmm(c, a, b) + torch.addmm(c, a, b, beta=-2, alpha=0.5)

    assert served(call, *leaves(addend, (5, 6), (6, 7))) == {"addmm": 2, "mm": 4}


def test_a_beta_of_zero_hides_nans():
    nans = torch.full((2, 5, 7), torch.nan, device=DEVICE)
    call = served(lambda a, b: torch.baddbmm(nans, a, b, beta=0), *leaves((2, 5, 6), (2, 6, 7)))
    assert call == {"baddbmm": 1, "bmm": 2}


def test_out_forms_and_products_in_place():
    def call(a, b):
        out = torch.mm(a, b, out=a.new_empty(0))
        torch.addmm(out.clone(), a, b, out=out)
        return out.addmm_(a, b, beta=3)

    assert served(call, random(5, 6), random(6, 7)) == {"mm.out": 1, "addmm.out": 1, "addmm_": 1}


def test_factors_of_any_strides():
    assert served(torch.mm, random(10, 12)[::2, ::2], random(1, 7).expand(6, 7)) == {"mm": 1}


def test_a_wider_result():
    a, b = random(5, 6, dtype=torch.bfloat16), random(6, 7, dtype=torch.bfloat16)
    with enable():
        assert_close(torch.mm(a, b, torch.float32), a.double() @ b.double())


def test_products_of_eight_bits():
    a, b = random(32, 16, dtype=torch.int8), random(16, 16, dtype=torch.int8).T
    assert served(torch._int_mm, a, b) == {"_int_mm": 1}
    a, b = random(32, 16, dtype=FP8), random(16, 16, dtype=FP8).T
    by_row, by_column, bias = factors(32, 1), factors(1, 16), random(16, dtype=torch.bfloat16)
    exact = (a.float() * by_row) @ (b.float() * by_column)
    with enable() as scope:
        assert_close(
            torch._scaled_mm(a, b, by_row, by_column, bias, None, bias.dtype), exact + bias
        )
        if hasattr(F, "scaled_mm"):
            rows = F.ScalingType.RowWise
            assert_close(F.scaled_mm(a, b, by_row, rows, by_column, rows), exact)
        ends = torch.tensor([9, 32], dtype=torch.int32, device=DEVICE)
        both, scales = b.T.repeat(2, 1, 1).mT, torch.cat([by_column, 2 * by_column])
        exact[9:] *= 2
        assert_close(torch._scaled_grouped_mm(a, both, by_row[:, 0], scales, ends), exact)
    assert scope.summary().passed_on == {}


@pytest.mark.parametrize("shapes", [((16, 8), (2, 8, 8)), ((8, 16), (16, 8)), ((2, 8, 8), (8, 16))])
def test_groups(shapes):
    ends = torch.tensor([8, 16], dtype=torch.int32, device=DEVICE)
    found = served(
        lambda a, b: torch._grouped_mm(a, b, ends), *leaves(*shapes, dtype=torch.bfloat16)
    )
    assert found == {"_grouped_mm": 3}


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
def test_convolution_and_group_norm_keep_the_stock_layout(layout):
    def call(x, weight, bias):
        y = F.conv2d(x.contiguous(memory_format=layout), weight, bias, padding=1)
        return F.group_norm(y, 2, bias, bias) + y

    found = served(call, *leaves((2, 8, 4, 4), (8, 8, 3, 3), (8,)))
    assert found == {"convolution": 1, "convolution_backward": 1, "group_norm": 1}


def test_a_transposed_convolution():
    def call(x, weight):
        return F.conv_transpose1d(x, weight, stride=2, padding=1, output_padding=1)

    assert served(call, *leaves((2, 4, 5), (4, 3, 3)))["convolution"] == 1


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_norms_and_softmax(dtype):
    x, weight, bias = leaves((3, 4, 8), (4, 8), (4, 8), dtype=dtype)
    found = served(lambda x, w, b: F.layer_norm(x, (4, 8), w, b), x, weight, bias)
    assert found == {"native_layer_norm": 1, "native_layer_norm_backward": 1}
    assert served(lambda x, w: F.rms_norm(x, (4, 8), w), x, weight) == {"rms_norm": 1}
    # On a GPU the stock gradient of a 16-bit softmax rounds its terms, and then cancels them.
    x = x.detach().float().requires_grad_()
    assert served(lambda x: x.softmax(-1), x) == {"_softmax": 1, "_softmax_backward_data": 1}
    assert len(served(lambda x: x.log_softmax(2), x)) == 2


def test_what_is_not_served_gets_the_stock_result_or_error():
    x, whole = random(3, 3), torch.arange(9).view(3, 3)
    with enable() as scope:
        assert_close(x.softmax(0), x.exp() / x.exp().sum(0))
        assert (whole @ whole)[0, 0] == 15
        assert (x.cfloat() @ x.cfloat()).is_complex()
        for call in (
            lambda: torch.mm(x, x[:2]),
            lambda: torch.mm(x, x.half()),
            lambda: torch.bmm(x[None], x.expand(2, 3, 3)),
            lambda: torch.addmm(x[0, :2], x, x),
            lambda: torch.mm(x, x, out=x.double()),
            lambda: F.conv1d(x[None], x[:, :2, None]),
            lambda: F.layer_norm(x, (2,)),
            lambda: F.rms_norm(x, (2,)),
            lambda: F.scaled_dot_product_attention(x, x[:, :2], x),
        ):
            with pytest.raises((RuntimeError, ValueError)) as error:
                call()
            assert not isinstance(error.value, ck_jit.Error)
    assert "aten::_softmax: 0 served, 1 passed on (the axis is not the last)" in str(
        scope.summary()
    )


def test_it_is_limited_nested_and_undone():
    x = random(5, 5)
    outer = enable()
    with enable("softmax") as inner:
        (x @ x).softmax(1)
    (x @ x).softmax(1)
    disable()
    (x @ x).softmax(1)
    assert inner.summary().served == {"_softmax": 1}
    assert outer.summary().served == {"_softmax": 1, "mm": 1}
    with pytest.raises(ck_jit.ArgumentError, match="'gemm', which is none of products"):
        enable(["gemm"])


def test_new_sizes_stop_compiling():
    with enable():
        random(5, 40) @ random(40, 40)
        before = ck_jit.counters().compiles
        for size in range(41, 49):
            random(5, size) @ random(size, size)
    assert ck_jit.counters().compiles - before <= 1


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm, self.layer = nn.RMSNorm(16, device=DEVICE), nn.Linear(16, 16, device=DEVICE)

    def forward(self, x):
        y = self.layer(self.norm(x))
        return F.scaled_dot_product_attention(y, y, y, is_causal=True)


def test_tracers_and_transforms_see_the_stock_operators():
    block, x = Block(), random(1, 2, 5, 16)

    def views():
        with FlopCounterMode(display=False) as counter:
            block(x).sum().backward()
        program = torch.export.export(block, (x,))
        graphs = str(program.graph), str(program.run_decompositions().graph)
        with sdpa_kernel(SDPBackend.MATH):
            per_sample = torch.func.vmap(torch.func.grad(lambda x: block(x).square().sum()))(x)
        with torch.autocast(DEVICE, torch.bfloat16):
            return counter.get_total_flops(), graphs, per_sample, block(x)

    stock = views()
    with enable():
        ours = views()
    assert ours[:2] == stock[:2]
    assert_close(ours[2], stock[2])
    assert ours[3].dtype == torch.bfloat16
    assert_close(ours[3], stock[3])


def test_sharded_models(tmp_path):
    from torch.distributed import fsdp, tensor
    from torch.distributed.tensor import parallel

    torch.distributed.init_process_group(
        init_method=f"file://{tmp_path}/store", rank=0, world_size=1
    )
    try:
        mesh, x = tensor.init_device_mesh(DEVICE, (1,)), random(1, 2, 5, 16)
        for shard in (
            lambda block: parallel.parallelize_module(
                block.layer, mesh, parallel.ColwiseParallel()
            ),
            lambda block: fsdp.fully_shard(block, mesh=mesh),
        ):
            block = Block()
            expected = torch.autograd.grad(block(x).square().sum(), block.layer.weight)[0]
            shard(block)
            with enable() as scope:
                block(x).square().sum().backward()
            assert_close(block.layer.weight.grad.full_tensor(), expected)
            assert scope.summary().served["mm"] == 2
    finally:
        torch.distributed.destroy_process_group()


def test_the_encoders_fast_path():
    block = nn.TransformerEncoderLayer(16, 2, 16, batch_first=True, device=DEVICE).eval()
    with torch.inference_mode():
        assert {"_addmm_activation", "native_layer_norm"} <= set(served(block, random(2, 5, 16)))


@pytest.mark.parametrize("maker", MAKERS)
def test_a_model_runs_all_its_arithmetic_on_ck_jit(maker):
    model, run = made(maker)
    with FlopCounterMode(display=False) as counter:
        expected = step(model, run)
    with enable() as scope:
        assert_all_close(step(model, run), expected)
    summary = scope.summary()
    assert summary.passed_on == {}
    counted = {x.__name__ for x in counter.get_flop_counts()["Global"]}
    assert counted
    assert {name for name in counted if "attention" not in name} <= set(summary.served)
    assert ("scaled_dot_product_attention" in summary.served) == (maker.__name__ != "resnet")


@needs_sim
@pytest.mark.parametrize("first", ["torch", "ck_jit.torch"])
def test_a_program_is_started_with_it_on(first):
    program = f"import {first}, torch; print(torch.ones(5, 6).mm(torch.ones(6, 7)).sum().item())"
    command = ["ck-jit", "run", "--summary", "--", sys.executable, "-c", program]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == ("210.0\n", "ck_jit: aten::mm: 1 served\n")


def test_repeated_calls_keep_to_their_own_arguments():
    """From the third on, they take a shortcut."""

    def calls(x, w, b):
        images, heads = x.view(1, 8, 2, 4), x.view(1, 2, 4, 8)
        return (
            torch.addmm(b, x, w.T, alpha=0.5),
            torch.addmm(b, x, w.T, alpha=2),
            x @ w,
            *torch.native_layer_norm(x, (8,), b, b.flip(0), 1e-3),
            F.rms_norm(x, (8,), b),
            x.softmax(-1),
            F.conv2d(images, w.view(8, 8, 1, 1), b),
            F.scaled_dot_product_attention(heads, w.view_as(heads), heads + 1, scale=0.3),
        )

    inputs = [(random(8, 8), random(8, 8), random(8)) for _ in range(5)]
    inputs[:2] = [(x, x, b) for x, _, b in inputs[:2]]
    for some in (inputs, inputs[::-1]):
        expected = [calls(*x) for x in some]
        with enable() as scope:
            actual = [calls(*x) for x in some]
        assert_all_close([y for x in actual for y in x], [y for x in expected for y in x])
        assert scope.summary().served["addmm"] == 10
    assert all(x.shortcuts.taken >= 3 for x in scope._calls.values() if x.served)


def test_a_repeated_call_still_follows_the_settings():
    q, k, v = (random(1, 2, 4, 8) for _ in range(3))
    with enable() as scope:
        for _ in range(3):
            F.scaled_dot_product_attention(q, k, v)
        with sdpa_kernel(SDPBackend.MATH):
            F.scaled_dot_product_attention(q, k, v)
        assert F.scaled_dot_product_attention(q.requires_grad_(), k, v).grad_fn is not None
    assert scope.summary().passed_on == {"scaled_dot_product_attention": 1}
