"""ck_jit.torch's norms and softmax against torch.nn.functional's, in float64.

Most share their sizes, and so their kernels.
"""

import pytest
import torch
import torch.nn.functional as F
from torch import func

import ck_jit
import ck_jit.torch as ours
from ck_jit.torch import _autocast
from derivatives import WAYS, assert_same
from support import DEVICE, assert_close, capture, default_context, needs_gpu, needs_sim, random

HALF = torch.bfloat16
ops = torch.ops.ck_jit

# Each takes a module of functions, and then x of (..., 4, 4), a weight and a bias.
FUNCTIONS = {
    "rms_norm": lambda f, x, weight, bias: f.rms_norm(x, (4,), weight, 0.1) + bias,
    "layer_norm": lambda f, x, weight, bias: f.layer_norm(x, (4,), weight, bias, 0.1),
    "group_norm": lambda f, x, weight, bias: f.group_norm(x, 2, weight, bias, 0.1),
    "softmax": lambda f, x, weight, bias: f.softmax(x * weight + bias, -1),
    "log_softmax": lambda f, x, weight, bias: f.log_softmax(x * weight + bias, -1),
}


class Formulas:
    """PyTorch's own layer_norm and softmax are wrong, or fail, in some mixed and higher orders."""

    rms_norm = staticmethod(lambda x, _, w, eps: x * (x.square().mean(-1, True) + eps).rsqrt() * w)
    softmax = staticmethod(lambda x, dim: x.exp() / x.exp().sum(dim, True))
    log_softmax = staticmethod(lambda x, dim: x - x.exp().sum(dim, True).log())

    @staticmethod
    def layer_norm(x, shape, weight, bias, eps):
        return Formulas.rms_norm(x - x.mean(-1, True), shape, weight, eps) + bias

    @staticmethod
    def group_norm(x, groups, weight, bias, eps):
        unit = Formulas.layer_norm(x.reshape(len(x), groups, -1), None, 1, 0, eps)
        return unit.reshape(x.shape) * weight[:, None] + bias[:, None]


def inputs(batch=2, dtype=torch.float64, grad=False):
    return tuple(random(*x, dtype=dtype, requires_grad=grad) for x in ((batch, 4, 4), (4,), (4,)))


def check(function, *tensors, dtype=None):
    """The result and the gradients of `function(module, *tensors)`."""
    exact = [
        x if x is None else x.detach().double().requires_grad_(x.requires_grad) for x in tensors
    ]
    out, expected = function(ours, *tensors), function(F, *exact)
    assert_close(out, expected, dtype)
    wanted = [i for i, x in enumerate(tensors) if x is not None and x.requires_grad]
    if wanted:
        grad = random(*out.shape, dtype=out.dtype)
        found = torch.autograd.grad(out, [tensors[i] for i in wanted], grad)
        true = torch.autograd.grad(expected, [exact[i] for i in wanted], grad.double())
        for x, y in zip(found, true, strict=True):
            assert_close(x, y, dtype)
    return out


@pytest.mark.parametrize("dtype", [torch.float64, HALF])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_results_and_gradients(name, dtype):
    for grad in (False, True):
        assert check(FUNCTIONS[name], *inputs(dtype=dtype, grad=grad)).dtype == dtype


@pytest.mark.parametrize("learning", range(3))
@pytest.mark.parametrize("name", ["layer_norm", "group_norm"])
def test_one_gradient(name, learning):
    x = inputs()
    x[learning].requires_grad_()
    check(FUNCTIONS[name], *x)


def test_weight_and_bias_are_optional():
    x, weight, bias = inputs(grad=True)
    for vectors in ((None, None), (weight, None), (None, bias)):
        check(lambda f, x, *y: f.layer_norm(x, [4], *y), x, *vectors)
    check(lambda f, x: f.group_norm(x, 2), x)
    check(lambda f, x: f.rms_norm(x, [4]), x)


def test_normalized_shape_may_have_several_axes():
    x, weight, bias = inputs(grad=True)
    square = x.view(2, 4, 2, 2), weight.view(2, 2).T, bias.view(2, 2)
    check(lambda f, x, *y: f.layer_norm(x, (2, 2), *y), *square)
    check(lambda f, x, y: f.rms_norm(x, torch.Size((2, 2)), y), square[0][0, 0], square[1])


def test_the_default_eps_of_rms_norm_is_that_of_the_sums():
    x, weight, _ = inputs(dtype=HALF)
    eps = torch.finfo(torch.float32).eps
    expected = F.rms_norm((x * 2**-12).double(), (4,), weight.double(), eps)
    assert_close(ours.rms_norm(x * 2**-12, (4,), weight), expected)


