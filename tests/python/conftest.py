"""The tests run on the GPU that PyTorch sees, and on `sim` if it sees none."""

import atexit
import os
import shutil
import tempfile

import pytest
import torch

if not torch.cuda.is_available():
    os.environ.setdefault("CK_JIT_DEVICE", "sim:gfx942")
if "CK_JIT_CACHE" not in os.environ:
    os.environ["CK_JIT_CACHE"] = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, os.environ["CK_JIT_CACHE"])
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
pytest.register_assert_rewrite("support", "derivatives")


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)
