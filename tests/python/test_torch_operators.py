"""ck_jit.torch's operators against PyTorch's own, in float64.

Most share one layer's sizes, and so their kernels.
"""

import pytest
import torch
import torch.nn.functional as F
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.flop_counter import FlopCounterMode

import ck_jit
from ck_jit.torch import linear, matmul, scaled_mm
from support import (
    DEVICE,
    assert_close,
    capture,
    default_context,
    factors,
    needs_gpu,
    needs_sim,
    random,
    spread,
)

N, K = 24, 40
HALF, FP8 = torch.bfloat16, torch.float8_e4m3fn
ops = torch.ops.ck_jit


def layer(*tokens, grad=False, dtype=HALF):
    return [random(*x, dtype=dtype, requires_grad=grad) for x in ((*tokens, K), (N, K), (N,))]


def check_with_gradients(ours, reference, *inputs, dtype=None):
    exact = [x.detach().double().requires_grad_(x.requires_grad) for x in inputs]
    out, expected = ours(*inputs), reference(*exact)
    assert_close(out, expected, dtype)
    grad = torch.randn_like(out)
    wanted = [pair for pair in zip(inputs, exact, strict=True) if pair[0].requires_grad]
    if wanted:
        found = torch.autograd.grad(out, [x for x, _ in wanted], grad)
        true = torch.autograd.grad(expected, [x for _, x in wanted], grad.double())
        for x, y in zip(found, true, strict=True):
            assert_close(x, y, dtype)


@pytest.mark.parametrize("function", [linear, ops.linear], ids=["direct", "dispatched"])
@pytest.mark.parametrize("tokens", [(), (1,), (2, 3), (2, 1, 2), (0,), (2, 0)])
def test_linear(function, tokens):
    check_with_gradients(function, F.linear, *layer(*tokens))
    check_with_gradients(function, F.linear, *layer(*tokens, grad=True))
    check_with_gradients(function, F.linear, *layer(*tokens, grad=True)[:2])


@pytest.mark.parametrize("learning", range(3))
def test_linear_with_one_gradient(learning):
    inputs = layer(4)
    inputs[learning].requires_grad_()
    check_with_gradients(linear, F.linear, *inputs)


def test_linear_copies_what_it_cannot_read():
    x, weight, bias = layer(2, 3)
    doubled = [torch.stack([y, y], -1)[..., 0] for y in (x, weight, bias)]
    negated = torch._neg_view(x)
    for inputs in (doubled, (x.transpose(0, 1), weight, bias), (negated, weight, bias)):
        check_with_gradients(linear, F.linear, *inputs)
    # The gradient of a sum has strides of 0.
    linear(x.requires_grad_(), weight, bias).sum().backward()
    assert_close(x.grad, weight.double().sum(0).expand_as(x))


def test_a_weight_gradient_lies_like_its_weight():
    x, weight, bias = layer(4)
    for own in (weight, weight.T.contiguous().T):
        (grad,) = torch.autograd.grad(linear(x, own.requires_grad_(), bias).sum(), own)
        assert grad.stride() == own.stride()
        assert_close(grad, x.double().sum(0).expand(N, K))


def test_second_derivatives():
    def curvature(function):
        def of(x, weight):
            (slope,) = torch.autograd.grad(function(x, weight).square().sum(), x, create_graph=True)
            return slope

        return of

    check_with_gradients(curvature(linear), curvature(F.linear), *layer(4, grad=True)[:2])


@pytest.mark.parametrize(
    "a, b",
    [
        ((3, 4), (4, 5)),
        ((4,), (4, 5)),
        ((3, 4), (4,)),
        ((4,), (4,)),
        ((2, 3, 4), (4, 5)),
        ((4,), (2, 4, 5)),
        ((2, 2, 3, 4), (2, 1, 4, 5)),
        ((2, 1, 2, 3, 4), (2, 1, 4, 5)),
    ],
)
def test_matmul(a, b):
    inputs = random(*a, requires_grad=True), random(*b, requires_grad=True)
    check_with_gradients(lambda a, b: matmul(a, b, dynamic="mnk"), torch.matmul, *inputs)