@pytest.mark.parametrize("name", ["softmax", "log_softmax"])
def test_softmax_along_any_axis(name):
    x = inputs(grad=True)[0]
    for y, dim in ((x, 0), (x, -2), (x, 2), (x.mT, 1), (x[0, 0, 0], 0), (x[0, 0, 0], -1)):
        assert check(lambda f, y, dim=dim: getattr(f, name)(y, dim), y).is_contiguous()
    with pytest.warns(UserWarning, match="Implicit dimension"):
        check(lambda f, y: getattr(f, name)(y), x)
    with pytest.raises(IndexError):
        getattr(ours, name)(x, 3)


def test_softmax_casts_to_dtype_first():
    x = random(3, 4, dtype=HALF, requires_grad=True)
    for y, dtype in ((x, torch.float32), (x.float() / 3, HALF), (x.long(), torch.float64)):
        out, expected = (f.softmax(y, -1, dtype=dtype) for f in (ours, F))
        assert out.dtype == dtype
        assert_close(out, expected)
        if y.requires_grad:
            assert_close(
                *(torch.autograd.grad(z[0, 0], x, retain_graph=True)[0] for z in (out, expected))
            )


@pytest.mark.parametrize("shape", [(2, 4, 3), (2, 4, 3, 5), (2, 4, 2, 3, 2)])
def test_group_norm_keeps_channels_last(shape):
    _, weight, bias = inputs(grad=True)
    x = random(shape[0], *shape[2:], 4, dtype=torch.float64, requires_grad=True).movedim(-1, 1)
    assert check(FUNCTIONS["group_norm"], x, weight, bias).stride() == x.stride()
    check(FUNCTIONS["group_norm"], x.flatten(2)[..., 0], weight, bias)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_tensors_that_must_be_copied(name):
    x, weight, bias = inputs(grad=True)
    doubled = [torch.stack([y, y], -1)[..., 0] for y in (x, weight, bias)]
    check(FUNCTIONS[name], *doubled)
    for y in (
        x.permute(1, 2, 0).contiguous().permute(2, 0, 1),
        x[:1].expand_as(x),
        torch._neg_view(x),
    ):
        check(FUNCTIONS[name], y, weight, bias)
    # The gradient of a sum has strides of 0.
    assert_same(
        *(torch.autograd.grad(FUNCTIONS[name](f, x, weight, bias).sum(), x) for f in (ours, F))
    )


@needs_sim
def test_a_weight_at_an_odd_address():
    x, weight, bias = inputs()
    memory = bytearray(1) + weight.numpy().tobytes()
    check(FUNCTIONS["layer_norm"], x, torch.frombuffer(memory, dtype=x.dtype, offset=1), bias)


@pytest.mark.parametrize("shape", [(0, 4, 4), (2, 4, 0), (2, 0, 4)])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_empty_tensors(name, shape):
    size = shape[1 if name == "group_norm" else 2]
    x = [random(*y, dtype=torch.float64, requires_grad=True) for y in (shape, (size,), (size,))]
    if name in ("rms_norm", "layer_norm"):
        x = x[:2] if name == "rms_norm" else x
        out = getattr(ours, name)(x[0], (size,), *x[1:])
    else:
        out = FUNCTIONS[name](ours, *x)
    assert out.shape == shape
    assert_same(torch.autograd.grad(out.sum(), x), [torch.zeros_like(y) for y in x])


@pytest.mark.filterwarnings("ignore:Attempted to insert a get_attr")
@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("name", FUNCTIONS)
def test_derivatives(name, way):
    def of(module):
        return lambda *x: FUNCTIONS[name](module, *x)

    x = inputs(batch=1)
    if way == "per_sample":
        x = torch.stack([x[0], x[0].cos()]), *x[1:]
    assert_same(WAYS[way](of(ours), x), WAYS[way](of(Formulas), x))


@pytest.mark.parametrize("dims", [(1, None, None), (None, 1, None), (None, None, 0), (3, 0, 1)])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_vmap(name, dims):
    x = [
        y if dim is None else torch.stack([y, y.cos(), y.sin()], dim)
        for y, dim in zip(inputs(), dims, strict=True)
    ]
    assert_same(*(func.vmap(FUNCTIONS[name], (None, *dims))(f, *x) for f in (ours, Formulas)))


