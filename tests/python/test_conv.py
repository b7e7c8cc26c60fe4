"""ck_jit.conv and ck_jit.torch's convolutions against torch.nn.functional's, in float64.

Most share their layers, and so their kernels.
"""

import pytest
import torch
import torch.nn.functional as F
from torch import func

import ck_jit
import ck_jit.torch as ours
from derivatives import WAYS, assert_same
from support import DEVICE, Foreign, assert_close, capture, default_context, needs_gpu, random

HALF = torch.bfloat16


def last(x):
    return x.movedim(1, -1).contiguous().movedim(-1, 1)


def layer(module, x, weight, bias):
    return module.conv1d(x, weight, bias, padding=1)


def inputs(batch=2, length=4, dtype=torch.float64, grad=False):
    shapes = (batch, 2, length), (2, 2, 3), (2,)
    return tuple(random(*x, dtype=dtype, requires_grad=grad) for x in shapes)


def check(function, *tensors, dtype=None):
    """The result and the gradients of `function(module, *tensors)`."""
    exact = [x.detach().double().requires_grad_(x.requires_grad) for x in tensors]
    out, expected = function(ours, *tensors), function(F, *exact)
    assert_close(out, expected, dtype)
    if out.requires_grad:
        grad = random(*out.shape, dtype=out.dtype)
        found = torch.autograd.grad(out, tensors, grad)
        for x, y in zip(found, torch.autograd.grad(expected, exact, grad.double()), strict=True):
            assert_close(x, y, dtype)
    return out


def test_dlpack_tensors_with_an_epilogue():
    x, w = last(random(2, 4, 6, 7, dtype=HALF)), last(random(6, 2, 3, 3, dtype=HALF))
    operands = {"bias": random(6), "skip": random(2, 6, 3, 7), "gain": 0.5}
    options = {"stride": (2, 1), "padding": ((0, 1), 1), "groups": 2, "operands": operands}
    options["epilogue"] = "relu(gain * acc + bias[n]) + skip[m,n]"
    sums = F.conv2d(F.pad(x.double(), (1, 1, 0, 1)), w.double(), None, (2, 1), groups=2)
    expected = (sums / 2 + operands["bias"][:, None, None]).relu() + operands["skip"]

    y = ck_jit.conv(x, w, out_dtype=torch.float32, **options)
    assert y.is_contiguous(memory_format=torch.channels_last)
    assert_close(y, expected)
    wide = last(torch.zeros(2, 8, 3, 7, device=DEVICE))
    ck_jit.conv(Foreign(x), Foreign(w), out=Foreign(wide[:, 1:7]), **options)
    assert_close(wide, F.pad(expected, (0, 0, 0, 0, 1, 1)))


@pytest.mark.parametrize(
    "name, x, weight, options",
    [
        ("conv2d", (2, 4, 7, 6), (4, 1, 3, 2), {"stride": (2, 1), "padding": 1, "groups": 4}),
        ("conv3d", (2, 3, 4, 5), (2, 2, 2, 1, 3), {"padding": "same", "dilation": (1, 1, 2)}),
        ("conv_transpose1d", (2, 2, 5), (2, 8, 3), {"stride": 2, "output_padding": 1}),
    ],
)
@pytest.mark.filterwarnings("ignore:Using padding='same' with even kernel")
def test_results_and_gradients(name, x, weight, options):
    channels = weight[1] if "transpose" in name else weight[0]
    tensors = [random(*y, dtype=HALF, requires_grad=True) for y in (x, weight, (channels,))]
    check(lambda f, *y: getattr(f, name)(*y, **options), *tensors)


@pytest.mark.parametrize("dims", [2, 3])
def test_channels_last_is_kept_as_pytorch_keeps_it(dims):
    x, weight = random(2, 2, *[3] * dims), random(2, 2, *[2] * dims)
    name = f"conv_transpose{dims}d"
    for pair in ((last(x), weight), (x, last(weight))):
        assert check(lambda f, *y: getattr(f, name)(*y), *pair).stride(1) == 1


def test_tensors_of_any_strides():
    x, weight, bias = inputs(grad=True)
    doubled = [torch.stack([y, y], -1)[..., 0] for y in (x, weight, bias)]
    check(layer, *doubled)
    for y in (last(x), x[:1].expand_as(x), x[..., 1:], torch._neg_view(x)):
        assert check(layer, y, weight, bias).is_contiguous()
    # The gradient of a sum has strides of 0.
    assert_same(*(torch.autograd.grad(layer(f, x, weight, bias).sum(), x) for f in (ours, F)))


def test_an_empty_batch():
    x = inputs(batch=0, grad=True)
    out = layer(ours, *x)
    assert out.shape == (0, 2, 4)
    assert_same(torch.autograd.grad(out.sum(), x), [torch.zeros_like(y) for y in x])


