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


def test_a_layers_gradients_are_compiled_during_its_first_call():
    x, weight = random(5, 24, requires_grad=True), random(40, 24, requires_grad=True)
    y = ck_jit.torch.linear(x, weight)
    assert compiles() == 3
    y.backward(y.detach())
    assert compiles() == 3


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
