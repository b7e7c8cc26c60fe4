"""The fitter finds a model's constants in its source, so a change of their form can break it."""

import os
import random
import re
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "benchmarks/fit_costs.py"
MODULE = os.environ.get("CK_JIT_TEST_ESTIMATES")

pytestmark = pytest.mark.skipif(not MODULE, reason="CK_JIT_TEST_ESTIMATES names no module")


def write_slow_card(path, arch, units, dtype):
    """It is bound by memory at 1 TB/s, which is far less than any of the models expects."""
    rng, size = random.Random(1), 8 if dtype == "f64" else 2
    lines = ["arch,cus,dtype,scales,out_dtype,layout,batch,m,n,k,microseconds"]
    for _ in range(24):
        n, k = (128 * rng.randint(24, 96) for _ in "nk")
        lines.append(
            f"{arch},{units},{dtype},none,{dtype},rcr,1,8,{n},{k},{4 + n * k * size / 1e6}"
        )
    path.write_text("\n".join(lines))


@pytest.mark.parametrize(
    ("model", "card"),
    [
        ("portable", ("gfx942", 304, "bf16")),
        ("nvidia", ("compute_80", 132, "bf16")),
        ("f64", ("sm_90", 132, "f64")),
        ("hopper", ("sm_90", 132, "bf16")),
    ],
)
def test_each_model_is_fitted_to_a_slower_card(model, card, tmp_path):
    write_slow_card(tmp_path / "times.csv", *card)
    command = [sys.executable, SCRIPT, "--model", model, "--module", MODULE, tmp_path / "times.csv"]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    as_built, fitted = map(float, re.findall(r"([\d.]+) \(24\)", output))
    assert as_built < 0.6
    assert fitted == pytest.approx(1, abs=0.1)
