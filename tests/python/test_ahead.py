"""Kernels that are compiled before the launches that need them."""

import pytest
import torch
import torch.nn.functional as F

import ck_jit
import ck_jit.torch
from ck_jit.torch._compile import backend
from support import random


@pytest.fixture(autouse=True)
def cold():
    ck_jit.set_default_context(ck_jit.Context(cache="off"))
    yield
    ck_jit.set_default_context(None)


def compiles():
    ck_jit.wait()
    return ck_jit.counters().compiles


@pytest.mark.parametrize("transposed", [False, True])
def test_a_layers_gradients_are_compiled_during_its_first_call(transposed):
    x, weight = random(5, 24, requires_grad=True), random(40, 24)
    weight = (weight.T.contiguous().T if transposed else weight).requires_grad_()
    y = ck_jit.torch.linear(x, weight)
    assert compiles() == 3
    y.backward(y.detach())
    assert compiles() == 3


@pytest.mark.parametrize(("rows", "training"), [(6, False), (7, True)])
@pytest.mark.parametrize("autocast", [False, True])
def test_a_swapped_models_layers_are_compiled_during_the_first_call(rows, training, autocast):
    sizes = (24, 40, True), (40, 56, False), (56, 16, True)
    model = torch.nn.Sequential(*(torch.nn.Linear(*size) for size in sizes))
    for each in (model, _idle := torch.nn.Linear(8, 8)):
        ck_jit.torch.swap_linear_layers(each)
    with torch.set_grad_enabled(training), torch.autocast("cpu", enabled=autocast):
        y = model[0](random(rows, 24, requires_grad=training))
        ahead = compiles()
        y = model[1:](y)
    if training:
        y.backward(y.detach())
    assert compiles() == ahead == (9 if training else 3)


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
@pytest.mark.parametrize("name", ["conv2d", "conv_transpose2d"])
def test_a_convolutions_gradients_are_compiled_during_its_first_call(name, layout):
    x = random(2, 8, 5, 6).contiguous(memory_format=layout).requires_grad_()
    y = getattr(ck_jit.torch, name)(x, random(8, 8, 3, 3, requires_grad=True))
    ahead = compiles()
    y.backward(y.detach())
    assert compiles() == ahead >= 3


@pytest.mark.parametrize("dynamic", [False, True])
def test_a_graphs_kernels_are_compiled_before_it_runs(monkeypatch, dynamic):
    def block(x, weight):
        y = F.layer_norm(F.linear(x, weight).relu(), (16,))[None, None]
        return F.scaled_dot_product_attention(y, y, y)

    ahead, fuse = [], backend.fuse
    monkeypatch.setattr(backend, "fuse", lambda graph: (fuse(graph), ahead.append(compiles())))
    torch._dynamo.reset()
    options = {"inductor": False}
    torch.compile(block, backend="ck_jit", dynamic=dynamic, options=options)(
        random(9, 24), random(16, 24)
    )
    assert ahead == [compiles()] == [3]