def test_new_lengths_compile_nothing():
    with default_context():
        check(layer, *inputs(grad=True))
        misses = ck_jit.counters().misses
        for batch, length in ((1, 1), (3, 77), (1, 5000)):
            check(layer, *inputs(batch, length, grad=True))
        assert ck_jit.counters().misses == misses


@pytest.mark.filterwarnings("ignore:Attempted to insert a get_attr")
@pytest.mark.parametrize(
    "way", ["duals", "jvp", "vjp", "per_sample", "third_order", "backward_of_duals", "linearize"]
)
def test_derivatives(way):
    x = inputs(batch=1)
    if way == "per_sample":
        x = torch.stack([x[0], x[0].cos()]), *x[1:]
    assert_same(*(WAYS[way](lambda *y, f=f: layer(f, *y), x) for f in (ours, F)))


@pytest.mark.parametrize("dims", [(1, None, None), (None, 1, None), (3, 0, 1)])
def test_vmap(dims):
    x = [
        y if dim is None else torch.stack([y, y.cos()], dim)
        for y, dim in zip(inputs(), dims, strict=True)
    ]
    assert_same(*(func.vmap(layer, (None, *dims))(f, *x) for f in (ours, F)))


def test_opcheck():
    settings = [1], [1], [1], [1], [0], 1, False, False
    found = torch.library.opcheck(torch.ops.ck_jit.conv, (*inputs(grad=True), *settings))
    assert set(found.values()) == {"SUCCESS"}


def test_one_compiled_graph_serves_every_size():
    backend = "inductor" if DEVICE == "cuda" else "aot_eager"
    compiled = torch.compile(
        lambda *x: layer(ours, *x), fullgraph=True, dynamic=True, backend=backend
    )
    for batch, length in ((5, 7), (4, 9)):
        with torch.compiler.set_stance("default" if batch == 5 else "fail_on_recompile"):
            x = inputs(batch, length, grad=True)
            check(lambda f, *y: compiled(*y) if f is ours else layer(f, *y), *x)


def test_autocast_gives_the_type_that_pytorch_does():
    x = inputs(dtype=torch.float32, grad=True)
    with torch.autocast(DEVICE, HALF):
        assert check(layer, *x, dtype=HALF).dtype == layer(F, *x).dtype == HALF


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda x, w: ours.conv1d(x[..., :2], w), r"size \(2,\) and the kernel \(3,\)"),
        (lambda x, w: ours.conv1d(x, w, groups=2), "in 2 groups w must be"),
        (lambda x, w: ours.conv2d(x, w), "they must have 4 axes"),
        (lambda x, w: ours.conv1d(x, w, w[0, 0]), r"bias.* has the shape \(3,\)"),
        (lambda x, w: ours.conv1d(x, w.float()), "weight is torch.float32, but input"),
        (lambda x, w: ours.conv1d(x, w, stride=2, padding="same"), "needs a stride of 1"),
        (lambda x, w: ours.conv1d(x, w, stride=(1, 1)), "has 1 spatial axes"),
        (lambda x, w: ck_jit.conv(x, w, padding=1, out=x), "shares memory with x"),
        (lambda x, w: ck_jit.conv(x, w, dilation=0.5), "only whole numbers"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ck_jit.ArgumentError, match=message):
        call(*inputs()[:2])


@needs_gpu
def test_a_graph_captures_all_passes():
    x = inputs(length=9000, dtype=HALF, grad=True)

    def step():
        out = layer(ours, *x)
        return [out.detach(), *torch.autograd.grad(out.square().sum(), x)]

    graph, captured = capture(step)
    for _ in range(2):
        x[0].detach().normal_()
        graph.replay()
        assert all(map(torch.equal, captured, step()))


@needs_gpu
@pytest.mark.parametrize("lay", [torch.Tensor.contiguous, last])
@pytest.mark.parametrize("shape", [(4097, 2, 512, 512), (1, 64, 6000, 6000)])
def test_tensors_over_four_gigabytes(shape, lay):
    """All is zero but the far corner, which a small convolution then checks."""
    corner = random(1, shape[1], 8, 8, dtype=HALF, requires_grad=True)
    weight = random(shape[1], shape[1], 3, 3, dtype=HALF, requires_grad=True)

    def function(module, corner, weight):
        height, width = shape[2:] if module is ours else (9, 9)
        images = shape[0] if module is ours else 1
        x = lay(F.pad(corner, (width - 8, 0, height - 8, 0, 0, 0, images - 1, 0)))
        return module.conv2d(x, weight, padding=1)[-1:, :, -9:, -9:]

    check(function, corner, weight)