OPCHECK_CASES = {
    "rms_norm": lambda x, w, b: (ops.rms_norm, x, None, 0.1, w),
    "layer_norm": lambda x, w, b: (ops.layer_norm, x.mT, None, 0.1, w, b),
    "group_norm": lambda x, w, b: (ops.group_norm, x, None, 0.1, w, b, 2),
    "channels_last": lambda x, w, b: (ops.group_norm, x.mT, None, 0.1, w, b, 2),
    "softmax": lambda x, w, b: (ops.softmax, x),
    "log_softmax": lambda x, w, b: (ops.softmax, x, None, True),
}


@pytest.mark.parametrize("case", OPCHECK_CASES)
def test_opcheck(case):
    operator, *args = OPCHECK_CASES[case](*inputs())
    args = [x.requires_grad_() if isinstance(x, torch.Tensor) else x for x in args]
    assert set(torch.library.opcheck(operator, tuple(args)).values()) == {"SUCCESS"}


def block(module, x, weight, bias):
    for function in FUNCTIONS.values():
        x = x + function(module, x, weight, bias)
    return module.softmax(x, 1)


def test_one_compiled_graph_serves_every_batch():
    # Inductor's own code for the CPU takes longer to build than all of these tests.
    backend = "inductor" if DEVICE == "cuda" else "aot_eager"
    compiled = torch.compile(
        lambda *x: block(ours, *x), fullgraph=True, dynamic=True, backend=backend
    )
    for batch in (3, 5):
        with torch.compiler.set_stance("default" if batch == 3 else "fail_on_recompile"):
            check(
                lambda f, *x: compiled(*x) if f is ours else block(f, *x), *inputs(batch, grad=True)
            )


def test_the_fused_backward_pass_is_used():
    with default_context():
        out = FUNCTIONS["layer_norm"](ours, *inputs(grad=True))
        loaded = ck_jit.counters().loaded_kernels
        out.sum().backward()
        assert ck_jit.counters().loaded_kernels > loaded


@pytest.mark.parametrize("name", FUNCTIONS)
def test_autocast_gives_the_type_that_pytorch_does(name):
    x = inputs(dtype=HALF, grad=True)
    with torch.autocast(DEVICE, HALF):
        assert check(FUNCTIONS[name], *x, dtype=HALF).dtype == FUNCTIONS[name](F, *x).dtype


def test_autocast_widens_the_result_with_no_copy(monkeypatch):
    """As it does on a GPU."""
    monkeypatch.setitem(_autocast.WIDENING, "layer_norm", [DEVICE])
    x, weight, bias = random(2, 4, dtype=HALF), random(4), random(4)
    with torch.autocast(DEVICE, HALF):
        assert check(FUNCTIONS["layer_norm"], x, weight, bias).dtype == torch.float32
        assert ops.layer_norm(x, None, 0.1, weight, bias)[0].dtype == torch.float32
        check(FUNCTIONS["layer_norm"], x.requires_grad_(), weight.requires_grad_(), bias)


@pytest.mark.filterwarnings("ignore:The PyTorch API of nested tensors")
def test_nested_inputs_get_the_stock_operator():
    x, weight, bias = inputs()
    nested = torch.nested.nested_tensor([x[0, :1], x[0, 1:]], layout=torch.jagged)
    found = torch.cat(ours.layer_norm(nested, (4,), weight, bias).unbind())
    assert_same(found, F.layer_norm(x[0], (4,), weight, bias))


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda x, w: ours.layer_norm(x, (5,)), "does not end in normalized_shape"),
        (lambda x, w: ours.layer_norm(x, ()), "does not end in normalized_shape"),
        (lambda x, w: ours.layer_norm(x, (4, 4), w), r"weight has the shape \(4,\)"),
        (lambda x, w: ours.layer_norm(x, (4,), None, w[1:]), r"bias has the shape \(3,\)"),
        (lambda x, w: ours.rms_norm(x, (4,), w.to("meta")), "weight is on meta"),
        (lambda x, w: ours.group_norm(x, 3), "whose channels make 3 groups"),
        (lambda x, w: ours.group_norm(w, 2), r"must be \(batch, channels, ...\)"),
        (lambda x, w: ours.softmax(x.int(), -1), "x is torch.int32"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ck_jit.ArgumentError, match=message):
        call(*inputs()[:2])


@needs_gpu
def test_a_graph_captures_both_passes():
    x = inputs(dtype=HALF, grad=True)

    def step():
        out = block(ours, *x)
        return [out.detach(), *torch.autograd.grad(out.square().sum(), x)]

    graph, captured = capture(step)
    for _ in range(2):
        x[0].detach().normal_()
        graph.replay()
        assert all(map(torch.equal, captured, step()))
