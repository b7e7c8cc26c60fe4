#!/usr/bin/env python3
"""Counts the architectures of the installed transformers that `ck-jit-warm --trace` can run.

Each is built from its default config in f32, and must run forward as a whole, or else in all its
parts. It prints the others, with the cause. Those of time series and control are left out.
"""

import argparse
import inspect
import multiprocessing
import os
import signal
import warnings
from collections import Counter
from typing import Any

os.environ["HF_HUB_OFFLINE"] = "1"  # some configs would download another

import torch
import transformers
from transformers.models.auto.modeling_auto import MODEL_MAPPING_NAMES

from ck_jit import ArgumentError
from ck_jit.torch._trace import folder, models
from ck_jit.torch._trace.rehearsal import rehearsing

SECONDS = 60
OTHER_INPUTS = {"past_values", "returns_to_go"}


def run(model: Any) -> str:
    try:
        models.first_that_runs(model)
    except ArgumentError:
        if not (parts := list(models.parts_of(model))):
            raise
        for part in parts:
            run(part)
        return "in parts"
    return "whole"


def time_out(*signalled: object) -> None:
    raise KeyboardInterrupt(f"it took over {SECONDS} s")  # which no `except Exception` catches


def survey(name: str) -> tuple[str, str, str]:
    try:
        model = folder.build(transformers.CONFIG_MAPPING[name](), torch.float32)
    except Exception as error:
        return name, "does not build", models.cause_of(error)
    if OTHER_INPUTS & set(inspect.signature(model.forward).parameters):
        return name, "left out", ""
    signal.signal(signal.SIGALRM, time_out)
    signal.alarm(SECONDS)
    try:
        with rehearsing():
            return name, run(model), ""
    except (ArgumentError, KeyboardInterrupt) as error:
        return name, "fails", str(error)
    finally:
        signal.alarm(0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=sorted(MODEL_MAPPING_NAMES))
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    transformers.logging.set_verbosity_error()
    torch.set_num_threads(1)
    survey("llama")  # so that the children need not import it all
    counts = Counter[str]()
    with multiprocessing.get_context("fork").Pool(options.jobs, maxtasksperchild=1) as pool:
        for name, outcome, cause in pool.imap_unordered(survey, options.names):
            counts[outcome] += 1
            if outcome != "whole":
                print(f"{name:36} {outcome:15} {cause[:160]}", flush=True)
    built = counts["whole"] + counts["in parts"] + counts["fails"]
    print(f"{dict(counts)}: {1 - counts['fails'] / built:.1%} of those that build")


if __name__ == "__main__":
    main()
