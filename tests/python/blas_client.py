"""Calls libck_jit_blas.so as a C program would, on NumPy's memory."""

import ctypes
import os

import numpy as np
import pytest

from support import needs_sim

PATH, MOCK = os.environ.get("CK_JIT_TEST_BLAS"), os.environ.get("CK_JIT_TEST_MOCK_ROCBLAS")
MARKS = [needs_sim, pytest.mark.skipif(not PATH, reason="only ctest names the libraries")]
AS_IT_IS, TRANSPOSED, CONJUGATED = 111, 112, 113
generator = np.random.default_rng(0)


def call(name, *arguments):
    """An array is passed by its address, and an integer fills a register."""
    ctypes.CDLL(MOCK)
    values = [x.ctypes.data if isinstance(x, np.ndarray) else x for x in arguments]
    return getattr(ctypes.CDLL(PATH), name)(*map(ctypes.c_void_p, values))


def matrix(rows, columns, dtype, *batch):
    """Column-major, with gaps between its columns."""
    parts = generator.uniform(-1, 1, (2, *batch, columns, rows + 2))
    values = parts[0] + 1j * parts[1] if np.dtype(dtype).kind == "c" else parts[0]
    return values.astype(dtype)[..., :rows].swapaxes(-1, -2)


def ld(x):
    return x.strides[-1] // x.itemsize


def stride(x):
    return x.strides[0] // x.itemsize


def wide(x, operation=AS_IT_IS):
    x = x.astype(complex if x.dtype.kind == "c" else float)
    return (
        x
        if operation == AS_IT_IS
        else (x.conj() if operation == CONJUGATED else x).swapaxes(-1, -2)
    )


def assert_near(actual, expected):
    bound = 32 * np.finfo(actual.dtype).eps * np.abs(expected).max()
    np.testing.assert_allclose(actual, expected, rtol=0, atol=bound)
