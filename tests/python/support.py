import contextlib

import pytest
import torch

import ck_jit

HAS_GPU = torch.cuda.is_available()
DEVICE = "cuda" if HAS_GPU else "cpu"

needs_gpu = pytest.mark.skipif(not HAS_GPU, reason="there is no GPU")
needs_sim = pytest.mark.skipif(HAS_GPU, reason="it computes on the CPU, and the device is a GPU")

# Of the largest value: a few roundings of the result's type.
TOLERANCES = {
    torch.float64: 1e-12,
    torch.float32: 1e-5,
    torch.float16: 2e-3,
    torch.bfloat16: 1.6e-2,
    torch.float8_e4m3fn: 8e-2,
    torch.int32: 0,
}


def random(*shape, dtype=torch.float32, requires_grad=False):
    if dtype == torch.int8:
        return torch.randint(-100, 100, shape, dtype=dtype, device=DEVICE)
    return torch.randn(shape, device=DEVICE).to(dtype).requires_grad_(requires_grad)


def factors(*shape, dtype=torch.float32):
    return (torch.rand(shape, device=DEVICE) + 0.5).to(dtype)


def spread(scale, rows, columns, row_size, column_size):
    """A factor for each element, in float64."""
    each = scale.double().repeat_interleave(row_size, -2).repeat_interleave(column_size, -1)
    return each[..., :rows, :columns]


def assert_close(actual, expected, dtype=None):
    assert actual.shape == expected.shape
    if expected.numel() > 0:
        bound = TOLERANCES[dtype or actual.dtype] * expected.double().abs().max().item()
        assert (actual.double() - expected.double()).abs().max().item() <= bound


def capture(step):
    """A graph of the step, after one run to warm it, and the tensors that each replay writes."""
    side, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        step()
    with torch.cuda.graph(graph, stream=side):
        return graph, step()


class Foreign:
    """A tensor of a framework that ck_jit does not know."""

    def __init__(self, tensor):
        self.__dlpack__ = tensor.__dlpack__
        self.__dlpack_device__ = tensor.__dlpack_device__


@contextlib.contextmanager
def default_context(**options):
    ck_jit.set_default_context(ck_jit.Context(**options))
    try:
        yield
    finally:
        ck_jit.set_default_context(None)
