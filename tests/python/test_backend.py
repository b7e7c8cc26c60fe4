"""torch.compile(backend="ck_jit"), against eager PyTorch."""

import random as seeds

import pytest
import torch
import torch.nn.functional as F
from torch import nn

import ck_jit.torch  # noqa: F401
from ck_jit import _torch_launch
from ck_jit.torch._compile import backend
from small_models import MAKERS, assert_all_close, made, mixtral, step
from support import DEVICE, assert_close, random

VIEWS = {
    "t",
    "view",
    "_unsafe_view",
    "reshape",
    "permute",
    "transpose",
    "expand",
    "slice",
    "unsqueeze",
}
ARITHMETIC = {"mm", "addmm", "bmm", "baddbmm", "convolution", "convolution_backward", "_grouped_mm"}


@pytest.fixture
def launches(monkeypatch):
    """For each graph that is compiled, its operators but the views."""
    graphs, fuse = [], backend.fuse

    def recording(module, *options):
        fuse(module, *options)
        names = (x.target._opname for x in module.graph.nodes if hasattr(x.target, "_opname"))
        graphs.append([name for name in names if name not in VIEWS | {"sym_size", "detach"}])

    torch._dynamo.reset()
    monkeypatch.setattr(backend, "fuse", recording)
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        yield graphs


def compiled(function, inductor=False, **options):
    return torch.compile(function, backend="ck_jit", options={"inductor": inductor}, **options)


def check(function, *inputs, **options):
    with torch.no_grad():
        ours, stock = compiled(function, fullgraph=True, **options)(*inputs), function(*inputs)
    assert (ours.dtype, ours.stride()) == (stock.dtype, stock.stride())
    assert_close(ours, stock)


def layer(x, weight, bias):
    return F.gelu(F.linear(x, weight, bias)) * 0.5 + x


def test_a_layer_is_one_launch_at_every_size(launches):
    weight, bias, run = random(16, 16), random(16), compiled(layer, dynamic=True)
    for tokens in (3, 7):
        x = random(2, tokens, 16)
        assert_close(run(x, weight, bias), layer(x, weight, bias))
    assert launches == [["gemm"]]


def test_training_saves_from_the_same_launch(launches):
    inputs = [random(*shape, requires_grad=True) for shape in ((2, 3, 16), (16, 16), (16,))]
    results = [f(*inputs).square().sum() for f in (compiled(layer), layer)]
    for pair in zip(*(torch.autograd.grad(y, inputs) for y in results), strict=True):
        assert_close(*pair)
    assert launches[0] == ["gemm"]
    assert launches[1].count("gemm") == 2


@pytest.mark.parametrize("cut", [lambda y: y.chunk(2, -1), lambda y: (y[..., 16:], y[..., :16])])
def test_a_gated_layer(cut, launches):
    def gated(x, weight, bias):
        gate, up = cut(F.linear(x, weight, bias))
        return F.silu(gate) * up

    check(gated, random(2, 3, 16), random(32, 16), random(32))
    assert launches == [["gemm"]]


def test_a_convolution_takes_its_batch_norm_and_residual(launches):
    parts = nn.Sequential(nn.Conv2d(8, 8, 3, padding=1), nn.BatchNorm2d(8)).to(DEVICE).eval()
    nn.init.uniform_(parts[1].running_var, 1, 2)
    image = random(2, 8, 4, 4).contiguous(memory_format=torch.channels_last)
    check(lambda x: (parts(x) + x).relu_(), image)
    assert launches[0][-1] == "fused_conv"
    assert "relu" not in launches[0]


def test_a_written_out_norm_takes_its_residual(launches):
    def block(x, residual, weight):
        total = x + residual
        wide = total.float()
        normal = wide * torch.rsqrt(wide.pow(2).mean(-1, keepdim=True) + 1e-6)
        return torch.stack([weight * normal.to(x.dtype), total])

    check(block, *(random(*shape, dtype=torch.bfloat16) for shape in ((3, 16), (3, 16), (16,))))
    check(
        lambda x, y, w: F.layer_norm(x + y, (16,), w, w), random(3, 16), random(3, 16), random(16)
    )
    assert launches == [["add_norm", "stack"], ["add_norm"]]


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        (F.silu, ["fused_group_norm"]),
        (lambda y: F.leaky_relu(y, -0.25), ["fused_group_norm"]),
        (lambda y: y * y, ["fused_group_norm"]),
        (lambda y: y.half(), ["group_norm", "_to_copy"]),
        (lambda y: y.relu() + y, ["group_norm", "relu", "add"]),
    ],
)
@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
def test_a_group_norm_takes_its_activation(after, expected, layout, launches):
    image = random(2, 8, 3, 5).contiguous(memory_format=layout)
    check(lambda x, w, b: after(F.group_norm(x, 2, w, b)), image, random(8), random(8))
    assert launches[0][-len(expected) :] == expected


