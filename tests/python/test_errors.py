"""Each bad call says what is wrong with which argument, and none reaches a kernel."""

import pickle

import numpy as np
import pytest
import torch

import ck_jit


def zeros(*shape, dtype=np.float32):
    return np.zeros(shape, dtype)


A, B, OUT = zeros(3, 4), zeros(4, 5), zeros(3, 5)
SQUARE, LONG = zeros(4, 4), zeros(32)
BYTES = {"a": zeros(3, 256, dtype=np.int8), "b": zeros(256, 5, dtype=np.int8)}
OFFSETS = zeros(3, dtype=np.int32)
HALVES = zeros(3, 64, dtype=np.float16)
BIASED = {"epilogue": "acc + bias[n]"}
READ_ONLY = zeros(3, 5)
READ_ONLY.flags.writeable = False

BAD_CALLS = [
    (
        {"b": zeros(6, 5)},
        r"a has the shape \(3, 4\) and b has \(6, 5\), but a's 4 columns must match",
    ),
    ({"a": zeros(4)}, r"a has the shape \(4,\), but must be a matrix"),
    ({"a": zeros(2, 3, 4), "b": zeros(3, 4, 5)}, "batches do not broadcast"),
    ({"out": zeros(5, 3)}, r"out has the shape \(5, 3\), but must have \(3, 5\)"),
    ({"a": zeros(2, 3, 4), "out": OUT}, r"out has the shape \(3, 5\), but must have \(2, 3, 5\)"),
    ({"c": zeros(5)}, r"c has the shape \(5,\), but must have \(3, 5\)"),
    ({"beta": 1}, "there is no c"),
    ({"a": zeros(6, 8)[::2, ::2]}, r"a has unusable strides, \(16, 2\) for the shape \(3, 4\)"),
    ({"b": B[::-1]}, r"b has unusable strides, \(-5, 1\)"),
    ({"a": zeros(2, 3, 4)[::-1]}, "a has unusable strides.*none may be negative"),
    ({"b": np.broadcast_to(zeros(5), (4, 5))}, r"b has unusable strides, \(0, 1\)"),
    ({"a": zeros(2, 1, 2, 3, 4), "b": zeros(2, 1, 4, 5)}, "unusable strides.*3 levels of batch"),
    (
        {"a": zeros(2, 3, 4), "out": np.lib.stride_tricks.as_strided(LONG, (2, 3, 5), (20, 20, 4))},
        "out has unusable strides.*its elements overlap",
    ),
    ({"a": SQUARE, "b": zeros(4, 4), "out": SQUARE}, "out is written, but shares memory with a"),
    ({"a": LONG[:12].reshape(3, 4), "out": LONG[11:26].reshape(3, 5)}, "shares memory with a"),
    ({"a": zeros(4, 4), "b": zeros(4, 4), "out": SQUARE, "c": SQUARE.T}, "shares memory with c"),
    ({"out": READ_ONLY}, "out is read-only"),
    ({"a": zeros(3, 4, dtype=np.int64)}, "a has the type int64, but ck_jit takes only float64"),
    ({"a": zeros(3, 4, dtype=">f4")}, "a cannot be read through DLPack"),
    ({"b": zeros(4, 5, dtype=np.float64)}, "A is f32 and B is f64"),
    ({"out": OUT, "out_dtype": np.float16}, "out has the type f32, but out_dtype is f16"),
    ({"out_dtype": "half-ish"}, "out_dtype has the type half-ish"),
    ({"out_dtype": "u4"}, "D cannot be u4"),
    ({"out_dtype": "bf16"}, "bfloat16, which numpy lacks"),
    ({"a": torch.zeros(3, 4, device="meta")}, "a is on the device meta"),
    ({"a": torch.zeros(3, 4).to_sparse()}, "a is sparse"),
    ({"b": torch.zeros(4, 5, requires_grad=True)}, "b requires a gradient"),
    ({"stream": 0x1000}, "a stream is given, but the tensors are on the CPU"),
    ({"stream": -1}, "no stream's handle"),
    ({"dynamic": "mx"}, "dynamic is 'mx'"),
    ({"math": "fast"}, "math: 'fast' is not one of"),
    ({"epilogue": "gleu(acc)"}, "column 1: no function 'gleu'"),
    ({"epilogue": "acc; m=9"}, "column 4"),
    ({"math": "standard; m=9"}, "no field may hold a ';'"),
    ({"epilogue": "acc\0 + 1"}, "null character"),
    ({"epilogue": "swiglu"}, "a gated b has an even number of columns"),
    ({"operands": {"bias": zeros(5)}}, "does not use the operand 'bias'"),
    (BIASED | {"operands": {"bias": 1.0}}, r"'bias' is a number, but is used as bias\[n\]"),
    (
        BIASED | {"operands": {"bias": zeros(3)}},
        r"'bias' has the shape \(3,\), but must have \(5,\)",
    ),
    (BIASED | {"operands": {"bias": zeros(10)[::2]}}, "'bias' has unusable strides.*no gaps"),
    ({"epilogue": "acc * s", "operands": {"s": zeros(5)}}, r"'s' has the shape \(5,\)"),
    ({"epilogue": "save(h[m,n], acc)", "operands": {"h": READ_ONLY}}, "'h' is read-only"),
    (BYTES | {"a_scale": zeros(5, 1)}, r"a_scale has the shape \(5, 1\).*\(3, 1\) for channels"),
    (
        BYTES | {"b_scale": zeros(3, 5)},
        r"b_scale has the shape \(3, 5\).*\(ceil\(256 / size\), 5\)",
    ),
    (BYTES | {"b_scale": zeros(16, 5)}, "a power of two from 32"),
    (BYTES | {"a_scale": zeros(3, 4)[:, :2]}, "a_scale has unusable strides"),
    (
        BYTES | {"a": zeros(2, 3, 256, dtype=np.int8), "a_scale": zeros(3, 1)},
        "a_scale.*one matrix for each distinct matrix of a",
    ),
    (
        BYTES | {"a": zeros(2, 3, 256, dtype=np.int8), "a_scale": zeros(2, 1, 1)},
        "a whole batch shares",
    ),
    (BYTES | {"b_zero": zeros(1, 5)}, "b_zero must have the type and the shape of b_scale"),
    ({"a": HALVES, "b": zeros(8, 5, dtype=np.int32)}, "4-bit elements must be contiguous along k"),
    (
        {
            "a": HALVES,
            "b": zeros(5, 8, dtype=np.int32).T,
            "b_scale": zeros(2, 5),
            "b_zero": zeros(5, 2).T,
        },
        "b_zero.*must lie like b_scale",
    ),
    ({"a": zeros(2, 3, 4), "group_offsets": OFFSETS}, r"groups need \(m, k\), and"),
    (
        {"b": zeros(3, 4, 5), "group_offsets": OFFSETS},
        r"group_offsets has the shape \(3,\).*\(4,\)",
    ),
    ({"b": zeros(2, 4, 5), "group_offsets": zeros(3)}, "must be int32"),
    ({"b": zeros(4, 4, 5)[::2], "group_offsets": OFFSETS}, "b has.*one matrix for each group"),
    (
        {"b": zeros(2, 4, 5), "group_offsets": OFFSETS, "b_scale": zeros(1)},
        "start with the 2 groups",
    ),
]


