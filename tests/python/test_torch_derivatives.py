"""Derivatives of every order and mode, against those of PyTorch's own operators.

The matrices are square, so that all the products of a derivative share a few kernels.
"""

import pytest
import torch
import torch.nn.functional as F
from torch import func
from torch.utils._pytree import tree_leaves

import ck_jit
from ck_jit.torch import linear, matmul, scaled_mm
from derivatives import ALL, WAYS, assert_same, duals
from support import DEVICE, assert_close, factors, needs_sim, random

ops = torch.ops.ck_jit


def inputs():
    return tuple(random(*shape, dtype=torch.float64) for shape in ((3, 3), (3, 3), (3,)))


FUNCTIONS = {
    "linear": linear,
    "operator": ops.linear,
    "matmul": lambda x, weight, bias: matmul(x, weight.T) + bias,
}


@pytest.mark.filterwarnings("ignore:Attempted to insert a get_attr")
@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("function", FUNCTIONS)
def test_derivatives(function, way):
    x = inputs()
    assert_same(WAYS[way](FUNCTIONS[function], x), WAYS[way](F.linear, x))


@pytest.mark.parametrize("backend", ["eager", "aot_eager"])
@pytest.mark.parametrize("way", ["jvp", "hessian_times_vector", "duals"])
def test_derivatives_within_a_compiled_function(way, backend):
    derive = duals if way == "duals" else WAYS[way]
    torch.compiler.reset()
    compiled = torch.compile(lambda *x: derive(linear, x), fullgraph=True, backend=backend)
    x = inputs()
    assert_same(compiled(*x), derive(F.linear, x))


def test_tangents_pass_through_a_compiled_function():
    x = inputs()
    for derive in (WAYS["jvp"], duals):
        torch.compiler.reset()
        compiled = torch.compile(lambda *x: linear(*x), backend="eager")
        assert_same(derive(compiled, x), derive(F.linear, x))


def test_scaled_mm_in_forward_mode():
    a, b = random(3, 256, dtype=torch.float8_e4m3fn), random(256, 3, dtype=torch.float8_e4m3fn)
    x = factors(3, 1), factors(1, 3), random(3)

    def ours(*x):
        return scaled_mm(a, b, *x, torch.float32)

    def reference(a_scale, b_scale, bias):
        return (a.float() * a_scale) @ (b.float() * b_scale) + bias

    for derive in (WAYS["jvp"], WAYS["duals"]):
        for pair in zip(*(tree_leaves(derive(f, x)) for f in (ours, reference)), strict=True):
            assert_close(*pair, torch.float16)
    _, slope = func.jvp(lambda a: scaled_mm(a, b, *x, torch.float32), (a,), (a,))
    assert_close(slope, reference(*x) - x[2])


@pytest.mark.parametrize("dims", [(1, None, None), (None, 2, None), (None, None, 1), (2, 0, 0)])
def test_vmap(dims):
    x = [
        y if dim is None else torch.stack([y, y.cos()], dim)
        for y, dim in zip(inputs(), dims, strict=True)
    ]
    for function in FUNCTIONS.values():
        assert_same(func.vmap(function, dims)(*x), func.vmap(F.linear, dims)(*x))


def test_a_mapped_axis_does_not_pass_for_a_missing_one():
    x, weight, _ = inputs()
    with pytest.raises(ck_jit.ArgumentError, match=r"x has the shape \(\)"):
        func.vmap(lambda y: linear(y, weight))(x[0])
    with pytest.raises(ck_jit.ArgumentError, match=r"a has the shape \(3,\)"):
        func.vmap(lambda y: ops.matmul(y, weight))(x)


def zero_tensor(*shape):
    return torch._efficientzerotensor(shape, dtype=torch.float64, device=DEVICE)


def freed(*shape):
    x = random(*shape, dtype=torch.float64)
    view = x[1:]
    x.untyped_storage().resize_(0)
    return view


LAZY = {"zero": lambda x: zero_tensor(4, *x.shape)[1], "negated": torch._neg_view}


@pytest.mark.parametrize("kind", LAZY)
def test_tensors_whose_values_are_not_in_their_memory(kind):
    for place in ALL:
        x = [LAZY[kind](y) if i == place else y for i, y in enumerate(inputs())]
        for function in FUNCTIONS.values():
            assert_same(function(*x), F.linear(*x))


@pytest.mark.filterwarnings("ignore:The PyTorch API of nested tensors")
@pytest.mark.parametrize("layout", [torch.jagged, torch.strided])
def test_nested_and_sparse_inputs_get_the_stock_operator(layout):
    x, weight, bias = inputs()
    nested = torch.nested.nested_tensor([x[:1], x[1:]], layout=layout)
    assert_same(torch.cat(linear(nested, weight, bias).unbind()), F.linear(x, weight, bias))
    assert_same(linear(x.to_sparse(), weight, bias), F.linear(x, weight, bias))
    assert_same(matmul(x.to_sparse(), weight), x @ weight)


def test_freed_memory_is_refused():
    _, weight, _ = inputs()
    for function in (linear, ops.linear, ck_jit.gemm):
        with pytest.raises(ck_jit.ArgumentError, match="has no memory"):
            function(freed(4, 3), weight)


@pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning", "ignore::DeprecationWarning")
@pytest.mark.parametrize(
    "use",
    [
        lambda f, x: f(x.requires_grad_()),
        lambda f, x: duals(f, [x]),
        lambda f, x: duals(torch.compile(f, backend="eager"), [x]),
        lambda f, x: func.jvp(f, (x,), (x,)),
        lambda f, x: func.vjp(f, x),
        lambda f, x: func.vmap(f)(x[None]),
        lambda f, x: func.functionalize(f)(x),
        lambda f, x: f(zero_tensor(4, 3)[1:]),
        lambda f, x: f(torch._neg_view(x)),
        lambda f, x: f(x.to_sparse()),
        lambda f, x: torch.jit.trace(f, x),
        lambda f, x: torch.fx.experimental.proxy_tensor.make_fx(f)(x),
    ],
)
def test_gemm_refuses_what_it_cannot_follow(use):
    x, weight, _ = inputs()
    with pytest.raises(ck_jit.ArgumentError, match=r"use ck_jit\.torch"):
        use(lambda y: ck_jit.gemm(y, weight), x)


def test_gemm_runs_between_compiled_graphs():
    x, weight, _ = inputs()
    compiled = torch.compile(lambda y: ck_jit.gemm(2 * y, weight) + 1, backend="eager")
    assert_same(compiled(x), 2 * x @ weight + 1)


@needs_sim
def test_jax_is_given_no_derivative_of_gemm():
    jax = pytest.importorskip("jax")
    x = jax.numpy.ones((3, 3))
    for derive in (jax.jacfwd, jax.jacrev):
        with pytest.raises(ValueError, match="do not support JVP"):
            derive(lambda y: ck_jit.gemm(y, x))(x)