@pytest.mark.parametrize(("batch", "dynamic"), [((2, 3), True), ((2,), False)])
def test_written_out_attention(batch, dynamic, launches):
    def attend(q, k, v, mask):
        return F.dropout((q @ k.mT / 4 + mask).softmax(-1), 0.1, False) @ v

    check(attend, *(random(*batch, n, 16) for n in (5, 7, 7)), random(5, 7), dynamic=dynamic)
    assert launches == [["attention"]]


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("merges_heads", [False, True])
def test_attention_needs_no_copy_of_its_heads(merges_heads, dynamic, launches):
    def attend(*inputs):
        heads = (x.unflatten(-1, (2, 16)).transpose(1, 2).contiguous() for x in inputs)
        out = F.scaled_dot_product_attention(*heads, scale=0.25)
        return out.transpose(1, 2).contiguous() if merges_heads else out

    check(attend, *(random(3, n, 32) for n in (5, 7, 7)), dynamic=dynamic)
    assert launches == [["attention"] if merges_heads else ["clone", "attention"]]


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("axis", [2, 1])
def test_repeated_keys_are_shared_if_they_repeat_by_groups(axis, dynamic, launches):
    def attend(q, k, v):
        k, v = (x.unsqueeze(axis).expand(-1, 2, 2, -1, -1).flatten(1, 2) for x in (k, v))
        return F.scaled_dot_product_attention(q, k, v, scale=0.25)

    check(attend, random(3, 4, 5, 16), random(3, 2, 7, 16), random(3, 2, 7, 16), dynamic=dynamic)
    assert launches == [["attention"] if axis == 2 else ["clone", "clone", "attention"]]


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("ends_in_a_norm", [False, True])
def test_a_transposed_residual_is_copied_once(ends_in_a_norm, dynamic, launches):
    def layers(x, weight):
        x = x.mT
        for _ in range(2):
            x = x + F.linear(F.layer_norm(x, (16,)), weight)
        return F.layer_norm(x, (16,)) if ends_in_a_norm else x

    check(layers, random(2, 16, 5), random(16, 16), dynamic=dynamic)
    if ends_in_a_norm:
        norm = "aten_native_layer_norm"
        assert launches == [["clone", norm, "gemm", norm, "gemm", norm]]


def test_a_norm_reads_a_slice_where_it_lies(launches):
    check(lambda x: F.layer_norm(x[:, 16:], (16,)), random(3, 32))
    assert launches == [["aten_native_layer_norm"]]


STEPS = [
    lambda y, z: y + z, lambda y, z: z - y, lambda y, z: y * z[0], lambda y, z: y / (z[..., :1].abs() + 1),
    lambda y, z: 1 - y, lambda y, z: -y * -0.5, lambda y, z: y.tanh() ** 3, lambda y, z: y.sigmoid() * y,
    lambda y, z: F.relu6(y), lambda y, z: F.leaky_relu(y, 0.2), lambda y, z: F.hardswish(y),
    lambda y, z: y.clamp(min=-1), lambda y, z: y.clamp(max=1), lambda y, z: y.clamp(1, -1),
    lambda y, z: torch.add(y, z, alpha=2), lambda y, z: y + y.sum(), lambda y, z: y + z[0, 0, 0],
    lambda y, z: z.mT.contiguous().mT + y, lambda y, z: y.view(4, 8).relu().view(2, 4, 4),
    lambda y, z: (y.double() + z).float(), lambda y, z: torch.div(y, 1e9, rounding_mode="floor"),
    lambda y, z: y + z[:, :1], lambda y, z: F.gelu(y, approximate="tanh"), lambda y, z: y.mT @ z,
]  # fmt: skip


@pytest.mark.parametrize("start", range(0, len(STEPS), 4))
def test_chains_of_operators_keep_their_meaning(start, launches):
    steps = seeds.Random(0).sample(STEPS, len(STEPS))[start : start + 4]

    def chain(x, weight, z):
        y = first = F.linear(x, weight)
        for each in steps:
            y = each(y, z)
        return y + first

    check(chain, random(2, 4, 8), random(4, 8), random(2, 4, 4))


LAYOUT_STEPS = [
    lambda y, w: F.conv2d(y, w, padding=1), lambda y, w: F.conv2d(y, w, padding=1).relu() + y,
    lambda y, w: y.permute(0, 2, 3, 1), lambda y, w: y.permute(0, 3, 1, 2), lambda y, w: y.mT,
    lambda y, w: y.transpose(1, 2), lambda y, w: y.contiguous(), lambda y, w: y.clone(),
    lambda y, w: y.contiguous(memory_format=torch.channels_last), lambda y, w: F.silu(F.group_norm(y, 2)),
    lambda y, w: y + F.layer_norm(y, (8,)), lambda y, w: F.linear(F.rms_norm(y, (8,)), w[..., 0, 0]) + y,
    lambda y, w: y.flatten(1, 2).contiguous().view(y.shape),
    lambda y, w: F.scaled_dot_product_attention(*[y.transpose(1, 2).contiguous()] * 3),
]  # fmt: skip