@pytest.mark.parametrize("arguments, message", BAD_CALLS, ids=range(len(BAD_CALLS)))
def test_bad_arguments(arguments, message):
    with pytest.raises(ck_jit.ArgumentError, match=message) as raised:
        ck_jit.gemm(**{"a": A, "b": B} | arguments)
    assert isinstance(raised.value, ValueError)
    assert raised.value.status == "invalid_argument"
    assert str(pickle.loads(pickle.dumps(raised.value))) == str(raised.value)


@pytest.mark.parametrize(
    "arguments, message",
    [
        ({"a": [[1.0]]}, "a must be a DLPack tensor, not list"),
        ({"alpha": "2"}, "alpha must be a number"),
        ({"stream": "default"}, "stream must be"),
        ({"context": {}}, "context must be a ck_jit.Context"),
        (BIASED | {"operands": {"bias": None}}, "'bias' must be a DLPack tensor"),
    ],
)
def test_arguments_of_the_wrong_kind(arguments, message):
    with pytest.raises(TypeError, match=message):
        ck_jit.gemm(**{"a": A, "b": B} | arguments)


def test_a_missing_operand():
    with pytest.raises(ck_jit.ArgumentError, match="'bias' is missing"):
        ck_jit.gemm(A, B, **BIASED, context=ck_jit.Context(device="sim:gfx942"))


WORDS, SCALES = zeros(8, 16, dtype=np.int32), zeros(2, 16)


@pytest.mark.parametrize(
    "arguments, message",
    [
        (("gguf", WORDS, SCALES), "format is 'gguf'"),
        (("awq", WORDS, SCALES), r"need floats of \(8 / size, 128\)"),
        (("gptq", zeros(8, 16), SCALES), "qweight is f32"),
        (("gptq", zeros(16, 8, dtype=np.int32).T, SCALES), "qweight has unusable strides"),
        (
            ("gptq", WORDS, SCALES, WORDS),
            r"qzeros is i32 of \(8, 16\), but must be i32 of \(2, 2\)",
        ),
        (("gptq", WORDS, SCALES, None, zeros(64, dtype=np.int32)), "activation order"),
    ],
)
def test_bad_checkpoints(arguments, message):
    with pytest.raises(ck_jit.ArgumentError, match=message):
        ck_jit.pack_weights(*arguments)
