"""Fails if a test was skipped for a reason that this machine does not explain.

The arguments are JUnit reports, of ctest or pytest. Each excuse is checked here without the help of
ck_jit, whose own fault may be the cause: a broken search for ROCm would otherwise skip half the
tests, and pass.
"""

import argparse
import ctypes.util
import glob
import importlib.util
import os
import re
import shutil
import subprocess
import sys
import xml.etree.ElementTree as ElementTree
from pathlib import Path

TEMPORARY = "/tmp", "/var/tmp", "/dev/shm"


def fails(*command, text=""):
    return subprocess.run(command, input=text.encode(), capture_output=True).returncode != 0


def lacks_header(*names):
    return any(fails("c++", "-E", "-xc++", "-", text=f"#include <{name}>") for name in names)


def lacks_cuda():
    return not (
        shutil.which("nvcc") or os.environ.get("CUDA_PATH") or ctypes.util.find_library("nvrtc")
    )


def gpu_count():
    return len(glob.glob("/dev/nvidia[0-9]*") + glob.glob("/dev/kfd"))


def rocm_is_before(rocm, major):
    folders = [rocm] if rocm else ["/opt/rocm", "/usr"]
    files = [x for top in folders for x in Path(top).glob("lib*/**/libhiprtc.so.[0-9]")]
    return any(int(file.suffix[1:]) < major for file in files)


def excuses(rocm):
    """For each pattern of a skip's name and reason, what must be true of the machine."""
    device = os.environ.get("CK_JIT_TEST_DEVICE", "")
    return {
        r"tools/test --all": lambda: not os.environ.get("CK_JIT_TEST_ALL"),
        r"there is no GPU|NVIDIA's driver|it needs a GPU": lambda: gpu_count() == 0 or not device,
        r"it needs two GPUs": lambda: gpu_count() < 2 or not device,
        r"there is a GPU|the device is a GPU": lambda: gpu_count() > 0,
        r"CK_JIT_TEST_DEVICE is not hip": lambda: device != "hip",
        r"is not NVIDIA's": lambda: not device.startswith("cuda"),
        r"not know the target gfx950": lambda: rocm_is_before(rocm, 7),
        r"not know the target gfx(1153|1250)": lambda: rocm_is_before(rocm, 8),
        r"not know the target gfx936": lambda: "dtk" not in rocm.lower(),  # Hygon's ROCm
        r"this compiler has no such flag": lambda: rocm_is_before(rocm, 7),
        r"HIP's headers": lambda: lacks_header("hip/hip_version.h"),
        r"comgr's header": lambda: lacks_header("amd_comgr/amd_comgr.h"),
        r"hipblaslt\.h is not": lambda: lacks_header("hipblaslt/hipblaslt-version.h"),
        r"miopen\.h is not": lambda: lacks_header("miopen/miopen.h"),
        r"rocblas\.h is not": lambda: lacks_header("rocblas/rocblas.h"),
        r"cublasLt\.h is not|cuda\.h is not|NVRTC|for sm_\d": lacks_cuda,
        r"this clang has no waits": lambda: not shutil.which("clang-22"),
        r"cannot mount": lambda: fails("unshare", "-rm", "mount", "-t", "tmpfs", "none", "/mnt"),
        r"lies in a temporary folder": lambda: any(map(Path.cwd().is_relative_to, TEMPORARY)),
        r"could not import 'cupy'": lambda: not importlib.util.find_spec("cupy"),
        r"vLLM is not installed": lambda: not importlib.util.find_spec("vllm"),
        r"only AMD loads": lambda: device.startswith("cuda"),
        r"only Hopper (shifts|transposes)": lambda: device != "cuda",
        r"could not be downloaded": lambda: True,  # any network may fail
        r"there is no hipcc": lambda: not shutil.which("hipcc"),
        r"there is no rpmbuild": lambda: not shutil.which("rpmbuild"),
    }


def skips(report):
    for case in ElementTree.parse(report).iter("testcase"):
        if (skipped := case.find("skipped")) is not None:
            parts = skipped.get("message"), skipped.text, case.findtext("system-out")
            yield case.get("name"), " ".join(" ".join(filter(None, parts)).split())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reports", nargs="+", type=Path)
    parser.add_argument("--rocm", default="", help="the folder of the ROCm that was used")
    options = parser.parse_args()

    table = excuses(options.rocm)
    found = [skip for report in options.reports for skip in skips(report)]
    unexplained = [
        f"{name}: {reason}"
        for name, reason in found
        if not any(re.search(pattern, reason) and holds() for pattern, holds in table.items())
    ]
    if unexplained:
        sys.exit("Skipped, though nothing on this machine explains it:\n" + "\n".join(unexplained))
    print(f"This machine explains each of the {len(found)} skips.")


if __name__ == "__main__":
    main()