def test_attention_compiles_nothing_for_a_new_length():
    def attend(length):
        heads = [random(2, length, 2, 8).transpose(1, 2).requires_grad_() for _ in range(2)]
        check_with_gradients(lambda q, k: matmul(q, k.mT), lambda q, k: q @ k.mT, *heads)

    with default_context():
        attend(5)
        loaded = ck_jit.counters().loaded_kernels
        attend(7)
        assert ck_jit.counters().loaded_kernels == loaded


def test_the_token_count_is_dynamic_in_both_passes():
    with default_context():
        for tokens in (16, 9, 13):
            check_with_gradients(linear, F.linear, *layer(tokens, grad=True))
            assert ck_jit.counters().loaded_kernels == 3


SCALES = {
    "tensor": ((), (3, 256), (1,), (256, 130)),
    "channel": ((3, 1), (1, 256), (130,), (256, 1)),
    "block": ((3, 2), (1, 128), (2, 2), (128, 128)),
}


def quantised(kind):
    a_shape, _, b_shape, _ = SCALES[kind]
    a, b = random(3, 256, dtype=FP8), random(130, 256, dtype=FP8).T
    others = factors(*a_shape), factors(*b_shape), random(130, dtype=HALF)
    return a, b, *(x.requires_grad_() for x in others)


@pytest.mark.parametrize("kind", SCALES)
def test_scaled_mm(kind):
    def reference(a, b, a_scale, b_scale, bias):
        left = a * spread(torch.atleast_2d(a_scale), 3, 256, *SCALES[kind][1])
        return left @ (b * spread(torch.atleast_2d(b_scale), 256, 130, *SCALES[kind][3])) + bias

    check_with_gradients(scaled_mm, reference, *quantised(kind), dtype=HALF)
    with torch.no_grad():
        inputs = quantised(kind)
        assert_close(scaled_mm(*inputs), reference(*(x.double() for x in inputs)))


def test_gradients_of_fp8_operands_are_fp8():
    a, b, a_scale, b_scale, _ = quantised("channel")
    out = scaled_mm(a.requires_grad_(), b.requires_grad_(), a_scale, b_scale)
    grad = torch.randn_like(out)
    grad_a, grad_b = torch.autograd.grad(out, (a, b), grad)
    left, right = a.double() * a_scale, b.double() * b_scale
    assert grad_a.dtype == grad_b.dtype == FP8
    assert_close(grad_a, grad.double() @ right.T * a_scale)
    assert_close(grad_b, left.T @ grad.double() * b_scale)


def test_activations_learn_through_quantised_weights():
    x, weight = random(3, 256, dtype=HALF, requires_grad=True), random(130, 256, dtype=torch.int8)
    check_with_gradients(
        lambda x, b, scale: scaled_mm(x, b, None, scale),
        lambda x, b, scale: x @ (b * scale),
        x,
        weight.T,
        factors(1, 130),
    )


OPCHECK_CASES = {
    "linear": lambda: (ops.linear, layer(2, 3, grad=True)),
    "linear_no_bias": lambda: (ops.linear, layer(4, grad=True)[:2]),
    "matmul": lambda: (
        ops.matmul,
        (random(2, 3, 4, requires_grad=True), random(1, 4, 5, requires_grad=True), "mnk"),
    ),
    "matmul_weight": lambda: (ops.matmul, (layer(4, grad=True)[0], layer(grad=True)[1].T)),
    "scaled_mm_fp8": lambda: (ops.scaled_mm, quantised("block")),
    "scaled_mm_int8": lambda: (
        ops.scaled_mm,
        (
            random(3, 256, dtype=HALF, requires_grad=True),
            random(130, 256, dtype=torch.int8).T,
            None,
            factors(1, 130).requires_grad_(),
        ),
    ),
}


@pytest.mark.parametrize("case", OPCHECK_CASES)
def test_opcheck(case, monkeypatch):
    # opcheck sees that inputs are unchanged by allclose, which PyTorch lacks for fp8.
    allclose = torch.allclose
    monkeypatch.setattr(
        torch, "allclose", lambda x, y, **how: allclose(x.double(), y.double(), **how)
    )
    operator, inputs = OPCHECK_CASES[case]()
    assert set(torch.library.opcheck(operator, tuple(inputs)).values()) == {"SUCCESS"}


