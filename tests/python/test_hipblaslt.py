"""hipBLASLt's functions in libck_jit_blas.so, with no such library behind them."""

import contextlib

import ml_dtypes
import numpy as np
import pytest

from blas_client import (
    AS_IT_IS,
    MARKS,
    TRANSPOSED,
    assert_near,
    call,
    generator,
    ld,
    matrix,
    stride,
    wide,
)

pytestmark = MARKS
FP8 = ml_dtypes.float8_e4m3fn
CODES = {np.dtype(x): code for x, code in (("f4", 0), ("f2", 2), ("i1", 3), ("i4", 10), (FP8, 28))}
ATTRIBUTES = {
    "trans_a": 0, "epilogue": 2, "bias": 3, "a_scale": 5, "b_scale": 6, "d_scale": 8, "aux": 10,
    "aux_ld": 11, "pointer_mode": 13, "amax": 14, "a_mode": 31, "b_mode": 32,
}  # fmt: skip
COMPUTE_F32, COMPUTE_I32, NOT_SUPPORTED = 2, 9, 7
M, N, K = 5, 7, 64


def make(stack, kind, *arguments, attributes=()):
    made = np.zeros(1, np.uint64)
    assert call(f"hipblasLt{kind}Create", made, *arguments) == 0
    stack.callback(call, f"hipblasLt{kind}Destroy", int(made[0]))
    for name, x in dict(attributes).items():
        value = np.array([x.ctypes.data if isinstance(x, np.ndarray) else x])
        assert call(f"hipblasLt{kind}SetAttribute", int(made[0]), name, value, value.nbytes) == 0
    return int(made[0])


def matmul(a, b, d, alpha=1, beta=0, c=None, **settings):
    """a.T @ b, with the calls that PyTorch makes."""
    scalar = np.dtype("i4" if d.dtype == "i4" else "f4")
    attributes = {ATTRIBUTES[x]: y for x, y in {"trans_a": TRANSPOSED, **settings}.items()}
    c = d if c is None else c
    with contextlib.ExitStack() as stack:
        handle, preference = make(stack, ""), make(stack, "MatmulPreference", attributes={1: 4096})
        compute = COMPUTE_I32 if scalar == "i4" else COMPUTE_F32
        operation = make(stack, "MatmulDesc", compute, CODES[scalar], attributes=attributes)
        of_a, of_b, of_c, of_d = layouts = [
            make(
                stack, "MatrixLayout", CODES[x.dtype], *x.shape[-2:], ld(x),
                attributes={0: len(x), 1: stride(x)} if x.ndim == 3 else {},
            )
            for x in (a, b, c, d)
        ]  # fmt: skip
        choice, count = np.zeros(56, np.uint8), np.zeros(1, np.int32)
        asked = handle, operation, *layouts, preference, 1, choice, count
        if status := call("hipblasLtMatmulAlgoGetHeuristic", *asked):
            return status
        assert count == 1
        alpha, beta, workspace = (
            np.array(alpha, scalar),
            np.array(beta, scalar),
            np.zeros(1024, "f4"),
        )
        given = alpha, a, of_a, b, of_b, beta, c, of_c, d, of_d, choice, workspace, 4096, 0
        return call("hipblasLtMatmul", handle, operation, *given)


def gelu(x):
    return x / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3)))


@pytest.mark.parametrize(
    ("code", "function"), [(4, lambda x: x), (6, lambda x: x * (x > 0)), (36, gelu)]
)
def test_a_batch_with_a_bias(code, function):
    a, b, c, d = (matrix(*shape, "f2", 2) for shape in ((K, M), (K, N), (M, N), (M, N)))
    bias = matrix(M, 1, "f2")
    assert matmul(a, b, d, 0.5, 2, c, epilogue=code, bias=bias) == 0
    assert_near(d, function(wide(a, TRANSPOSED) @ wide(b) / 2 + 2 * wide(c) + bias))


def test_what_the_gelu_read_is_kept():
    a, b, d, aux = (matrix(*shape, "f4") for shape in ((M, K), (K, N), (M, N), (M, N)))
    assert matmul(a, b, d, trans_a=AS_IT_IS, epilogue=160, aux=aux, aux_ld=ld(aux)) == 0
    assert_near(aux, wide(a) @ wide(b))
    assert_near(d, gelu(wide(aux)))


@pytest.mark.parametrize(("mode", "alpha"), [(1, 3), (4, np.arange(M))])
def test_factors_on_the_device(mode, alpha):
    a, b, d = (matrix(*shape, "f4") for shape in ((K, M), (K, N), (M, N)))
    expected = np.reshape(alpha, (-1, 1)) * (wide(a, TRANSPOSED) @ wide(b)) + 2 * d
    assert matmul(a, b, d, alpha, 2, pointer_mode=mode) == 0
    assert_near(d, expected)


@pytest.mark.parametrize("mode", [0, 2, 3])
def test_scales_by_tensor_block_and_line(mode):
    a, b, d = matrix(K, M, FP8), matrix(K, N, FP8), matrix(M, N, "f4")
    scales, scaled = [], []
    for x in (a, b):
        shape = {0: (1, 1), 2: (x.shape[1], K // 32), 3: (x.shape[1], 1)}[mode]
        exponents = generator.integers(-2, 3, shape)
        scales.append(
            (exponents + 127).astype("u1") if mode == 2 else np.exp2(exponents, dtype="f4")
        )
        scaled.append(wide(x) * np.exp2(exponents).repeat(K // shape[1], 1).T)
    amax, half, expected = np.full(1, 1e9, "f4"), np.full(1, 0.5, "f4"), scaled[0].T @ scaled[1]
    settings = {"a_scale": scales[0], "b_scale": scales[1], "a_mode": mode, "b_mode": mode}
    assert matmul(a, b, d, **settings, d_scale=half, amax=amax) == 0
    assert_near(d, expected / 2)
    assert_near(amax, np.abs(expected).max())


def test_integers():
    a, b = (np.asfortranarray(generator.integers(-99, 99, (K, n), "i1")) for n in (M, N))
    d = np.zeros((M, N), "i4", order="F")
    assert matmul(a, b, d) == 0
    assert (d == wide(a, TRANSPOSED) @ wide(b)).all()


def test_what_is_not_served_says_so():
    a, b, d = (matrix(*shape, "f4") for shape in ((K, M), (K, N), (M, N)))
    gradient_of_gelu = 192
    assert matmul(a, b, d, epilogue=gradient_of_gelu) == NOT_SUPPORTED
    assert matmul(a, b[1:], d) == NOT_SUPPORTED
