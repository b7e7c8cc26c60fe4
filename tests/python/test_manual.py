"""The manual's examples, and the program that was written against 0.1."""

import re
import runpy
from pathlib import Path

import pytest
import torch

import ck_jit
from support import DEVICE, HAS_GPU, needs_sim, random

TOP = Path(__file__).parents[2]


def run_examples(page, names):
    """They share their variables. Without a GPU, "cuda" is the CPU and graphs are left out."""
    text = page.read_text()
    blocks = list(re.finditer(r"^```python\n(.*?)^```", text, re.MULTILINE | re.DOTALL))
    assert blocks
    for block in blocks:
        if HAS_GPU or "torch.cuda." not in block[1]:
            code = "\n" * text.count("\n", 0, block.start(1)) + block[1]
            exec(compile(code.replace('"cuda"', f'"{DEVICE}"'), page, "exec"), names)


@pytest.fixture(autouse=True)
def restored():
    yield
    ck_jit.set_default_context(None)


def test_the_readme():
    names = {"x": random(3, 4), "weight": random(5, 4), "bias": random(5)}
    run_examples(TOP / "README.md", names | {"model": torch.nn.Linear(4, 5)})


def test_the_manual(tmp_path, monkeypatch):
    pytest.importorskip("jax")
    pytest.importorskip("transformers")
    monkeypatch.chdir(tmp_path)
    if not HAS_GPU:
        # Inductor's own code for the CPU takes longer to build than all of these tests.
        original = torch.compile
        monkeypatch.setattr(
            torch, "compile", lambda *x, **y: original(*x, backend="aot_eager", **y)
        )
    run_examples(TOP / "docs/python.md", {})


def test_the_page_on_unchanged_programs():
    run_examples(TOP / "docs/unchanged.md", {})


@needs_sim
@pytest.mark.parametrize("release", ["0.1", "0.2"])
def test_a_program_written_against(release):
    runpy.run_path(str(TOP / "tests/compat" / release / "program.py"), run_name="__main__")