def block(x, weight, bias, a, b, a_scale, b_scale):
    hidden = linear(x, weight, bias).relu()
    return matmul(hidden, weight), scaled_mm(a, b, a_scale, b_scale)


def test_one_compiled_graph_serves_every_token_count():
    # Inductor's own code for the CPU takes longer to build than all of these tests.
    backend = "inductor" if DEVICE == "cuda" else "aot_eager"
    compiled = torch.compile(block, fullgraph=True, dynamic=True, backend=backend)
    _, b, _, b_scale, _ = quantised("channel")
    for tokens in (3, 5, 7):
        a, a_scale = random(tokens, 256, dtype=FP8), factors(tokens, 1).requires_grad_()
        inputs = (*layer(tokens, grad=True), a, b, a_scale, b_scale)
        learning = [x for x in inputs if x.requires_grad]
        with torch.compiler.set_stance("default" if tokens == 3 else "fail_on_recompile"):
            results = [compiled(*inputs), block(*inputs)]
        found, expected = (
            (*outs, *torch.autograd.grad(sum(x.float().square().sum() for x in outs), learning))
            for outs in results
        )
        for x, y in zip(found, expected, strict=True):
            assert_close(x, y, HALF)


def test_autocast():
    x, weight, bias = layer(4, grad=True, dtype=torch.float32)
    compiled = torch.compile(linear, fullgraph=True, backend="aot_eager")
    for function in (linear, compiled):
        with torch.autocast(DEVICE, HALF):
            out = function(x, weight, bias)
            assert matmul(x, weight.T).dtype == out.dtype == HALF
        assert_close(out, F.linear(x, weight, bias))
        assert_close(torch.autograd.grad(out.sum(), weight)[0], x.sum(0).expand(N, K), HALF)


def test_tracers_see_the_operator():
    class Watcher(TorchDispatchMode):
        def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
            self.seen = operator
            return operator(*args, **kwargs)

    x, weight, bias = layer(4)
    with Watcher() as watcher:
        linear(x, weight, bias)
    assert watcher.seen == ops.linear.default
    module = torch.nn.Sequential(ck_jit.torch.Linear(K, N, device=DEVICE, dtype=HALF))
    assert "ck_jit.linear" in torch.export.export(module, (x,)).graph_module.code
    assert "ck_jit.linear" in torch.fx.symbolic_trace(module).code
    assert linear(x.to("meta"), weight.to("meta")).shape == (4, N)
    assert_close(torch.vmap(lambda row: linear(row, weight, bias))(x), linear(x, weight, bias))


def test_the_operators_follow_autocast_themselves():
    x, weight, _ = layer(4, dtype=torch.float32)
    module = ck_jit.torch.Linear(K, N, device=DEVICE)
    exported = torch.export.export(module, (x,)).module()
    with torch.autocast(DEVICE, HALF):
        assert exported(x).dtype == HALF
        assert torch.equal(exported(x), module(x))
        assert torch.equal(ops.linear(x.to(HALF), weight), linear(x, weight))
        assert torch.equal(ops.matmul(x.to(HALF), weight.T), linear(x, weight))
        assert ops.linear(x.to("meta"), weight.to("meta")).dtype == torch.float32
    assert exported(x).dtype == torch.float32


@needs_sim
def test_small_gradients_are_kept_unless_the_math_may_flush_them():
    # Large enough for the matrix instruction, which is what flushes.
    x, weight = torch.ones(64, 48).half(), torch.ones(40, 48).half().requires_grad_()
    grad = torch.full((64, 40), 2.0**-17).half()

    def gradient():
        return torch.autograd.grad(linear(x, weight), weight, grad)[0].unique().item()

    with default_context(device="sim:gfx90a"):
        assert gradient() == 2.0**-11
        assert ck_jit.torch.set_math("flush_denormals") == "standard"
        try:
            assert gradient() == 0
        finally:
            assert ck_jit.torch.set_math("standard") == "flush_denormals"
        assert gradient() == 2.0**-11
    with pytest.raises(ck_jit.ArgumentError, match="mode is 'tf32'"):
        ck_jit.torch.set_math("tf32")


def test_flops_are_counted_in_both_passes():
    inputs = layer(2, 2, grad=True)
    with FlopCounterMode(display=False) as counter:
        linear(*inputs).sum().backward()
    assert counter.get_total_flops() == 3 * 2 * 4 * N * K


