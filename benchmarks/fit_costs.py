#!/usr/bin/env python3
"""Fits a cost model's constants to measured times, and shows how well the estimates match them.

A file is the output of `ck-jit bench --json`, best with --candidates, or a table of the best times
that any library reached: CSV, or gzipped CSV, with the columns arch, cus, dtype, scales, out_dtype,
layout, batch, m, n, k and microseconds. A table's time is held against our best kernel's estimate.

One in four pairs of n and k is left out of the fit, and the figures are for those. The module must
be built from the source as it is. Needs NumPy and SciPy.
"""

import argparse
import csv
import gzip
import json
import random
import re
import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from estimates import ROOT, Estimates, Values, add_module_option
from scipy.optimize import least_squares  # type: ignore[import-untyped]

SOURCES = {"portable": "codegen/gemm/costs.hpp", "hopper": "codegen/gemm/hopper/cost.cpp"}
COSTS = re.compile(r"(?<=struct Costs \{).*?(?=\n\};)", re.DOTALL)
CONSTANT = re.compile(r"\b(\w+) = ([\d.e+-]+)(?=[,;])")

BANDS = (16, 128, 1024)  # of m
SCALES = {
    "none": "",
    "tensor": "; a_scale=tensor; b_scale=tensor",
    "row": "; a_scale=channel; b_scale=channel",
    "block128": "; a_scale=group:128; b_scale=block:128",
}
PROBLEM_FIELDS = ("m", "n", "k", "dtype", "b_dtype", "out_dtype", "layout", "batch")

# Weights beside the rows' mean loss: of each group's bias, and of a constant's change by e times.
BIAS_WEIGHT, CHANGE_WEIGHT = 3.0, 0.04
TURNS = 6


@dataclass(frozen=True)
class Timing:
    target: str
    compute_units: int
    problem: str
    tile: str  # empty where another library was timed
    seconds: float
    kind: str
    m: int
    layer: str

    @property
    def group(self) -> tuple[str, int]:
        band = sum(self.m > end for end in BANDS)
        return f"{self.target}/{self.compute_units} {self.kind}", band

    @property
    def held_out(self) -> bool:
        return zlib.crc32(self.layer.encode()) % 4 == 0


def read_table(path: Path) -> Iterator[Timing]:
    opener = gzip.open if path.suffix == ".gz" else open
    with opener(path, "rt", encoding="utf-8-sig", newline="") as file:
        for row in csv.DictReader(file):
            if not row["microseconds"] or row["scales"] not in SCALES:
                continue
            fp8 = "f8e4m3fnuz" if row["arch"] == "gfx942" else "f8e4m3"
            fields = row | {"dtype": fp8 if row["dtype"] == "fp8" else row["dtype"]}
            problem = "; ".join(f"{x}={fields[x]}" for x in PROBLEM_FIELDS if fields.get(x))
            yield Timing(
                row["arch"],
                int(row["cus"]),
                problem + SCALES[row["scales"]],
                "",
                float(row["microseconds"]) * 1e-6,
                f"{row['dtype']} {row['scales']}".removesuffix(" none"),
                int(row["m"]),
                f"{row['n']} {row['k']}",
            )


def read_bench(path: Path) -> Iterator[Timing]:
    report = json.loads(path.read_text(encoding="utf-8-sig"))
    device = report["device"]
    for row in report["results"]:
        if row.get("op", "gemm") != "gemm" or not row["right"]:
            continue
        # A row has the problem's fields between its label and its details.
        names = list(row)[1 : list(row).index("details")]
        problem = "; ".join(filter(None, [*(f"{x}={row[x]}" for x in names), row["details"]]))
        m = int(re.split(r"\D", str(row["m"]))[0])
        for timed in row.get("candidates") or [row]:
            if timed["tile"] and timed["us"]:
                yield Timing(
                    device["target"],
                    device["compute_units"],
                    problem,
                    timed["tile"],
                    timed["us"] * 1e-6,
                    row["dtype"],
                    m,
                    f"{row['n']} {row['k']}",
                )


