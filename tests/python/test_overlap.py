"""Written tensors that share memory with others, and views that only interleave."""

import numpy as np
import pytest

import ck_jit
from support import needs_sim

pytestmark = needs_sim

SIZE = 4
SHAPES = {"out": (SIZE, SIZE), "h": (SIZE, SIZE), "bias": (SIZE,), "b_scale": (1, SIZE)}
NAMES = ["a", "b", "c", "b_scale", "bias", "out", "h"]


def fused(a, b, c, b_scale, bias, out, h):
    options = {"epilogue": "2 * save(h[m,n], acc + bias[n])", "operands": {"bias": bias, "h": h}}
    ck_jit.gemm(a, b, out, c=c, b_scale=b_scale, **options)


@pytest.mark.parametrize("written", ["out", "h"])
def test_exactly_the_views_that_share_an_element_are_refused(written):
    generator = np.random.default_rng(0)
    outcomes = set()
    for other in [x for x in NAMES if x != written] * 25:
        tensors = {
            x: generator.integers(1, 4, SHAPES.get(x, (SIZE, SIZE))).astype("f") for x in NAMES
        }
        memory = generator.integers(1, 4, 64).astype("f")
        for name in (written, other):
            shape = tensors[name].shape
            strides = (4 * generator.choice([4, 8, 8, 12]), 4)[-len(shape) :]
            start = 2 * generator.integers(8)
            tensors[name] = np.lib.stride_tricks.as_strided(memory[start:], shape, strides)
        x = {name: y.copy() for name, y in tensors.items()}
        same = tensors[written].__array_interface__ == tensors[other].__array_interface__
        refused = np.shares_memory(tensors[written], tensors[other]) and not (same and other == "c")
        outcomes.add((refused, np.may_share_memory(tensors[written], tensors[other])))
        if refused:
            with pytest.raises(
                ck_jit.ArgumentError, match="is written, but shares memory"
            ) as error:
                fused(**tensors)
            assert {written, other} <= set(str(error.value).replace("'", "").split())
            assert np.array_equal(tensors[written], x[written])
        else:
            fused(**tensors)
            expected = x["a"] @ x["b"] * x["b_scale"] + x["c"] + x["bias"]
            assert np.array_equal(tensors["h"], expected)
            assert np.array_equal(tensors["out"], 2 * expected)
    assert outcomes == {(True, True), (False, True), (False, False)}


def test_batches_are_compared_whole():
    memory, b = np.ones((3, 4, 8), "f"), np.ones((2, 4, 4), "f")
    for weights in (b, b[0]):
        with pytest.raises(ck_jit.ArgumentError, match="out is written, but shares memory with a"):
            ck_jit.gemm(memory[:-1, :, :4], weights, memory[1:, :, :4])
        assert (ck_jit.gemm(memory[:-1, :, :4], weights, memory[1:, :, 4:]) == 4).all()


def test_members_of_a_result_may_interleave():
    out = np.lib.stride_tricks.as_strided(np.zeros(24, "f"), (2, 2, 4), (48, 32, 4))
    assert (ck_jit.gemm(np.ones((2, 2, 4), "f"), np.ones((4, 4), "f"), out) == 4).all()


def test_offsets_may_not_lie_in_the_result():
    out = np.zeros((4, 4), "f")
    a, b, offsets = np.ones((4, 4), "f"), np.ones((2, 4, 4), "f"), out[3, 1:].view("i")
    with pytest.raises(ck_jit.ArgumentError, match="shares memory with group_offsets"):
        ck_jit.gemm(a, b, out, group_offsets=offsets)
