"""ROCm tensors made by hand, on a mock HIP and on a real one."""

import ctypes
import os
import subprocess
import sys

import numpy as np
import pytest

import ck_jit

CUDA, ROCM, METAL = 2, 10, 8
MEMCPY_DEFAULT, STREAM_NON_BLOCKING = 4, 1
MOCK = os.environ.get("CK_JIT_TEST_MOCK_HIP")


class Claimed:
    """Host memory that claims to be a GPU's, and notes the streams that it is asked for."""

    def __init__(self, shape, kind=ROCM, number=0):
        self.array, self.place, self.streams = np.zeros(shape, "e"), (kind, number), []

    def __dlpack_device__(self):
        return self.place

    def __dlpack__(self, stream, max_version):
        self.streams.append(stream)
        return self.array.__dlpack__()


def operands(**place):
    return [Claimed(shape, **place) for shape in ((3, 4), (4, 5), (3, 5))]


@pytest.mark.parametrize(
    "kind, stream, asked",
    [
        (ROCM, None, 0),
        (ROCM, 1, 0),
        (ROCM, 2, 0),
        (ROCM, 64, 64),
        (CUDA, None, 1),
        (CUDA, 0, 1),
        (CUDA, 2, 1),
        (CUDA, 64, 64),
    ],
)
def test_dlpack_numbers_the_default_stream_by_platform(kind, stream, asked):
    a, b, _ = operands(kind=kind)
    with pytest.raises(ck_jit.ArgumentError, match="columns must match"):
        ck_jit.gemm(b, a, stream=stream)
    assert a.streams == b.streams == [asked]


def test_wrong_devices_are_named():
    a, b, out = operands()
    with pytest.raises(ck_jit.ArgumentError, match="b is on hip:2, but a is on hip:0"):
        ck_jit.gemm(a, Claimed((4, 5), number=2))
    with pytest.raises(ck_jit.ArgumentError, match="out is on cuda:0, but a is on hip:0"):
        ck_jit.gemm(a, b, Claimed((3, 5), CUDA))
    with pytest.raises(ck_jit.ArgumentError, match="a is on DLPack's device type 8"):
        ck_jit.gemm(Claimed((3, 4), METAL), b)
    with pytest.raises(ck_jit.ArgumentError, match="on hip:0, but ck_jit's device is sim"):
        ck_jit.gemm(a, b, out, context=ck_jit.Context(device="sim:gfx942"))


def test_the_cuda_device_of_pytorch_for_rocm_is_hip(monkeypatch):
    torch = pytest.importorskip("torch")
    with torch._subclasses.FakeTensorMode():
        a = torch.empty(3, 4, device="cuda:0")
    monkeypatch.setattr(torch.version, "hip", "6.3")
    with pytest.raises(ck_jit.ArgumentError, match="b is on hip:1, but a is on hip:0"):
        ck_jit.gemm(a, Claimed((4, 5), number=1))


@pytest.mark.skipif(not MOCK, reason="CK_JIT_TEST_MOCK_HIP does not name the mock, as ctest does")
def test_launches():
    # In a process of its own, as a HIP that is loaded stays.
    subprocess.run([sys.executable, __file__], check=True, timeout=300)


def launch_on_the_mock():
    hip = ctypes.CDLL(MOCK)
    ck_jit.set_default_context(ck_jit.Context(device="hip"))
    device, stream = ctypes.c_int(), ctypes.c_void_p()

    def last_launch():
        assert hip.mock_hip_take_launches(ctypes.byref(device), ctypes.byref(stream)) > 0
        return device.value, stream.value, hip.mock_hip_take_stream_waits()

    ck_jit.gemm(*operands())
    assert last_launch() == (0, None, 1)

    hip.hipSetDevice(1)
    ck_jit.gemm(*operands(number=2), stream=0x1000)
    assert last_launch() == (2, 0x1000, 0)
    assert ck_jit.device_info() == ck_jit.DeviceInfo("hip", 1, "gfx1036", "AMD Radeon Graphics", 2)
    assert ck_jit.counters().loaded_kernels == 2

    with pytest.raises(ck_jit.Error, match="HIP could not switch to hip:99"):
        ck_jit.gemm(*operands(number=99))
    assert hip.hipGetLastError() == 0
    with pytest.raises(ck_jit.Error) as raised:
        ck_jit.gemm(*operands(number=7))
    assert raised.value.status == "unknown_target"
    assert ck_jit.device_info().index == 1
    with pytest.raises(ck_jit.ArgumentError, match="on the CPU, but ck_jit's device is hip"):
        ck_jit.gemm(np.zeros((3, 4)), np.zeros((4, 5)))

    hip.hipStreamBeginCapture(ctypes.c_void_p(0x1000), 0)
    ck_jit.gemm(*operands(number=2), stream=0x1000)
    assert hip.hipStreamEndCapture(ctypes.c_void_p(0x1000), ctypes.byref(ctypes.c_void_p())) == 0
    assert last_launch() == (2, 0x1000, 0)


@pytest.mark.skipif(
    os.environ.get("CK_JIT_TEST_DEVICE") != "hip", reason="CK_JIT_TEST_DEVICE is not hip"
)
def test_results_through_the_real_hip():
    """It needs no framework for ROCm, so AMD's simulator can run it too."""
    context = ck_jit.Context(device="hip")
    ck_jit.device_info(context=context)
    with open("/proc/self/maps") as maps:
        hip = ctypes.CDLL(next(line.split()[-1] for line in maps if "libamdhip64" in line))

    def copy(to, source):
        pointers = (ctypes.c_void_p(x.ctypes.data) for x in (to, source))
        assert hip.hipMemcpy(*pointers, ctypes.c_size_t(to.nbytes), MEMCPY_DEFAULT) == 0

    def upload(host):
        memory, tensor = ctypes.c_void_p(), Claimed(())
        assert hip.hipMalloc(ctypes.byref(memory), ctypes.c_size_t(host.nbytes)) == 0
        buffer = (ctypes.c_char * host.nbytes).from_address(memory.value)
        tensor.array = np.ndarray(host.shape, host.dtype, buffer, strides=host.strides)
        copy(tensor.array, host)
        return tensor

    rng = np.random.default_rng(0)
    own = ctypes.c_void_p()
    assert hip.hipStreamCreateWithFlags(ctypes.byref(own), STREAM_NON_BLOCKING) == 0
    for stream, k in ((None, 40), (own.value, 40), (None, 4100)):  # the last one splits k
        a, weight, bias = (rng.normal(size=x).astype("e") for x in ((2, 3, k), (24, k), 24))
        result = np.zeros((2, 3, 24), "f")
        out, options = upload(result), {"epilogue": "relu(acc + bias[n])", "context": context}
        ck_jit.gemm(
            upload(a), upload(weight.T), out, stream, operands={"bias": upload(bias)}, **options
        )
        assert hip.hipStreamSynchronize(own) == 0
        copy(result, out.array)
        np.testing.assert_allclose(result, (a.astype("d") @ weight.T + bias).clip(0), atol=1e-3)


if __name__ == "__main__":
    launch_on_the_mock()
