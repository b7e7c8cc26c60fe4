"""The fitter finds a model's constants in its source, so a change of their form can break it."""

import json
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


def fit(model, path, *options):
    command = [sys.executable, SCRIPT, "--model", model, "--module", MODULE, path, *options]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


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
    output = fit(model, tmp_path / "times.csv")
    as_built, fitted = map(float, re.findall(r"([\d.]+) \(24\)", output))
    assert as_built < 0.6
    assert fitted == pytest.approx(1, abs=0.1)


def test_only_the_named_constants_are_fitted(tmp_path):
    write_slow_card(tmp_path / "times.csv", "sm_90", 132, "bf16")
    output = fit("hopper", tmp_path / "times.csv", "--only", "memory_mb")
    ((name, before, after),) = re.findall(r"^(\w+) +([\d.]+) +([\d.]+)$", output, re.MULTILINE)
    assert name == "memory_mb"
    assert float(after) == pytest.approx(1000, rel=0.15)  # ns for a megabyte
    assert float(before) < 500


def test_convolutions_fit_the_constants_of_their_loaders(tmp_path):
    """These gather their patches, on a card that is slower at it than the model expects."""
    rows = [
        {"label": "", "op": "conv", "dtype": "bf16", "batch": 8, "in_channels": 64 * i}
        | {"out_channels": 128, "size": "27x27", "kernel": 3, "details": "", "right": True}
        | {"tile": "hopper_128x128x64_w2x1_s6_runs1_boxes", "us": 4 + 20 * i}
        for i in range(1, 9)
    ]
    rows.append(rows[0] | {"tile": "direct_2x4"})  # which has a model of its own
    report = {"device": {"target": "sm_90", "compute_units": 132}, "results": rows}
    (tmp_path / "bench.json").write_text(json.dumps(report))
    output = fit("hopper", tmp_path / "bench.json")
    as_built, fitted = map(float, re.findall(r"([\d.]+) \(8\)", output))
    assert as_built < 0.6
    assert fitted == pytest.approx(1, abs=0.1)
    before, after = map(float, re.search(r"gathered_load +(\S+) +(\S+)", output).groups())
    assert after > 2 * before