@pytest.mark.parametrize(
    "a, b",
    [
        ((0, 3, 4), (4, 5)),
        ((3, 4), (0, 4, 5)),
        ((2, 0, 3, 4), (2, 1, 4, 5)),
        ((2, 0, 4), (2, 4, 5)),
        ((2, 3, 4), (2, 4, 0)),
        ((2, 1, 2, 3, 0), (2, 1, 0, 5)),
    ],
)
def test_empty_products(a, b):
    inputs = random(*a, requires_grad=True), random(*b, requires_grad=True)
    found, expected = matmul(*inputs, dynamic="mnk"), torch.matmul(*inputs)
    assert torch.equal(found, expected)
    gradients = (torch.autograd.grad(out.sum(), inputs) for out in (found, expected))
    assert all(map(torch.equal, *gradients))


@needs_sim
@pytest.mark.parametrize("place", range(3))
def test_tensors_at_odd_addresses(place):
    def moved(x):
        """As in a checkpoint that is mapped from its file."""
        memory = bytearray(1) + bytes(x.detach().flatten().view(torch.uint8).tolist())
        odd = torch.frombuffer(memory, dtype=x.dtype, offset=1).view(x.shape)
        assert odd.data_ptr() % 2 == 1
        return odd.requires_grad_(x.requires_grad)

    inputs = layer(4, grad=True)
    inputs[place] = moved(inputs[place])
    for function in (linear, ops.linear):
        check_with_gradients(function, F.linear, *inputs)
    a, b, *others = (x.detach() for x in quantised("channel"))
    expected = scaled_mm(a, b, *others)
    others[place] = moved(others[place])
    assert torch.equal(scaled_mm(a, b, *others), expected)


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda x, w, b: linear(x, w.T), r"x has the shape \(4, 40\) and weight has \(40, 24\)"),
        (lambda x, w, b: linear(x, w, b[1:]), r"bias has the shape \(23,\), but must have \(24,\)"),
        (lambda x, w, b: linear(x, w.half()), "weight is torch.float16, but x is torch.bfloat16"),
        (lambda x, w, b: linear(x, w.to("meta")), "weight is on meta, but x is on"),
        (lambda x, w, b: matmul(x.int(), w.T.int()), "a is torch.int32"),
        (lambda x, w, b: matmul(x, w), r"a has the shape \(4, 40\) and b has \(24, 40\)"),
        (lambda x, w, b: matmul(x, w.T, dynamic="tokens"), "dynamic is 'tokens'"),
        (
            lambda x, w, b: scaled_mm(x, w.T[:5].int().contiguous(), None, None),
            "b has unusable strides",
        ),
        (lambda x, w, b: scaled_mm(x, w.T, b, None), r"a_scale has the shape \(24,\)"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ck_jit.ArgumentError, match=message):
        call(*layer(4))


@needs_gpu
def test_a_graph_captures_both_passes():
    inputs = layer(4, grad=True)
    _, b, a_scale, b_scale, _ = quantised("channel")
    inputs += [random(3, 256, dtype=FP8), b, a_scale, b_scale]

    def step():
        outs = block(*inputs)
        return [x.detach() for x in outs] + list(torch.autograd.grad(outs[0].sum(), inputs[:3]))

    graph, captured = capture(step)
    for _ in range(2):
        inputs[0].detach().normal_()
        inputs[3].copy_(random(3, 256))
        graph.replay()
        assert all(map(torch.equal, captured, step()))


@needs_gpu
def test_compiled_into_graphs():
    compiled = torch.compile(lambda *x: linear(*x).relu(), fullgraph=True, mode="reduce-overhead")
    for _ in range(4):
        inputs = layer(4)
        assert_close(compiled(*inputs), F.linear(*(x.double() for x in inputs)).relu())


@needs_gpu
def test_float32_is_rounded_only_if_pytorch_may(tmp_path):
    with default_context(record=tmp_path / "seen"):
        for precision in ("highest", "high", "highest"):
            torch.set_float32_matmul_precision(precision)
            linear(*layer(4, dtype=torch.float32))
    assert ["tf32" in line for line in (tmp_path / "seen").read_text().splitlines()] == [
        False,
        True,
    ]
