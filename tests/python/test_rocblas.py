"""rocBLAS's functions in libck_jit_blas.so, and `ck-jit run`."""

import itertools
import json
import signal
import subprocess
import sys

import numpy as np
import pytest

from blas_client import (
    AS_IT_IS,
    CONJUGATED,
    MARKS,
    MOCK,
    TRANSPOSED,
    assert_near,
    call,
    ld,
    matrix,
    stride,
    wide,
)

pytestmark = MARKS
TYPES = {"h": np.float16, "s": np.float32, "d": np.float64, "c": np.complex64, "z": np.complex128}
F16, F32, INVALID_SIZE, SIZE_UNCHANGED = 150, 151, 4, 10
UPPER, LOWER, NON_UNIT, UNIT, LEFT, RIGHT = 121, 122, 131, 132, 141, 142


def handle(scalars_on_device=0, asks_for_sizes=0):
    return np.array([0, 0, scalars_on_device, 0, asks_for_sizes], np.int32)


def pointers(members):
    return np.array([x.ctypes.data for x in members], np.uint64)


def check_gemm(letter, sizes, operations, state, factors=(0.5 + 1j, -2 + 0.5j)):
    (m, n, k), (of_a, of_b), dtype = sizes, operations, TYPES[letter]
    alpha, beta = (np.array(x if letter in "cz" else x.real, dtype) for x in factors)
    a = matrix(*((m, k) if of_a == AS_IT_IS else (k, m)), dtype)
    b = matrix(*((k, n) if of_b == AS_IT_IS else (n, k)), dtype)
    c = matrix(m, n, dtype)
    expected = alpha * wide(a, of_a) @ wide(b, of_b) + beta * wide(c)
    if beta == 0:
        c[:] = np.nan
    arguments = of_a, of_b, m, n, k, alpha, a, ld(a), b, ld(b), beta, c, ld(c)
    assert call(f"rocblas_{letter}gemm", state, *arguments) == 0
    assert_near(c, expected)


@pytest.mark.parametrize("letter", TYPES)
def test_gemm(letter):
    for operations in ((AS_IT_IS, TRANSPOSED), (CONJUGATED, AS_IT_IS)):
        check_gemm(letter, (5, 7, 9), operations, handle())


@pytest.mark.parametrize("letter", "sc")
def test_scalars_on_the_device(letter):
    for factors in ((2, 3), (2, 0), (0, 3)):
        check_gemm(letter, (5, 7, 9), (AS_IT_IS, CONJUGATED), handle(1), factors)


@pytest.mark.parametrize("sizes", [(2050, 2, 3), (2, 2050, 3), (3, 2, 1030)])
def test_a_complex_product_of_several_panels(sizes):
    check_gemm("c", sizes, (AS_IT_IS, CONJUGATED), handle())


@pytest.mark.parametrize(("letter", "suffix"), [("s", "_64"), ("c", "")])
def test_batches(letter, suffix):
    dtype = TYPES[letter]
    a, b, c = matrix(5, 9, dtype, 3), matrix(7, 9, dtype, 3), matrix(5, 7, dtype, 3)
    one, expected = np.ones(1, dtype), wide(a) @ wide(b, TRANSPOSED)
    start = handle(), AS_IT_IS, TRANSPOSED, 5, 7, 9, one
    strided = a, ld(a), stride(a), b, ld(b), stride(b), 0 * one, c, ld(c), stride(c), 3
    assert call(f"rocblas_{letter}gemm_strided_batched{suffix}", *start, *strided) == 0
    assert_near(c, expected)
    for count, order in enumerate(((0, 1, 2), (1, 0, 2)), 2):
        of_a, of_b, of_c = (pointers(x[i] for i in order) for x in (a, b, c))
        listed = of_a, ld(a), of_b, ld(b), one, of_c, ld(c), 3
        assert call(f"rocblas_{letter}gemm_batched{suffix}", *start, *listed) == 0
        assert_near(c, count * expected)


