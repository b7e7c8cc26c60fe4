#!/usr/bin/env python3
"""Fits a cost model's constants to measured times, and shows how well the estimates match them.

A file is the output of `ck-jit bench --json`, best with --candidates, or a table of the best times
that any library reached: CSV, or gzipped CSV, with the columns arch, cus, dtype, scales, out_dtype,
layout, batch, m, n, k and microseconds. A table's time is held against our best kernel's estimate.
Where a problem has several timed candidates, their order counts for more than their times.
Convolutions count where they ran on Hopper's loop, whose model has constants for their loaders.

The constants are fitted to all rows, but the figures are cross-validated: the pairs of n and k are
dealt into four folds, and each fold is estimated by a fit to the other three. Every fit starts from
the source's constants, and the module must be built from that source. Needs NumPy and SciPy.
"""

import argparse
import csv
import gzip
import json
import math
import random
import re
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from estimates import ROOT, Estimates, Values, add_module_option
from numpy.typing import NDArray
from scipy.optimize import least_squares  # type: ignore[import-untyped]

STRUCT = re.compile(r"(?<=struct Costs \{).*?(?=\n\};)", re.DOTALL)
NVIDIA = re.compile(r"(?<=kNvidiaCosts = ).*?(?=return)", re.DOTALL)
DOUBLES = re.compile(r"(?<=kDoubleCosts = ).*?(?=return)", re.DOTALL)
# Each model's file, and the part of it whose constants are fitted. Those in braces never are.
MODELS = {
    "portable": ("codegen/gemm/costs.hpp", STRUCT),
    "nvidia": ("codegen/gemm/costs.hpp", NVIDIA),
    "f64": ("codegen/gemm/costs.hpp", DOUBLES),
    "hopper": ("codegen/gemm/hopper/costs.hpp", STRUCT),
}
MEMBER = re.compile(r"\b(\w+)(?: =|\{)\s*([\d.e+-]+)(?=[,;}])")
CONSTANT = re.compile(r"\b(\w+) =\s+([\d.e+-]+)(?=[,;])")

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
TURNS, FOLDS = 6, 4
# The same for candidates: of the error that a problem's share, and of a constant's change.
SHARED_WEIGHT, RANKING_CHANGE_WEIGHT = 0.15, 0.002

Costs = Callable[[Values], Values]  # all constants, from the logarithms of the changes
Rows = NDArray[np.bool_]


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
    def fold(self) -> int:
        return zlib.crc32(self.layer.encode()) % FOLDS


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


def first_number(size: int | str) -> int:
    return int(re.split(r"\D", str(size))[0])


def read_bench(path: Path) -> Iterator[Timing]:
    report = json.loads(path.read_text(encoding="utf-8-sig"))
    device = report["device"]
    for row in report["results"]:
        is_product = "op" not in row
        if not row["right"] or not (is_product or row["op"].startswith("conv")):
            continue
        # A row has the problem's fields between its label and its details.
        names = list(row)[1 : list(row).index("details")]
        problem = "; ".join(filter(None, [*(f"{x}={row[x]}" for x in names), row["details"]]))
        if is_product:
            kind, m, layer = row["dtype"], first_number(row["m"]), f"{row['n']} {row['k']}"
        else:
            kind, layer = row["op"], f"{row['out_channels']} {row['in_channels']}"
            m = first_number(row["batch"]) * math.prod(map(int, str(row["size"]).split("x")))
        for timed in row.get("candidates") or [row]:
            if timed["tile"] and timed["us"] and (is_product or "hopper_" in timed["tile"]):
                yield Timing(
                    device["target"],
                    device["compute_units"],
                    problem,
                    timed["tile"],
                    timed["us"] * 1e-6,
                    kind,
                    m,
                    layer,
                )


def sample(timings: list[Timing], most: int, seed: int) -> list[Timing]:
    """At most so many of each group."""
    groups = defaultdict(list)
    for timing in timings:
        groups[timing.group].append(timing)
    rng = random.Random(seed)
    return [x for own in groups.values() for x in rng.sample(own, min(most, len(own)))]


def rows_by_group(timings: list[Timing], used: Rows) -> dict[tuple[str, int], list[int]]:
    groups = defaultdict(list)
    for index, timing in enumerate(timings):
        if used[index]:
            groups[timing.group].append(index)
    return dict(sorted(groups.items()))


def fit_times(
    estimates: Estimates, timings: list[Timing], used: Rows, costs: Costs, count: int
) -> Values:
    measured = np.array([x.seconds for x in timings])
    groups = list(rows_by_group(timings, used).values())

    def residuals(changes: Values) -> Values:
        ratios = estimates.seconds(costs(changes)) / measured
        errors = np.tanh(np.log(ratios) / 0.3) * 0.3  # so that an outlier counts for little
        parts = [CHANGE_WEIGHT * changes]
        for rows in groups:
            # A group of a few rows counts for less than the others.
            weight = min(len(rows) / 40, 1) / np.sqrt(len(groups))
            parts.append(weight * errors[rows] / np.sqrt(len(rows)))
            parts.append(weight * BIAS_WEIGHT * errors[rows].mean(keepdims=True))
        return np.concatenate(parts)

    changes = np.zeros(count)
    for _ in range(TURNS):
        estimates.choose_best(costs(changes))
        changes = least_squares(residuals, changes, max_nfev=12, ftol=1e-3).x
    return costs(changes)