@pytest.mark.parametrize("seed", range(12))
def test_passes_that_change_layouts_keep_values_and_results_apart(seed, monkeypatch, launches):
    steps, fuse = seeds.Random(seed).choices(LAYOUT_STEPS, k=8), backend.fuse
    monkeypatch.setattr(backend, "fuse", lambda module: fuse(module, True))

    def chain(x, weight):
        values = [F.conv2d(x, weight, padding=1)]
        for each in steps:
            values.append(each(values[-1], weight))
        return [y.clone(memory_format=torch.contiguous_format) for y in values[2::3]]

    inputs = random(1, 8, 8, 8), random(8, 8, 3, 3) / 8
    ours = compiled(chain, fullgraph=True)(*inputs)
    assert_all_close(ours, chain(*inputs))
    assert all(y.is_contiguous() for y in ours)
    assert len({y.data_ptr() for y in ours}) == len(ours)


def test_a_chain_past_an_epilogues_limits(launches):
    def chain(x, weight, vectors):
        y = F.linear(x, weight)
        for vector in vectors:
            y = F.leaky_relu(y * y.sigmoid() + vector)
        return y

    check(chain, random(3, 8), random(4, 8), [random(4) for _ in range(12)])


def test_a_mixture_of_experts(launches):
    """Under torch.compile, transformers calls PyTorch's grouped product only in bfloat16."""
    model, run = made(mixtral)
    with torch.no_grad():
        assert_close(run(compiled(model.bfloat16())), run(model))
    assert launches[0].count("aten__grouped_mm") == 2
    assert not ARITHMETIC.intersection(launches[0])


@pytest.mark.parametrize("maker", [x for x in MAKERS if x is not mixtral])
def test_a_model(maker, launches):
    model, run = made(maker)
    with torch.no_grad():
        assert_all_close([run(compiled(model))], [run(model)])
    if maker.__name__ in ("llama", "resnet", "unet"):
        assert_all_close(step(compiled(model), run), step(model, run))
    assert launches
    assert not ARITHMETIC.intersection(name for graph in launches for name in graph)


def test_inductor_gets_the_rest(launches):
    def block(x, weight, bias):
        y = F.silu(F.layer_norm(layer(x, weight, bias), (16,), bias))
        return F.linear(F.gelu(y).softmax(-1), weight).square().sum()

    inputs = [random(*shape, requires_grad=True) for shape in ((2, 3, 16), (16, 16), (16,))]
    results = [f(*inputs) for f in (compiled(block, inductor=True, dynamic=True), block)]
    for pair in zip(*(torch.autograd.grad(y, inputs) for y in results), strict=True):
        assert_close(*pair)
    assert launches[0].count("gemm") == 2


@pytest.mark.parametrize("dynamic", [False, True])
def test_under_inductor_convolutions_have_their_channels_last(dynamic, monkeypatch, launches):
    def block(x, weight, line):
        y = F.conv2d(x, weight, padding=1).relu()
        z = F.conv2d(F.silu(F.group_norm(F.conv2d(y, weight, padding=1), 2)), weight, padding=1) + y
        return z, F.conv1d(F.max_pool2d(z, 2).view(len(z), 8, -1), line)

    def recording(describe, options, tensors, *others):
        channel_strides.append(tensors["x"].stride(1))
        return launch(describe, options, tensors, *others)

    inputs = random(2, 8, 4, 6), random(8, 8, 3, 3), random(8, 8, 3)
    run = compiled(block, inductor=True, dynamic=dynamic)
    run(*inputs)
    channel_strides, launch = [], _torch_launch.launch
    monkeypatch.setattr(_torch_launch, "launch", recording)
    for ours, stock in zip(run(*inputs), block(*inputs), strict=True):
        assert ours.stride() == stock.stride()
        assert_close(ours, stock)
    assert channel_strides == [1] * 5
    assert "fused_group_norm" in launches[0]


@pytest.mark.parametrize("dynamic", [False, True])
def test_under_inductor_a_transformers_block_takes_images_as_they_lie(dynamic, launches):
    def block(x, weight, dense):
        images = F.conv2d(x, weight, padding=1)
        tokens = images.permute(0, 2, 3, 1).flatten(1, 2)
        tokens = F.linear(F.layer_norm(tokens, (8,)), dense) + tokens
        images = tokens.unflatten(1, x.shape[2:]).permute(0, 3, 1, 2).contiguous()
        return F.conv2d(images, weight, padding=1)

    inputs = random(2, 8, 4, 6), random(8, 8, 3, 3), random(8, 8)
    check(block, *inputs, inductor=True, dynamic=dynamic)
    if not dynamic:
        # Only the input, the weight and the result are copied.
        kernels = ["fused_conv", "aten_native_layer_norm", "gemm", "fused_conv"]
        assert launches[0] == ["clone", "clone", *kernels, "clone"]


def test_under_inductor_two_copies_of_an_image_stay_apart(launches):
    def copies(x, weight):
        y = F.conv2d(x, weight, padding=1)
        return [y.permute(0, 2, 3, 1).contiguous() for _ in range(2)]

    first, second = compiled(copies, inductor=True)(random(2, 8, 4, 6), random(8, 8, 3, 3))
    assert_close(first, second)
    assert first.data_ptr() != second.data_ptr()