def test_c_apart_from_d_and_a_query_that_launches_nothing():
    a, b, c = matrix(5, 9, "f2"), matrix(9, 7, "f2"), matrix(5, 7, "f4")
    d, one = np.zeros((5, 7), "f4", order="F"), np.ones(1, "f4")
    arguments = AS_IT_IS, AS_IT_IS, 5, 7, 9, one, a, F16, ld(a), b, F16, ld(b), one, c, F32, ld(c)
    arguments += d, F32, 5, F32, 0, 0, 0
    assert call("rocblas_gemm_ex", handle(asks_for_sizes=1), *arguments) == SIZE_UNCHANGED
    assert not d.any()
    assert call("rocblas_gemm_ex", handle(), *arguments) == 0
    assert_near(d, wide(a) @ wide(b) + c)


def test_a_bad_call_gets_the_status_of_rocblas():
    x, one = matrix(5, 5, "f4"), np.ones(1, "f4")
    before, arguments = x.copy(), (AS_IT_IS, AS_IT_IS, 5, 5, 5, one, x, 4, x, 7, one, x, 7)
    assert call("rocblas_sgemm", handle(), *arguments) == INVALID_SIZE
    assert (x == before).all()


@pytest.mark.parametrize("size", [5, 140])
def test_trsm_reads_only_its_triangle(size):
    for side, fill, operation in itertools.product(
        (LEFT, RIGHT), (UPPER, LOWER), (AS_IT_IS, TRANSPOSED)
    ):
        diagonal = UNIT if (side == LEFT) == (fill == UPPER) else NON_UNIT
        stored, alpha = matrix(size, size, "f4"), np.full(1, 2, "f4")
        stored[:] = stored / size + 2 * np.eye(size)
        triangle = (np.triu if fill == UPPER else np.tril)(wide(stored))
        stored[triangle == 0] = np.nan
        if diagonal == UNIT:
            np.fill_diagonal(triangle, 1)
            np.fill_diagonal(stored, np.nan)
        x = matrix(*((size, 3) if side == LEFT else (3, size)), "f4")
        inverse = np.linalg.inv(wide(triangle, operation))
        expected = 2 * (inverse @ x if side == LEFT else x @ inverse)
        problem = side, fill, operation, diagonal, *x.shape, alpha
        arrays = pointers([stored]), ld(stored), pointers([x]), ld(x), 1
        assert call("rocblas_strsm_batched", handle(), *problem, *arrays) == 0
        assert_near(x, expected)


def run(*arguments, **settings):
    command = ["ck-jit", "run", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False, **settings)


def client(statements):
    """It loads rocBLAS for itself alone, as a Python module does."""
    start = f"from ctypes import *; rocblas, program = CDLL({MOCK!r}), CDLL(None); "
    return "--", sys.executable, "-c", start + statements


def test_a_program_is_served_recorded_and_summed_up(tmp_path):
    done = run("--summary", "--record", "seen.jsonl", *client("""
program.rocblas_initialize()
state, one, a, c = (c_int * 5)(), pointer(c_float(1)), (c_float * 4)(1, 2, 3, 4), (c_float * 4)()
print([program.rocblas_sgemm(state, 111, 111, m, 2, 2, one, a, 2, a, 2, one, c, 2) for m in (2, 3)], c[0])
"""), cwd=tmp_path)  # fmt: skip
    assert (done.returncode, done.stdout) == (0, "[0, 4] 7.0\n")
    assert done.stderr == (
        "ck_jit: rocblas_sgemm: 1 served, 1 passed on (the leading dimension of A is too small)\n"
    )
    assert json.loads((tmp_path / "seen.jsonl").read_text())["dtype"] == "f32"


def test_an_abort_names_its_routine():
    done = run(*client("rocblas.rocblas_ssyrk()"))
    assert done.returncode == -signal.SIGABRT
    assert "rocBLAS is aborting in rocblas_ssyrk" in done.stderr


def test_the_program_keeps_its_status_signals_arguments_and_preloads(monkeypatch):
    monkeypatch.setenv("LD_PRELOAD", MOCK)
    done = run("--summary", "--", "sh", "-c", 'echo "$1 $LD_PRELOAD"; exit 7', "sh", "--help")
    assert (done.returncode, done.stderr) == (7, "")
    assert done.stdout.startswith(f"--help {MOCK}:")
    assert run("--", "sh", "-c", "kill $$").returncode == -signal.SIGTERM
    assert run("--", "no-such-program").returncode == 127
    assert "after --" in run("true").stderr