def sample(timings: list[Timing], most: int, seed: int) -> list[Timing]:
    """At most so many of each group to fit to, and as many to check with."""
    groups = defaultdict(list)
    for timing in timings:
        groups[timing.group, timing.held_out].append(timing)
    rng = random.Random(seed)
    return [x for own in groups.values() for x in rng.sample(own, min(most, len(own)))]


def rows_by_group(timings: list[Timing], held_out: bool) -> dict[tuple[str, int], list[int]]:
    groups = defaultdict(list)
    for index, timing in enumerate(timings):
        if timing.held_out == held_out:
            groups[timing.group].append(index)
    return dict(sorted(groups.items()))


def fit(estimates: Estimates, timings: list[Timing], start: Values) -> Values:
    measured = np.array([x.seconds for x in timings])
    groups = list(rows_by_group(timings, held_out=False).values())

    def residuals(changes: Values) -> Values:
        ratios = estimates.seconds(start * np.exp(changes)) / measured
        errors = np.tanh(np.log(ratios) / 0.3) * 0.3  # so that an outlier counts for little
        parts = [CHANGE_WEIGHT * changes]
        for rows in groups:
            # A group of a few rows counts for less than the others.
            weight = min(len(rows) / 40, 1) / np.sqrt(len(groups))
            parts.append(weight * errors[rows] / np.sqrt(len(rows)))
            parts.append(weight * BIAS_WEIGHT * errors[rows].mean(keepdims=True))
        return np.concatenate(parts)

    changes = np.zeros(len(start))
    for _ in range(TURNS):
        estimates.choose_best(start * np.exp(changes))
        changes = least_squares(residuals, changes, max_nfev=12, ftol=1e-3).x
    return start * np.exp(changes)


def print_ratios(title: str, timings: list[Timing], seconds: Values) -> None:
    ratios = seconds / np.array([x.seconds for x in timings])
    groups = rows_by_group(timings, held_out=True)
    print(f"\n{title}: median estimate over time (rows)")
    print(f"{'m up to':28}" + "".join(f"{end:>12}" for end in (*BANDS, "any")))
    for name in dict.fromkeys(name for name, _ in groups):
        bands = (groups.get((name, band)) for band in range(len(BANDS) + 1))
        cells = (f"{np.median(ratios[x]):.2f} ({len(x)})" if x else "-" for x in bands)
        print(f"{name:28}" + "".join(f"{cell:>12}" for cell in cells))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--model", choices=SOURCES, default="portable")
    parser.add_argument("--rows", type=int, default=100, help="of each card, type and band of m")
    parser.add_argument("--seed", type=int, default=0)
    action = parser.add_mutually_exclusive_group()
    action.add_argument("--check", action="store_true", help="fit nothing")
    action.add_argument("--write", action="store_true", help="put the constants in the source")
    add_module_option(parser)
    options = parser.parse_args()

    timings = [
        timing
        for path in options.files
        for timing in (read_bench if path.suffix == ".json" else read_table)(path)
    ]
    timings = sample(timings, options.rows, options.seed)
    if all(x.held_out for x in timings):
        parser.error("these files have too few timed products")
    estimates = Estimates(options.module, options.model == "hopper")
    for x in timings:
        estimates.add(x.target, x.compute_units, x.problem, x.tile)

    source = ROOT / SOURCES[options.model]
    text = source.read_text()
    (struct,) = COSTS.findall(text)
    names, numbers = zip(*CONSTANT.findall(struct), strict=True)
    start = np.array(numbers, dtype=float)
    if not np.array_equal(estimates.seconds(start), estimates.seconds()):
        parser.error(f"{options.module} is older than {source}; build ck-jit-estimates")
    print_ratios("As built", timings, estimates.seconds())
    if options.check:
        return

    fitted = fit(estimates, timings, start)
    print_ratios("Fitted", timings, estimates.seconds(fitted))
    values = {name: f"{float(f'{x:.3g}'):g}" for name, x in zip(names, fitted, strict=True)}
    print()
    for name, number in zip(names, numbers, strict=True):
        print(f"{name:28}{number:>12}{values[name]:>12}")
    if options.write:
        rewritten = CONSTANT.sub(lambda found: f"{found[1]} = {values[found[1]]}", struct)
        source.write_text(text.replace(struct, rewritten))


if __name__ == "__main__":
    main()