def problem_numbers(timings: list[Timing]) -> NDArray[np.intp]:
    names = [f"{x.target} {x.compute_units} {x.problem}" for x in timings]
    return np.unique(names, return_inverse=True)[1]


def least_of(values: Values, problems: NDArray[np.intp]) -> Values:
    """For each row, the least value among its problem's."""
    least = np.full(problems.max() + 1, np.inf)
    np.minimum.at(least, problems, values)
    return least[problems]


def fit_order(
    estimates: Estimates, timings: list[Timing], used: Rows, costs: Costs, count: int
) -> Values:
    measured, problems = np.log([x.seconds for x in timings]), problem_numbers(timings)
    weights = used / np.sqrt(problems.max() + 1)

    def residuals(changes: Values) -> Values:
        errors = np.log(estimates.seconds(costs(changes))) - measured
        shared = np.bincount(problems, errors * shares)[problems]
        rows = np.concatenate([errors - shared, SHARED_WEIGHT * shared])
        weighted = np.tanh(rows) * np.tile(weights * np.sqrt(shares), 2)
        return np.concatenate([RANKING_CHANGE_WEIGHT * changes, weighted])

    changes = np.zeros(count)
    for _ in range(3):
        # A candidate counts by how near it is to winning, in truth or by the model.
        times = measured, np.log(estimates.seconds(costs(changes)))
        shares = np.sum([np.exp(6 * (least_of(x, problems) - x)) for x in times], axis=0)
        shares /= np.bincount(problems, shares)[problems]
        changes = least_squares(residuals, changes, max_nfev=20, ftol=5e-4).x
    return costs(changes)


def print_losses(title: str, timings: list[Timing], seconds: Values) -> None:
    measured, problems = np.array([x.seconds for x in timings]), problem_numbers(timings)
    losses = measured / least_of(measured, problems)
    chosen = losses[seconds == least_of(seconds, problems)]
    print(f"\n{title}: the chosen candidate's time over the best")
    print(f"mean {np.exp(np.log(chosen).mean()):.3f}, worst {chosen.max():.2f}")


def print_ratios(title: str, timings: list[Timing], seconds: Values) -> None:
    ratios = seconds / np.array([x.seconds for x in timings])
    groups = rows_by_group(timings, np.full(len(timings), True))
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
    parser.add_argument("--model", choices=MODELS, default="portable")
    parser.add_argument("--rows", type=int, default=300, help="of each card, type and band of m")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--only",
        nargs="+",
        metavar="CONSTANT",
        help="fit just these, so that one loop's times do not move the other loops' choices",
    )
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
    ranks = len({x.problem for x in timings}) * 2 <= sum(bool(x.tile) for x in timings)
    fit, report = (fit_order, print_losses) if ranks else (fit_times, print_ratios)
    if not ranks:
        timings = sample(timings, options.rows, options.seed)
    folds = np.array([x.fold for x in timings])
    if len(set(folds)) < 2:
        parser.error("these files have too few timed products")
    estimates = Estimates(options.module, options.model == "hopper")
    for x in timings:
        estimates.add(x.target, x.compute_units, x.problem, x.tile)

    path, region = MODELS[options.model]
    source = ROOT / path
    text = source.read_text()
    (struct,), (part,) = STRUCT.findall(text), region.findall(text)
    free = dict(CONSTANT.findall(part))
    constants = dict(MEMBER.findall(struct)) | free
    if unknown := set(options.only or ()) - set(free):
        parser.error(f"the model {options.model} fits no {', '.join(sorted(unknown))}")
    free = {name: free[name] for name in options.only or free}
    start = np.array(list(constants.values()), dtype=float)
    is_free = np.array([name in free for name in constants])
    if not np.array_equal(estimates.seconds(start), estimates.seconds()):
        parser.error(f"{options.module} is older than {source}; build ck-jit-estimates")
    report("As built", timings, estimates.seconds())
    if options.check:
        return

    def costs(changes: Values) -> Values:
        changed = start.copy()
        changed[is_free] *= np.exp(changes)
        return changed

    unseen = np.empty(len(timings))
    for fold in set(folds):
        others = fit(estimates, timings, folds != fold, costs, len(free))
        unseen[folds == fold] = estimates.seconds(others)[folds == fold]
    report("Fitted, cross-validated", timings, unseen)

    fitted = fit(estimates, timings, np.full(len(timings), True), costs, len(free))
    values = {name: f"{float(f'{x:.3g}'):g}" for name, x in zip(constants, fitted, strict=True)}
    print()
    for name, number in free.items():
        print(f"{name:28}{number:>12}{values[name]:>12}")
    if options.write:
        rewritten = CONSTANT.sub(lambda found: f"{found[1]} = {values[found[1]]}", part)
        source.write_text(text.replace(part, rewritten))


if __name__ == "__main__":
    main()
